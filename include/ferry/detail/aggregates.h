/* Lists the members of a C++17 aggregate. Not part of the API.
 *
 * C++17 has two ways to look inside one. Trying to initialise it is always safe, and tells how many
 * members there are and whether any has some property. A structured binding gives their types and
 * places, but does not compile for every aggregate. So the first decides when to use the second. */
#ifndef FERRY_DETAIL_AGGREGATES_H
#define FERRY_DETAIL_AGGREGATES_H

#include <new>
#include <utility>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-variable"

namespace ferry::detail {

template <class T> struct type_tag { using type = T; };
template <class... T> struct type_list {};

/* Zeroed bytes that stand for a T, so that the addresses of its members can be taken. */
template <class T> struct specimen {
    alignas(T) static inline unsigned char bytes[sizeof(T)];

    static const T &object() {
        const void *address = bytes;
        __asm__("" : "+r"(address) : : "memory"); /* hides that no T was made there */
        return *static_cast<const T *>(address);
    }

    template <class Member> static size_t offset_of(const Member &member) {
        return reinterpret_cast<uintptr_t>(__builtin_addressof(member)) -
               reinterpret_cast<uintptr_t>(bytes);
    }
};

/* ---- The syntax that has no variadic form, written out for each count ---- */

inline constexpr size_t most_members = 99;

/* Initialises a T with `Skipped` empty braces, each of which takes a whole member even if that is
 * an array, and then with the arguments. nvcc miscounts if those are none, so that is `alone`. */
template <size_t Skipped> struct after_braces;
/* Gives the types of `Count` members, or calls a function with the members. */
template <size_t Count> struct binding;

/* clang-format off */
#define FERRY_UNITS_0(f, t)
#define FERRY_UNITS_1(f, t) f(t##0)
#define FERRY_UNITS_2(f, t) FERRY_UNITS_1(f, t) f(t##1)
#define FERRY_UNITS_3(f, t) FERRY_UNITS_2(f, t) f(t##2)
#define FERRY_UNITS_4(f, t) FERRY_UNITS_3(f, t) f(t##3)
#define FERRY_UNITS_5(f, t) FERRY_UNITS_4(f, t) f(t##4)
#define FERRY_UNITS_6(f, t) FERRY_UNITS_5(f, t) f(t##5)
#define FERRY_UNITS_7(f, t) FERRY_UNITS_6(f, t) f(t##6)
#define FERRY_UNITS_8(f, t) FERRY_UNITS_7(f, t) f(t##7)
#define FERRY_UNITS_9(f, t) FERRY_UNITS_8(f, t) f(t##8)
#define FERRY_TEN_(f, t) FERRY_UNITS_9(f, t) f(t##9)
#define FERRY_TENS_0(f)
#define FERRY_TENS_1(f) FERRY_TEN_(f, m0)
#define FERRY_TENS_2(f) FERRY_TENS_1(f) FERRY_TEN_(f, m1)
#define FERRY_TENS_3(f) FERRY_TENS_2(f) FERRY_TEN_(f, m2)
#define FERRY_TENS_4(f) FERRY_TENS_3(f) FERRY_TEN_(f, m3)
#define FERRY_TENS_5(f) FERRY_TENS_4(f) FERRY_TEN_(f, m4)
#define FERRY_TENS_6(f) FERRY_TENS_5(f) FERRY_TEN_(f, m5)
#define FERRY_TENS_7(f) FERRY_TENS_6(f) FERRY_TEN_(f, m6)
#define FERRY_TENS_8(f) FERRY_TENS_7(f) FERRY_TEN_(f, m7)
#define FERRY_TENS_9(f) FERRY_TENS_8(f) FERRY_TEN_(f, m8)
/* f(name) for each of 10 t + u names. */
#define FERRY_REPEAT_(f, t, u) FERRY_TENS_##t(f) FERRY_UNITS_##u(f, m##t)

#define FERRY_BRACES_(name) {},
#define FERRY_NAME_(name) , name
#define FERRY_DECLARED_(name) , decltype(name)
#define FERRY_COUNTED_(t, u)                                                                       \
    template <> struct after_braces<10 * (t) + (u)> {                                              \
        template <class T> static auto alone() -> decltype(T{FERRY_REPEAT_(FERRY_BRACES_, t, u)}); \
        template <class T, class... X> static auto make(void *at, X &&...x)                        \
            -> decltype(void(T{FERRY_REPEAT_(FERRY_BRACES_, t, u) static_cast<X &&>(x)...})) {     \
            ::new (at) T{FERRY_REPEAT_(FERRY_BRACES_, t, u) static_cast<X &&>(x)...};              \
        }                                                                                          \
    };                                                                                             \
    template <> struct binding<10 * (t) + (u) + 1> {                                               \
        template <class T> static auto types(const T &object) {                                    \
            const auto &[m FERRY_REPEAT_(FERRY_NAME_, t, u)] = object;                             \
            return type_list<decltype(m) FERRY_REPEAT_(FERRY_DECLARED_, t, u)>{};                  \
        }                                                                                          \
        template <class T, class F> static void call(const T &object, F function) {                \
            const auto &[m FERRY_REPEAT_(FERRY_NAME_, t, u)] = object;                             \
            function(m FERRY_REPEAT_(FERRY_NAME_, t, u));                                          \
        }                                                                                          \
    };
#define FERRY_DECADE_(t)                                                                           \
    FERRY_COUNTED_(t, 0) FERRY_COUNTED_(t, 1) FERRY_COUNTED_(t, 2) FERRY_COUNTED_(t, 3)            \
    FERRY_COUNTED_(t, 4) FERRY_COUNTED_(t, 5) FERRY_COUNTED_(t, 6) FERRY_COUNTED_(t, 7)            \
    FERRY_COUNTED_(t, 8) FERRY_COUNTED_(t, 9)
FERRY_DECADE_(0) FERRY_DECADE_(1) FERRY_DECADE_(2) FERRY_DECADE_(3) FERRY_DECADE_(4)
FERRY_DECADE_(5) FERRY_DECADE_(6) FERRY_DECADE_(7) FERRY_DECADE_(8) FERRY_DECADE_(9)

/* ---- Trying to initialise ---- */

/* A `Test` is a class with a member template `holds`. This one holds for no type. */
struct no_type { template <class T> static constexpr bool holds = false; };
/* clang-format on */

/* Initialises a member of any type that is not `Refused`. It does not convert to an `Entered`
 * aggregate, so the braces of that are elided, and its members take an initialiser each, as the
 * elements of an array always do. */
template <class Refused = no_type, class Entered = no_type> struct initialiser {
    template <class T, size_t = sizeof(T), std::enable_if_t<!Entered::template holds<T>, int> = 0,
              std::enable_if_t<!Refused::template holds<T>, int> = 0>
    operator T() const &;
    template <class T, size_t = sizeof(T), std::enable_if_t<!Entered::template holds<T>, int> = 0,
              std::enable_if_t<Refused::template holds<T>, long> = 0>
    operator T() && = delete;
};

template <class T, size_t Skipped, class Usual, class Special, size_t First, size_t Last,
          size_t... At>
constexpr auto initialises(std::index_sequence<At...> *)
    -> decltype(void(after_braces<Skipped>::template make<T>(
                    nullptr, std::conditional_t<(At >= First && At < Last), Special, Usual>{}...)),
                true) {
    return true;
}
template <class, size_t, class, class, size_t, size_t> constexpr bool initialises(const void *) {
    return false;
}

/* Whether T takes `Skipped` empty braces and then `Count` initialisers, of which those from `First`
 * to `Last` are `Special`. */
template <class T, size_t Skipped, size_t Count, class Usual = initialiser<>, class Special = Usual,
          size_t First = 0, size_t Last = Count>
inline constexpr bool takes = initialises<T, Skipped, Usual, Special, First, Last>(
    static_cast<std::make_index_sequence<Count> *>(nullptr));

/* The highest count from `Known` to `Most` for which `Counted::holds`, by doubling and halving. */
template <class Counted, size_t Most, size_t Known = 0, size_t Step = 1, bool IsRising = true>
constexpr size_t highest_count() {
    if constexpr (!Step)
        return Known;
    else if constexpr (Known + Step > Most)
        /* NOLINTNEXTLINE(bugprone-branch-clone): the next test must not be instantiated */
        return highest_count<Counted, Most, Known, Step / 2, false>();
    else if constexpr (!Counted::template holds<Known + Step>)
        return highest_count<Counted, Most, Known, Step / 2, false>();
    else
        return highest_count<Counted, Most, Known + Step, (IsRising ? 2 * Step : Step / 2),
                             IsRising>();
}

template <class T, size_t Count, class = void> inline constexpr bool takes_braces = false;
template <class T, size_t Count>
inline constexpr bool
    takes_braces<T, Count, std::void_t<decltype(after_braces<Count>::template alone<T>())>> = true;

template <class T> struct braces_taken {
    template <size_t Count> static constexpr bool holds = takes_braces<T, Count>;
};
template <class T, size_t Skipped, class Usual> struct initialisers_taken {
    template <size_t Count> static constexpr bool holds = takes<T, Skipped, Count, Usual>;
};

/* Each element of an array takes an initialiser, and the search must end somewhere. */
inline constexpr size_t most_initialisers = 2047, most_needed_initialisers = 128;

/* The initialisers that fill T, or 0 if they cannot be counted. Too few are refused as well as too
 * many, where a member has no default constructor. */
template <class T, class Usual = initialiser<>, size_t Count = 1>
constexpr size_t initialiser_count() {
    if constexpr (Count > most_needed_initialisers) {
        return 0;
    } else if constexpr (takes<T, 0, Count, Usual>) {
        const size_t count =
            highest_count<initialisers_taken<T, 0, Usual>, most_initialisers + 1, Count>();
        return count > most_initialisers ? 0 : count;
    } else {
        return initialiser_count<T, Usual, Count + 1>();
    }
}

/* The bases and members of T if empty braces will do for each, as they mostly do; or else 0. */
template <class T> constexpr size_t brace_count() {
    constexpr size_t count = highest_count<braces_taken<T>, most_members>();
    return takes<T, count, 1> ? 0 : count;
}

template <class Test> struct opposite {
    template <class T> static constexpr bool holds = !Test::template holds<T>;
};

/* Whether the test holds for a base or member of T, or for its elements. clang may also say so of
 * an aggregate if the test holds for its first member. */
template <class T, class Test, size_t At> constexpr bool holds_at() {
    using only = initialiser<opposite<Test>>;
    if constexpr (brace_count<T>() > 0)
        return takes<T, At, 1, only>;
    else
        return takes<T, 0, initialiser_count<T>(), initialiser<>, only, At, At + 1>;
}

template <class T, class Test, size_t... At>
constexpr size_t count_where(std::index_sequence<At...>) {
    return (size_t{holds_at<T, Test, At>()} + ...);
}

template <class T> constexpr size_t position_count() {
    if constexpr (brace_count<T>() > 0)
        return brace_count<T>();
    else
        return initialiser_count<T>();
}

/* If the members cannot be counted, T may have any. */
template <class T, class Test> constexpr bool may_have_member() {
    if constexpr (!position_count<T>() || position_count<T>() > most_members)
        return true;
    else
        return count_where<T, Test>(std::make_index_sequence<position_count<T>()>{}) > 0;
}

/* ---- Structured bindings ---- */

template <class Derived> struct empty_base {
    template <class T>
    static constexpr bool holds = std::is_base_of_v<T, Derived> &&std::is_empty_v<T>;
};

/* A binding fails on a base that has members, and on a union that has no name. */
template <class Derived> struct bars_binding {
    template <class T>
    static constexpr bool holds = std::is_union_v<T> ||
                                  (std::is_base_of_v<T, Derived> && !std::is_empty_v<T>);
};

struct needs_arguments {
    template <class T> static constexpr bool holds = !std::is_default_constructible_v<T>;
};

template <class T, size_t... Before, size_t... After>
constexpr auto takes_braces_between(std::index_sequence<Before...>, std::index_sequence<After...>)
    -> decltype(void(T{(void(Before), initialiser<>{})..., {}, (void(After), initialiser<>{})...}),
                true) {
    return true;
}
template <class T, class Before, class After> constexpr bool takes_braces_between(Before, After) {
    return false;
}

/* Whether each of T's initialisers takes a whole member, and not an element of an array. */
template <class T, size_t... At> constexpr bool has_no_array(std::index_sequence<At...>) {
    constexpr size_t count = sizeof...(At);
    return ((takes_braces_between<T>(std::make_index_sequence<At>{},
                                     std::make_index_sequence<count - At - 1>{}) ||
             holds_at<T, needs_arguments, At>()) &&
            ...);
}

template <class T, class = void> inline constexpr bool is_tuple = false;
template <class T>
inline constexpr bool is_tuple<T, std::void_t<decltype(std::tuple_size<T>::value)>> = true;

/* A specimen takes address space in the program. */
inline constexpr size_t most_specimen_bytes = size_t{16} << 20;

/* The names that a structured binding of T takes, or 0 if it might not compile. */
template <class T> constexpr size_t binding_count() {
    /* NOLINTBEGIN(bugprone-branch-clone): the second test compiles only for an aggregate */
    if constexpr (!std::is_aggregate_v<T> || !std::is_class_v<T> || std::is_empty_v<T> ||
                  is_tuple<T> || sizeof(T) > most_specimen_bytes) {
        return 0;
        /* NOLINTEND(bugprone-branch-clone) */
    } else if constexpr (may_have_member<T, bars_binding<T>>()) {
        return 0;
    } else {
        constexpr std::make_index_sequence<position_count<T>()> positions;
        if constexpr (!brace_count<T>())
            if (!has_no_array<T>(positions)) return 0;
        return positions.size() - count_where<T, empty_base<T>>(positions);
    }
}

template <class T, class = void> inline constexpr bool has_bytes = false;
template <class T> inline constexpr bool has_bytes<T, std::enable_if_t<(sizeof(T) > 0)>> = true;

/* A reference or a flexible array cannot be passed on as a member. */
template <class... Declared> auto if_all_objects(type_list<Declared...>) {
    if constexpr (((has_bytes<Declared> && !std::is_reference_v<Declared>)&&...))
        return type_list<bare<Declared>...>{};
    else
        return type_list<>{};
}

template <class T> auto list_members() {
    if constexpr (binding_count<T>() > 0)
        return decltype(if_all_objects(binding<binding_count<T>()>::types(std::declval<T &>()))){};
    else
        return type_list<>{};
}

/* The types of T's members, or none if they cannot be listed. */
template <class T> using members_of = decltype(list_members<T>());
template <class T> inline constexpr bool is_listed = !std::is_same_v<members_of<T>, type_list<>>;

/* Calls visit(type_tag<Member>, number, offset) for each member of a T that is listed. The offset
 * of a bit-field or a packed member is that of a temporary copy, and so lies outside T. */
template <class T, class Visit> void for_each_member(Visit visit) {
    binding<binding_count<T>()>::call(specimen<T>::object(), [&](const auto &...members) {
        size_t number = 0;
        (visit(type_tag<bare<decltype(members)>>{}, number++, specimen<T>::offset_of(members)),
         ...);
    });
}

template <class T> constexpr bool is_like_c();

struct is_unlike_c {
    template <class T> static constexpr bool holds = !is_like_c<T>();
};

/* Whether C could have declared T, but for default values. */
template <class T> constexpr bool is_like_c() {
    if constexpr (std::is_trivial_v<T>)
        return true;
    else if constexpr (std::is_aggregate_v<T> && std::is_trivially_copyable_v<T> &&
                       !std::is_array_v<T>)
        return !may_have_member<T, is_unlike_c>();
    else
        return false;
}

/* Whether a described struct is looked into with a binding. One that is like C's is not: it may
 * have a member that no initialiser reveals, such as a flexible array or a struct with no name. */
template <class T> constexpr bool is_opened() {
    if constexpr (is_like_c<T>())
        return false;
    else
        return is_listed<T>;
}

} // namespace ferry::detail

#pragma GCC diagnostic pop

#endif
