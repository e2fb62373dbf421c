/* Ferry for C++17: an owning, typed array over the C library, with errors as exceptions.
 *
 *     std::vector<std::vector<int>> rows = ...;
 *     ferry::array a(rows);
 *     twice<<<a.size(), 128>>>(a.view());
 *     a.download(rows);
 *
 * The rules of <ferry/ferry.h> on streams, threads and lifetimes hold here too. */
#ifndef FERRY_FERRY_HPP
#define FERRY_FERRY_HPP

#if __cplusplus < 201703L
#error "<ferry/ferry.hpp> needs C++17: compile with -std=c++17"
#endif

#include "containers.hpp"
#include "error.hpp"
#include "view.hpp"

#include <memory>

namespace ferry {
namespace detail {

template <class T, int Depth> struct stars : stars<T *, Depth - 1> {};
template <class T> struct stars<T, 0> { using type = T; };

struct free_array {
    void operator()(ferry_array *handle) const noexcept {
        ferry_free(handle);
    }
};

} // namespace detail

/* Owns a ferry_array of `Rank` axes whose device elements are `T`. It moves, and does not copy.
 * Wherever a method takes `data`, that is nested containers or a ferry_host. */
template <class T, int Rank> class array {
    static_assert(Rank >= 1 && Rank <= FERRY_MAX_RANK,
                  "ferry: there are 1 to 8 axes, each a container with data() and size(), which "
                  "std::vector<bool> and std::list lack");
    static_assert(!std::is_const_v<T>, "ferry: the elements of an array cannot be const");

    template <class Data>
    static constexpr bool is_data = std::is_class_v<Data> || std::is_array_v<Data>;

public:
    array() = default;

    /* Uploads. Numbers of another type are converted to `T`. */
    template <class Data, class = std::enable_if_t<is_data<Data> && !std::is_same_v<Data, array>>>
    explicit array(const Data &data, ferry_options options = {}) {
        const ferry_host host = describe_data(data);
        if (!options.type) options.type = detail::type_code<T>::value;
        *this = from(ferry_upload, &host, &options);
    }

    /* Takes over a C array. If that has another type or rank, it is freed and this throws. */
    explicit array(ferry_array *handle) : handle_(handle) {
        detail::require_element<detail::is_element<T>>();
        detail::check_kind(handle, FERRY_ELEMENT(T), Rank);
    }

    /* The result of any C call that makes an array, given the arguments after the first:
     * ferry::array<int, 2>::from(ferry_create_like, model, nullptr). */
    template <class Call, class... Arguments>
    static array from(Call call, const Arguments &...arguments) {
        ferry_array *made = nullptr;
        check(call(&made, arguments...));
        return array(made);
    }

    /* Containers that do not have the array's lengths are resized first. */
    template <class Data> void download(Data &&data, const ferry_options &options = {}) const {
        ferry_host host = describe_data(data);
        const ferry_status status = ferry_download(&host, get(), &options);
        if constexpr (!std::is_same_v<detail::bare<Data>, ferry_host>) {
            static_assert(!std::is_const_v<detail::element_of<detail::unreferenced<Data>, Rank>>,
                          "ferry: nothing can be downloaded into const elements");
            if (status == FERRY_ERROR_SHAPE) return resize_and_download(data, options);
        }
        check(status);
    }

    /* Downloads into new nested vectors. */
    auto to_vector(const ferry_options &options = {}) const {
        typename detail::vectors<T, Rank>::type nested;
        resize_and_download(nested, options);
        return nested;
    }

    template <class Data> void refresh(const Data &data, const ferry_options &options = {}) {
        const ferry_host host = describe_data(data);
        check(ferry_refresh(get(), &host, &options));
    }

    template <bool Checked = FERRY_CHECKS_BOUNDS_> auto view() {
        return ferry::view<T, Rank, Checked>(get());
    }

    template <bool Checked = FERRY_CHECKS_BOUNDS_> auto view() const {
        return ferry::view<const T, Rank, Checked>(get());
    }

    /* The device T *, T **, ..., as ferry_pointer gives it. Throws if there is no such table. */
    template <int Depth = Rank> auto pointer() const {
        detail::checked_shape(get());
        void *root = ferry_typed_pointer(get(), FERRY_ELEMENT(T), Depth);
        if (!root && Depth > 1) check(ferry_last_status());
        return static_cast<typename detail::stars<T, Depth>::type>(root);
    }

    /* The length of axis 0. */
    int64_t size() const noexcept {
        return info().rows;
    }
    ferry_info info() const noexcept {
        return ferry_info_of(get());
    }

    /* C calls that only read an array take this one as it is. The others need get(), so that
     * ferry_free(a) does not compile. */
    operator const ferry_array *() const noexcept {
        return get();
    }
    ferry_array *get() const noexcept {
        return handle_.get();
    }
    ferry_array *release() noexcept {
        return handle_.release();
    }

private:
    template <class Data> static ferry_host describe_data(Data &data) {
        if constexpr (std::is_same_v<std::remove_cv_t<Data>, ferry_host>)
            return data;
        else
            return detail::describe_to<Rank>(data);
    }

    /* Containers start at 0, so an array with lower bounds comes down as a part at its origin. */
    template <class Nested>
    void resize_and_download(Nested &nested, const ferry_options &options) const {
        const ferry_shape shape = detail::checked_shape(get());
        int64_t next_rows[Rank] = {}, origin[Rank];
        for (int axis = 0; axis < Rank; axis++) origin[axis] = shape.axes[axis].lower;
        const bool fits = detail::resize_like<Rank>(nested, get(), next_rows);
        const ferry_host host = describe_data(nested);
        check(fits ? ferry_download_part(&host, get(), origin, &options)
                   : ferry_download(&host, get(), &options));
    }

    std::unique_ptr<ferry_array, detail::free_array> handle_;
};

template <class Nested,
          class = std::enable_if_t<!std::is_convertible_v<Nested, const ferry_array *>>>
array(const Nested &, ferry_options = {})
    -> array<std::remove_cv_t<detail::element_of<Nested>>, detail::nesting_of<Nested>>;

} // namespace ferry

#include "deep.hpp"
#include "many.hpp"

#endif
