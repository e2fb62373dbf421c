#include "graph/path.h"

#include "base/integer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { SHOWN_STEPS = 10 };

typedef struct speller {
    const ferry_graph *graph;
    const kind *root;
    path_text path;
    const char *accessor; /* that comes before a member's name */
} speller;

__attribute__((format(printf, 2, 3))) static void spell(speller *self, const char *format, ...) {
    const size_t used = strlen(self->path.text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->path.text + used, sizeof self->path.text - used, format, arguments);
    va_end(arguments);
}

static const char *root_name(const ferry_graph *graph) {
    return graph->name ? graph->name : "root";
}

static bool names_one_object(const ferry_graph *graph) {
    return graph->count == 1 && *root_name(graph) == '&';
}

static void spell_element(speller *self, const trail *step, const char *element) {
    const hop *via = step ? step->via : NULL;
    if (via && via->way == HOP_CASE) return;
    const bool is_only = via ? via->rule.kind == FERRY_LENGTH_FIXED && via->rule.count == 1 &&
                                   (via->target->type || via->way == HOP_CHOSEN)
                             : self->graph->count == 1;
    const bool is_pointer = via ? via->indirect : !names_one_object(self->graph);
    self->accessor = is_only && is_pointer ? "->" : ".";
    if (is_only) return;
    const char *first = via ? step->first : self->graph->root;
    spell(self, "[%" PRId64 "]", (element - first) / (via ? via->target : self->root)->size);
}

static void spell_step(speller *self, const trail *step) {
    const hop *via = step->via;
    if (via->name) spell(self, "%s%s", self->accessor, via->name);
    if (!via->name || !via->depth) return;
    int64_t index = 0;
    while (index + 1 < via->repeat &&
           LOAD_AS(const char *, step->holder + via->offset + index * POINTER_BYTES) != step->first)
        index++;
    spell(self, "[%" PRId64 "]", index);
}

static void spell_row(speller *self, const trail *step) {
    const trail *steps[SHOWN_STEPS];
    int count = 0;
    int64_t hidden = 0;
    for (; step && count < SHOWN_STEPS; step = step->up) steps[count++] = step;
    for (; step; step = step->up) hidden += step->via->name != NULL;
    spell(self, "%s", root_name(self->graph) + names_one_object(self->graph));
    if (hidden) spell(self, "->(%" PRId64 " members)", hidden);
    while (count--) {
        spell_element(self, steps[count]->up, steps[count]->holder);
        spell_step(self, steps[count]);
    }
}

path_text path_of_row(const ferry_graph *graph, const kind *root, const trail *step) {
    speller self = {graph, root, {""}, "->"};
    spell_row(&self, step);
    return self.path;
}

path_text path_of_slot(const ferry_graph *graph, const kind *root, const trail *step,
                       const char *element, const slot *member, int64_t offset) {
    speller self = {graph, root, {""}, "->"};
    spell_row(&self, step);
    spell_element(&self, step, element);
    if (member->name) spell(&self, "%s%s", self.accessor, member->name);
    if (member->role == SLOT_POINTERS && member->bytes > POINTER_BYTES)
        spell(&self, "[%" PRId64 "]", offset / POINTER_BYTES);
    return self.path;
}

const void *ferry_ancestor(const ferry_site *site, ferry_struct *type) {
    const trail *step = site ? site->trail : NULL;
    while (step) {
        if (step->via->owner == type && step->via->name) return step->holder;
        step = step->via->owner == type ? step->up : step->other;
    }
    return NULL;
}
