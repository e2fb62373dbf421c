/* Arrow's format strings, and the extension types that its metadata names. */
#ifndef INTEROP_FORMATS_H
#define INTEROP_FORMATS_H

#include <ferry/ferry.h>
#include <stdbool.h>

enum { BOOL8_METADATA_BYTES = 80 };

/* NULL if Arrow has no such numbers. Arrow's own booleans are bits, so Ferry's get the format of
 * the extension type arrow.bool8, which has a byte each and needs its metadata too. */
const char *format_of_numbers(ferry_type type);
void format_write_bool8(char metadata[BOOL8_METADATA_BYTES]);
bool format_is_bool8(const char *metadata);

/* The type of a format that stores one number a slot, as dates and times do; else FERRY_OPAQUE. */
ferry_type format_number_type(const char *format);

/* Whether a format is `prefix` and then a size. */
bool format_has_size(int32_t *size, const char *format, const char *prefix);

/* The axes of a fixed-size list of `size`: one, or the shape of an arrow.fixed_shape_tensor. */
ferry_status format_list_shape(int32_t extents[FERRY_MAX_RANK], int *rank, const char *metadata,
                               int32_t size);

/* A word for a type that Ferry does not read, such as "decimals". */
const char *format_name(const char *format);

#endif
