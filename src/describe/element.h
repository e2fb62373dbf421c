/* Checking elements, and which may be converted to which. */
#ifndef DESCRIBE_ELEMENT_H
#define DESCRIBE_ELEMENT_H

#include <ferry/ferry.h>
#include <stdbool.h>

/* Fills in a size or alignment of 0 from the type, and refuses an impossible element. */
ferry_status element_complete(ferry_element *element);

static inline bool element_equals(ferry_element a, ferry_element b) {
    return a.type == b.type && a.size == b.size;
}

/* The element that `from` becomes under options.type, where 0 leaves it as it is. */
ferry_status element_convert(ferry_element *to, ferry_element from, ferry_type type);

/* "float32", or "24-byte structs". */
typedef struct element_text {
    char text[40];
} element_text;
element_text element_name(ferry_element element);

#endif
