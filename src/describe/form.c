#include "describe/form.h"

#include "base/error.h"
#include "describe/element.h"

#include <inttypes.h>

static bool in_range(int64_t value) {
    return value >= -SIZE_LIMIT && value <= SIZE_LIMIT;
}

static const char *block_axis_problem(const ferry_axis *axis, int k) {
    const ferry_length_rule *rule = &axis->length;
    if (!k) return axis->indirect ? NULL : "must hold pointers to the blocks";
    if (axis->indirect) return "is a block's, so its entries cannot be pointers";
    if (axis->skip) return "is a block's, so it is cropped by pointers, lengths and steps";
    const bool suits = rule->kind == FERRY_LENGTH_FIXED || rule->kind == FERRY_LENGTH_FIELD ||
                       rule->kind == FERRY_LENGTH_CALLBACK ||
                       (rule->kind == FERRY_LENGTH_ARRAY && rule->depth <= 1);
    return suits && !rule->head_bytes
               ? NULL
               : "is a block's, so its length must be fixed, or from an array, field or callback";
}

static const char *axis_problem(const ferry_host *host, int k) {
    const ferry_axis *axis = &host->axes[k];
    const ferry_length_rule *rule = &axis->length;
    const bool is_last = k == host->rank - 1;
    if (is_last && axis->indirect) return "is the last, so its entries cannot be pointers";
    if (axis->follow && !axis->indirect) return "has a follow function but is not indirect";
    if (!in_range(axis->step_bytes) || !in_range(axis->lower) || axis->offset_bytes > SIZE_LIMIT)
        return "has a step, lower bound or offset that overflows";
    if (axis->skip < 0 || axis->skip > SIZE_LIMIT) return "has a skip out of range";
    if (axis->skip && rule->kind != FERRY_LENGTH_FIXED) return "has a skip but no fixed length";
    if (axis->skip && rule->longest && rule->count > rule->longest - axis->skip)
        return "is cropped past its end";
    const bool is_inline = !k || !host->axes[k - 1].indirect;
    if (rule->kind == FERRY_LENGTH_OFFSETS && is_inline && rule->times && rule->times != 1)
        return "multiplies its lengths but not the offsets that place its rows: for offsets that "
               "count tuples, use ferry_split";
    if (k == 0 && length_reads_entry(rule)) return "has no entry above it to hold its length";
    if (!is_last && rule->keep_end) return "cannot keep its sentinel: only the last axis can";
    if (axis->steps_bytes && !(k && host->has_blocks)) return "has steps, but is no block's axis";
    return host->has_blocks ? block_axis_problem(axis, k) : NULL;
}

static ferry_status check_axis(const ferry_host *host, int k) {
    char name[] = "axes[0].length";
    name[5] = (char)('0' + k);
    TRY(length_check_rule(&host->axes[k].length, k, name));
    const char *problem = axis_problem(host, k);
    if (problem) return FAIL(FERRY_ERROR_ARGUMENT, "axis %d %s", k, problem);
    return error_check_reserved(host->axes[k].reserved, sizeof host->axes[k].reserved,
                                "ferry_axis");
}

/* The size of an entry that holds nothing else. The axis below already has its step. */
static ferry_status default_step(const form *checked, int k, int64_t *step_bytes) {
    if (k == checked->rank - 1 || checked->axes[k].indirect) {
        *step_bytes = (int64_t)(checked->axes[k].indirect ? sizeof(void *) : checked->element.size);
        return FERRY_OK;
    }
    const form_axis *inner = &checked->axes[k + 1];
    *step_bytes = 0;
    if (inner->rule.kind == FERRY_LENGTH_OFFSETS) return FERRY_OK;
    int64_t room = inner->rule.longest;
    if (!inner->step_bytes) return FERRY_OK;
    if (!room && inner->rule.kind != FERRY_LENGTH_FIXED)
        return FAIL(
            FERRY_ERROR_ARGUMENT,
            "axis %d holds jagged rows inline, so it needs a step, or axis %d a longest length", k,
            k + 1);
    /* A fixed length that is wrong is reported when it is measured. */
    if (!room && length_of_row(&inner->rule, &(row_site){0}, &room)) room = 0;
    *step_bytes =
        (int64_t)inner->rule.head_bytes + size_product(max64(room, 0), abs64(inner->step_bytes));
    return FERRY_OK;
}

