/* The loops of simd.h, which each instruction set's file includes after it defines:
 *   TARGET, LOOPS, LOOPS_NAME  its function attribute, table and name
 *   copy_short(to, from, bytes)      for up to 128 bytes
 *   copy_line(to, from, streaming)   for 64 bytes; `to` is aligned to them
 *   fence() */
#include "base/simd/simd.h"

enum { SHORT_BYTES = 128 }; /* the most that copy_short takes */

#define HOT static inline __attribute__((always_inline)) TARGET

/* `next` is where reading goes on afterwards. */
HOT void copy_long(char *to, const char *from, int64_t bytes, const char *next, bool streaming) {
    const int64_t head = (int64_t)(-(uintptr_t)to % CACHE_LINE);
    copy_short(to, from, head);
    int64_t at = head;
    for (; at + PREFETCH_BYTES < bytes; at += CACHE_LINE) {
        __builtin_prefetch(from + at + PREFETCH_BYTES, 0, 2);
        if (!streaming) __builtin_prefetch(to + at + PREFETCH_BYTES, 0, 2);
        copy_line(to + at, from + at, streaming);
    }
    for (const int64_t turn = at; at + CACHE_LINE <= bytes; at += CACHE_LINE) {
        __builtin_prefetch(address_plus(next, at - turn), 0, 2);
        copy_line(to + at, from + at, streaming);
    }
    copy_short(to + at, from + at, bytes - at);
}

HOT void copy_any(char *to, const char *from, int64_t bytes, const char *next, bool streaming) {
    if (bytes <= SHORT_BYTES)
        copy_short(to, from, bytes);
    else if (streaming && bytes >= STREAMED_BYTES)
        copy_long(to, from, bytes, next, true);
    else
        copy_long(to, from, bytes, next, false);
}

static TARGET void copy(char *to, const char *from, int64_t bytes, bool streaming) {
    copy_any(to, from, bytes, address_plus(from, bytes), streaming);
}

HOT void prefetch_ends(const span *row) {
    __builtin_prefetch(row->first, 0, 2);
    __builtin_prefetch(address_plus(row->first, row->bytes - 1), 0, 2);
}

HOT void move_short(char *packed, span row, bool gathers) {
    if (gathers) {
        __builtin_prefetch(address_plus(packed, PREFETCH_BYTES), 1, 3);
        copy_short(packed, row.first, row.bytes);
    } else {
        __builtin_prefetch(address_plus(packed, PREFETCH_BYTES), 0, 2);
        copy_short(row.first, packed, row.bytes);
    }
}

HOT void move_spans_as(char *packed, const span *spans, int count, int listed, bool gathers,
                       bool streaming) {
    for (int i = 0; i < count; i++) {
        const span row = spans[i];
        if (i + PREFETCH_SPANS < listed) prefetch_ends(&spans[i + PREFETCH_SPANS]);
        if (row.bytes > SHORT_BYTES && gathers) {
            copy_any(packed, row.first, row.bytes,
                     i + 1 < listed ? spans[i + 1].first : row.first + row.bytes, streaming);
        } else if (row.bytes > SHORT_BYTES) {
            copy_any(row.first, packed, row.bytes, packed + row.bytes, streaming);
        } else {
            move_short(packed, row, gathers);
        }
        packed += row.bytes;
    }
}

static TARGET void move_spans(char *packed, const span *spans, int count, int ahead, bool gathers,
                              bool streaming) {
    /* A caller that lists spans ahead had these prefetched by its last call. */
    for (int i = 1; !ahead && i < count && i < PREFETCH_SPANS; i++) prefetch_ends(&spans[i]);
    if (gathers)
        move_spans_as(packed, spans, count, count + ahead, true, streaming);
    else
        move_spans_as(packed, spans, count, count + ahead, false, streaming);
}

HOT span table_row(const row_table *rows, int64_t i) {
    const char *pointer = LOAD_AS(char *, rows->pointers + i * rows->step_bytes);
    return (span){address_plus(pointer, rows->start_bytes), rows->lengths[i] * rows->item_bytes};
}

HOT int64_t move_table_as(char **position, const char *end, const row_table rows, bool gathers) {
    char *packed = *position;
    int64_t i = 0;
    for (; i < rows.count; i++) {
        prefetch_table(address_plus(rows.pointers, i * rows.step_bytes));
        if (i + PREFETCH_SPANS < rows.count && rows.lengths[i + PREFETCH_SPANS]) {
            const span later = table_row(&rows, i + PREFETCH_SPANS);
            prefetch_ends(&later);
        }
        if (!rows.lengths[i]) continue;
        const span row = table_row(&rows, i);
        if (row.bytes > end - packed || row.first == address_plus(NULL, rows.start_bytes)) break;
        const span moved = {row.first, gathers ? row.bytes : row.bytes - rows.end_bytes};
        if (__builtin_expect(moved.bytes <= SHORT_BYTES, 1))
            move_short(packed, moved, gathers);
        else
            copy(gathers ? packed : row.first, gathers ? row.first : packed, moved.bytes, false);
        packed += row.bytes;
    }
    *position = packed;
    return i;
}

