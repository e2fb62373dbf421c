#include "describe/length.h"

#include "base/error.h"

#include <inttypes.h>
#include <wchar.h>

enum { SHORT_ROW_BYTES = 256 };

static bool reads_integers(ferry_length_kind kind) {
    return kind != FERRY_LENGTH_FIXED && kind != FERRY_LENGTH_END_POINTER &&
           kind != FERRY_LENGTH_CALLBACK;
}

/* A sentinel may be written in either signedness: -1 and 0xffffffff end the same rows. */
static bool sentinel_fits(const ferry_length_rule *rule) {
    int bits = 8 * integer_bytes(rule->type);
    return bits == 64 ||
           (rule->count >= -((int64_t)1 << (bits - 1)) && rule->count < (int64_t)1 << bits);
}

static const char *rule_problem(const ferry_length_rule *rule, int axis) {
    if ((unsigned)rule->kind > FERRY_LENGTH_CALLBACK) return "has an unknown kind";
    if (reads_integers(rule->kind) && !type_is_integer(rule->type)) return "needs an integer type";
    if (rule->kind == FERRY_LENGTH_CALLBACK && !rule->function) return "has a NULL function";
    if (rule->kind == FERRY_LENGTH_ARRAY && (rule->depth < 0 || rule->depth > max64(axis, 1)))
        return "has more pointer levels than there are axes above it";
    if (rule->kind == FERRY_LENGTH_SENTINEL && !sentinel_fits(rule))
        return "has a sentinel that its type cannot hold";
    if (rule->longest < -1 || rule->longest > SIZE_LIMIT)
        return "has a longest length out of range";
    if (rule->offset_bytes > SIZE_LIMIT || rule->head_bytes > SIZE_LIMIT)
        return "has a byte offset that overflows";
    return NULL;
}

ferry_status length_check_rule(const ferry_length_rule *rule, int axis, const char *name) {
    const char *problem = rule_problem(rule, axis);
    if (problem) return FAIL(FERRY_ERROR_ARGUMENT, "%s %s", name, problem);
    return error_check_reserved(rule->reserved, sizeof rule->reserved, name);
}

FOLDED int64_t find_value(const char *first, int64_t step_bytes, int64_t most, uint64_t value,
                          int bytes) {
    if (bytes < 8) value &= ((uint64_t)1 << 8 * bytes) - 1;
    int64_t at = 0;
    while (at < most && load_unsigned(first + at * step_bytes, bytes) != value) at++;
    return at;
}

FOLDED int64_t find_sentinel(const ferry_length_rule *rule, const char *entries, int64_t step,
                             int64_t most) {
    const char *first = entries + rule->offset_bytes, *found;
    const uint64_t value = (uint64_t)rule->count;
    switch (integer_bytes(rule->type)) {
    case 1:
        if (step != 1) return find_value(first, step, most, value, 1);
        found = memchr(first, (unsigned char)value, (size_t)most);
        return found ? found - first : most;
    case 2: return find_value(first, step, most, value, 2);
    case 4:
        if (step != sizeof(wchar_t) || (uintptr_t)first % sizeof(wchar_t))
            return find_value(first, step, most, value, 4);
        found = (const char *)wmemchr((const wchar_t *)first, (wchar_t)value, (size_t)most);
        return found ? (found - first) / (int64_t)sizeof(wchar_t) : most;
    default: return find_value(first, step, most, value, 8);
    }
}

int64_t length_find_sentinel(const ferry_length_rule *rule, const char *first, int64_t step_bytes,
                             int64_t most) {
    return find_sentinel(rule, first, step_bytes, most);
}

FOLDED length_fault read_end_pointer(const ferry_length_rule *rule, const row_site *site,
                                     int64_t *value) {
    const uintptr_t end = LOAD_AS(uintptr_t, site->entry + rule->offset_bytes);
    if (__builtin_expect(!site->row, 0)) return end ? LENGTH_NULL_ROW : LENGTH_OK;
    const int64_t bytes = (int64_t)(end - (uintptr_t)site->first), step = site->step_bytes;
    if (bytes == INT64_MIN || !step) return LENGTH_UNEVEN;
    *value = step > 0 && is_power_of_two((uint64_t)step) ? bytes >> __builtin_ctzll((uint64_t)step)
                                                         : bytes / step;
    return (uint64_t)*value * (uint64_t)step == (uint64_t)bytes ? LENGTH_OK : LENGTH_UNEVEN;
}

