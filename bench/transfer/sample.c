#include "sample.h"

#include <stdlib.h>
#include <string.h>

static int length_of(const recipe *how, int64_t row) {
    if (how->pattern) return how->pattern_lengths[row % how->pattern_rows];
    const uint64_t random = bench_hash((uint64_t)row);
    if ((int)((random >> 40) % 100) < how->empty_percent) return 0;
    return how->shortest + (int)((uint32_t)random % (uint32_t)(how->longest - how->shortest + 1));
}

static void *checked(void *memory) {
    BENCH_CHECK(memory != NULL);
    return memory;
}

static void choose_lengths(sample *rows, const recipe *how) {
    rows->rows = how->rows;
    for (int64_t bytes = 0; bytes < how->bytes;)
        bytes += length_of(how, rows->rows++) * (int64_t)rows->size;
    rows->lengths = checked(malloc((size_t)rows->rows * sizeof *rows->lengths + 1));
    rows->offsets = checked(calloc((size_t)rows->rows + 1, sizeof *rows->offsets));
    for (int64_t i = 0; i < rows->rows; i++) {
        rows->lengths[i] = length_of(how, i);
        rows->offsets[i + 1] = rows->offsets[i] + rows->lengths[i];
    }
    rows->count = rows->offsets[rows->rows];
    rows->bytes = rows->count * (int64_t)rows->size;
}

static size_t row_bytes(const sample *rows, int64_t row) {
    return (size_t)rows->lengths[row] * rows->size;
}

static void allocate_rows(sample *rows, const recipe *how) {
    rows->data = checked(malloc((size_t)rows->rows * sizeof *rows->data + 1));
    if (how->storage == ONE_BLOCK) {
        rows->block = checked(malloc((size_t)rows->bytes + (size_t)rows->rows * how->spare_bytes));
        for (int64_t i = 0; i < rows->rows; i++)
            rows->data[i] =
                rows->block + (size_t)rows->offsets[i] * rows->size + (size_t)i * how->spare_bytes;
        return;
    }
    int64_t *order = checked(malloc((size_t)rows->rows * sizeof *order + 1));
    for (int64_t i = 0; i < rows->rows; i++) {
        const int64_t other = how->storage == SHUFFLED_ROWS
                                  ? (int64_t)(bench_hash(~(uint64_t)i) % (uint64_t)(i + 1))
                                  : i;
        order[i] = i;
        order[i] = order[other];
        order[other] = i;
    }
    for (int64_t i = 0; i < rows->rows; i++) {
        const size_t bytes = row_bytes(rows, order[i]) + how->spare_bytes;
        rows->data[order[i]] = bytes ? checked(malloc(bytes)) : NULL;
    }
    free(order);
}

static void fill_row(const sample *rows, const recipe *how, int64_t row) {
    char *first = rows->data[row];
    const size_t bytes = row_bytes(rows, row);
    if (!first) return;
    memset(first + bytes, 0xff, how->spare_bytes);
    if (how->pattern) {
        if (bytes) memcpy(first, how->pattern[row % how->pattern_rows], bytes);
        return;
    }
    /* Narrow values keep the low bits of each element of a random word. */
    uint64_t mask = UINT64_MAX;
    if (how->value_bits) mask = ((uint64_t)1 << how->value_bits) - 1;
    if (how->value_bits && rows->size == 4) mask |= mask << 32;
    const uint64_t start = (uint64_t)rows->offsets[row] * rows->size;
    for (size_t at = 0; at < bytes; at += sizeof mask) {
        const uint64_t word = bench_hash(start + at) & mask;
        if (bytes - at >= sizeof word)
            memcpy(first + at, &word, sizeof word);
        else
            memcpy(first + at, &word, bytes - at);
    }
}