static bool size_varies_below(const form *checked, int k) {
    if (!checked->has_blocks || !k || k == checked->rank - 1) return false;
    const form_axis *inner = &checked->axes[k + 1];
    return inner->varies || inner->rule.kind != FERRY_LENGTH_FIXED;
}

static ferry_status place_axis(form *checked, int k, bool behind_pointer) {
    form_axis *axis = &checked->axes[k];
    axis->varies = axis->steps || (!axis->step_bytes && size_varies_below(checked, k));
    if (!axis->step_bytes && !axis->varies) TRY(default_step(checked, k, &axis->step_bytes));
    /* A block's pointer points at its first element, as that of ferry_block does. */
    int64_t first = axis->skip + (behind_pointer && !(k && checked->has_blocks) ? axis->lower : 0);
    if (size_product(abs64(first) + 1, abs64(axis->step_bytes)) > SIZE_LIMIT)
        return FAIL(FERRY_ERROR_ARGUMENT, "the size of axis %d overflows the limit of 2^48 bytes",
                    k);
    const int64_t sentinel_end = (int64_t)axis->rule.offset_bytes + integer_bytes(axis->rule.type);
    if (axis->rule.kind == FERRY_LENGTH_SENTINEL && sentinel_end > abs64(axis->step_bytes))
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the sentinel of axis %d ends %" PRId64
                    " bytes into entries that have only %" PRId64,
                    k, sentinel_end, abs64(axis->step_bytes));
    axis->start_bytes = (int64_t)axis->rule.head_bytes + first * axis->step_bytes;
    return FERRY_OK;
}

ferry_status form_from_host(form *checked, const ferry_host *host) {
    REQUIRE(host);
    TRY(error_check_reserved(host->reserved, sizeof host->reserved, "ferry_host"));
    if (host->problem) return FAIL(FERRY_ERROR_ARGUMENT, "%s", host->problem);
    if (host->rank < 1 || host->rank > FERRY_MAX_RANK)
        return FAIL(FERRY_ERROR_ARGUMENT, "the rank is %d; it must be 1 to %d", host->rank,
                    FERRY_MAX_RANK);
    checked->root = host->root;
    checked->rank = host->rank;
    checked->has_blocks = host->has_blocks != 0;
    checked->element = host->element;
    TRY(element_complete(&checked->element));
    for (int k = 0; k < host->rank; k++) {
        TRY(check_axis(host, k));
        const ferry_axis *axis = &host->axes[k];
        checked->axes[k] = (form_axis){.rule = axis->length,
                                       .step_bytes = axis->step_bytes,
                                       .offset_bytes = (int64_t)axis->offset_bytes,
                                       .lower = axis->lower,
                                       .skip = axis->skip,
                                       .indirect = axis->indirect != 0,
                                       .steps = axis->steps_bytes,
                                       .follow = axis->follow};
    }
    for (int k = host->rank - 1; k >= 0; k--)
        TRY(place_axis(checked, k, k ? checked->axes[k - 1].indirect : form_depth(checked) > 1));
    return FERRY_OK;
}

int form_depth(const form *checked) {
    int depth = checked->rank;
    while (depth > 1 && !checked->axes[depth - 2].indirect) depth--;
    return depth;
}

bool form_is_text(const form *checked) {
    const ferry_length_rule *rule = &checked->axes[checked->rank - 1].rule;
    return checked->element.size == 1 && rule->kind == FERRY_LENGTH_SENTINEL && rule->keep_end &&
           rule->count == 0 && !length_is_scaled(rule);
}