FOLDED length_fault read_array(const ferry_length_rule *rule, const row_site *site,
                               int64_t *value) {
    const char *table = rule->data;
    for (int axis = 0; table && axis < rule->depth - 1; axis++)
        table = LOAD_AS(const char *, table + site->positions[axis] * (int64_t)sizeof table);
    if (!table) return LENGTH_NULL_TABLE;
    int64_t at = rule->depth > 1 ? site->positions[rule->depth - 1] : site->number;
    *value = load_integer(table + at * integer_bytes(rule->type), rule->type);
    return LENGTH_OK;
}

FOLDED length_fault read_value(const ferry_length_rule *rule, const row_site *site,
                               int64_t *value) {
    if (length_reads_row(rule) && !site->row) return LENGTH_NULL_ROW;
    switch (rule->kind) {
    case FERRY_LENGTH_FIXED: *value = rule->count; break;
    case FERRY_LENGTH_ARRAY: return read_array(rule, site, value);
    case FERRY_LENGTH_OFFSETS:
        if (!rule->data) return LENGTH_NULL_TABLE;
        *value = (int64_t)((uint64_t)length_flat_value(rule, site->number + 1) -
                           (uint64_t)length_flat_value(rule, site->number));
        break;
    case FERRY_LENGTH_FIELD:
        *value = load_integer(site->entry + rule->offset_bytes, rule->type);
        break;
    case FERRY_LENGTH_END_POINTER: return read_end_pointer(rule, site, value);
    case FERRY_LENGTH_HEAD:
        *value = load_integer(site->row + rule->offset_bytes, rule->type);
        break;
    case FERRY_LENGTH_SENTINEL:
        *value = find_sentinel(rule, site->first, site->step_bytes, length_limit(rule));
        if (*value == length_limit(rule)) return LENGTH_UNTERMINATED;
        *value += rule->keep_end != 0;
        break;
    case FERRY_LENGTH_CALLBACK:
        *value = rule->function(site->axis, site->subscripts, site->entry, rule->user);
    }
    return LENGTH_OK;
}

FOLDED length_fault read_length(const ferry_length_rule *rule, const row_site *site,
                                int64_t *length) {
    *length = 0;
    length_fault fault = read_value(rule, site, length);
    if (fault) return fault;
    if ((rule->times && __builtin_mul_overflow(*length, rule->times, length)) ||
        __builtin_add_overflow(*length, rule->plus, length))
        *length = INT64_MAX;
    if (__builtin_expect((uint64_t)*length <= (uint64_t)length_limit(rule), 1)) return LENGTH_OK;
    return *length < 0 ? LENGTH_NEGATIVE : LENGTH_TOO_LONG;
}

length_fault length_of_row(const ferry_length_rule *rule, const row_site *site, int64_t *length) {
    return read_length(rule, site, length);
}

/* A row that is about to be searched is probably as long as the last. */
FOLDED void prefetch_rest(const char *row, int64_t bytes) {
    enum { MOST_BYTES = 4096 };
    for (int64_t at = CACHE_LINE; at < min64(bytes, MOST_BYTES); at += CACHE_LINE)
        __builtin_prefetch(address_plus(row, at), 0, 2);
}

/* Moves a run's subscripts on by some rows. */
FOLDED void move_subscripts(row_run *run, int64_t rows) {
    if (!run->site.axis) return;
    run->positions[run->site.axis - 1] += rows;
    run->subscripts[run->site.axis - 1] += rows;
}

FOLDED const char *row_at(const char *pointers, int64_t step, int64_t number) {
    return LOAD_AS(const char *, address_plus(pointers, number * step));
}

