/* Writes the lines of C++ objects: of standard members, and of aggregates that have no description.
 * Not part of the API.
 *
 * The lines of a member's own members go into its holder's description, so that the traversal reads
 * the whole object in one step. */
#ifndef FERRY_DETAIL_OBJECTS_H
#define FERRY_DETAIL_OBJECTS_H

#include "pointers.h"

namespace ferry::detail {

/* ---- Which types Ferry can describe ---- */

/* Each FERRY_STRUCT declares a ferry_described_ that returns this. The second argument makes the
 * lookup search the global namespace as well as T's. */
template <ferry_struct *Type> struct described_by { static constexpr ferry_struct *type = Type; };
template <class T>
using description_of = decltype(ferry_described_(type_tag<T>{}, type_tag<ferry_lines>{}));

template <class T, class = void> inline constexpr bool is_described = false;
template <class T> inline constexpr bool is_described<T, std::void_t<description_of<T>>> = true;

template <class T, class = void> inline constexpr bool is_atomic_number = false;
template <class T>
inline constexpr bool is_atomic_number<T, std::void_t<decltype(T::is_always_lock_free)>> =
    std::is_arithmetic_v<typename T::value_type>;

template <class T> struct with_virtual_function : T {
    virtual void ferry_probe_() = 0;

protected:
    ~with_virtual_function();
};

/* Whether T has virtual functions or virtual bases. No standard trait tells of the second, but such
 * a class does not grow when it is given a virtual function. */
template <class T> constexpr bool is_virtual() {
    if constexpr (!std::is_class_v<T> || std::is_polymorphic_v<T> || std::is_final_v<T>)
        return std::is_polymorphic_v<T>;
    else if constexpr (std::is_aggregate_v<T> || std::is_standard_layout_v<T> || std::is_empty_v<T>)
        return false;
    else
        return sizeof(with_virtual_function<T>) == sizeof(T);
}

template <class T> constexpr bool is_plain();

template <class... T> constexpr bool are_plain(type_list<T...>) {
    return (is_plain<T>() && ...);
}

struct needs_lines {
    template <class T> static constexpr bool holds = !is_plain<bare<T>>();
};

/* Whether T is known to hold no address, so that its bytes can travel as they are. */
template <class T> constexpr bool is_plain() {
    constexpr kind is = standard<T>::is;
    if constexpr (std::is_array_v<T>)
        return is_plain<bare<std::remove_extent_t<T>>>();
    else if constexpr (!std::is_class_v<T> && !std::is_union_v<T>)
        return !std::is_pointer_v<T>;
    else if constexpr (is_described<T> || std::is_polymorphic_v<T>)
        return false;
    else if constexpr (is == kind::array || is == kind::pair || is == kind::optional)
        return are_plain(typename standard<T>::parts{});
    else if constexpr (std::is_empty_v<T> || is_atomic_number<T> ||
                       type_code<T>::value != FERRY_OPAQUE)
        return true;
    else if constexpr (!std::is_aggregate_v<T> || std::is_union_v<T>)
        return std::is_trivially_destructible_v<T> && alignof(T) < alignof(void *);
    else if constexpr (is_opened<T>())
        return are_plain(members_of<T>{});
    else
        return !may_have_member<T, needs_lines>();
}

/* In rising order of what is most worth telling. */
enum class obstacle { none, hidden_members, raw_pointer, virtual_functions };

/* An obstacle in a type itself, and the types that it holds or leads to. */
template <obstacle Own, class Parts = type_list<>> struct survey {
    static constexpr obstacle own = Own;
    using parts = Parts;
};

struct is_raw_pointer {
    template <class T> static constexpr bool holds = std::is_pointer_v<T>;
};

template <class T> constexpr auto survey_aggregate() {
    if constexpr (is_like_c<T>() && brace_count<T>() && may_have_member<T, is_raw_pointer>())
        return survey<obstacle::raw_pointer>{};
    else if constexpr (is_listed<T>)
        return survey<obstacle::none, members_of<T>>{};
    else
        return survey<obstacle::hidden_members>{};
}

/* void, and the T[] of a smart pointer, have no size either. */
template <class T> constexpr auto survey_of() {
    if constexpr (!has_bytes<T> || std::is_pointer_v<T>)
        return survey<obstacle::raw_pointer>{};
    else if constexpr (std::is_array_v<T>)
        return survey<obstacle::none, type_list<bare<std::remove_extent_t<T>>>>{};
    else if constexpr (is_virtual<T>())
        return survey<obstacle::virtual_functions>{};
    else if constexpr (is_described<T> || is_plain<T>())
        return survey<obstacle::none>{};
    else if constexpr (standard<T>::is != kind::other)
        return survey<obstacle::none, typename standard<T>::parts>{};
    else if constexpr (std::is_aggregate_v<T>)
        return survey_aggregate<T>();
    else
        return survey<obstacle::hidden_members>{};
}

template <class... First, class... Second>
constexpr type_list<First..., Second...> joined(type_list<First...>, type_list<Second...>) {
    return {};
}

template <class T, class... Others>
inline constexpr bool is_among = (std::is_same_v<T, Others> || ...);

/* Types may lead to each other, so each is surveyed once: the second list holds those to come. */
template <class... Seen> constexpr type_list<Seen...> reach(type_list<Seen...>, type_list<>) {
    return {};
}
template <class... Seen, class Next, class... Later>
constexpr auto reach(type_list<Seen...> seen, type_list<Next, Later...>) {
    if constexpr (is_among<Next, Seen..., Later...>)
        return reach(seen, type_list<Later...>{});
    else
        return reach(type_list<Seen..., Next>{},
                     joined(typename decltype(survey_of<Next>())::parts{}, type_list<Later...>{}));
}

/* T, and the types that it holds or leads to, as far as those that are plain or described. */
template <class T> using reached_from = decltype(reach(type_list<>{}, type_list<T>{}));

template <class... T> constexpr obstacle worst_obstacle(type_list<T...>) {
    obstacle worst = obstacle::none;
    for (obstacle each : {decltype(survey_of<T>())::own...}) worst = each > worst ? each : worst;
    return worst;
}

template <class T> inline constexpr obstacle obstacle_in = worst_obstacle(reached_from<T>{});

/* Whether T, and all that it leads to, has a description or needs none. */
template <class T> inline constexpr bool is_automatic = obstacle_in<T> == obstacle::none;

template <class T> constexpr void require_automatic() {
    static_assert(obstacle_in<T> != obstacle::virtual_functions,
                  "ferry: a struct with virtual functions or bases cannot be copied to a device");
    static_assert(obstacle_in<T> != obstacle::raw_pointer,
                  "ferry: the length behind a raw pointer cannot be known: give its struct a "
                  "FERRY_STRUCT with a line for it");
    static_assert(obstacle_in<T> != obstacle::hidden_members,
                  "ferry: the members of a class here cannot be listed: give it a FERRY_STRUCT, or "
                  "give its holder a FERRY_HOST_ONLY line for it");
}

/* ---- Which structs can be selected ----
 * A struct with no description has no lines of its own where it lies within another, and so a
 * selection of its type would miss it there. */

template <class Inner> struct is_or_holds {
    template <class... T> static constexpr bool is_any(type_list<T...>) {
        return (is_one<T>() || ...);
    }

    template <class T> static constexpr bool is_within() {
        constexpr kind is = standard<T>::is;
        if constexpr (std::is_array_v<T>)
            return is_one<bare<std::remove_extent_t<T>>>();
        else if constexpr (is == kind::array || is == kind::pair || is == kind::optional)
            return is_any(typename standard<T>::parts{});
        else if constexpr (has_braces::holds<T>)
            return may_have_member<T, is_or_holds>();
        else
            return false;
    }

    template <class T> static constexpr bool is_one() {
        if constexpr (std::is_same_v<T, Inner>)
            return true;
        else
            return is_within<T>();
    }

    template <class T> static constexpr bool holds = is_one<bare<T>>();
};

template <class... Reached, class Inner>
constexpr bool is_embedded(type_list<Reached...>, type_tag<Inner>) {
    return (is_or_holds<Inner>::template is_within<Reached>() || ...);
}

template <class Root, class Struct> constexpr void require_selectable() {
    if constexpr (!is_described<Struct> && !std::is_same_v<Root, Struct>)
        static_assert(!is_embedded(reached_from<Root>{}, type_tag<Struct>{}),
                      "ferry: this struct also lies within another: to select a member of it, give "
                      "it an empty FERRY_STRUCT; for an inherited member, write only<Derived>");
}

/* ---- Names for messages ---- */

template <size_t Room> struct name_text { char text[Room]; };

/* Each compiler's text ends in "T = name]". */
template <class T> constexpr auto spell_type() {
    name_text<sizeof __PRETTY_FUNCTION__> name = {};
    const char *from = __PRETTY_FUNCTION__;
    while (*from && *from != '=') from++;
    for (size_t at = 0; *from && from[at + 3]; at++) name.text[at] = from[at + 2];
    return name;
}

template <class T> const char *name_of_type() {
    static const auto name = spell_type<T>();
    return name.text;
}

/* C++17 does not tell a member's name, so messages count them from 1. */
inline const char *name_of_member(size_t number) {
    using names = std::array<name_text<12>, most_members>;
    static const names all = [] {
        names made = {};
        for (size_t i = 0; i < most_members; i++)
            __builtin_snprintf(made[i].text, sizeof made[i].text, "<member %zu>", i + 1);
        return made;
    }();
    return all[number].text;
}

/* ---- Writing lines ---- */

template <class T> void describe_object(ferry_lines *lines);

template <class T> constexpr ferry_struct *struct_of() {
    if constexpr (is_described<T>)
        return description_of<T>::type;
    else
        return describe_object<T>;
}

template <class T> constexpr ferry_struct *checked_struct_of() {
    require_automatic<T>();
    if constexpr (is_automatic<T>)
        return struct_of<T>();
    else
        return nullptr;
}

/* Where a member lies in the struct that is being described. A part of a member keeps its name. */
struct place {
    ferry_lines *lines;
    const char *name;
    size_t offset;

