/* Refuses, at compile time, a FERRY_STRUCT that would take host addresses to the device: one with
 * virtual functions or bases, or with an owner that has no line and that objects.h cannot give one.
 * An owner is a member such as a vector, a map or a function. Not part of the API.
 *
 * The struct's owners are counted. Each line adds the owners that it covers to a total, and the two
 * numbers are compared at the end of the file. */
#ifndef FERRY_DETAIL_OWNERS_H
#define FERRY_DETAIL_OWNERS_H

#include "objects.h"

#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#pragma GCC diagnostic ignored "-Wunused-function" /* gcc 13, of an entry that no line fills */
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
    if constexpr (std::is_trivially_destructible_v<T> && !is_virtual<T>())
        return owner::none;
    else if constexpr (has_allocator<T> || has_deleter<T> || has_use_count<T> || is_virtual<T>())
        return owner::known;
    else
        return std::is_nothrow_move_constructible_v<T> && !std::is_nothrow_copy_constructible_v<T>
                   ? owner::likely
                   : owner::none;
}

/* ---- Counting an aggregate's owners ---- */

struct may_hold_owner {
    template <class T>
    static constexpr bool holds = std::is_aggregate_v<T> && !std::is_trivially_copyable_v<T> &&
                                  !std::is_union_v<T> && !std::is_empty_v<T>;
};

template <owner Wanted> struct is_owner {
    template <class T> static constexpr bool holds = owner_of<T>() == Wanted;
};

using entering = initialiser<no_type, may_hold_owner>;

/* The members of T and of the aggregates within it, or 0 if they cannot be counted. */
template <class T> constexpr size_t member_count() {
    if constexpr (may_hold_owner::holds<T>)
        return initialiser_count<T, entering>();
    else
        return 0;
}

template <class T, owner Wanted, size_t First, size_t Last> constexpr size_t owners_between() {
    constexpr size_t middle = (First + Last) / 2;
    if constexpr (takes<T, 0, member_count<T>(), entering,
                        initialiser<is_owner<Wanted>, may_hold_owner>, First, Last>)
        return 0;
    else if constexpr (middle == First)
        return 1;
    else
        return owners_between<T, Wanted, First, middle>() +
               owners_between<T, Wanted, middle, Last>();
}

/* The owners among the members of T, at any depth, or T itself if they cannot be counted. */
template <class T, owner Wanted> constexpr size_t owners_in() {
    if constexpr (std::is_array_v<T>)
        return std::extent_v<T> * owners_in<bare<std::remove_extent_t<T>>, Wanted>();
    else if constexpr (member_count<T>() > 0)
        return owners_between<T, Wanted, 0, member_count<T>()>();
    else
        return owner_of<T>() == Wanted;
}

template <owner Wanted, class... Members> constexpr size_t unfilled_among(type_list<Members...>);

/* Those of them that fill_member leaves with no line. */
template <class T, owner Wanted> constexpr size_t unfilled_in() {
    if constexpr (std::is_trivial_v<T>)
        return 0; /* NOLINT(bugprone-branch-clone): it spares the later tests */
    else if constexpr (std::is_array_v<T>)
        return std::extent_v<T> * unfilled_in<bare<std::remove_extent_t<T>>, Wanted>();
    else if constexpr (is_automatic<T>)
        return 0;
    else if constexpr (is_opened<T>())
        return unfilled_among<Wanted>(members_of<T>{});
    else
        return owners_in<T, Wanted>();
}

template <owner Wanted, class... Members> constexpr size_t unfilled_among(type_list<Members...>) {
    return (unfilled_in<Members, Wanted>() + ...);
}

/* The owners that the lines of a described T must cover. */
template <class T, owner Wanted> constexpr size_t owners_to_cover() {
    if constexpr (is_opened<T>())
        return unfilled_among<Wanted>(members_of<T>{});
    else if constexpr (member_count<T>() > 0)
        return owners_in<T, Wanted>();
    else
        return Wanted == owner::likely && owner_of<T>() != owner::none;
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
    template <owner Wanted> static constexpr size_t covered() {
        if constexpr (!Covers)
            return 0;
        else if constexpr (is_opened<T>() && !IsPath)
            return unfilled_in<Member, Wanted>();
        else
            return owners_in<Member, Wanted>();
    }

    /* A line may lie within a likely owner: T itself, or a member that its path goes through. */
    static constexpr bool is_within() {
        if constexpr (IsPath)
            return owners_to_cover<T, owner::likely>() > 0;
        else if constexpr (is_opened<T>())
            return false;
        else
            return !member_count<T>() && owners_to_cover<T, owner::likely>();
    }

    static constexpr size_t known = covered<owner::known>();
    static constexpr size_t likely = covered<owner::likely>() + is_within();
    static_assert(add_entry<Tag, owner::known, known, counted_line>() &&
                  add_entry<Tag, owner::likely, likely, counted_line>());
};

/* Compilers instantiate a function's body at the end of the file, and so after the lines. */
template <class Tag, class Described> void require_lines() {
    using T = bare<Described>;
    if constexpr (is_virtual<T>()) {
        static_assert(
            !is_virtual<T>(),
            "ferry: a struct with virtual functions or bases cannot be copied to a device");
    } else {
        constexpr bool has_lines =
            entry_total<Tag, owner::known>() >= owners_to_cover<T, owner::known>() &&
            entry_total<Tag, owner::likely>() >= owners_to_cover<T, owner::likely>();
        static_assert(has_lines, "ferry: a member that owns memory, such as a vector or a map, "
                                 "needs a FERRY_MEMBER or FERRY_HOST_ONLY line");
    }
}

} // namespace ferry::detail::owners

template <class T> constexpr bool ferry::detail::holds_owner() {
    return owners::owners_in<T, owners::owner::known>() +
               owners::owners_in<T, owners::owner::likely>() >
           0;
}

#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diagnostic pop
#endif
#pragma GCC diagnostic pop

#endif
