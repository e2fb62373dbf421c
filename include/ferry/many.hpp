/* Many arrays in one allocation and one transfer, as ferry_upload_all makes them. Part of
 * <ferry/ferry.hpp>.
 *
 *     auto [x, y] = ferry::upload_all(ferry::with(rows, padded), labels);
 *     ferry::refresh_all(std::tie(x, y), std::tie(rows, labels));
 *     ferry::download_all(std::tie(rows, labels), std::tie(x, y));
 */
#ifndef FERRY_MANY_HPP
#define FERRY_MANY_HPP

#include "ferry.hpp"

#include <tuple>

namespace ferry {

/* Nested containers, with the options of their own array. It borrows the containers. */
template <class Nested> struct with {
    with(const Nested &nested, const ferry_options &own) : data(nested), options(own) {}
    const Nested &data;
    ferry_options options;
};

namespace detail {

template <class Data> struct item_of {
    using array = decltype(ferry::array(std::declval<const Data &>()));
    static ferry_item make(const Data &data) {
        ferry_item item{};
        item.host = describe(data);
        return item;
    }
};

template <class Nested> struct item_of<with<Nested>> {
    using array = typename item_of<Nested>::array;
    static ferry_item make(const with<Nested> &given) {
        ferry_item item = item_of<Nested>::make(given.data);
        item.options = &given.options;
        return item;
    }
};

/* If one array's constructor throws, the others are still freed. */
template <class... Data, size_t... K>
auto take_arrays(const ferry_item *items, std::index_sequence<K...>) {
    std::unique_ptr<ferry_array, free_array> made[] = {{items[K].array, {}}...};
    return std::tuple<typename item_of<Data>::array...>{
        typename item_of<Data>::array(made[K].release())...};
}

template <class T, int Rank, class Data>
ferry_item item_for(const ferry::array<T, Rank> &array, Data &data) {
    ferry_item item{};
    if constexpr (std::is_same_v<std::remove_cv_t<Data>, ferry_host>)
        item.host = data;
    else
        item.host = describe_to<Rank>(data);
    item.array = array.get();
    return item;
}

template <class Call, class Arrays, class Data, size_t... K>
ferry_status call_with_items(Call call, const Arrays &arrays, const Data &data,
                             const ferry_options &options, std::index_sequence<K...>) {
    static_assert(std::tuple_size_v<Arrays> == std::tuple_size_v<Data>,
                  "ferry: there must be as many containers as arrays");
    const ferry_item items[] = {item_for(std::get<K>(arrays), std::get<K>(data))...};
    return call(items, sizeof...(K), &options);
}

template <class Data, class Arrays, size_t... K>
void download_each(const Data &data, const Arrays &arrays, const ferry_options &options,
                   std::index_sequence<K...>) {
    (std::get<K>(arrays).download(std::get<K>(data), options), ...);
}

} // namespace detail

/* A tuple with an array for each argument, of its own element type. `options` serve those that have
 * none of their own. */
template <class... Data> auto upload_all(const ferry_options &options, const Data &...data) {
    ferry_item items[] = {detail::item_of<Data>::make(data)...};
    check(ferry_upload_all(items, sizeof...(Data), &options));
    return detail::take_arrays<Data...>(items, std::index_sequence_for<Data...>());
}

template <class... Data> auto upload_all(const Data &...data) {
    return upload_all(ferry_options{}, data...);
}

/* `arrays` is a tuple of arrays or of references to them, and `data` is a std::tie. */
template <class Arrays, class... Data>
void refresh_all(Arrays &&arrays, const std::tuple<Data &...> &data,
                 const ferry_options &options = {}) {
    check(detail::call_with_items(ferry_refresh_all, arrays, data, options,
                                  std::index_sequence_for<Data...>()));
}

/* If any containers lack their array's lengths, each is resized and downloaded on its own. */
template <class... Data, class Arrays>
void download_all(const std::tuple<Data &...> &data, const Arrays &arrays,
                  const ferry_options &options = {}) {
    const std::index_sequence_for<Data...> each;
    const ferry_status status =
        detail::call_with_items(ferry_download_all, arrays, data, options, each);
    if (status == FERRY_ERROR_SHAPE) return detail::download_each(data, arrays, options, each);
    check(status);
}

/* Owns a ferry_pinned. The containers must not be resized or destroyed before it ends. */
class pinned {
public:
    template <class Arrays, class... Data>
    pinned(Arrays &&arrays, const std::tuple<Data &...> &data, const ferry_options &options = {}) {
        ferry_pinned *made = nullptr;
        const auto pin = [&](const ferry_item *items, int64_t count, const ferry_options *given) {
            return ferry_pin(&made, items, count, given);
        };
        check(detail::call_with_items(pin, arrays, data, options,
                                      std::index_sequence_for<Data...>()));
        handle_.reset(made);
    }

    void push(const ferry_options &options = {}) {
        check(ferry_push(get(), &options));
    }
    void pull(const ferry_options &options = {}) {
        check(ferry_pull(get(), &options));
    }
    /* Call it after the last queued transfer, since the destructor cannot report their errors. */
    void wait(const ferry_options &options = {}) {
        check(ferry_pin_wait(get(), &options));
    }

    ferry_pinned *get() const noexcept {
        return handle_.get();
    }

private:
    std::unique_ptr<ferry_pinned, ferry_status (*)(ferry_pinned *)> handle_{nullptr, ferry_unpin};
};

} // namespace ferry

#endif
