#include "graph/path.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { SHOWN_STEPS = 10 };

typedef struct path_writer {
    const ferry_graph *graph;
    const row_type *root;
    path_text path;
    const char *accessor; /* that comes before a member's name */
} path_writer;

__attribute__((format(printf, 2, 3))) static void append(path_writer *self, const char *format,
                                                         ...) {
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

static void write_element(path_writer *self, const path_step *step, const char *element) {
    const edge *via = step ? step->via : NULL;
    if (via && (via->kind == EDGE_CASE ||
                (via->member && !*via->member && !via->is_indirect && via->rule.count == 1)))
        return;
    const bool is_only = via ? via->rule.kind == FERRY_LENGTH_FIXED && via->rule.count == 1 &&
                                   (via->target->described || via->kind == EDGE_CHOSEN)
                             : self->graph->count == 1;
    const bool is_pointer = via ? via->is_indirect : !names_one_object(self->graph);
    self->accessor = is_only && is_pointer ? "->" : ".";
    if (is_only) return;
    const char *first = via ? step->first : self->graph->root;
    append(self, "[%" PRId64 "]",
           (element - first) / (via ? via->target : self->root)->size + (via ? via->lower : 0));
}

/* A container that is itself an element, and no member of one, has an empty name. */
static void write_member(path_writer *self, const char *name) {
    if (name && *name) append(self, "%s%s", self->accessor, name);
}

static void write_step(path_writer *self, const path_step *step) {
    const edge *via = step->via;
    write_member(self, via->member);
    if (!via->member || !via->depth) return;
    int64_t index = 0;
    while (index + 1 < via->repeat &&
           LOAD_AS(const char *, step->from + via->pointer.offset + index * POINTER_BYTES) !=
               step->first)
        index++;
    append(self, "[%" PRId64 "]", index);
}

static void write_row(path_writer *self, const path_step *step) {
    const path_step *steps[SHOWN_STEPS];
    int count = 0;
    int64_t hidden = 0;
    for (; step && count < SHOWN_STEPS; step = step->up) steps[count++] = step;
    for (; step; step = step->up) hidden += step->via->member != NULL;
    append(self, "%s", root_name(self->graph) + names_one_object(self->graph));
    if (hidden) append(self, "->(%" PRId64 " members)", hidden);
    while (count--) {
        write_element(self, steps[count]->up, steps[count]->from);
        write_step(self, steps[count]);
    }
}

path_text path_of_row(const ferry_graph *graph, const row_type *root, const path_step *step) {
    path_writer self = {graph, root, {""}, "->"};
    write_row(&self, step);
    return self.path;
}

path_text path_of_slot(const ferry_graph *graph, const row_type *root, const path_step *step,
                       const char *element, const slot *member, int64_t offset) {
    path_writer self = {graph, root, {""}, "->"};
    write_row(&self, step);
    write_element(&self, step, element);
    write_member(&self, member->name);
    if (member->role == SLOT_POINTERS && member->bytes > POINTER_BYTES)
        append(&self, "[%" PRId64 "]", offset / POINTER_BYTES);
    return self.path;
}

/* A case's row is the struct itself, so its step leads from no ancestor. */
static const path_step *skip_cases(const path_step *step) {
    while (step && step->via->kind == EDGE_CASE) step = step->up;
    return step;
}

/* Sets the list of a new step to that of the step above, less any of the new step's own type. Lists
 * are shared, so the steps before that one are copied. */
static bool list_other_types(arena *memory, path_step *added) {
    const path_step *first = skip_cases(added->up), *same = first;
    while (same && same->via->holder != added->via->holder) same = same->other_types;
    added->other_types = first;
    if (!same) return true;
    for (; first != same; first = first->other_types) {
        path_step *copy = arena_take(memory, sizeof *copy);
        if (!copy) return false;
        *copy = *first;
        added->other_types = copy;
        added = copy;
    }
    added->other_types = same->other_types;
    return true;
}

const path_step *path_keep(arena *memory, const path_step *step, bool lists_types) {
    path_step *kept = arena_take(memory, sizeof *kept);
    if (!kept) return NULL;
    *kept = *step;
    return !lists_types || step->via->kind == EDGE_CASE || list_other_types(memory, kept) ? kept
                                                                                          : NULL;
}

/* For a `type` from another file than the graph's. */
__attribute__((noinline)) static const path_step *find_by_source(const path_step *step,
                                                                 ferry_struct *type) {
    ferry_line line;
    ferry_lines lines = {.needs_no_lines = true, .items = &line, .room = 1};
    type(&lines);
    if (!lines.type_name || !lines.struct_name) return NULL;
    while (step && !(step->via->holder && type_is_from(step->via->holder, &lines)))
        step = step->other_types;
    return step;
}

const void *ferry_ancestor(const ferry_site *site, ferry_struct *type) {
    const path_step *nearest = skip_cases(site && type ? site->path : NULL), *step = nearest;
    while (step && !(step->via->holder && step->via->holder->described == type))
        step = step->other_types;
    if (nearest && !step) step = find_by_source(nearest, type);
    while (step && !step->via->member) step = step->up;
    return step ? step->from : NULL;
}
