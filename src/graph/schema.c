/* A schema's life, and the targets that choosers add to it. */
#include "base/integer.h"
#include "describe/element.h"
#include "graph/compile.h"
#include "graph/lines.h"

#include <stdlib.h>

typedef struct choice {
    struct choice *next;
    hop way;
} choice;

ferry_status schema_open(schema *self, ferry_struct *root) {
    *self = (schema){0};
    pthread_mutex_init(&self->lock, NULL);
    kind *empty;
    const kind *found;
    TRY(compile_kind(self, &empty, "", FERRY_ELEMENT(char)));
    TRY(compile_struct(self, &found, root));
    self->root = found;
    return FERRY_OK;
}

void schema_close(schema *self) {
    for (int number = 0; number < self->count; number++) {
        const kind *each = schema_kind(self, (unsigned)number);
        for (int i = 0; i < each->hop_count; i++)
            for (choice *given = each->hops[i].choices, *next; given; given = next) {
                next = given->next;
                free(given);
            }
        free(each->hops);
        free(each->slots);
        free(each->values);
        free(each->links);
    }
    for (int page = 0; page < KIND_PAGES && self->pages[page]; page++) free(self->pages[page]);
    pthread_mutex_destroy(&self->lock);
}

int64_t schema_bytes(const schema *self) {
    int64_t bytes = round_up(self->count, KINDS_PER_PAGE) * (int64_t)sizeof(kind);
    for (int number = 0; number < self->count; number++) {
        const kind *each = schema_kind(self, (unsigned)number);
        bytes += each->hop_count * (int64_t)sizeof(hop) + each->slot_count * (int64_t)sizeof(slot);
    }
    return bytes;
}

ferry_status schema_find(const kind **found, const schema *self, int count, ferry_struct *type) {
    for (int number = 0; number < count; number++) {
        *found = schema_kind(self, (unsigned)number);
        if ((*found)->type == type) return FERRY_OK;
    }
    lines all;
    const ferry_status status = lines_read(&all, type);
    free(all.items);
    TRY(status);
    for (int number = 0; number < count; number++) {
        const kind *each = *found = schema_kind(self, (unsigned)number);
        if (each->type && strcmp(each->type_name, all.type_name) == 0 &&
            strcmp(each->name, all.name) == 0 && (size_t)each->size == all.element.size)
            return FERRY_OK;
    }
    return FAIL(FERRY_ERROR_TYPE, "%s is no part of the graph that was uploaded", all.type_name);
}

static const hop *find_choice(const hop *via, const ferry_target *target) {
    for (const choice *given = via->choices; given; given = given->next) {
        const kind *known = given->way.target;
        if (known->type == target->type &&
            (target->type || (known->size == (int64_t)target->element.size &&
                              known->alignment == (int64_t)target->element.alignment)))
            return &given->way;
    }
    return NULL;
}

static ferry_status add_choice(schema *self, const hop **chosen, hop *via,
                               const ferry_target *target) {
    if (self->failure.status) return error_restore(&self->failure);
    if ((*chosen = find_choice(via, target))) return FERRY_OK;
    const kind *found;
    kind *made;
    if (target->type) {
        TRY(compile_struct(self, &found, target->type));
    } else {
        TRY(compile_plain(self, &made, via, via->target->name, target->element));
        found = made;
    }
    choice *added = malloc(sizeof *added);
    if (!added) return FAIL_HOST_MEMORY("a struct's description");
    *added = (choice){via->choices,
                      {.way = HOP_RULE,
                       .repeat = 1,
                       .offset = via->offset,
                       .target = found,
                       .indirect = true,
                       .optional = via->optional,
                       .owner = via->owner,
                       .name = via->name}};
    via->choices = added;
    *chosen = &added->way;
    return FERRY_OK;
}

ferry_status schema_choose(schema *self, const hop **chosen, const hop *via, ferry_target target) {
    if ((*chosen = find_choice(via, &target))) return FERRY_OK;
    if (!target.type) TRY(element_complete(&target.element));
    pthread_mutex_lock(&self->lock);
    const ferry_status status = add_choice(self, chosen, (hop *)via, &target);
    if (status) error_save(&self->failure, status);
    pthread_mutex_unlock(&self->lock);
    return status;
}

bool kind_is_guarded(const kind *self) {
    for (int i = 0; i < self->slot_count; i++)
        if (self->slots[i].role != SLOT_HOST_ONLY) return true;
    return self->is_constant || self->guard.bytes;
}
