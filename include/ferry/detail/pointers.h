/* Finds where a C++ aggregate holds raw pointers, so that an upload can refuse those that have no
 * line. Not part of the API. */
#ifndef FERRY_DETAIL_POINTERS_H
#define FERRY_DETAIL_POINTERS_H

#include "standard.h"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-variable"

namespace ferry::detail {

struct has_braces {
    template <class T> static constexpr bool holds = std::is_aggregate_v<T> && !std::is_empty_v<T>;
};

/* Initialises every pointer with a value that can be looked for, and all else with zero. */
struct pointer_marker {
    static constexpr uintptr_t value = 0xf17e'd0a1'c3b5'9700;

    template <class T, std::enable_if_t<!has_braces::holds<T>, int> = 0> operator T() const {
        if constexpr (std::is_pointer_v<T>)
            return reinterpret_cast<T>(value);
        else
            return T();
    }
};

template <class T, size_t Skipped, size_t... At>
void mark_from(unsigned char *marks, std::index_sequence<At...>) {
    using own = specimen<T>;
    if constexpr (sizeof...(At) > 0)
        after_braces<Skipped>::template make<T>(own::bytes, (void(At), pointer_marker{})...);
    for (size_t at = 0; at + sizeof(void *) <= sizeof(T); at++)
        if (!__builtin_memcmp(own::bytes + at, &pointer_marker::value, sizeof(void *)))
            marks[at] = 1;
}

inline constexpr size_t most_markers = 512;

template <class T, size_t Skipped>
inline constexpr size_t
    marker_count = highest_count<initialisers_taken<T, Skipped, pointer_marker>, most_markers>();

struct may_hold_pointer {
    template <class T> static constexpr bool holds = std::is_pointer_v<T> || has_braces::holds<T>;
};

/* Markers do not reach past a long array, so they start again at each member that needs them. */
template <class T, size_t... At>
void mark_from_each([[maybe_unused]] unsigned char *marks, std::index_sequence<At...>) {
    [[maybe_unused]] const auto mark = [&](auto at) {
        constexpr size_t skipped = decltype(at)::value;
        if constexpr (holds_at<T, may_hold_pointer, skipped>())
            mark_from<T, skipped>(marks, std::make_index_sequence<marker_count<T, skipped>>{});
    };
    (mark(std::integral_constant<size_t, At>{}), ...);
}

template <class T> const unsigned char *pointer_marks();

template <class T> void mark_member([[maybe_unused]] unsigned char *marks) {
    using own = standard<T>;
    if constexpr (std::is_pointer_v<T>) {
        *marks = 1;
    } else if constexpr (own::is == kind::span) {
        marks[own::pointer_at] = 1;
    } else if constexpr (std::is_array_v<T>) {
        using element = bare<std::remove_extent_t<T>>;
        for (size_t at = 0; at < sizeof(T); at += sizeof(element)) mark_member<element>(marks + at);
    } else if constexpr (own::is == kind::array) {
        using element = bare<typename own::element>;
        for (size_t i = 0; i != own::extent; i++) mark_member<element>(marks + i * sizeof(element));
    } else if constexpr (own::is == kind::optional) {
        mark_member<bare<typename own::element>>(marks);
    } else if constexpr (own::is == kind::pair) {
        const T &pair = specimen<T>::object();
        mark_member<bare<decltype(pair.first)>>(marks + specimen<T>::offset_of(pair.first));
        mark_member<bare<decltype(pair.second)>>(marks + specimen<T>::offset_of(pair.second));
    } else if (const unsigned char *inner = pointer_marks<T>()) {
        __builtin_memcpy(marks, inner, sizeof(T));
    }
}

template <class T> bool mark_pointers(unsigned char *marks) {
    if constexpr (is_like_c<T>()) {
        mark_from<T, 0>(marks, std::make_index_sequence<marker_count<T, 0>>{});
        if constexpr (marker_count<T, 0> == most_markers)
            mark_from_each<T>(marks, std::make_index_sequence<brace_count<T>()>{});
    } else if constexpr (is_listed<T>) {
        for_each_member<T>([&](auto member, size_t, size_t offset) {
            if (offset < sizeof(T)) mark_member<typename decltype(member)::type>(marks + offset);
        });
    }
    return __builtin_memchr(marks, 1, sizeof(T));
}

/* A byte for each of T's, which is 1 where a raw pointer starts. NULL if none is known to. */
template <class T> const unsigned char *pointer_marks() {
    if constexpr (has_braces::holds<T> && sizeof(T) >= sizeof(void *) &&
                  sizeof(T) <= most_specimen_bytes) {
        static unsigned char marks[sizeof(T)];
        static const bool has_any = mark_pointers<T>(marks);
        return has_any ? marks : nullptr;
    } else {
        return nullptr;
    }
}

} // namespace ferry::detail

#pragma GCC diagnostic pop

#endif
