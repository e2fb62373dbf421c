#include "rows_file.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { SHOWN_TOKEN_BYTES = 24, LONGEST_BASKET = 19, CATALOGUE_SIZE = 1000 };

typedef struct text {
    const char *begin, *end;
} text;

__attribute__((format(printf, 2, 3))) static bool fail(rows_file *file, const char *format, ...) {
    rows_file_free(file);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(file->error, sizeof file->error, format, arguments);
    va_end(arguments);
    return false;
}

/* ---- Lines and tokens ---- */

static bool is_empty(text span) {
    return span.begin == span.end;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_separator(char c) {
    return c == ' ' || c == '\t' || c == ',' || c == ';' || c == '|';
}

static bool take_prefix(text *span, const char *prefix) {
    size_t bytes = strlen(prefix);
    if ((size_t)(span->end - span->begin) < bytes || memcmp(span->begin, prefix, bytes) != 0)
        return false;
    span->begin += bytes;
    return true;
}

static text take_line(text *rest) {
    text line = {rest->begin, rest->begin};
    while (line.end < rest->end && *line.end != '\n' && *line.end != '\r') line.end++;
    rest->begin = line.end;
    take_prefix(rest, "\r");
    take_prefix(rest, "\n");
    take_prefix(&line, "\xEF\xBB\xBF"); /* files joined with cat have such a mark on later lines */
    return line;
}

/* The next value, without its quotes; empty at the end of the line. Separators inside quotes stay
 * in the value, so that "1,234" is refused and never read as two items. */
static text take_token(text *line) {
    text token = {line->end, line->end};
    while (is_empty(token) && !is_empty(*line)) {
        bool quoted = false;
        token.begin = token.end = line->begin;
        for (; token.end < line->end && (quoted || !is_separator(*token.end)); token.end++)
            quoted ^= *token.end == '"';
        line->begin = token.end < line->end ? token.end + 1 : token.end;
        if (token.end - token.begin >= 2 && *token.begin == '"' && token.end[-1] == '"')
            token = (text){token.begin + 1, token.end - 1};
    }
    return token;
}

/* The # must stand alone, since a spreadsheet writes a failed cell as #N/A. Spreadsheets also name
 * their separator in a line that starts with sep=. */
static bool is_comment(text line) {
    text first = take_token(&line);
    return take_prefix(&first, "sep=") || (take_prefix(&first, "#") && is_empty(first));
}

static bool has_number(text line) {
    for (text token; !is_empty(token = take_token(&line));) {
        while (!is_empty(token) && strchr("+-.\"", *token.begin)) token.begin++;
        if (!is_empty(token) && is_digit(*token.begin)) return true;
    }
    return false;
}

static int64_t count_tokens(text line) {
    int64_t count = 0;
    while (!is_empty(take_token(&line))) count++;
    return count;
}

/* Returns what is wrong with the token, or NULL. */
static const char *parse_value(int *value, text token) {
    bool negative = take_prefix(&token, "-");
    if (!negative) take_prefix(&token, "+");
    if (is_empty(token) || !is_digit(*token.begin)) return "is not an integer";
    int64_t size = 0, largest = (int64_t)INT_MAX + negative;
    for (; !is_empty(token) && is_digit(*token.begin); token.begin++)
        if (size <= largest) size = 10 * size + (*token.begin - '0');
    int zeros = 0;
    if (take_prefix(&token, "."))
        while (zeros < 20 && take_prefix(&token, "0")) zeros++;
    if (!is_empty(token)) return "is not an integer";
    if (zeros == 3) return "could have a decimal point or a thousands mark; write only the digits";
    if (size > largest) return "does not fit an int";
    *value = (int)(negative ? -size : size);
    return NULL;
}

/* ---- Separators that could be part of a number ---- */

/* What stands between two values. A mark is a tab, semicolon or bar, which no number has. */
enum { BY_SPACE = 1, BY_COMMA = 2, BY_SPACED_COMMA = 4, BY_MARK = 8 };

#define USE_ONE_SEPARATOR "; write only the digits of a number, and use one kind of separator"

static bool has_any(text span, const char *characters) {
    for (; *characters; characters++)
        if (memchr(span.begin, *characters, (size_t)(span.end - span.begin))) return true;
    return false;
}

static unsigned separator_of(text gap) {
    if (has_any(gap, ";|")) return BY_MARK;
    if (has_any(gap, ",")) return has_any(gap, " \t") ? BY_SPACED_COMMA : BY_COMMA;
    return has_any(gap, "\t") ? BY_MARK : BY_SPACE;
}

static unsigned separators_in_line(text line) {
    if (take_prefix(&line, "sep=")) return separator_of(line);
    if (is_comment(line) || !has_number(line)) return 0;
    unsigned found = has_any(line, ";|") ? BY_MARK : 0;
    for (text left = take_token(&line), right; !is_empty(right = take_token(&line)); left = right)
        found |= separator_of((text){left.end, right.begin});
    return found;
}

static unsigned separators_in_file(text rest) {
    unsigned found = 0;
    while (!is_empty(rest)) found |= separators_in_line(take_line(&rest));
    return found;
}

static int64_t count_leading_digits(text token) {
    const char *end = token.begin;
    while (end < token.end && is_digit(*end)) end++;
    return end - token.begin;
}

/* Says why two neighbouring values could be one number, or returns NULL. A comma or space between
 * digits is in doubt once the file shows that it separates values in another way. */
static const char *find_ambiguity(text left, text right, unsigned separators) {
    if (right.begin - left.end != 1 || !is_digit(left.end[-1]) || !is_digit(*right.begin))
        return NULL;
    if (!take_prefix(&left, "-")) take_prefix(&left, "+");
    const int64_t digits = count_leading_digits(left);
    const bool is_grouped = digits == left.end - left.begin && digits <= 3 && *left.begin != '0' &&
                            count_leading_digits(right) == 3;
    /* Values that are padded with zeros all have one width, which those of 1,050 have not. */
    const bool is_padded = digits < 3 && *right.begin == '0';
    if (*left.end == ' ' && is_grouped && (is_padded || separators & ~(unsigned)BY_SPACE))
        return "could be two values, or one with a space after the thousands" USE_ONE_SEPARATOR;
    if (*left.end == ',' && (separators & (BY_SPACE | BY_MARK) ||
                             (is_grouped && (is_padded || separators & BY_SPACED_COMMA))))
        return "could be two values, or one with a decimal or thousands comma" USE_ONE_SEPARATOR;
    return NULL;
}

/* ---- Rows ---- */

static bool reserve_rows(rows_file *file, int64_t count) {
    file->rows = calloc((size_t)count + 1, sizeof *file->rows);
    file->lengths = calloc((size_t)count + 1, sizeof *file->lengths);
    return (file->rows && file->lengths) || fail(file, "out of memory");
}

static bool add_row(rows_file *file, int length) {
    int *row = length ? malloc((size_t)length * sizeof *row) : NULL;
    if (length && !row) return fail(file, "out of memory");
    file->rows[file->row_count] = row;
    file->lengths[file->row_count++] = length;
    file->item_count += length;
    return true;
}

static bool refuse(rows_file *file, long long line_number, text part, const char *problem,
                   const char *hint) {
    char shown[4 * SHOWN_TOKEN_BYTES + 1] = "", *at = shown;
    for (int k = 0; k < SHOWN_TOKEN_BYTES && !is_empty(part); k++) {
        unsigned char c = (unsigned char)*part.begin++;
        at += c >= ' ' && c <= '~' ? snprintf(at, 2, "%c", c) : snprintf(at, 5, "\\x%02X", c);
    }
    return fail(file, "line %lld: '%s%s' %s%s", line_number, shown, is_empty(part) ? "" : "...",
                problem, hint);
}

static bool parse_row(rows_file *file, text line, long long line_number, unsigned separators) {
    int64_t length = count_tokens(line);
    if (length > INT_MAX) return fail(file, "line %lld has too many values", line_number);
    const char *hint = file->item_count ? "" : " (if the line is a title, start it with '# ')";
    if (!add_row(file, (int)length)) return false;
    text previous = {0};
    for (int j = 0; j < length; j++) {
        text token = take_token(&line);
        const char *problem = parse_value(&file->rows[file->row_count - 1][j], token);
        if (problem) return refuse(file, line_number, token, problem, hint);
        problem = j ? find_ambiguity(previous, token, separators) : NULL;
        if (problem)
            return refuse(file, line_number, (text){previous.begin, token.end}, problem, "");
        previous = token;
    }
    return true;
}

/* Where the first row starts. Empty lines are rows, unless a title stands among them, and words
 * are a title only if numbers follow. */
static int64_t count_title_lines(text rest) {
    bool has_words = false;
    for (int64_t count = 0; !is_empty(rest); count++) {
        text line = take_line(&rest);
        if (is_comment(line)) continue;
        if (has_number(line)) return has_words ? count : 0;
        has_words |= count_tokens(line) > 0;
    }
    return 0;
}

static int64_t count_lines(text rest) {
    int64_t count = 0;
    for (; !is_empty(rest); count++) take_line(&rest);
    return count;
}

bool rows_file_parse(rows_file *file, const char *content, size_t bytes) {
    *file = (rows_file){0};
    if (!bytes) return reserve_rows(file, 0);
    text rest = {content, content + bytes};
    const char *nul = memchr(content, 0, bytes);
    if (nul)
        return fail(file,
                    "line %lld has a NUL byte: the file is binary or UTF-16; save it as UTF-8",
                    (long long)count_lines((text){content, nul + 1}));
    if (!reserve_rows(file, count_lines(rest))) return false;
    file->title_lines = count_title_lines(rest);
    const unsigned separators = separators_in_file(rest);
    for (long long line_number = 1; !is_empty(rest); line_number++) {
        text line = take_line(&rest);
        if (line_number <= file->title_lines || is_comment(line)) continue;
        if (!parse_row(file, line, line_number, separators)) return false;
    }
    return true;
}

bool rows_file_read_stream(rows_file *file, FILE *stream) {
    *file = (rows_file){0};
    char *content = NULL;
    size_t room = 0;
    /* Text has no NUL, so this reads all of it, and stops early in a binary file. */
    ssize_t bytes = getdelim(&content, &room, 0, stream);
    bool read = !ferror(stream) && (bytes >= 0 || feof(stream));
    bool parsed = read ? rows_file_parse(file, content, bytes < 0 ? 0 : (size_t)bytes)
                       : fail(file, "cannot read it: %s", strerror(errno));
    free(content);
    return parsed;
}

bool rows_file_read(rows_file *file, const char *path) {
    *file = (rows_file){0};
    FILE *stream = fopen(path, "rb");
    if (!stream) return fail(file, "cannot open it: %s", strerror(errno));
    bool parsed = rows_file_read_stream(file, stream);
    fclose(stream);
    return parsed;
}

static int random_below(uint64_t *state, int limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int)((*state >> 33) % (uint64_t)limit);
}

bool rows_file_generate(rows_file *file, int64_t row_count, uint64_t seed) {
    *file = (rows_file){0};
    if (row_count < 0) return fail(file, "the number of rows is negative");
    if (!reserve_rows(file, row_count)) return false;
    for (int64_t i = 0; i < row_count; i++) {
        if (!add_row(file, 1 + random_below(&seed, LONGEST_BASKET))) return false;
        for (int j = 0; j < file->lengths[i]; j++)
            file->rows[i][j] = random_below(&seed, 1 + random_below(&seed, CATALOGUE_SIZE));
    }
    return true;
}

void rows_file_free(rows_file *file) {
    for (int64_t i = 0; i < file->row_count; i++) free(file->rows[i]);
    free((void *)file->rows);
    free(file->lengths);
    *file = (rows_file){0};
}