    place part(size_t at, const char *own_name = "") const {
        return {lines, *name ? name : own_name, offset + at};
    }

    ferry_line *add(ferry_line_role role, size_t bytes) const {
        return ferry_add_line(lines, role, name, offset, bytes);
    }

    ferry_length_rule count_at(size_t at) const {
        return ferry_make_rule_(FERRY_LENGTH_FIELD, FERRY_UINT64, offset + at, 0);
    }

    /* A line for a member of `bytes` that holds a row of T, or has a pointer to one. */
    template <class Element>
    ferry_line *add_row(size_t bytes, std::optional<size_t> pointer_at,
                        const ferry_length_rule &rule) const {
        using T = bare<Element>;
        ferry_line *line = add(FERRY_LINE_DATA, bytes);
        line->data.rank = 2;
        line->data.element = ferry_make_element(sizeof(T), alignof(T), type_code<T>::value);
        line->data.axes[0].indirect = pointer_at.has_value();
        line->data.axes[0].offset_bytes += pointer_at.value_or(0);
        line->data.axes[1].length = rule;
        if constexpr (type_code<T>::value == FERRY_OPAQUE) line->type = struct_of<T>();
        return line;
    }

    void add_flag(size_t at, int64_t value) const {
        ferry_line *line = part(at).add(FERRY_LINE_CASE, 1);
        line->tag_type = FERRY_UINT8;
        line->tag_value = value;
        line->tag_mask = 1;
    }
};

template <class T> void add_member(place at);

/* A few elements are written out, and more are a row of their own. */
template <class T, size_t Count> void add_elements(place at) {
    if constexpr (Count > 8)
        at.add_row<T>(Count * sizeof(T), {}, ferry_fixed(Count));
    else
        for (size_t i = 0; i != Count; i++) add_member<bare<T>>(at.part(i * sizeof(T)));
}

template <class T> void check_layout(place at) {
    static const bool is_as_stated = standard<T>::is_as_stated();
    if (!is_as_stated)
        at.lines->problem = "holds a standard class in a layout that Ferry does not know; use "
                            "libstdc++ or libc++, with no debug mode or other ABI";
}

template <class T> void add_smart_pointer(place at, const ferry_length_rule &rule) {
    at.add_row<typename standard<T>::pointee>(sizeof(T), 0, rule)->owns = FERRY_OWNS_ROW;
    if (sizeof(T) > word_bytes)
        at.part(word_bytes).add(FERRY_LINE_HOST_ONLY, sizeof(T) - word_bytes);
}

template <class T> void add_string(place at) {
    using own = standard<T>;
    if (own::has_flag) at.add_flag(0, 1);
    const ferry_length_rule with_end = ferry_scaled(at.count_at(own::size_at), 1, 1);
    at.add_row<typename own::element>(sizeof(T), own::pointer_at, with_end)->owns = FERRY_OWNS_TEXT;
    if (own::has_flag)
        at.part(own::capacity_at, "capacity()").add(FERRY_LINE_CONSTANT, word_bytes);
    else
        at.part(own::buffer_at).add(FERRY_LINE_BUFFER, sizeof(T) - own::buffer_at);
}

template <class T> void add_standard(place at) {
    using own = standard<T>;
    check_layout<T>(at);
    if constexpr (own::is == kind::vector) {
        const ferry_length_rule to_end =
            ferry_make_rule_(FERRY_LENGTH_END_POINTER, FERRY_OPAQUE, at.offset + own::end_at, 0);
        at.add_row<typename own::element>(sizeof(T), own::pointer_at, to_end)->owns =
            FERRY_OWNS_ROW;
        at.part(own::capacity_at).add(FERRY_LINE_CAPACITY, word_bytes);
    } else if constexpr (own::is == kind::string) {
        add_string<T>(at);
    } else if constexpr (own::is == kind::span) {
        at.add_row<typename own::element>(sizeof(T), own::pointer_at,
                                          own::has_size ? at.count_at(own::size_at)
                                                        : ferry_fixed(own::extent));
    } else if constexpr (own::is == kind::smart_pointer) {
        add_smart_pointer<T>(at, ferry_fixed(1));
    } else if constexpr (own::is == kind::optional) {
        at.add_flag(own::flag_at, 1);
        add_member<bare<typename own::element>>(at);
    } else if constexpr (own::is == kind::array) {
        add_elements<typename own::element, own::extent>(at);
    } else {
        const T &pair = specimen<T>::object();
        add_member<bare<decltype(pair.first)>>(
            at.part(specimen<T>::offset_of(pair.first), "first"));
        add_member<bare<decltype(pair.second)>>(
            at.part(specimen<T>::offset_of(pair.second), "second"));
    }
}

/* Calls visit(type_tag<Member>, place) for each member of a listed T that is not plain. */
template <class T, class Visit> void for_each_place(place at, Visit visit) {
    for_each_member<T>(
        [&](auto member, [[maybe_unused]] size_t number, [[maybe_unused]] size_t offset) {
            if constexpr (!is_plain<typename decltype(member)::type>())
                if (offset < sizeof(T)) visit(member, at.part(offset, name_of_member(number)));
        });
}

template <class T> void add_parts([[maybe_unused]] place at) {
    if constexpr (is_plain<T>())
        return;
    else if constexpr (std::is_array_v<T>)
        add_elements<std::remove_extent_t<T>, std::extent_v<T>>(at);
    else if constexpr (standard<T>::is != kind::other)
        add_standard<T>(at);
    else
        for_each_place<T>(
            at, [](auto member, place own) { add_member<typename decltype(member)::type>(own); });
}

/* A case lasts to the end of a description, so a type that has one needs its own. */
template <class T> constexpr bool has_own_lines() {
    if constexpr (standard<T>::is == kind::string)
        return standard<T>::has_flag;
    else
        return is_described<T> || (standard<T>::is == kind::optional && !is_plain<T>());
}

template <class T> void add_member(place at) {
    if constexpr (has_own_lines<T>())
        at.add_row<T>(sizeof(T), {}, ferry_fixed(1));
    else
        add_parts<T>(at);
}

/* The ferry_struct of a type that is automatic. */
template <class T> void describe_object(ferry_lines *lines) {
    lines->type_name = lines->struct_name = name_of_type<T>();
    lines->element = ferry_make_element(sizeof(T), alignof(T), FERRY_OPAQUE);
    lines->is_complete = 1;
    add_parts<T>({lines, "", 0});
}

/* ---- Within a FERRY_STRUCT ---- */

template <class T> void add_named_member([[maybe_unused]] place at) {
    require_automatic<T>();
    if constexpr (is_automatic<T>) add_member<T>(at);
}

template <class T>
void add_named_array([[maybe_unused]] place at, [[maybe_unused]] const ferry_length_rule &rule) {
    static_assert(standard<T>::is == kind::smart_pointer,
                  "ferry: this member must be a unique_ptr or a shared_ptr");
    if constexpr (standard<T>::is == kind::smart_pointer) {
        using element = bare<typename standard<T>::pointee>;
        require_automatic<element>();
        check_layout<T>(at);
        if constexpr (is_automatic<element>) add_smart_pointer<T>(at, rule);
    }
}

/* In owners.h. */
template <class T> constexpr bool holds_owner();

/* Adds the lines of whatever in a member the first `given` lines leave out, if Ferry can. */
template <class T> void fill_member(place at, int given) {
    bool is_touched = false;
    for (const ferry_line *line = at.lines->items; line < at.lines->items + given; line++) {
        const size_t first = line->offset_bytes, end = first + line->bytes;
        if (line->role >= FERRY_LINE_CASE || end <= at.offset || first >= at.offset + sizeof(T))
            continue;
        if (first <= at.offset && end >= at.offset + sizeof(T)) return;
        is_touched = true;
    }
    if constexpr (is_automatic<T>)
        if (!is_touched) return add_member<T>(at);
    if constexpr (std::is_array_v<T> && !std::is_trivial_v<T>) {
        using element = bare<std::remove_extent_t<T>>;
        for (size_t offset = 0; offset < sizeof(T); offset += sizeof(element))
            fill_member<element>(at.part(offset), given);
    } else if constexpr (is_opened<T>()) {
        for_each_place<T>(at, [&](auto member, place own) {
            fill_member<typename decltype(member)::type>(own, given);
        });
    } else if (holds_owner<T>() && !is_touched) {
        /* owners.h only counts, so a line that covers more than it must can hide this from it. */
        at.lines->problem = "has a member that owns memory, such as a map, and has no line";
    }
}

/* Ends a FERRY_STRUCT. The new lines go first, where no case holds. */
template <class T> void complete_lines(ferry_lines *lines) {
    lines->pointer_marks = pointer_marks<T>();
    if constexpr (is_opened<T>()) {
        const int given = lines->count;
        if (given >= lines->room) return void(lines->count++); /* which asks for more room */
        for_each_place<T>({lines, "", 0}, [&](auto member, place own) {
            fill_member<typename decltype(member)::type>(own, given);
        });
        for (int i = given; lines->count <= lines->room && i < lines->count; i++)
            for (int at = i; at > i - given; at--)
                std::swap(lines->items[at], lines->items[at - 1]);
    }
}

} // namespace ferry::detail

#endif
