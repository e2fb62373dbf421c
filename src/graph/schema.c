/* A schema's life, and the targets that choosers add to it. */
#include "graph/schema.h"

#include "describe/element.h"

#include <stdlib.h>

typedef struct choice {
    struct choice *next;
    ferry_struct *described; /* as the chooser gave it */
    edge way;
} choice;

ferry_status schema_open(schema *self, ferry_struct *root) {
    *self = (schema){0};
    pthread_mutex_init(&self->lock, NULL);
    row_type *empty;
    const row_type *found;
    TRY(schema_add_type(self, &empty, "", FERRY_ELEMENT(char)));
    TRY(schema_add_struct(self, &found, root));
    self->root = found;
    schema_summarise(self);
    return FERRY_OK;
}

static void free_type(row_type *self) {
    for (int i = 0; i < self->edge_count; i++)
        for (choice *given = self->edges[i].choices, *next; given; given = next) {
            next = given->next;
            free(given);
        }
    if (self->source) description_free(self->source);
    free(self->source);
    free(self->edges);
    free(self->slots);
    free(self->values);
    free(self->links);
    free(self->owners);
    free(self->unlisted);
    free((void *)self->votes);
}

void schema_close(schema *self) {
    for (int number = 0; number < self->count; number++) free_type(schema_type(self, number));
    for (int page = 0; page < TYPE_PAGES && self->pages[page]; page++) free(self->pages[page]);
    pthread_mutex_destroy(&self->lock);
}

int64_t schema_bytes(const schema *self) {
    int64_t bytes = round_up(self->count, TYPES_PER_PAGE) * (int64_t)sizeof(row_type);
    for (int number = 0; number < self->count; number++) {
        const row_type *type = schema_type(self, number);
        bytes +=
            type->edge_count * (int64_t)sizeof(edge) + type->slot_count * (int64_t)sizeof(slot);
        if (type->votes) bytes += type->size / POINTER_BYTES;
    }
    return bytes;
}

static bool type_is_named(const row_type *self, const ferry_lines *lines) {
    return self->described && (size_t)self->size == lines->element.size &&
           strcmp(self->type_name, lines->type_name) == 0 &&
           strcmp(self->struct_name, lines->struct_name) == 0;
}

/* Two files may include one header by different paths. */
static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool type_is_from(const row_type *self, const ferry_lines *lines) {
    return self->file && lines->file && self->file_line == lines->file_line &&
           type_is_named(self, lines) && strcmp(base_name(self->file), base_name(lines->file)) == 0;
}

static ferry_status find_by_name(const row_type **found, const schema *self, int count,
                                 const ferry_lines *lines) {
    for (int number = 0; number < count; number++)
        if (type_is_named(*found = schema_type(self, number), lines)) return FERRY_OK;
    return FAIL(FERRY_ERROR_TYPE, "%s is no part of the graph that was uploaded", lines->type_name);
}

ferry_status schema_find(const row_type **found, const schema *self, int count,
                         ferry_struct *described) {
    for (int number = 0; number < count; number++)
        if ((*found = schema_type(self, number))->described == described) return FERRY_OK;
    description other;
    ferry_status status = description_read(&other, described);
    if (!status) status = find_by_name(found, self, count, &other.lines);
    description_free(&other);
    return status;
}

const row_type *choice_take(const choice **list) {
    const choice *first = *list;
    if (first) *list = first->next;
    return first ? first->way.target : NULL;
}

static const edge *find_choice(const edge *via, const ferry_target *target) {
    for (const choice *given = via->choices; given; given = given->next) {
        const row_type *known = given->way.target;
        if (given->described == target->type &&
            (target->type || (known->size == (int64_t)target->element.size &&
                              known->alignment == (int64_t)target->element.alignment)))
            return &given->way;
    }
    return NULL;
}

static ferry_status add_choice(schema *self, const edge **chosen, edge *via,
                               const ferry_target *target) {
    if (self->failure.status) return error_restore(&self->failure);
    if ((*chosen = find_choice(via, target))) return FERRY_OK;
    const row_type *found;
    row_type *made;
    if (target->type) {
        TRY(schema_add_struct(self, &found, target->type));
    } else {
        TRY(schema_add_plain(self, &made, via, via->target->struct_name, target->element));
        TRY(schema_complete(self, made->number));
        found = made;
    }
    choice *added = malloc(sizeof *added);
    if (!added) return FAIL_DESCRIPTION();
    *added = (choice){via->choices,
                      target->type,
                      {.kind = EDGE_RULE,
                       .repeat = 1,
                       .pointer = via->pointer,
                       .target = found,
                       .is_indirect = true,
                       .is_optional = via->is_optional,
                       .holder = via->holder,
                       .member = via->member}};
    via->choices = added;
    *chosen = &added->way;
    return FERRY_OK;
}

ferry_status schema_choose(schema *self, const edge **chosen, const edge *via,
                           ferry_target target) {
    if ((*chosen = find_choice(via, &target))) return FERRY_OK;
    if (!target.type) TRY(element_complete(&target.element));
    pthread_mutex_lock(&self->lock);
    const ferry_status status = add_choice(self, chosen, (edge *)via, &target);
    if (status) error_save(&self->failure, status);
    pthread_mutex_unlock(&self->lock);
    return status;
}
