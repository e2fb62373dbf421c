#include "context/options.h"

#include "base/error.h"
#include "context/context.h"

enum { LAYOUT = 1, FILL = 2, TYPE = 4, DEPTH = 8, OFFSETS32 = 16, ROOM = 32, INTO = 64, ALL = 127 };

#define FIELD(name, group)                                                                         \
    { #name, offsetof(ferry_options, name), sizeof((ferry_options){0}.name), group }

static const struct field {
    const char *name;
    size_t offset, bytes;
    unsigned group;
} fields[] = {FIELD(layout, LAYOUT),       FIELD(order, LAYOUT),
              FIELD(width, LAYOUT),        FIELD(row_alignment, LAYOUT),
              FIELD(fill, FILL),           FIELD(fill_element, FILL),
              FIELD(type, TYPE),           FIELD(depth, DEPTH),
              FIELD(offsets32, OFFSETS32), FIELD(capacity, ROOM),
              FIELD(row_capacity, ROOM),   FIELD(into, INTO),
              FIELD(into_bytes, INTO)};

static const struct {
    unsigned groups; /* that the call reads */
    const char *reason;
} uses[] = {
    [OPTIONS_ORDER] = {0, "it applies only when an array is made"},
    [OPTIONS_NEW] = {ALL, ""},
    [OPTIONS_TRANSFER] = {TYPE, "an array keeps the layout and room that it was made with, and a "
                                "ferry_host says how the host's data lies"},
    [OPTIONS_EXPORT] = {OFFSETS32, "an export shows the array as it is; use ferry_convert first"},
    [OPTIONS_WRAP] = {DEPTH | OFFSETS32, "wrapped memory keeps its layout, type and size: use "
                                         "ferry_convert to change them"},
    [OPTIONS_APPENDABLE] = {ALL & ~(LAYOUT | TYPE), "appendable rows have their own layout: give "
                                                    "these options to ferry_compact"},
    [OPTIONS_BATCHES] = {ALL & ~INTO, "batches have memory of their own"},
    [OPTIONS_ITEMS] = {INTO, "every item has options of its own"},
    [OPTIONS_GRAPH] = {0, "a deep copy keeps its structs' types and layout, in memory of its own"},
};

static const ferry_options defaults;

FOLDED bool is_same(const struct field *one, const ferry_options *a, const ferry_options *b) {
    return !memcmp((const char *)a + one->offset, (const char *)b + one->offset, one->bytes);
}

static const struct field *first_idle_field(const ferry_options *options, option_use use,
                                            const ferry_options *made_with) {
#pragma GCC unroll 16
    for (const struct field *each = fields; each < fields + sizeof fields / sizeof *fields; each++)
        if (!is_same(each, options, &defaults) && !(each->group & uses[use].groups) &&
            !(made_with && is_same(each, options, made_with)))
            return each;
    return NULL;
}

bool options_fit(const ferry_options *options, option_use use, const ferry_options *made_with) {
    return !first_idle_field(options, use, made_with);
}

ferry_status options_settle(const ferry_options **options, option_use use,
                            const ferry_options *made_with) {
    if (!*options) {
        *options = &defaults;
        return FERRY_OK;
    }
    TRY(error_check_reserved((*options)->reserved, sizeof defaults.reserved, "ferry_options"));
    TRY(context_check_device((*options)->device));
    const struct field *idle = first_idle_field(*options, use, made_with);
    if (!idle) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT, "options.%s does nothing in this call%s: %s", idle->name,
                made_with ? ", and is not what the array was made with" : "", uses[use].reason);
}

ferry_status options_check_place(const ferry_options *options, const ferry_context *context) {
    const device *own = context->device;
    if (options->context && options->context != context)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the call stays in its data's context, but options.context names another");
    if (options->device && options->device != FERRY_DEVICE(own->ordinal) && !own->backend->is_host)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the call stays on its data's device, %d, but options.device names another",
                    own->ordinal);
    return FERRY_OK;
}
