/* The examples' reader, on files as people save them. */
#include "check.h"
#include "rows_file.h"

/* Writes the rows as "[1 2][][3]", or the error, and frees them. */
static const char *shown(rows_file *file, bool parsed) {
    static char text[512];
    if (!parsed) {
        CHECK(!file->rows && !file->row_count);
        snprintf(text, sizeof text, "%s", file->error);
        return text;
    }
    text[0] = 0;
    FILE *out = fmemopen(text, sizeof text, "w");
    CHECK(out);
    int64_t items = 0;
    for (int64_t i = 0; i < file->row_count; items += file->lengths[i++]) {
        fputc('[', out);
        for (int j = 0; j < file->lengths[i]; j++) fprintf(out, j ? " %d" : "%d", file->rows[i][j]);
        fputc(']', out);
    }
    fclose(out);
    CHECK_EQUAL(file->item_count, items);
    rows_file_free(file);
    return text;
}

/* From memory and from a stream alike. */
static void check_reads(int line, const char *content, size_t bytes, const char *expected) {
    rows_file file;
    FILE *stream = tmpfile();
    CHECK(stream && fwrite(content, 1, bytes, stream) == bytes && fseek(stream, 0, SEEK_SET) == 0);
    for (int from_stream = 0; from_stream < 2; from_stream++) {
        const char *actual = shown(&file, from_stream ? rows_file_read_stream(&file, stream)
                                                      : rows_file_parse(&file, content, bytes));
        if (strcmp(actual, expected) != 0) test_fail(__FILE__, line, "got %s", actual);
    }
    fclose(stream);
}

#define READS(content, expected) check_reads(__LINE__, content, sizeof(content) - 1, expected)
#define BOM "\xEF\xBB\xBF"
#define TITLE_HINT " (if the line is a title, start it with '# ')"

static void ordinary_forms(void) {
    const char *rows = "[1 -2][][3]";
    READS("1 -2\n\n3\n", rows);
    READS("1\t-2\r\n\r\n3", rows);
    READS("1;-2\r\r3\r", rows);
    READS(BOM "1, -2\n  \n" BOM "+03\n", rows);
    READS("1,-2,\n,,\n3,,\n", rows);
    READS("\"1\"|\"-2\"\n\"\"\n\"3\",\"\"\n", rows);
    READS("1.0,-2.00\n\n3.\n", rows);
    READS("# 3 baskets\n1 -2\n\n# the last\n3\n", rows);
    READS("Baskets\n\nitem1,item2\n\n1,-2\n\n3\n", rows);
    READS("sep=;\n\n1;2\n", "[][1 2]");
    READS("\n\n", "[][]");
    READS("", "");
    READS("2147483647 -2147483648", "[2147483647 -2147483648]");
}

static void refusals(void) {
    READS("1\n\n2 3x\n", "line 3: '3x' is not an integer");
    READS("1\r\nmilk\r\n", "line 2: 'milk' is not an integer");
    READS("1\n#N/A,2\n", "line 2: '#N/A' is not an integer");
    READS("1\n2.5\n", "line 2: '2.5' is not an integer");
    READS("1\n-\n", "line 2: '-' is not an integer");
    READS("1\n\"1,234\"\n", "line 2: '1,234' is not an integer");
    READS("1\n\"2\n", "line 2: '\"2' is not an integer");
    READS("1\n\x1B[0m\n", "line 2: '\\x1B[0m' is not an integer");
    READS("1\n2.000\n",
          "line 2: '2.000' could have a decimal point or a thousands mark; write only the digits");
    READS("1\n2147483648\n", "line 2: '2147483648' does not fit an int");
    READS("1\n-2147483649\n", "line 2: '-2147483649' does not fit an int");
    READS("1\n18446744073709551616000000001\n",
          "line 2: '184467440737095516160000...' does not fit an int");
    READS("Baskets of 2024\n1\n", "line 1: 'Baskets' is not an integer" TITLE_HINT);
    READS("milk,eggs\nbread\n", "line 1: 'milk' is not an integer" TITLE_HINT);
    READS("\xFF\xFE\x31\0\n\0",
          "line 1 has a NUL byte: the file is binary or UTF-16; save it as UTF-8");

    rows_file file;
    CHECK(strstr(shown(&file, rows_file_read(&file, "no such file")), "cannot open it: "));
    CHECK(strstr(shown(&file, rows_file_read(&file, ".")), "cannot read it: "));
}

#define ONE_SEPARATOR "; write only the digits of a number, and use one kind of separator"
#define COMMA " could be two values, or one with a decimal or thousands comma" ONE_SEPARATOR
#define SPACE " could be two values, or one with a space after the thousands" ONE_SEPARATOR

static void ambiguous_separators(void) {
    READS("1,200\t7\n", "line 1: '1,200'" COMMA);
    READS("1,0;2,0\n", "line 1: '1,0'" COMMA);
    READS("7|-1,200,300\n", "line 1: '-1,200'" COMMA);
    READS("7 1,5\n", "line 1: '1,5'" COMMA);
    READS("7, 1,200\n", "line 1: '1,200'" COMMA);
    READS("1,200\r\n3\t4\r\n", "line 1: '1,200'" COMMA);
    READS("3;4\n\n1,200\n", "line 3: '1,200'" COMMA);
    READS("1,200;\n", "line 1: '1,200'" COMMA);
    READS("sep=;\n1,200\n", "line 2: '1,200'" COMMA);
    READS("7\n12,050\n", "line 2: '12,050'" COMMA);
    READS("1 200;7\n", "line 1: '1 200'" SPACE);
    READS("7\t8\n-12 345.0\n", "line 2: '-12 345.0'" SPACE);
    READS("7,120 000\n", "line 1: '7,120'" COMMA);
    READS("7, 120 000\n", "line 1: '120 000'" SPACE);
    READS("1 000\n", "line 1: '1 000'" SPACE);

    READS("1,200\n3,4,\t\n", "[1 200][3 4]");
    READS("  1 200 \n 30   4\t\n", "[1 200][30 4]");
    READS("1, 200\n3,4\n", "[1 200][3 4]");
    READS("007,100,050\n", "[7 100 50]");
    READS("7\t1 20 3000\n8\t1234 567\n", "[7 1 20 3000][8 1234 567]");
    READS("\"1\",\"200\"\t3,-4\n", "[1 200 3 -4]");
    READS("Baskets; by day\n# 1; 2\n1,200\n", "[1 200]");
}

static void generated_baskets(void) {
    rows_file a, b, other;
    CHECK(rows_file_generate(&a, 500, 1) && rows_file_generate(&b, 500, 1));
    CHECK(rows_file_generate(&other, 500, 2));
    CHECK(memcmp(a.lengths, other.lengths, 500 * sizeof(int)) != 0);
    for (int i = 0; i < 500; i++) {
        CHECK(a.lengths[i] == b.lengths[i] && a.lengths[i] >= 1 && a.lengths[i] <= 19);
        CHECK(memcmp(a.rows[i], b.rows[i], (size_t)a.lengths[i] * sizeof(int)) == 0);
    }
    rows_file_free(&a);
    rows_file_free(&b);
    rows_file_free(&other);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    ordinary_forms();
    refusals();
    ambiguous_separators();
    generated_baskets();
    return test_finish();
}
