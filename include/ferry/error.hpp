/* Statuses as exceptions. Part of <ferry/ferry.hpp>. */
#ifndef FERRY_ERROR_HPP
#define FERRY_ERROR_HPP

#include "ferry.h"

#include <stdexcept>
#include <string>

namespace ferry {

class error : public std::runtime_error {
public:
    error(ferry_status status, const std::string &message, int64_t needed = 0)
        : std::runtime_error(message), status_(status), needed_(needed) {}

    ferry_status status() const noexcept {
        return status_;
    }

    /* With FERRY_ERROR_CAPACITY, the size that would have been enough; otherwise 0. */
    int64_t needed() const noexcept {
        return needed_;
    }

private:
    ferry_status status_;
    int64_t needed_;
};

/* Throws if a C call failed: ferry::check(ferry_trim(nullptr)). */
inline void check(ferry_status status) {
    if (status == FERRY_OK) return;
    throw error(status, ferry_last_error(),
                status == FERRY_ERROR_CAPACITY ? ferry_last_needed() : 0);
}

namespace detail {

inline std::string array_name(ferry_element element, int rank) {
    const std::string type = element.type == FERRY_OPAQUE
                                 ? std::to_string(element.size) + "-byte structs"
                                 : ferry_type_name(element.type);
    return std::to_string(rank) + (rank == 1 ? " axis of " : " axes of ") + type;
}

inline void check_kind(const ferry_array *handle, ferry_element element, int rank) {
    if (!handle) throw error(FERRY_ERROR_ARGUMENT, "the array is empty or was moved from");
    const ferry_info info = ferry_info_of(handle);
    if (info.rank == rank && info.element.type == element.type && info.element.size == element.size)
        return;
    throw error(info.rank == rank ? FERRY_ERROR_TYPE : FERRY_ERROR_SHAPE,
                "the array has " + array_name(info.element, info.rank) + ", but the C++ type has " +
                    array_name(element, rank));
}

/* Throws where the C calls that have no status would return zeros. */
inline ferry_shape checked_shape(const ferry_array *handle) {
    const ferry_shape shape = ferry_shape_of(handle);
    if (!shape.rank) check(ferry_last_status());
    return shape;
}

} // namespace detail
} // namespace ferry

#endif
