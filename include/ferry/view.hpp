/* ferry::view: v[i][j], v[i].size() and range-for in a kernel, in any layout.
 * Part of <ferry/ferry.hpp>.
 *
 * With FERRY_CHECK_BOUNDS defined, a subscript out of bounds is named: a kernel prints it and
 * traps, and host code throws ferry::error. */
#ifndef FERRY_VIEW_HPP
#define FERRY_VIEW_HPP

#include "error.hpp"

#include <cstdio>
#include <iterator>

#ifdef __CUDACC__
#define FERRY_ANYWHERE_ __host__ __device__
#else
#define FERRY_ANYWHERE_
#endif

#ifdef FERRY_CHECK_BOUNDS
#define FERRY_CHECKS_BOUNDS_ true
#else
#define FERRY_CHECKS_BOUNDS_ false
#endif

namespace ferry {
namespace detail {

/* The last `Rank` axes of a shape. Nothing here is an array, so that it all stays in registers. */
template <int Rank> struct axes {
    axes() = default;
    explicit axes(const ferry_shape &shape)
        : own(shape.axes[shape.rank - Rank]),
          starts(shape.starts_axis == shape.rank - Rank ? shape.starts : nullptr),
          is_contiguous(own.stride == 1), contiguous_lower(own.lower), below(shape) {}

    ferry_shape_axis own{};
    const int64_t *starts{};
    /* These repeat `own` on purpose. nvcc cannot tell that they do, so it compiles a caller's loop
     * twice, and in the copy for contiguous rows it overlaps reads with earlier writes. */
    bool is_contiguous{};
    int64_t contiguous_lower{};
    axes<Rank - 1> below;
};

template <> struct axes<0> {
    axes() = default;
    explicit axes(const ferry_shape &) {}
};

/* Builds a message without the C library, which kernels lack. */
struct message {
    FERRY_ANYWHERE_ void add(const char *words) {
        while (*words) text[length++] = *words++;
    }

    FERRY_ANYWHERE_ void add(int64_t number) {
        if (number < 0) add("-");
        int64_t unit = number < 0 ? -1 : 1;
        while (number / 10 / unit) unit *= 10;
        for (; unit; unit /= 10) {
            text[length++] = static_cast<char>('0' + number / unit);
            number %= unit;
        }
    }

