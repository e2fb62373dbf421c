/* Where the standard library's classes keep their pointers and lengths. Not part of the API.
 *
 * The device gets each class in the host library's own layout, so that its member functions work
 * there. Kernels cannot call those before C++20, so they read the words, and must know where they
 * are when they are compiled. The standard does not say. So each layout is stated here once, and
 * `is_as_stated` compares it with the library's own answers before anything is uploaded. */
#ifndef FERRY_DETAIL_STANDARD_H
#define FERRY_DETAIL_STANDARD_H

#include "aggregates.h"

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#if __cplusplus > 201703L && __has_include(<span>)
#include <span>
#endif

namespace ferry::detail {

inline constexpr size_t word_bytes = sizeof(void *);

template <class T, class Object> FERRY_INLINE T read_at(const Object &object, size_t offset) {
    using aliased __attribute__((may_alias)) = T;
    return *reinterpret_cast<const aliased *>(reinterpret_cast<const char *>(&object) + offset);
}

template <class Object> FERRY_INLINE void write_at(Object &object, size_t offset, uintptr_t word) {
    using aliased __attribute__((may_alias)) = uintptr_t;
    *reinterpret_cast<aliased *>(reinterpret_cast<char *>(&object) + offset) = word;
}

/* A stand-in for an object with these first words. Its pointers lead nowhere. */
template <class T, class... Words> const T &made_of(Words... given) {
    const uintptr_t words[] = {static_cast<uintptr_t>(given)...};
    __builtin_memcpy(specimen<T>::bytes, words,
                     sizeof(T) < sizeof words ? sizeof(T) : sizeof words);
    return specimen<T>::object();
}

inline constexpr uintptr_t some_address = uintptr_t{1} << 32;

inline bool is_some_address(const volatile void *pointer) {
    return reinterpret_cast<uintptr_t>(pointer) == some_address;
}

enum class kind { other, vector, string, span, smart_pointer, optional, array, pair };

/* `parts` are the types that the class holds or leads to. */
template <class T, class = void> struct standard { static constexpr kind is = kind::other; };

template <kind Is, class Element> struct standard_row {
    static constexpr kind is = Is;
    using element = Element;
    using parts = type_list<bare<Element>>;
};

template <class T, class Allocator>
struct standard<std::vector<T, Allocator>,
                std::enable_if_t<std::is_empty_v<Allocator> && !std::is_same_v<T, bool>>>
    : standard_row<kind::vector, T> {
    using own = std::vector<T, Allocator>;
    static constexpr size_t pointer_at = 0, end_at = word_bytes, capacity_at = 2 * word_bytes;

    FERRY_INLINE T *data(const own &object) {
        return read_at<T *>(object, pointer_at);
    }
    FERRY_INLINE size_t size(const own &object) {
        return static_cast<size_t>(read_at<T *>(object, end_at) - data(object));
    }
    static bool is_as_stated() {
        if (sizeof(own) != 3 * word_bytes) return false;
        const own &sample =
            made_of<own>(some_address, some_address + sizeof(T), some_address + 2 * sizeof(T));
        return is_some_address(sample.data()) && sample.size() == 1 && sample.capacity() == 2;
    }
};

/* A short string lies in a buffer within the object. libstdc++ then points at that buffer. libc++
 * has no pointer then, and the lowest bit of its first byte says which form a string has. */
template <class T, class Traits, class Allocator>
struct standard<std::basic_string<T, Traits, Allocator>,
                std::enable_if_t<std::is_empty_v<Allocator>>> : standard_row<kind::string, T> {
    using own = std::basic_string<T, Traits, Allocator>;
#ifdef _LIBCPP_VERSION
    static constexpr bool has_flag = true;
    static constexpr size_t pointer_at = 2 * word_bytes, size_at = word_bytes, capacity_at = 0,
                            buffer_at = sizeof(T), bytes = 3 * word_bytes;
#else
    static constexpr bool has_flag = false;
    static constexpr size_t pointer_at = 0, size_at = word_bytes, capacity_at = 2 * word_bytes,
                            buffer_at = 2 * word_bytes, bytes = 4 * word_bytes;
#endif

    FERRY_INLINE bool is_flagged_short(const own &object) {
        return has_flag && !(read_at<unsigned char>(object, 0) & 1);
    }
    FERRY_INLINE T *data(const own &object) {
        return is_flagged_short(object)
                   ? reinterpret_cast<T *>(reinterpret_cast<uintptr_t>(&object) + buffer_at)
                   : read_at<T *>(object, pointer_at);
    }
    FERRY_INLINE size_t size(const own &object) {
        return is_flagged_short(object) ? size_t{read_at<unsigned char>(object, 0)} / 2
                                        : read_at<size_t>(object, size_at);
    }
    static bool is_as_stated() {
        if (sizeof(own) != bytes) return false;
        const own brief(1, T());
        const own &large =
            has_flag ? made_of<own>(129, 100, some_address) : made_of<own>(some_address, 100, 127);
        return static_cast<const void *>(brief.data()) ==
                   reinterpret_cast<const char *>(&brief) + buffer_at &&
               data(brief) == brief.data() && size(brief) == 1 && is_some_address(large.data()) &&
               large.size() == 100 && large.capacity() >= 127;
    }
};

/* `SizeAt` is the object's size if the length is the constant `Extent`. */
template <class Own, class T, size_t PointerAt, size_t SizeAt, size_t Extent = 0>
struct standard_span : standard_row<kind::span, T> {
    static constexpr size_t pointer_at = PointerAt, size_at = SizeAt, extent = Extent;
    static constexpr bool has_size = SizeAt < sizeof(Own);

