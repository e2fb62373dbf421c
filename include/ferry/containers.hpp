/* Nested C++ containers as a ferry_host. Part of <ferry/ferry.hpp>.
 * A container is anything with std::data and std::size: vector, string, array, span, T[N]. */
#ifndef FERRY_CONTAINERS_HPP
#define FERRY_CONTAINERS_HPP

#include "detail/support.h"
#include "error.hpp"

#include <array>
#include <cstring>
#include <iterator>
#include <optional>
#include <vector>

namespace ferry {
namespace detail {

template <class Container>
using entry_of = std::remove_pointer_t<decltype(std::data(std::declval<Container &>()))>;

template <class T, class = void> inline constexpr int nesting_of = 0;
template <class T>
inline constexpr int
    nesting_of<T, std::void_t<entry_of<T>, decltype(std::size(std::declval<T &>()))>> =
        1 + nesting_of<entry_of<T>>;

/* What lies `Rank` containers down. */
template <class Nested, int Rank> struct descend : descend<entry_of<Nested>, Rank - 1> {};
template <class Nested> struct descend<Nested, 0> { using type = Nested; };
template <class Nested, int Rank = nesting_of<Nested>>
using element_of = typename descend<Nested, Rank>::type;

template <class T, int Rank> struct vectors {
    using type = std::vector<typename vectors<T, Rank - 1>::type>;
};
template <class T> struct vectors<T, 0> { using type = T; };

/* The length of a container that holds its entries within itself; -1 for any other. */
template <class T> inline constexpr int64_t inline_length = -1;
template <class T, size_t N> inline constexpr int64_t inline_length<std::array<T, N>> = N;
template <class T, size_t N> inline constexpr int64_t inline_length<T[N]> = N;

template <class T> inline constexpr bool is_standard = false;
template <class T>
inline constexpr bool is_standard<std::vector<T>> = std::is_default_constructible_v<T>;
template <> inline constexpr bool is_standard<std::string> = true;

template <class T, class = void> inline constexpr bool can_resize = false;
template <class T>
inline constexpr bool can_resize<T, std::void_t<decltype(std::declval<T &>().resize(0))>> =
    std::is_default_constructible_v<entry_of<T>>;

template <class Container> std::optional<size_t> find_word(const Container &probe, uintptr_t word) {
    const auto *bytes = reinterpret_cast<const unsigned char *>(&probe);
    for (size_t at = 0; at + sizeof word <= sizeof probe; at += sizeof word)
        if (std::memcmp(bytes + at, &word, sizeof word) == 0) return at;
    return std::nullopt;
}

/* Where a container keeps its pointer, and its end or its length. */
struct members {
    std::optional<size_t> begin, end, length;
};

template <class Container> members members_at_size(size_t size) {
    Container probe;
    probe.reserve(size + 1);
    probe.resize(size);
    return {find_word(probe, reinterpret_cast<uintptr_t>(probe.data())),
            find_word(probe, reinterpret_cast<uintptr_t>(probe.data() + size)),
            find_word(probe, size)};
}

/* Ferry reads members several times as fast as it calls functions, but the standard does not say
 * where they are. So two samples are examined, one short enough for a small-string buffer, and
 * only what they agree on is used. */
template <class Container> members find_members() {
    const members small = members_at_size<Container>(1),
                  large = members_at_size<Container>(sizeof(Container) + 1);
    if (!small.begin || small.begin != large.begin) return {};
    return {small.begin, small.end == large.end ? small.end : std::nullopt,
            small.length == large.length ? small.length : std::nullopt};
}

template <class Container> bool describe_by_members(ferry_axis &above, ferry_length_rule &rule) {
    if constexpr (is_standard<Container>) {
        static const members found = find_members<Container>();
        if (found.end)
            rule = ferry_make_rule_(FERRY_LENGTH_END_POINTER, FERRY_OPAQUE, *found.end, 0);
        else if (found.length)
            rule = ferry_make_rule_(FERRY_LENGTH_FIELD, type_code<size_t>::value, *found.length, 0);
        else
            return false;
        above.offset_bytes = found.begin.value_or(0);
    }
    return is_standard<Container>;
}

template <class Container> void describe_by_calls(ferry_axis &above, ferry_length_rule &rule) {
    above.follow = [](const void *entry, void *) noexcept -> const void * {
        return std::data(*static_cast<Container *>(const_cast<void *>(entry)));
    };
    rule = ferry_length_callback(
        [](int, const int64_t *, const void *entry, void *) noexcept {
            return static_cast<int64_t>(std::size(*static_cast<const Container *>(entry)));
        },
        nullptr);
}

/* `axis` has entries of type `Entry`, and `Below` more axes follow it. */
template <class Entry, int Below> void describe_entries(ferry_axis *axis) {
    if constexpr (Below > 0) {
        using Container = std::remove_cv_t<Entry>;
        axis->step_bytes = sizeof(Entry);
        axis->indirect = inline_length<Container> < 0;
        if constexpr (inline_length<Container> >= 0)
            axis[1].length = ferry_fixed(inline_length<Container>);
        else if (!describe_by_members<Container>(*axis, axis[1].length))
            describe_by_calls<Entry>(*axis, axis[1].length);
        describe_entries<entry_of<Entry>, Below - 1>(axis + 1);
    }
}

template <class T>
inline constexpr bool is_element = std::is_trivially_copyable_v<T> && !std::is_pointer_v<bare<T>>;

/* A template of its own, so that an array and its data report one mistake once. */
template <bool IsElement> void require_element() {
    static_assert(IsElement,
                  "ferry: the elements must be numbers or plain structs, not pointers or "
                  "containers, nor structs with containers or virtual functions; std::vector<bool> "
                  "packs its bits, so use std::vector<uint8_t>");
}

template <int Rank, class Nested> ferry_host describe_to(Nested &nested) {
    static_assert(Rank >= 1 && Rank <= FERRY_MAX_RANK && Rank <= nesting_of<Nested>,
                  "ferry: each axis needs a container with data() and size(), which "
                  "std::vector<bool> and std::list lack; there are 1 to 8 axes");
    using Element = element_of<Nested, Rank>;
    require_element<is_element<Element> &&
                    (!nesting_of<Element> || inline_length<std::remove_cv_t<Element>> >= 0)>();
    ferry_host host = ferry_make_host_(address_in(std::data(nested)), FERRY_ELEMENT(Element),
                                       std::is_const_v<Element>, Rank, 0);
    host.axes[0].length = ferry_fixed(std::size(nested));
    describe_entries<entry_of<Nested>, Rank - 1>(host.axes);
    return host;
}

/* Allocating and zeroing new rows takes far longer than downloading into them, so Ferry's threads
 * do it. A row that fails here is left to resize_like, which reports it. */
template <class Row> void resize_rows_together(Row *rows, const ferry_array *model) {
    constexpr int64_t GRAIN_BYTES = 1 << 20;
    struct job {
        Row *rows;
        const ferry_array *model;
    } work{rows, model};
    const auto resize = [](void *user, int64_t first, int64_t last) noexcept {
        const job &own = *static_cast<job *>(user);
        try {
            for (int64_t i = first, length; i < last; i++)
                if (!ferry_read_lengths(&length, own.model, 1, i, 1))
                    own.rows[i].resize(static_cast<size_t>(length));
        } catch (const std::exception &) {
            return;
        }
    };
    const ferry_info info = ferry_info_of(model);
    const int64_t grains = info.count * static_cast<int64_t>(sizeof(entry_of<Row>)) / GRAIN_BYTES;
    if (grains > 1) ferry_parallel_for_(info.context, info.rows, info.rows / grains, resize, &work);
}

/* Gives the containers the array's lengths. `next_rows` counts the rows met on each axis. One that
 * cannot be resized and is wrong stops the walk, and the download then names it. */
template <int Rank, int Axis = 0, class Nested>
bool resize_like(Nested &nested, const ferry_array *model, int64_t *next_rows) {
    int64_t length = 0;
    check(ferry_read_lengths(&length, model, Axis, next_rows[Axis]++, 1));
    if constexpr (can_resize<Nested>) nested.resize(static_cast<size_t>(length));
    if (static_cast<int64_t>(std::size(nested)) != length) return false;
    if constexpr (Rank == 2 && Axis == 0 && is_standard<entry_of<Nested>>)
        if constexpr (std::is_trivial_v<element_of<Nested, 2>>)
            resize_rows_together(std::data(nested), model);
    if constexpr (Axis + 1 < Rank)
        for (int64_t i = 0; i < length; i++)
            if (!resize_like<Rank, Axis + 1>(std::data(nested)[i], model, next_rows)) return false;
    return true;
}

} // namespace detail

/* The description of nested containers, for the C calls. It holds the outermost one's address and
 * size, so describe it again after resizing that. A string's length does not count its NUL. */
template <class Nested> ferry_host describe(Nested &nested) {
    return detail::describe_to<detail::nesting_of<Nested>>(nested);
}

} // namespace ferry

#endif
