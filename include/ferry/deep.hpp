/* Deep copy of C++ objects as they are. Part of <ferry/ferry.hpp>.
 *
 *     struct event { int id; std::vector<float> hits; std::unique_ptr<event> next; };
 *
 *     ferry::deep copy(events);
 *     kernel<<<blocks, 128>>>(copy.root());     // there: ferry::view_of(e->hits)[j]
 *     copy.download(events);
 *
 * An aggregate needs no description. Other classes take a FERRY_STRUCT of <ferry/deep.h>. */
#ifndef FERRY_DEEP_HPP
#define FERRY_DEEP_HPP

#if __cplusplus < 201703L
#error "<ferry/deep.hpp> needs C++17: compile with -std=c++17"
#endif

#include "deep.h"
#include "detail/support.h"
#include "view.hpp"

namespace ferry {

/* ---- In kernels ---- */

/* The elements of a member, which it borrows. Leave `Checked` to FERRY_CHECK_BOUNDS. */
template <class T, bool Checked = FERRY_CHECKS_BOUNDS_> class member_view {
public:
    FERRY_ANYWHERE_ member_view(T *first, size_t count) : first_(first), count_(count) {}

    FERRY_ANYWHERE_ T &operator[](size_t at) const {
        detail::path<Checked>().enter(static_cast<int64_t>(at), 0, static_cast<int64_t>(count_));
        return first_[at];
    }
    FERRY_ANYWHERE_ size_t size() const {
        return count_;
    }
    FERRY_ANYWHERE_ bool empty() const {
        return !count_;
    }
    FERRY_ANYWHERE_ T *data() const {
        return first_;
    }
    FERRY_ANYWHERE_ T *begin() const {
        return first_;
    }
    FERRY_ANYWHERE_ T *end() const {
        return first_ + count_;
    }

private:
    T *first_;
    size_t count_;
};

/* Reads a standard member where its own functions cannot be called. A vector, string, array, span
 * or string_view gives a member_view. A unique_ptr, shared_ptr or optional gives a pointer, which
 * is null if it is empty. The elements are const if the member's own would be. */
template <class Member, bool Checked = FERRY_CHECKS_BOUNDS_>
FERRY_ANYWHERE_ auto view_of(Member &member) {
    using detail::kind;
    using own = detail::standard<detail::bare<Member>>;
    static_assert(own::is != kind::other && own::is != kind::pair,
                  "ferry: view_of takes a vector, string, array, span, string_view, unique_ptr, "
                  "shared_ptr or optional");
    using given = std::remove_pointer_t<decltype(own::data(member))>;
    constexpr bool is_shallow = own::is == kind::span || own::is == kind::smart_pointer;
    using element = std::conditional_t<std::is_const_v<Member> && !is_shallow, const given, given>;
    if constexpr (own::is == kind::smart_pointer || own::is == kind::optional)
        return static_cast<element *>(own::data(member));
    else
        return member_view<element, Checked>(own::data(member), own::size(member));
}

/* Swaps two vectors or smart pointers, for a graph that relinks. */
template <class Member> FERRY_ANYWHERE_ void swap_members(Member &first, Member &second) {
    constexpr detail::kind is = detail::standard<Member>::is;
    static_assert(is == detail::kind::vector || is == detail::kind::smart_pointer,
                  "ferry: swap_members takes vectors, unique_ptrs or shared_ptrs");
    for (size_t at = 0; at < sizeof(Member); at += detail::word_bytes) {
        const auto word = detail::read_at<uintptr_t>(first, at);
        detail::write_at(first, at, detail::read_at<uintptr_t>(second, at));
        detail::write_at(second, at, word);
    }
}

/* Drops the last element of a vector that is not empty, for a graph that relinks. */
template <class T, class Allocator> FERRY_ANYWHERE_ void pop_back(std::vector<T, Allocator> &row) {
    static_assert(std::is_trivially_destructible_v<T>,
                  "ferry: a kernel cannot destroy an element of the host's");
    constexpr size_t end_at = detail::standard<std::vector<T, Allocator>>::end_at;
    detail::write_at(row, end_at, detail::read_at<uintptr_t>(row, end_at) - sizeof(T));
}

/* ---- On the host ---- */

/* A ferry_graph whose root is a T. It borrows the objects. */
template <class T> struct graph : ferry_graph {
    graph(const T *first, int64_t objects) : ferry_graph() {
        root = first;
        count = objects;
        type = detail::checked_struct_of<T>();
    }

    graph(const T &object) : graph(std::addressof(object), 1) {}

    template <class Allocator>
    graph(const std::vector<T, Allocator> &objects)
        : graph(objects.data(), static_cast<int64_t>(objects.size())) {}

    /* For a graph of <ferry/deep.h>, whose type must describe T. */
    explicit graph(const ferry_graph &described) : ferry_graph(described) {}

    /* ferry_only_member: graph.only(&track::hits), or for a member that `muon` inherits,
     * graph.only<muon>(&muon::hits). */
    template <class Derived = void, class Base, class Member>
    graph only(Member Base::*member) const {
        using Struct = std::conditional_t<std::is_void_v<Derived>, Base, Derived>;
        detail::require_selectable<T, Struct>();
        const auto *at = std::addressof(detail::nowhere<Struct>()->*member);
        const size_t offset = reinterpret_cast<uintptr_t>(at) -
                              reinterpret_cast<uintptr_t>(detail::nowhere<Struct>());
        /* The name is unknown, but a number is no line of a union's case, and "" matches none. */
        const char *line = std::is_arithmetic_v<Member> || std::is_enum_v<Member> ? "" : nullptr;
        return graph(ferry_select_member_(*this, detail::checked_struct_of<Struct>(), offset,
                                          sizeof(Member), line));
    }

    /* ferry_only_range, ferry_only_subtree and ferry_only_objects. */
    template <class U> graph only_range(const U *first, int64_t elements) const {
        return graph(ferry_only_range(*this, first, elements));
    }
    template <class Struct> graph only_subtree(const Struct *first, int64_t objects = 1) const {
        return with<Struct>(FERRY_PART_SUBTREE, first, objects);
    }
    template <class Struct> graph only_objects(const std::vector<Struct *> &pointers) const {
        return with<std::remove_cv_t<Struct>>(FERRY_PART_OBJECTS, pointers.data(),
                                              static_cast<int64_t>(pointers.size()));
    }

private:
    template <class Struct>
    graph with(ferry_part_kind kind, const void *first, int64_t objects) const {
        return graph(
            ferry_select_(*this, kind, detail::checked_struct_of<Struct>(), first, objects, 0));
    }
};

template <class T, class Allocator> graph(const std::vector<T, Allocator> &) -> graph<T>;

/* Owns a ferry_deep whose root is a T. It moves, and does not copy. Wherever a method takes a
 * graph, an object or a vector of them will do. */
template <class T> class deep {
public:
    deep() = default;

    explicit deep(const graph<T> &objects, const ferry_options &options = {}) {
        ferry_deep *made = nullptr;
        check(ferry_deep_upload(&made, &objects, &options));
        handle_.reset(made);
    }

    /* Takes over a C copy. */
    explicit deep(ferry_deep *handle) : handle_(handle) {}

    void download(const graph<T> &objects, const ferry_options &options = {}) const {
        check(ferry_deep_download(&objects, get(), &options));
    }

    void refresh(const graph<T> &objects, const ferry_options &options = {}) {
        check(ferry_deep_refresh(get(), &objects, &options));
    }

    /* All that the device holds now, as a copy whose root() the host can read. */
    deep download_new(const ferry_options &options = {}) const {
        ferry_deep *made = nullptr;
        check(ferry_deep_download_new(&made, get(), &options));
        return deep(made);
    }

    /* The room for ferry_new. */
    ferry_spare spare() const {
        return answer([&] { return ferry_deep_spare(get()); });
    }

    /* The device's first object. It is null only for an empty vector. */
    T *root() const {
        return static_cast<T *>(answer([&] { return ferry_deep_sized_root(get(), sizeof(T)); }));
    }

    /* The device's twin of a host pointer into an uploaded object. */
    template <class U> U *address(U *pointer) const {
        return static_cast<U *>(answer([&] { return ferry_deep_find(get(), pointer); }));
    }

    ferry_deep_info info() const noexcept {
        return ferry_deep_info_of(get());
    }
    ferry_deep *get() const noexcept {
        return handle_.get();
    }
    ferry_deep *release() noexcept {
        return handle_.release();
    }

private:
    template <class Query> static auto answer(Query query) {
        const int64_t failures = ferry_pointer_failures_();
        const auto result = query();
        if (ferry_pointer_failures_() != failures) check(ferry_last_status());
        return result;
    }

    struct free_copy {
        void operator()(ferry_deep *handle) const noexcept {
            ferry_deep_free(handle);
        }
    };
    std::unique_ptr<ferry_deep, free_copy> handle_;
};

template <class T> deep(const T &, ferry_options = {}) -> deep<T>;
template <class T, class Allocator>
deep(const std::vector<T, Allocator> &, ferry_options = {}) -> deep<T>;
template <class T> deep(const graph<T> &, ferry_options = {}) -> deep<T>;

} // namespace ferry

#endif