    char text[384] = {}; /* eight subscripts and two bounds of 20 digits, and the words */
    int length = 0;
};

/* The subscripts that led to a row. They are kept only when bounds are checked. */
template <bool Checked> struct path {
    FERRY_ANYWHERE_ path enter(int64_t, int64_t, int64_t) const {
        return {};
    }
};

template <> struct path<true> {
    FERRY_ANYWHERE_ path enter(int64_t subscript, int64_t lower, int64_t length) const {
        path longer = *this;
        longer.subscripts[longer.count++] = subscript;
        if (subscript < lower || subscript >= lower + length) longer.refuse(lower, length);
        return longer;
    }

    __attribute__((noinline)) FERRY_ANYWHERE_ void refuse(int64_t lower, int64_t length) const {
        message said;
        said.add("view");
        for (int axis = 0; axis < count; axis++) {
            said.add("[");
            said.add(subscripts[axis]);
            said.add("]");
        }
        said.add(" is out of bounds: its row has length ");
        said.add(length);
        if (lower) said.add(" and starts at ");
        if (lower) said.add(lower);
#ifdef __CUDA_ARCH__
        printf("ferry: %s\n", said.text);
        __trap();
#else
        throw error(FERRY_ERROR_ARGUMENT, said.text);
#endif
    }

    int64_t subscripts[FERRY_MAX_RANK] = {};
    int count = 0;
};

template <class View> class view_iterator {
public:
    using reference = typename View::reference;
    using value_type = bare<reference>;
    using pointer = void;
    using difference_type = int64_t;
    using iterator_category =
        std::conditional_t<std::is_reference_v<reference>, std::forward_iterator_tag,
                           std::input_iterator_tag>;

    view_iterator() = default;
    FERRY_ANYWHERE_ view_iterator(const View &row, int64_t subscript)
        : row_(row), subscript_(subscript) {}

    FERRY_ANYWHERE_ reference operator*() const {
        return row_[subscript_];
    }

    FERRY_ANYWHERE_ view_iterator &operator++() {
        subscript_++;
        return *this;
    }

    FERRY_ANYWHERE_ view_iterator operator++(int) {
        return {row_, subscript_++};
    }

    FERRY_ANYWHERE_ bool operator==(const view_iterator &other) const {
        return subscript_ == other.subscript_;
    }

    FERRY_ANYWHERE_ bool operator!=(const view_iterator &other) const {
        return !(*this == other);
    }

private:
    View row_;
    int64_t subscript_ = 0;
};

} // namespace detail

/* A value that borrows an array, or one of its rows; pass it to kernels by value. Subscript it only
 * where the array's memory can be read: in kernels, or anywhere on the CPU backend. After a refresh
 * that changes lengths, take a new one. `T` may be const. Leave `Checked` to FERRY_CHECK_BOUNDS. */
template <class T, int Rank, bool Checked = FERRY_CHECKS_BOUNDS_> class view {
    static_assert(Rank >= 1 && Rank <= FERRY_MAX_RANK, "ferry: the rank must be 1 to 8");

public:
    using reference = std::conditional_t<Rank == 1, T &, view<T, Rank - 1, Checked>>;
    using iterator = detail::view_iterator<view>;

    view() = default;

    /* Throws if the array has another type or rank. */
    explicit view(const ferry_array *handle) {
        detail::check_kind(handle, FERRY_ELEMENT(T), Rank);
        const ferry_shape shape = detail::checked_shape(handle);
        axes_ = detail::axes<Rank>(shape);
        first_ = static_cast<T *>(shape.values);
        length_ = ferry_row_count(shape);
    }

    template <class Mutable, class = std::enable_if_t<std::is_same_v<const Mutable, T>>>
    FERRY_ANYWHERE_ view(const view<Mutable, Rank, Checked> &other)
        : axes_(other.axes_), first_(other.first_), length_(other.length_),
          first_ordinal_(other.first_ordinal_), path_(other.path_) {}

    FERRY_ANYWHERE_ int64_t size() const {
        return length_;
    }
    FERRY_ANYWHERE_ bool empty() const {
        return length_ == 0;
    }

    /* The first subscript: 0, unless the host data had a lower bound. */
    FERRY_ANYWHERE_ int64_t lower() const {
        return axes_.own.lower;
    }

    FERRY_ANYWHERE_ reference operator[](int64_t subscript) const {
        [[maybe_unused]] const auto path = path_.enter(subscript, lower(), length_);
        const int64_t index = subscript - lower();
        if constexpr (Rank == 1)
            return axes_.is_contiguous ? first_[subscript - axes_.contiguous_lower]
                                       : first_[index * axes_.own.stride];
        else
            return reference(axes_.below, first_ + index * axes_.own.stride, first_ordinal_ + index,
                             path);
    }

    FERRY_ANYWHERE_ iterator begin() const {
        return {*this, lower()};
    }
    FERRY_ANYWHERE_ iterator end() const {
        return {*this, lower() + length_};
    }

private:
    template <class, int, bool> friend class view;

    FERRY_ANYWHERE_ view(const detail::axes<Rank> &axes, T *entry, int64_t row,
                         const detail::path<Checked> &path)
        : axes_(axes), first_(entry + (axes.starts ? axes.starts[row] * axes.own.stride : 0)),
          length_(ferry_axis_length(axes.own, row)),
          first_ordinal_(ferry_axis_offset(axes.own, row)), path_(path) {}

    detail::axes<Rank> axes_;
    T *first_ = nullptr;
    int64_t length_ = 0;
    int64_t first_ordinal_ = 0;
    detail::path<Checked> path_;
};

} // namespace ferry

#endif
