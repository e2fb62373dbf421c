#include "interop/formats.h"

#include "base/error.h"
#include "base/integer.h"

static const char *const number_formats[FERRY_COMPLEX128 + 1] = {
    [FERRY_INT8] = "c",  [FERRY_INT16] = "s",   [FERRY_INT32] = "i",   [FERRY_INT64] = "l",
    [FERRY_UINT8] = "C", [FERRY_UINT16] = "S",  [FERRY_UINT32] = "I",  [FERRY_UINT64] = "L",
    [FERRY_BOOL] = "c",  [FERRY_FLOAT16] = "e", [FERRY_FLOAT32] = "f", [FERRY_FLOAT64] = "g"};

static const char name_key[] = "ARROW:extension:name", details_key[] = "ARROW:extension:metadata",
                  bool8_name[] = "arrow.bool8";

const char *format_of_numbers(ferry_type type) {
    return number_formats[type];
}

static bool starts_with(const char *format, const char *prefix) {
    return !strncmp(format, prefix, strlen(prefix));
}

static bool is_among(const char *format, const char *const *formats) {
    while (*formats && strcmp(format, *formats) != 0) formats++;
    return *formats;
}

ferry_type format_number_type(const char *format) {
    static const char *const times32[] = {"tdD", "tts", "ttm", "tiM", NULL};
    static const char *const times64[] = {"tdm", "ttu", "ttn", "tDs", "tDm", "tDu", "tDn", NULL};
    for (ferry_type type = FERRY_INT8; type <= FERRY_FLOAT64; type++)
        if (number_formats[type] && !strcmp(format, number_formats[type])) return type;
    if (is_among(format, times32)) return FERRY_INT32;
    /* A timestamp's unit is followed by its time zone. */
    const bool is_timestamp =
        starts_with(format, "ts") && format[2] && strchr("smun", format[2]) && format[3] == ':';
    return is_timestamp || is_among(format, times64) ? FERRY_INT64 : FERRY_OPAQUE;
}

const char *format_name(const char *format) {
    static const char *const names[][2] = {
        {"n", "null type"}, {"d:", "decimals"},   {"ti", "intervals of several numbers"},
        {"+m", "maps"},     {"+v", "list views"}, {"+r", "run-end encoding"},
        {"+u", "unions"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (starts_with(format, names[i][0])) return names[i][1];
    return "unknown type";
}

/* Text with no NUL at its end. */
typedef struct text_range {
    const char *next, *end;
} text_range;

static bool take_size(int32_t *size, text_range *text) {
    const char *first = text->next;
    int64_t value = 0;
    while (text->next < text->end && *text->next >= '0' && *text->next <= '9' && value <= INT32_MAX)
        value = 10 * value + (*text->next++ - '0');
    *size = (int32_t)value;
    return text->next > first && value <= INT32_MAX;
}

bool format_has_size(int32_t *size, const char *format, const char *prefix) {
    if (!starts_with(format, prefix)) return false;
    text_range digits = {format + strlen(prefix), format + strlen(format)};
    return take_size(size, &digits) && digits.next == digits.end;
}

/* ---- Metadata: a count of pairs, and then each key and value after its length ---- */

void format_write_bool8(char metadata[BOOL8_METADATA_BYTES]) {
    const char *const strings[] = {name_key, bool8_name, details_key, ""};
    STORE_AS(int32_t, metadata, 2);
    char *next = metadata + sizeof(int32_t);
    for (int i = 0; i < 4; i++) {
        STORE_AS(int32_t, next, strlen(strings[i]));
        next = stpcpy(next + sizeof(int32_t), strings[i]);
    }
}

static text_range string_at(const char *length) {
    const char *first = length + sizeof(int32_t);
    return (text_range){first, first + max64(LOAD_AS(int32_t, length), 0)};
}

static bool text_equals(text_range text, const char *word) {
    return (size_t)(text.end - text.next) == strlen(word) && !memcmp(text.next, word, strlen(word));
}

/* Empty if there is no such key. */
static text_range find_value(const char *metadata, const char *wanted) {
    const int32_t pairs = metadata ? LOAD_AS(int32_t, metadata) : 0;
    const char *next = address_plus(metadata, sizeof pairs);
    for (int32_t i = 0; i < pairs; i++) {
        const text_range key = string_at(next), value = string_at(key.end);
        if (text_equals(key, wanted)) return value;
        next = value.end;
    }
    return (text_range){wanted, wanted};
}

bool format_is_bool8(const char *metadata) {
    return text_equals(find_value(metadata, name_key), bool8_name);
}

/* ---- A tensor's details, which are JSON such as {"shape":[2,3],"permutation":[1,0]} ---- */

static void skip_spaces(text_range *json) {
    while (json->next < json->end && (unsigned char)*json->next <= ' ') json->next++;
}

static bool take_mark(text_range *json, char mark) {
    skip_spaces(json);
    if (json->next == json->end || *json->next != mark) return false;
    json->next++;
    skip_spaces(json);
    return true;
}

/* Moves on to the value of a key, given with its quotes. An axis's name has no colon after it. */
static bool find_key(text_range *json, const char *key) {
    for (const char *found;
         (found = memmem(json->next, (size_t)(json->end - json->next), key, strlen(key)));) {
        json->next = found + strlen(key);
        if (take_mark(json, ':')) return true;
    }
    return false;
}

/* Returns the count of a key's sizes: 0 if it is missing or null, and -1 if they are unreadable. */
static int read_sizes(int32_t sizes[FERRY_MAX_RANK], text_range json, const char *key) {
    if (!find_key(&json, key) || take_mark(&json, 'n')) return 0;
    if (!take_mark(&json, '[')) return -1;
    int count = 0;
    for (; !take_mark(&json, ']'); count++)
        if (count == FERRY_MAX_RANK || (count && !take_mark(&json, ',')) ||
            !take_size(&sizes[count], &json))
            return -1;
    return count;
}

ferry_status format_list_shape(int32_t extents[FERRY_MAX_RANK], int *rank, const char *metadata,
                               int32_t size) {
    extents[0] = size;
    *rank = 1;
    if (!text_equals(find_value(metadata, name_key), "arrow.fixed_shape_tensor")) return FERRY_OK;
    const text_range json = find_value(metadata, details_key);
    int32_t order[FERRY_MAX_RANK];
    const int axes = read_sizes(extents, json, "\"shape\""),
              ordered = read_sizes(order, json, "\"permutation\"");
    int64_t product = 1;
    for (int axis = 0; axis < axes; axis++) product = size_product(product, extents[axis]);
    if (axes < 0 || ordered < 0 || product != size)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "its tensor type needs a shape of under %d axes and %d elements, but has %.*s",
                    FERRY_MAX_RANK, size, (int)min64(json.end - json.next, 100), json.next);
    for (int axis = 0; axis < ordered; axis++)
        if (order[axis] != axis)
            return FAIL(FERRY_ERROR_TYPE, "Ferry cannot read Arrow's tensors with permuted axes");
    *rank = axes ? axes : 1;
    return FERRY_OK;
}
