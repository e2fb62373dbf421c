#include "packed/header.h"

#include "base/error.h"
#include "base/integer.h"

#include <inttypes.h>

/* Any change to a header or a body needs a new version. */
enum { MAGIC = 0x59524546 /* "FERY" */, VERSION = 2 };

static const char *name_of(packed_kind kind) {
    return kind == PACKED_ROWS ? "packed shape" : "parcel";
}

header_prefix header_start(packed_kind kind, int64_t header_bytes, int64_t body_bytes) {
    return (header_prefix){body_bytes, MAGIC, VERSION, (uint16_t)kind, header_bytes};
}

ferry_status header_refuse(packed_kind kind, const char *field) {
    return FAIL(FERRY_ERROR_ARGUMENT, "the %s is not one that Ferry made: it has a wrong %s",
                name_of(kind), field);
}

static ferry_status check_size(packed_kind kind, int64_t needed, int64_t bytes) {
    if (needed <= bytes) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT,
                "the %s is cut short: it needs %" PRId64 " bytes, and %" PRId64 " are given",
                name_of(kind), needed, bytes);
}

ferry_status header_read(header_prefix *prefix, packed_kind kind, const void *header,
                         int64_t bytes) {
    TRY(check_size(kind, sizeof *prefix, bytes));
    memcpy(prefix, header, sizeof *prefix);
    if (prefix->magic != MAGIC) return header_refuse(kind, "magic number");
    if (prefix->version != VERSION)
        return FAIL(FERRY_ERROR_UNSUPPORTED,
                    "the %s has version %d of the packed form, but this Ferry reads version %d",
                    name_of(kind), prefix->version, VERSION);
    if (prefix->kind != kind) return header_refuse(kind, "kind");
    if (prefix->header_bytes < (int64_t)sizeof *prefix) return header_refuse(kind, "size");
    return check_size(kind, prefix->header_bytes, bytes);
}

ferry_status body_check_range(int64_t body_bytes, const void *buffer, int64_t offset,
                              int64_t bytes) {
    if (offset < 0 || bytes < 0 || offset > body_bytes - bytes)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "%" PRId64 " bytes at %" PRId64 " do not lie in a stream of %" PRId64, bytes,
                    offset, body_bytes);
    if (bytes) REQUIRE(buffer);
    return FERRY_OK;
}