sample sample_make(recipe how) {
    sample rows = {.size = how.size ? how.size : sizeof(int), .kept_bytes = how.kept_bytes};
    choose_lengths(&rows, &how);
    allocate_rows(&rows, &how);
#pragma omp parallel for if (rows.bytes > 2 * MB)
    for (int64_t i = 0; i < rows.rows; i++) fill_row(&rows, &how, i);
    return rows;
}

void sample_free(sample *rows) {
    for (int64_t i = 0; !rows->block && i < rows->rows; i++) free(rows->data[i]);
    free(rows->block);
    free(rows->data);
    free(rows->lengths);
    free(rows->offsets);
}

sample sample_head(const sample *rows, int64_t bytes) {
    sample head = *rows;
    for (head.rows = 0; head.rows < rows->rows; head.rows++)
        if (rows->offsets[head.rows] * (int64_t)rows->size >= bytes) break;
    head.count = rows->offsets[head.rows];
    head.bytes = head.count * (int64_t)rows->size;
    return head;
}

ferry_host sample_host(const sample *rows) {
    ferry_host host = ferry_jagged(rows->data, rows->rows, rows->lengths);
    if (rows->size != 1) host.element = ferry_make_element(rows->size, 8, FERRY_OPAQUE);
    if (rows->size == 4) host.element = FERRY_ELEMENT(int32_t);
    if (rows->size == 8) host.element = FERRY_ELEMENT(int64_t);
    return host;
}

uint64_t sample_checksum(const sample *rows) {
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum) if (rows->bytes > 2 * MB)
    for (int64_t i = 0; i < rows->rows; i++) {
        const size_t bytes = row_bytes(rows, i);
        for (size_t at = 0; at < bytes; at += sizeof sum) {
            uint64_t word = 0;
            if (bytes - at >= sizeof word)
                memcpy(&word, rows->data[i] + at, sizeof word);
            else
                memcpy(&word, rows->data[i] + at, bytes - at);
            sum += bench_hash(word + ((uint64_t)i << 32) + at);
        }
    }
    return sum;
}

void sample_wipe(const sample *rows) {
#pragma omp parallel for if (rows->bytes > 2 * MB)
    for (int64_t i = 0; i < rows->rows; i++)
        if (rows->lengths[i]) memset(rows->data[i], 0x55, row_bytes(rows, i) - rows->kept_bytes);
}

char *ready_pinned(int64_t bytes) {
    static char *memory;
    static int64_t size;
    if (bytes <= size && memory) return memory;
    if (memory) bare_unpin(memory);
    size = bytes > LARGE_BYTES + LARGE_BYTES / 2 ? bytes : LARGE_BYTES + LARGE_BYTES / 2;
    return memory = bare_pin((size_t)size);
}

/* `packed` starts with row `first`. */
static void check_rows(const sample *rows, int64_t first, int64_t last, const char *packed) {
    const int64_t start = rows->offsets[first];
    int64_t wrong = 0;
#pragma omp parallel for reduction(+ : wrong) if (rows->bytes > 2 * MB)
    for (int64_t i = first; i < last; i++)
        wrong +=
            rows->lengths[i] && memcmp(packed + (size_t)(rows->offsets[i] - start) * rows->size,
                                       rows->data[i], row_bytes(rows, i)) != 0;
    BENCH_CHECK(wrong == 0);
}

void sample_check_host(const sample *rows, const void *values) {
    check_rows(rows, 0, rows->rows, values);
}

void sample_check_device(const sample *rows, const void *values) {
    for (int64_t first = 0, last = 0; first < rows->rows; first = last) {
        const int64_t start = rows->offsets[first];
        while (last < rows->rows &&
               (rows->offsets[last] - start) * (int64_t)rows->size < LARGE_BYTES)
            last++;
        const int64_t bytes = (rows->offsets[last] - start) * (int64_t)rows->size;
        char *packed = ready_pinned(bytes);
        bare_copy(packed, (const char *)values + (size_t)start * rows->size, (size_t)bytes);
        check_rows(rows, first, last, packed);
    }
}
