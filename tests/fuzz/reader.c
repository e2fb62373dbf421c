/* Any text is read whole or refused with a reason, and what was read can be written and read again.
 */
#include "fuzz.h"
#include "rows_file.h"

static void expect_same(const rows_file *a, const rows_file *b) {
    EXPECT(a->row_count == b->row_count && a->item_count == b->item_count);
    for (int64_t i = 0; i < a->row_count; i++) {
        EXPECT(a->lengths[i] == b->lengths[i]);
        for (int j = 0; j < a->lengths[i]; j++) EXPECT(a->rows[i][j] == b->rows[i][j]);
    }
}

static void expect_round_trip(const rows_file *file) {
    char *text;
    size_t bytes;
    FILE *stream = open_memstream(&text, &bytes);
    int64_t items = 0;
    for (int64_t i = 0; i < file->row_count; items += file->lengths[i++]) {
        EXPECT(file->lengths[i] >= 0 && (file->rows[i] != NULL) == (file->lengths[i] != 0));
        for (int j = 0; j < file->lengths[i]; j++) fprintf(stream, "%d ", file->rows[i][j]);
        fputc('\n', stream);
    }
    fclose(stream);
    EXPECT(items == file->item_count);
    rows_file again;
    EXPECT(rows_file_parse(&again, text, bytes));
    expect_same(file, &again);
    rows_file_free(&again);
    free(text);
}

static void expect_stream_agrees(const rows_file *file, bool is_read, const uint8_t *bytes,
                                 size_t count) {
    FILE *stream = fmemopen((void *)bytes, count, "r");
    rows_file streamed;
    EXPECT(stream && rows_file_read_stream(&streamed, stream) == is_read);
    expect_same(file, &streamed);
    rows_file_free(&streamed);
    fclose(stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
    rows_file file;
    const bool is_read = rows_file_parse(&file, (const char *)bytes, count);
    if (is_read)
        expect_round_trip(&file);
    else
        EXPECT(file.error[0] && memchr(file.error, 0, sizeof file.error) && !file.row_count);
    if (count) expect_stream_agrees(&file, is_read, bytes, count);
    rows_file_free(&file);
    return 0;
}
