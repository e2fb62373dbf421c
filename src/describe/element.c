#include "describe/element.h"

#include "base/error.h"
#include "base/integer.h"

#include <stdio.h>

static const struct {
    const char *name;
    size_t size, alignment;
} types[] = {
    [FERRY_OPAQUE] = {"opaque", 0, 1},       [FERRY_INT8] = {"int8", 1, 1},
    [FERRY_INT16] = {"int16", 2, 2},         [FERRY_INT32] = {"int32", 4, 4},
    [FERRY_INT64] = {"int64", 8, 8},         [FERRY_UINT8] = {"uint8", 1, 1},
    [FERRY_UINT16] = {"uint16", 2, 2},       [FERRY_UINT32] = {"uint32", 4, 4},
    [FERRY_UINT64] = {"uint64", 8, 8},       [FERRY_BOOL] = {"bool", 1, 1},
    [FERRY_FLOAT16] = {"float16", 2, 2},     [FERRY_BFLOAT16] = {"bfloat16", 2, 2},
    [FERRY_FLOAT32] = {"float32", 4, 4},     [FERRY_FLOAT64] = {"float64", 8, 8},
    [FERRY_COMPLEX64] = {"complex64", 8, 4}, [FERRY_COMPLEX128] = {"complex128", 16, 8},
};

static bool is_known(ferry_type type) {
    return (size_t)type < sizeof types / sizeof *types;
}

ferry_element ferry_element_of(ferry_type type) {
    if (!is_known(type)) type = FERRY_OPAQUE;
    return ferry_make_element(types[type].size, types[type].alignment, type);
}

const char *ferry_type_name(ferry_type type) {
    return is_known(type) ? types[type].name : "unknown";
}

ferry_status element_complete(ferry_element *element) {
    enum { LARGEST_BYTES = 1 << 30 };
    if (!is_known(element->type))
        return FAIL(FERRY_ERROR_ARGUMENT, "the element's type, %d, is no ferry_type",
                    (int)element->type);
    ferry_element usual = ferry_element_of(element->type);
    if (!element->size) element->size = usual.size;
    if (!element->alignment) element->alignment = usual.alignment;
    if (!element->size || element->size > LARGEST_BYTES)
        return FAIL(FERRY_ERROR_ARGUMENT, "the element's size is %zu; it must be 1 to 2^30 bytes",
                    element->size);
    if (usual.size && element->size != usual.size)
        return FAIL(FERRY_ERROR_ARGUMENT, "the element's size is %zu, but %s has %zu bytes",
                    element->size, ferry_type_name(element->type), usual.size);
    if (!is_power_of_two(element->alignment) || element->size % element->alignment)
        return FAIL(
            FERRY_ERROR_ARGUMENT,
            "the element's alignment, %zu, must be a power of two that divides its size, %zu",
            element->alignment, element->size);
    return FERRY_OK;
}

ferry_status element_convert(ferry_element *to, ferry_element from, ferry_type type) {
    *to = from;
    if (type == FERRY_OPAQUE || type == from.type) return FERRY_OK;
    if (!is_known(type))
        return FAIL(FERRY_ERROR_ARGUMENT, "options.type, %d, is no ferry_type", (int)type);
    if (from.type == FERRY_OPAQUE || type_is_complex(from.type) != type_is_complex(type))
        return FAIL(FERRY_ERROR_TYPE, "%s cannot be converted to %s", element_name(from).text,
                    ferry_type_name(type));
    *to = ferry_element_of(type);
    return FERRY_OK;
}

element_text element_name(ferry_element element) {
    element_text name;
    if (element.type == FERRY_OPAQUE)
        snprintf(name.text, sizeof name.text, "%zu-byte structs", element.size);
    else
        snprintf(name.text, sizeof name.text, "%s", ferry_type_name(element.type));
    return name;
}
