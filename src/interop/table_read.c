/* Fills any range of a selection's packed stream, from the runs of its last step. */
#include "base/error.h"
#include "base/simd/simd.h"
#include "interop/table.h"
#include "tuning/arrow.h"

/* A range may start and end within a number or a string. */
typedef struct range_writer {
    char *next, *end;
    int64_t skip; /* the bytes of the first slot that lie before the range */
    bool streaming;
} range_writer;

typedef struct column_reader {
    range_writer out;
    const selection *rows;
    const column_step *step;
    int64_t element_bytes;
} column_reader;

/* ---- Numbers ---- */

typedef struct span_batch {
    span spans[MOST_RUNS];
    int count;
    int64_t bytes;
} span_batch;

static void write_spans(range_writer *out, span_batch *batch) {
    if (!batch->count) return;
    batch->spans[0].first += out->skip;
    batch->spans[0].bytes -= out->skip;
    const int64_t bytes = batch->bytes - out->skip, written = min64(bytes, out->end - out->next);
    batch->spans[batch->count - 1].bytes -= bytes - written;
    simd()->move_spans(out->next, batch->spans, batch->count, 0, true, out->streaming);
    out->next += written;
    out->skip = batch->bytes = batch->count = 0;
}

static inline void add_span(range_writer *out, span_batch *batch, const char *first,
                            int64_t bytes) {
    if (batch->count == MOST_RUNS) write_spans(out, batch);
    batch->spans[batch->count++] = (span){(char *)first, bytes};
    batch->bytes += bytes;
}

static ferry_status write_numbers(void *user, const slot_run *runs, int count) {
    column_reader *self = user;
    const int64_t size = self->element_bytes;
    uint64_t pattern[FILL_PATTERN_BYTES / sizeof(uint64_t)];
    if (self->rows->fills_nulls) {
        const uint64_t repeater = UINT64_MAX / (UINT64_MAX >> (64 - 8 * size));
        for (size_t i = 0; i < sizeof pattern / sizeof *pattern; i++)
            pattern[i] = load_unsigned(&self->rows->fill, (int)size) * repeater;
    }
    span_batch batch;
    batch.bytes = batch.count = 0;
    for (const slot_run *run = runs; run < runs + count; run++) {
        int64_t bytes = run->count * size;
        if (run->node) add_span(&self->out, &batch, run->node->values + run->first * size, bytes);
        for (; !run->node && bytes > 0; bytes -= FILL_PATTERN_BYTES)
            add_span(&self->out, &batch, (const char *)pattern, min64(bytes, FILL_PATTERN_BYTES));
    }
    write_spans(&self->out, &batch);
    return FERRY_OK;
}

/* ---- Booleans ---- */

/* Each byte of the product keeps one bit, which the sum then carries up to its top. */
static uint64_t spread_bits(uint8_t bits) {
    const uint64_t ones = 0x0101010101010101;
    return (((bits * ones & 0x8040201008040201) + 0x7f * ones) >> 7) & ones;
}

static void write_bits(char *out, slot_run run) {
    const uint8_t *bits = (const uint8_t *)run.node->values;
    for (int64_t slot = run.first, end = slot + run.count; slot < end;) {
        for (; !(slot & 7) && end - slot >= 8; slot += 8, out += 8)
            STORE_AS(uint64_t, out, spread_bits(bits[slot >> 3]));
        if (slot == end) break;
        *out++ = (char)(bits[slot >> 3] >> (slot & 7) & 1);
        slot++;
    }
}

/* Any byte but 0 is true there. */
static void write_bool8(char *restrict out, const char *restrict bytes, int64_t count) {
    for (int64_t i = 0; i < count; i++) out[i] = (char)(bytes[i] != 0);
}

static ferry_status write_booleans(void *user, const slot_run *runs, int count) {
    column_reader *self = user;
    char *next = self->out.next;
    for (const slot_run *run = runs; run < runs + count; next += run++->count) {
        if (!run->node)
            memset(next, self->rows->fill != 0, (size_t)run->count);
        else if (self->step->kind == STEP_BITS)
            write_bits(next, *run);
        else
            write_bool8(next, run->node->values + run->first, run->count);
    }
    self->out.next = next;
    return FERRY_OK;
}

/* ---- Strings ---- */

/* Takes and returns the writer by value, so that the caller's can stay in registers. */
static range_writer write_any_string(range_writer out, const char *first, int64_t length,
                                     bool has_nul) {
    const int64_t bytes = min64(length - out.skip, out.end - out.next);
    if (bytes) simd()->copy(out.next, first + out.skip, bytes, out.streaming);
    out.next += bytes;
    if (has_nul && out.next < out.end) *out.next++ = 0;
    out.skip = 0;
    return out;
}

/* `readable` bytes lie at `first`. A short string is copied with the bytes after it, up to
 * `move_bytes`, which the next string then overwrites. */