static TARGET int64_t move_table(char **packed, const char *end, const row_table *rows,
                                 bool gathers) {
    return gathers ? move_table_as(packed, end, *rows, true)
                   : move_table_as(packed, end, *rows, false);
}

HOT narrow_header judge_block(const char *wide, int lane_bytes) {
    enum { GLANCE_BYTES = 128 };
    const uint64_t first = load_unsigned(wide, lane_bytes);
    /* A glance at the start is enough to turn down full-range data. */
    lane_range range = range_with((lane_range){0, 0}, wide, GLANCE_BYTES, lane_bytes, first);
    if (header_for(range, lane_bytes, first).width < (uint64_t)lane_bytes)
        range = range_with(range, wide, NARROW_BLOCK_BYTES, lane_bytes, first);
    return header_for(range, lane_bytes, first);
}

static TARGET int64_t narrow(char *restrict out, narrow_header *headers, const char *restrict wide,
                             int64_t bytes, int lane_bytes) {
    _Alignas(CACHE_LINE) char small[NARROW_BLOCK_BYTES];
    int64_t sent = 0;
    for (int64_t at = 0; at < bytes; at += NARROW_BLOCK_BYTES) {
        const int64_t whole = min64(NARROW_BLOCK_BYTES, bytes - at);
        const narrow_header header = whole == NARROW_BLOCK_BYTES
                                         ? judge_block(wide + at, lane_bytes)
                                         : plain_header(lane_bytes);
        const int64_t kept = narrow_bytes(whole, lane_bytes, header.width);
        for (int64_t line = 0; line < kept; line += CACHE_LINE)
            __builtin_prefetch(address_plus(out, at + (int64_t)2 * NARROW_BLOCK_BYTES + line), 0,
                               2);
        const char *form = wide + at;
        if (kept < whole) {
#define NARROW(lane, width)                                                                        \
    narrow_lanes(small, wide + at, NARROW_BLOCK_BYTES / (lane), lane, width, header.base)
            FOR_NARROW_FORM(lane_bytes, header.width, NARROW)
            form = small;
        }
        copy_any(out + at, form, kept, form, false);
        *headers++ = header;
        sent += kept;
    }
    return sent;
}

static TARGET void widen(char *restrict wide, const char *restrict in, const narrow_header *headers,
                         int64_t bytes, int lane_bytes) {
    for (int64_t at = 0; at < bytes; at += NARROW_BLOCK_BYTES) {
        const narrow_header header = *headers++;
        const char *next = address_plus(in, at + NARROW_BLOCK_BYTES);
        if (header.width == (uint64_t)lane_bytes) {
            copy_any(wide + at, in + at, min64(NARROW_BLOCK_BYTES, bytes - at), next, false);
            continue;
        }
        const int64_t kept = narrow_bytes(NARROW_BLOCK_BYTES, lane_bytes, header.width);
        for (int64_t line = 0; line < kept; line += CACHE_LINE)
            __builtin_prefetch(address_plus(next, line), 0, 2);
#define WIDEN(lane, width)                                                                         \
    widen_lanes(wide + at, in + at, NARROW_BLOCK_BYTES / (lane), lane, width, header.base)
        FOR_NARROW_FORM(lane_bytes, header.width, WIDEN)
    }
}

HOT void load_integers_as(int64_t *restrict values, const char *restrict integers, ferry_type type,
                          int count) {
    for (int64_t i = 0; i < count; i++)
        values[i] = load_integer(integers + i * integer_bytes(type), type);
}

static TARGET void load_integers(int64_t *values, const void *integers, ferry_type type,
                                 int count) {
    switch (type) {
    case FERRY_INT8: load_integers_as(values, integers, FERRY_INT8, count); break;
    case FERRY_INT16: load_integers_as(values, integers, FERRY_INT16, count); break;
    case FERRY_INT32: load_integers_as(values, integers, FERRY_INT32, count); break;
    case FERRY_UINT8: load_integers_as(values, integers, FERRY_UINT8, count); break;
    case FERRY_UINT16: load_integers_as(values, integers, FERRY_UINT16, count); break;
    case FERRY_UINT32: load_integers_as(values, integers, FERRY_UINT32, count); break;
    default: load_integers_as(values, integers, FERRY_INT64, count);
    }
}

HOT length_summary store_lengths_as(char *restrict out, int width, const int64_t *restrict lengths,
                                    int count) {
    int64_t shortest = INT64_MAX, longest = INT64_MIN;
    uint64_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        shortest = min64(shortest, lengths[i]);
        longest = max64(longest, lengths[i]);
        sum += (uint64_t)lengths[i];
        store_unsigned(out + i * width, width, (uint64_t)lengths[i]);
    }
    return (length_summary){shortest, longest, sum};
}

static TARGET length_summary store_lengths(void *out, int width, const int64_t *lengths,
                                           int count) {
    switch (width) {
    case 1: return store_lengths_as(out, 1, lengths, count);
    case 2: return store_lengths_as(out, 2, lengths, count);
    case 4: return store_lengths_as(out, 4, lengths, count);
    default: return store_lengths_as(out, 8, lengths, count);
    }
}

const simd_loops LOOPS = {LOOPS_NAME, copy,  move_spans,    move_table,   fence,
                          narrow,     widen, load_integers, store_lengths};
