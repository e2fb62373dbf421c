/* Turns lengths into offsets. Lengths cross the bus in records, each of which is an int64_t offset
 * of its first row followed by narrow lengths, so records are independent. An item is one record.
 */
#ifndef BACKEND_RULES_SCAN_H
#define BACKEND_RULES_SCAN_H

#include "base/integer.h"

enum { RECORD_BYTES = 4096, RECORD_HEAD_BYTES = 8 };

typedef struct scan_job {
    const char *records;
    int64_t first_record; /* the number of the one at `records` */
    int64_t rows;
    int length_bytes;
    int64_t *offsets;   /* rows + 1 of them */
    int32_t *offsets32; /* or NULL */
} scan_job;

FOLDED int64_t rows_per_record(int length_bytes) {
    return (RECORD_BYTES - RECORD_HEAD_BYTES) / length_bytes;
}

typedef struct scan_record {
    const char *lengths;
    int64_t first_row, rows, first_offset;
} scan_record;

FOLDED scan_record scan_open(const scan_job *job, int64_t item) {
    const char *head = job->records + item * RECORD_BYTES;
    int64_t most = rows_per_record(job->length_bytes), first = (job->first_record + item) * most;
    scan_record record = {head + RECORD_HEAD_BYTES, first, min64(most, job->rows - first),
                          LOAD_AS(int64_t, head)};
    return record;
}

FOLDED int64_t scan_length(const scan_job *job, const scan_record *record, int64_t row) {
    return (int64_t)load_unsigned(record->lengths + row * job->length_bytes, job->length_bytes);
}

FOLDED void scan_store(const scan_job *job, int64_t row, int64_t offset) {
    job->offsets[row] = offset;
    if (job->offsets32) job->offsets32[row] = (int32_t)offset;
}

#endif
