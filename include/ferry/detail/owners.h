/* Refuses, at compile time, a C++ struct that would take host addresses to the device: one with
 * virtual functions, or with an owner that has no line. An owner is a member such as a vector, a
 * string or a smart pointer. Not part of the API.
 *
 * The struct's owners are counted by trying to initialise it. Each line adds the owners that it
 * covers to a total, and the two numbers are compared at the end of the file. */
#ifndef FERRY_DETAIL_OWNERS_H
#define FERRY_DETAIL_OWNERS_H

#if defined(__cplusplus) && __cplusplus >= 201703L

#include <utility>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wconversion"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1301 /* the same as -Wnon-template-friend */
#endif

namespace ferry::detail::owners {

/* ---- Which types are owners ---- */

/* A known owner needs a line for the whole of it. A likely one is a class whose members cannot be
 * listed, and for which lines on any of those members will do. */
enum class owner { none, known, likely };

template <class T, class = void> inline constexpr bool has_allocator = false;
template <class T>
inline constexpr bool has_allocator<T, std::void_t<typename T::allocator_type>> = true;
template <class T, class = void> inline constexpr bool has_deleter = false;
template <class T>
inline constexpr bool has_deleter<T, std::void_t<typename T::deleter_type>> = true;
template <class T, class = void> inline constexpr bool has_use_count = false;
template <class T>
inline constexpr bool has_use_count<T, std::void_t<decltype(std::declval<T &>().use_count())>> =
    true;

/* A class that holds an owner moves without throwing, but may throw when it is copied. */
template <class T> constexpr owner owner_of() {
    if constexpr (std::is_trivially_destructible_v<T> && !std::is_polymorphic_v<T>)
        return owner::none;
    else if constexpr (std::is_polymorphic_v<T> || has_allocator<T> || has_deleter<T> ||
                       has_use_count<T>)
        return owner::known;
    else
        return std::is_nothrow_move_constructible_v<T> && !std::is_nothrow_copy_constructible_v<T>
                   ? owner::likely
                   : owner::none;
}

/* ---- Counting an aggregate's owners ---- */

template <class T>
inline constexpr bool is_entered = std::is_aggregate_v<T> && !std::is_trivially_copyable_v<T> &&
                                   !std::is_union_v<T> && !std::is_empty_v<T>;

/* Initialises any member that is not an `Excluded` owner. It does not convert to an aggregate that
 * may hold one, so the braces of that are elided, and its members take an initialiser each. */
template <owner Excluded> struct initialiser {
    template <class T>
    static constexpr bool is_excluded = Excluded != owner::none &&owner_of<T>() == Excluded;

    template <class T, size_t = sizeof(T),
              std::enable_if_t<!is_entered<T> && !is_excluded<T>, int> = 0>
    operator T() const &;
    template <class T, size_t = sizeof(T),
              std::enable_if_t<!is_entered<T> && is_excluded<T>, long> = 0>
    operator T() && = delete;
};

template <class T, owner Excluded, size_t First, size_t Last, size_t... At>
constexpr auto initialises(std::index_sequence<At...> *)
    -> decltype(void(T{std::declval<
                    initialiser<(At >= First && At < Last ? Excluded : owner::none)>>()...}),
                true) {
    return true;
}
template <class T, owner, size_t, size_t> constexpr bool initialises(const void *) {
    return false;
}

/* Whether T takes `Count` initialisers, of which those from `First` to `Last` exclude an owner. */
template <class T, size_t Count, owner Excluded = owner::none, size_t First = 0, size_t Last = 0>
inline constexpr bool takes =
    initialises<T, Excluded, First, Last>(static_cast<std::make_index_sequence<Count> *>(nullptr));

/* Each element of an array takes an initialiser, and the search must end somewhere. */
inline constexpr size_t most_initialisers = 2048, most_needed_initialisers = 128;

template <class T, size_t Taken, size_t Step = 1, bool IsRising = true>
constexpr size_t most_taken() {
    if constexpr (!Step)
        return Taken;
    else if constexpr (Taken > most_initialisers)
        return 0;
    else if constexpr (!takes<T, Taken + Step>)
        return most_taken<T, Taken, Step / 2, false>();
    else
        return most_taken < T, Taken + Step, IsRising ? 2 * Step : Step / 2, IsRising > ();
}

/* The initialisers that fill T, or 0 if they cannot be counted. Too few are refused as well as too
 * many, where a member has no default constructor. */
template <class T, size_t Count = 1> constexpr size_t initialiser_count() {
    if constexpr (!is_entered<T> || Count > most_needed_initialisers)
        return 0;
    else if constexpr (takes<T, Count>)
        return most_taken<T, Count>();
    else
        return initialiser_count<T, Count + 1>();
}

template <class T, owner Wanted, size_t First, size_t Last> constexpr size_t owners_between() {
    constexpr size_t middle = (First + Last) / 2;
    if constexpr (takes<T, initialiser_count<T>(), Wanted, First, Last>)
        return 0;
    else if constexpr (middle == First)
        return 1;
    else
        return owners_between<T, Wanted, First, middle>() +
               owners_between<T, Wanted, middle, Last>();
}

/* The owners among the members of T, at any depth, or T itself if they cannot be listed. */
template <class T, owner Wanted> constexpr size_t owners_in() {
    if constexpr (std::is_array_v<T>)
        return std::extent_v<T> * owners_in<bare<std::remove_extent_t<T>>, Wanted>();
    else if constexpr (initialiser_count<T>() > 0)
        return owners_between<T, Wanted, 0, initialiser_count<T>()>();
    else
        return owner_of<T>() == Wanted;
}

/* ---- Adding up the lines ----
 * A line cannot hand a constant to code outside its block, but it can define a friend function that
 * was declared before. So the lines of a description fill numbered entries. */

template <class Tag, owner Wanted, size_t Number> struct entry { friend auto owners_of(entry); };

template <class Entry, size_t Owners> struct filled_entry {
    friend auto owners_of(Entry) {
        return std::integral_constant<size_t, Owners>{};
    }
};

/* Compilers remember the answer, so each question needs an `Asker` of its own. */
template <class Entry, class Asker, class = decltype(owners_of(Entry{}))>
std::true_type is_filled(int);
template <class Entry, class Asker> std::false_type is_filled(long);

template <class Tag, owner Wanted, size_t Owners, class Asker, size_t Number = 0>
constexpr bool add_entry() {
    using next = entry<Tag, Wanted, Number>;
    if constexpr (!Owners)
        return true;
    else if constexpr (decltype(is_filled<next, Asker>(0))::value)
        return add_entry<Tag, Wanted, Owners, Asker, Number + 1>();
    else
        return sizeof(filled_entry<next, Owners>) > 0;
}

template <class Tag, owner Wanted, size_t Number = 0> constexpr size_t entry_total() {
    using next = entry<Tag, Wanted, Number>;
    if constexpr (decltype(is_filled<next, void>(0))::value)
        return decltype(owners_of(next{}))::value + entry_total<Tag, Wanted, Number + 1>();
    else
        return 0;
}

constexpr bool is_path(const char *member) {
    while (*member && *member != '.') member++;
    return *member;
}

constexpr uint64_t hash_of(const char *member) {
    uint64_t hash = 0;
    while (*member) hash = hash * 1000003 + static_cast<unsigned char>(*member++);
    return hash;
}

/* A line on a `Member` of T, whose `Name` tells it from others of that type. */
template <class Tag, class T, class Member, uint64_t Name, bool Covers, bool IsPath>
struct counted_line {
    /* A line may lie within a likely owner: T itself, or a member that its path goes through. */
    static constexpr bool is_within = initialiser_count<T>()
                                          ? IsPath && owners_in<T, owner::likely>()
                                          : owner_of<T>() != owner::none;
    static constexpr size_t known = Covers * owners_in<Member, owner::known>();
    static constexpr size_t likely = Covers * owners_in<Member, owner::likely>() + is_within;
    static_assert(add_entry<Tag, owner::known, known, counted_line>() &&
                  add_entry<Tag, owner::likely, likely, counted_line>());
};

/* Compilers instantiate a function's body at the end of the file, and so after the lines. */
template <class Tag, class Described> void require_lines() {
    using T = bare<Described>;
    if constexpr (std::is_polymorphic_v<T>) {
        static_assert(!std::is_polymorphic_v<T>,
                      "ferry: a struct with virtual functions cannot be copied to a device");
    } else {
        constexpr bool is_listed = initialiser_count<T>() > 0;
        constexpr size_t known = is_listed ? owners_in<T, owner::known>() : 0;
        constexpr size_t likely =
            is_listed ? owners_in<T, owner::likely>() : owner_of<T>() != owner::none;
        constexpr bool has_lines = entry_total<Tag, owner::known>() >= known &&
                                   entry_total<Tag, owner::likely>() >= likely;
        static_assert(has_lines,
                      "ferry: a member such as a vector, a string, a smart pointer or an object "
                      "with virtual functions needs a FERRY_HOST_ONLY line");
    }
}

} // namespace ferry::detail::owners

#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diagnostic pop
#endif
#pragma GCC diagnostic pop

/* NOLINTNEXTLINE(bugprone-macro-parentheses): both are types */
#define FERRY_REQUIRE_LINES_(Tag, T) ::ferry::detail::owners::require_lines<Tag, T>()
#define FERRY_COUNT_LINE_(role, member)                                                            \
    (void)sizeof(::ferry::detail::owners::counted_line<                                            \
                 std::remove_pointer_t<decltype(ferry_tag_)>, FERRY_SELF_TYPE_,                    \
                 FERRY_BARE_(FERRY_SELF_(member)), ::ferry::detail::owners::hash_of(#member),      \
                 (role) <= FERRY_LINE_CHOSEN, ::ferry::detail::owners::is_path(#member)>)

#else

/* NOLINTNEXTLINE(bugprone-macro-parentheses): both are types */
#define FERRY_REQUIRE_LINES_(Tag, T) ((void)0)
#define FERRY_COUNT_LINE_(role, member) ((void)0)

#endif

#endif
