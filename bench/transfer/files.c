/* Real rows, repeated to 256 MB: the files in the folder that FERRY_DATA names, and --input. */
#include "race.h"
#include "rows_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATH_BYTES = 4096 };

static bool find_data(char path[PATH_BYTES], const char *name) {
    const char *folder = getenv("FERRY_DATA");
    snprintf(path, PATH_BYTES, "%s/%s", folder ? folder : "", name);
    if (folder && !access(path, R_OK)) return true;
    puts("  skipped: FERRY_DATA does not name a folder that has it");
    return false;
}

/* A `bytes` of 0 takes the file once. */
static void time_rows_file(const char *path, int64_t bytes) {
    rows_file file;
    if (!rows_file_read(&file, path)) bench_fail(__FILE__, __LINE__, path, file.error);
    if (!file.item_count) bench_fail(__FILE__, __LINE__, path, "has no items to time");
    sample rows = sample_make((recipe){.bytes = bytes,
                                       .rows = bytes ? 0 : file.row_count,
                                       .pattern = (const void *const *)file.rows,
                                       .pattern_lengths = file.lengths,
                                       .pattern_rows = file.row_count});
    race_run((race){.rows = &rows, .host = sample_host(&rows), .with_per_row = true});
    sample_free(&rows);
    rows_file_free(&file);
}

static int string_bytes(const char *string) {
    return (int)strlen(string) + 1;
}

static void time_strings(const char *path) {
    enum { MOST_LINES = 1 << 18 };
    char **lines = calloc(MOST_LINES, sizeof *lines);
    int *lengths = calloc(MOST_LINES, sizeof *lengths), count = 0;
    FILE *file = fopen(path, "r");
    BENCH_CHECK(lines && lengths && file);
    for (size_t room = 0; count < MOST_LINES - 1 && getline(&lines[count], &room, file) > 0;
         room = 0) {
        lines[count][strcspn(lines[count], "\r\n")] = '\0';
        lengths[count] = string_bytes(lines[count]);
        count++;
    }
    fclose(file);
    BENCH_CHECK(count > 0);
    sample rows = sample_make((recipe){.bytes = LARGE_BYTES,
                                       .size = 1,
                                       .pattern = (const void *const *)lines,
                                       .pattern_lengths = lengths,
                                       .pattern_rows = count,
                                       .kept_bytes = 1});
    race_run((race){.rows = &rows,
                    .host = ferry_strings(rows.data, rows.rows),
                    .goals = {.expert_up = 1.5, .expert_down = 1.5},
                    .without_flatten = true,
                    .find_length = string_bytes});
    sample_free(&rows);
    for (int i = 0; i <= count; i++) free(lines[i]);
    free(lines);
    free(lengths);
}

void time_files(void) {
    static const char *const names[] = {"groceries.rows", "wiki-vote.rows"};
    char path[PATH_BYTES];
    for (int i = 0; i < 2; i++) {
        if (bench_case("file: %s", names[i]) && find_data(path, names[i])) time_rows_file(path, 0);
        if (bench_case("file: %s, 256 MB", names[i]) && find_data(path, names[i]))
            time_rows_file(path, LARGE_BYTES);
    }
    if (bench_case("file: cmudict.dict as strings, 256 MB") && find_data(path, "cmudict.dict"))
        time_strings(path);
    if (!bench_input()) return;
    if (bench_case("input: as it is")) time_rows_file(bench_input(), 0);
    if (bench_case("input: repeated to 256 MB")) time_rows_file(bench_input(), LARGE_BYTES);
}