/* The more of `rule` and `step_bytes` is constant, the fewer tests stay in the loop. */
FOLDED length_fault read_lengths(const ferry_length_rule rule, int64_t step_bytes, row_run *run,
                                 int64_t **lengths) {
    enum { AHEAD = 32 };
    const bool needs_subscripts =
        rule.kind == FERRY_LENGTH_ARRAY || rule.kind == FERRY_LENGTH_CALLBACK;
    row_site site = run->site;
    site.step_bytes = step_bytes;
    const int64_t count = run->count, entry_step = run->entry_step, start_bytes = run->start_bytes;
    const char *pointers = run->pointers;
    const int64_t pointer_step = run->pointer_step;
    int64_t *out = *lengths;
    for (int i = 0; length_reads_row(&rule) && i < count && i < AHEAD; i++)
        __builtin_prefetch(row_at(pointers, pointer_step, i), 0, 2);
    for (int64_t i = 0; i < count; i++) {
        prefetch_table(site.entry);
        if (length_reads_row(&rule) && i + AHEAD < count)
            __builtin_prefetch(row_at(pointers, pointer_step, i + AHEAD), 0, 2);
        if (length_needs_row(&rule))
            site.first = address_plus(site.row = row_at(pointers, pointer_step, i), start_bytes);
        int64_t length;
        const length_fault fault = read_length(&rule, &site, &length);
        out[i] = length;
        if (__builtin_expect(fault, LENGTH_OK)) {
            if (!needs_subscripts) move_subscripts(run, i);
            *lengths = out + i;
            return fault;
        }
        if (rule.kind == FERRY_LENGTH_SENTINEL && length * step_bytes > SHORT_ROW_BYTES &&
            i + 2 < count)
            prefetch_rest(row_at(pointers, pointer_step, i + 2), length * step_bytes);
        if (needs_subscripts) move_subscripts(run, 1);
        site.entry = address_plus(site.entry, entry_step);
        site.number++;
    }
    return LENGTH_OK;
}

/* The rule with these fields as constants, so that the compiler drops the tests of them. */
FOLDED ferry_length_rule spelled_out(ferry_length_rule rule, ferry_length_kind kind,
                                     ferry_type type) {
    rule.kind = kind;
    rule.type = type;
    rule.times = rule.plus = 0;
    return rule;
}

/* Rows are often so short that reading a length costs as much as copying them, so the usual rules
 * each get a loop of their own. */
length_fault length_of_rows(const ferry_length_rule *rule, row_run *run, int64_t **lengths) {
#define READ_AS(kind, type, step_bytes)                                                            \
    read_lengths(spelled_out(*rule, kind, type), step_bytes, run, lengths)
    const int64_t step = run->site.step_bytes;
    const int bytes = reads_integers(rule->kind) ? integer_bytes(rule->type) : 0;
    if (length_is_scaled(rule)) return read_lengths(*rule, step, run, lengths);
    switch (rule->kind) {
    case FERRY_LENGTH_FIELD: return READ_AS(FERRY_LENGTH_FIELD, rule->type, step);
    case FERRY_LENGTH_CALLBACK: return READ_AS(FERRY_LENGTH_CALLBACK, rule->type, step);
    case FERRY_LENGTH_END_POINTER:
        if (step == 4) return READ_AS(FERRY_LENGTH_END_POINTER, rule->type, 4);
        if (step == 8) return READ_AS(FERRY_LENGTH_END_POINTER, rule->type, 8);
        return READ_AS(FERRY_LENGTH_END_POINTER, rule->type, step);
    case FERRY_LENGTH_SENTINEL:
        if (step == 1) return READ_AS(FERRY_LENGTH_SENTINEL, FERRY_UINT8, 1);
        if (step == 4 && bytes == 4) return READ_AS(FERRY_LENGTH_SENTINEL, FERRY_UINT32, 4);
        return READ_AS(FERRY_LENGTH_SENTINEL, rule->type, step);
    default: return READ_AS(rule->kind, rule->type, step);
    }
}

ferry_status length_report(length_fault fault, const ferry_length_rule *rule, int64_t length,
                           const char *name) {
    const ferry_status status = FERRY_ERROR_ARGUMENT;
    switch (fault) {
    case LENGTH_OK: return FERRY_OK;
    case LENGTH_NEGATIVE: return FAIL(status, "%s has a negative length, %" PRId64, name, length);
    case LENGTH_TOO_LONG:
        if (!rule->longest)
            return FAIL(status, "%s has length %" PRId64 ", which overflows the limit of 2^48",
                        name, length);
        return FAIL(status, "%s has length %" PRId64 ", but there is room for only %" PRId64, name,
                    length, length_limit(rule));
    case LENGTH_NULL_ROW: return FAIL(status, "%s is NULL, so its length cannot be read", name);
    case LENGTH_NULL_TABLE: return FAIL(status, "the lengths array is NULL for %s", name);
    case LENGTH_UNTERMINATED:
        return FAIL(status, "%s has no sentinel in its first %" PRId64 " entries", name,
                    length_limit(rule));
    default: return FAIL(status, "%s has an end pointer that falls between two entries", name);
    }
}