    FERRY_INLINE T *data(const Own &object) {
        return read_at<T *>(object, pointer_at);
    }
    FERRY_INLINE size_t size(const Own &object) {
        return has_size ? read_at<size_t>(object, size_at) : extent;
    }
    static bool is_as_stated() {
        const Own &sample =
            pointer_at ? made_of<Own>(3, some_address) : made_of<Own>(some_address, 3);
        return sizeof(Own) == (has_size ? 2 : 1) * word_bytes && is_some_address(sample.data()) &&
               sample.size() == size(sample);
    }
};

template <class T, class Traits>
struct standard<std::basic_string_view<T, Traits>>
#ifdef _LIBCPP_VERSION
    : standard_span<std::basic_string_view<T, Traits>, const T, 0, word_bytes> {
#else
    : standard_span<std::basic_string_view<T, Traits>, const T, word_bytes, 0> {
#endif
};

#ifdef __cpp_lib_span
template <class T, size_t Extent>
struct standard<std::span<T, Extent>>
    : standard_span<std::span<T, Extent>, T, 0,
                    Extent == std::dynamic_extent ? word_bytes : sizeof(std::span<T, Extent>),
                    Extent> {};
#endif

/* What follows the pointer, such as the address of a count of owners, is the host's alone. */
template <class Own, class T> struct standard_pointer : standard_row<kind::smart_pointer, T> {
    using pointee = std::remove_extent_t<T>;

    FERRY_INLINE pointee *data(const Own &object) {
        return read_at<pointee *>(object, 0);
    }
    static bool is_as_stated() {
        return is_some_address(made_of<Own>(some_address, 0).get());
    }
};

template <class T, class Deleter>
struct standard<std::unique_ptr<T, Deleter>,
                std::enable_if_t<std::is_empty_v<Deleter> &&
                                 std::is_pointer_v<typename std::unique_ptr<T, Deleter>::pointer>>>
    : standard_pointer<std::unique_ptr<T, Deleter>, T> {};
template <class T> struct standard<std::shared_ptr<T>> : standard_pointer<std::shared_ptr<T>, T> {};

template <class T> struct standard<std::optional<T>> : standard_row<kind::optional, T> {
    using own = std::optional<T>;
    static constexpr size_t flag_at = sizeof(T);

    FERRY_INLINE T *data(const own &object) {
        return read_at<bool>(object, flag_at)
                   ? reinterpret_cast<T *>(reinterpret_cast<uintptr_t>(&object))
                   : nullptr;
    }
    static bool is_as_stated() {
        if (specimen<own>::object().has_value()) return false;
        specimen<own>::bytes[flag_at] = 1;
        const own &sample = specimen<own>::object();
        return sample.has_value() && data(sample) == std::addressof(*sample);
    }
};

template <class T, size_t Extent>
struct standard<std::array<T, Extent>> : standard_row<kind::array, T> {
    using own = std::array<T, Extent>;
    static constexpr size_t extent = Extent;

    FERRY_INLINE T *data(const own &object) {
        return reinterpret_cast<T *>(reinterpret_cast<uintptr_t>(&object));
    }
    FERRY_INLINE size_t size(const own &) {
        return Extent;
    }
    static bool is_as_stated() {
        return !Extent || sizeof(own) == Extent * sizeof(T);
    }
};

template <class First, class Second> struct standard<std::pair<First, Second>> {
    static constexpr kind is =
        std::is_reference_v<First> || std::is_reference_v<Second> ? kind::other : kind::pair;
    using parts = type_list<bare<First>, bare<Second>>;

    static bool is_as_stated() {
        return true; /* its members are public */
    }
};

} // namespace ferry::detail

#endif