FOLDED void write_string(range_writer *out, const char *first, int64_t length, int64_t readable,
                         int64_t move_bytes, bool has_nul) {
    if (length > move_bytes || readable < move_bytes || out->skip ||
        out->end - out->next <= move_bytes) {
        *out = write_any_string(*out, first, length, has_nul);
        return;
    }
    memcpy(out->next, first, (size_t)move_bytes);
    out->next[length] = 0;
    out->next += length + has_nul;
}

FOLDED void write_strings_at_offsets(range_writer *out, slot_run run, int offset_bytes) {
    const column_node node = *run.node;
    const char *bytes = *node.data;
    int64_t first = node_offset_at(&node, run.first, offset_bytes);
    for (int64_t slot = run.first + 1, end; slot <= run.first + run.count; slot++, first = end) {
        end = node_offset_at(&node, slot, offset_bytes);
        write_string(out, address_plus(bytes, first), end - first, node.limit - first,
                     SHORT_STRING_BYTES, true);
    }
}

FOLDED void write_views(range_writer *out, slot_run run, bool has_nul) {
    const column_node node = *run.node;
    for (int64_t slot = run.first; slot < run.first + run.count; slot++) {
        const char *at = node_view_at(&node, slot);
        const string_view view = LOAD_AS(string_view, at);
        if (view.length <= VIEW_INLINE_BYTES)
            write_string(out, at + sizeof view.length, view.length, VIEW_INLINE_BYTES,
                         VIEW_INLINE_BYTES, has_nul);
        else
            write_string(out, (const char *)node.data[view.buffer] + view.offset, view.length,
                         node_buffer_bytes(&node, view.buffer) - view.offset, SHORT_STRING_BYTES,
                         has_nul);
    }
}

/* Scattered strings would otherwise miss the cache one after another. */
static void prefetch_strings(const column_step *step, const slot_run *runs, int count) {
    for (const slot_run *run = runs; run < runs + count; run++) {
        const column_node *node = run->node;
        if (!node) continue;
        if (step->kind == STEP_STRINGS) {
            __builtin_prefetch(address_plus(
                *node->data, node_offset_at(node, run->first, integer_bytes(step->type))));
            continue;
        }
        const string_view view = LOAD_AS(string_view, node_view_at(node, run->first));
        if (view.length > VIEW_INLINE_BYTES)
            __builtin_prefetch(address_plus(node->data[view.buffer], view.offset));
    }
}

static ferry_status write_strings(void *user, const slot_run *runs, int count) {
    column_reader *self = user;
    const column_step step = *self->step;
    const bool has_nul = self->rows->column->is_text;
    if (self->rows->indexes) prefetch_strings(&step, runs, count);
    range_writer out = self->out;
    for (const slot_run *run = runs; run < runs + count; run++) {
        if (!run->node) {
            memset(out.next, 0, (size_t)(run->count * has_nul));
            out.next += run->count * has_nul;
        } else if (step.kind == STEP_VIEWS) {
            write_views(&out, *run, has_nul);
        } else if (step.type == FERRY_INT32) {
            write_strings_at_offsets(&out, *run, sizeof(int32_t));
        } else {
            write_strings_at_offsets(&out, *run, sizeof(int64_t));
        }
    }
    self->out = out;
    return FERRY_OK;
}

/* ---- Ranges ---- */

static column_reader reader_of(const selection *rows) {
    const table_column *column = rows->column;
    return (column_reader){.rows = rows,
                           .step = &column->steps[column->step_count - 1],
                           .element_bytes = (int64_t)ferry_element_of(column->type).size};
}

ferry_status selection_read(const selection *self, const host_range *range) {
    if (!range->bytes) return FERRY_OK;
    column_reader reader = reader_of(self);
    reader.out = (range_writer){range->buffer, range->buffer + range->bytes, 0, range->streaming};
    const column_step *step = reader.step;
    const bool has_strings = step->kind == STEP_STRINGS || step->kind == STEP_VIEWS;
    /* The bytes in each slot of the last step. */
    const level *slots = has_strings ? &self->lengths->levels[step->axis + 1]
                                     : &(const level){.longest = reader.element_bytes};
    const int64_t first = level_find(slots, range->offset, &reader.out.skip),
                  last = level_find(slots, range->offset + range->bytes - 1, &(int64_t){0});
    run_visitor *write = has_strings                  ? write_strings
                         : step->kind == STEP_NUMBERS ? write_numbers
                                                      : write_booleans;
    return selection_walk(self, step->axis, first, last - first + 1, write, &reader);
}

/* The runs of a range of rows without nulls are its chunks' parts. */
static ferry_status note_run(void *whole, const slot_run *runs, int count) {
    (void)count;
    *(slot_run *)whole = *runs;
    return FERRY_OK;
}

ferry_status selection_find_block(char **block, const selection *self) {
    *block = NULL;
    if (self->indexes || !column_has_plain_runs(self->column)) return FERRY_OK;
    const column_reader reader = reader_of(self);
    const int64_t elements = self->lengths->levels[reader.step->axis].total;
    slot_run run = {0};
    TRY(selection_walk(self, reader.step->axis, 0, elements, note_run, &run));
    if (run.node && run.count == elements)
        *block = (char *)run.node->values + run.first * reader.element_bytes;
    return FERRY_OK;
}
