/* Reads a text file with one row of integers a line into one malloc a row.
 *
 * Spaces, tabs, commas, semicolons and bars separate values, and a run of them counts as one. Lines
 * end in LF, CRLF or CR, and an empty line is an empty row. A value may have quotes round it and
 * may end in ".0". A line that starts with "# " is a comment. Lines with no number at the top of
 * the file are its title, and so are the empty lines among and after them.
 *
 * A comma or space that could be part of a number is an error: 1,200 or 1 200 in a file that also
 * separates values in another way, and 1,050 or 1 050 anywhere. */
#ifndef EXAMPLES_ROWS_FILE_H
#define EXAMPLES_ROWS_FILE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rows_file {
    int **rows; /* an empty row is NULL */
    int *lengths;
    int64_t row_count;
    int64_t item_count;
    int64_t title_lines; /* skipped at the top of the file */
    char error[256];     /* names the line and the cause */
} rows_file;

/* Each of these overwrites `file`. On failure it returns false, and `file` holds only the error. */
bool rows_file_read(rows_file *file, const char *path);
bool rows_file_read_stream(rows_file *file, FILE *stream);
bool rows_file_parse(rows_file *file, const char *text, size_t bytes);

/* Baskets of 1 to 19 items from 0 to 999, low numbers most often. A seed gives the same ones. */
bool rows_file_generate(rows_file *file, int64_t row_count, uint64_t seed);

void rows_file_free(rows_file *file);

#ifdef __cplusplus
}
#endif

#endif
