/* C++ objects with every kind of standard member, and code that reads them on either side. */
#ifndef TESTS_CPP_OBJECTS_HPP
#define TESTS_CPP_OBJECTS_HPP

#include "check.h"

#include <ferry/deep.hpp>
#include <ferry/kernel.h>

#include <complex>

struct point {
    float x, y;
};

struct track {
    short charge;
    std::vector<point> hits;
    std::array<std::vector<int>, 2> sides;
};

struct calibration {
    double gain;
    std::u32string unit;
};

struct event {
    int id;
    unsigned flags : 3;
    std::string name;
    std::vector<track> tracks;
    std::vector<std::vector<std::string>> notes;
    std::optional<track> best;
    std::optional<int> trigger;
    std::optional<std::optional<std::string>> remark;
    std::pair<long, std::vector<double>> weights;
    std::vector<int> layers[9];
    std::shared_ptr<calibration> shared;
    std::string_view tag;
#ifdef __cpp_lib_span
    std::span<int> window;
    std::optional<std::span<int, 2>> corner;
#endif
    std::complex<double> phase;
    std::unique_ptr<event> next;
};

/* Takes in every value that it is shown, in order, and adds `step` to each that it can change. */
struct digest {
    uint64_t hash;
    int step;

    FERRY_ANYWHERE_ void take(uint64_t value) {
        hash = (hash ^ value) * 0x100000001b3 + (hash >> 29);
    }

    template <class T> FERRY_ANYWHERE_ void value(T &number) {
        take(static_cast<uint64_t>(static_cast<int64_t>(number)));
        if (step) number = static_cast<T>(number + static_cast<T>(step));
    }
};

/* The two ways to read a member: as kernels do, and by its own functions, which is the reference.
 */
struct by_view {
    template <class Member> FERRY_INLINE auto of(Member &member) {
        return ferry::view_of(member);
    }
};

struct by_itself {
    template <class Member> FERRY_INLINE Member &of(Member &member) {
        return member;
    }
};

/* The reference calls host functions, and is used on the host alone. */
#ifdef __CUDACC__
#define ON_EITHER_SIDE _Pragma("nv_exec_check_disable")
#else
#define ON_EITHER_SIDE
#endif

ON_EITHER_SIDE
template <class Way, class Row> FERRY_INLINE void visit_row(digest &sum, Row &row) {
    sum.take(Way::of(row).size());
    for (auto &each : Way::of(row)) sum.value(each);
}

ON_EITHER_SIDE
template <class Way> FERRY_INLINE void visit_track(digest &sum, track &own) {
    sum.value(own.charge);
    for (size_t j = 0; j < Way::of(own.hits).size(); j++) sum.value(Way::of(own.hits)[j].y);
    for (auto &side : Way::of(own.sides)) visit_row<Way>(sum, side);
}

/* What several events share is only read, so that the order of the events does not matter. */
ON_EITHER_SIDE
template <class Way> FERRY_INLINE void visit_shared(digest &sum, event &own) {
    digest reader = {sum.hash, 0};
    if (Way::of(own.shared)) reader.value(Way::of(own.shared)->gain);
    if (Way::of(own.shared)) visit_row<Way>(reader, Way::of(own.shared)->unit);
    for (char letter : Way::of(own.tag)) reader.value(letter);
#ifdef __cpp_lib_span
    visit_row<Way>(reader, own.window);
    if (Way::of(own.corner)) visit_row<Way>(reader, *Way::of(own.corner));
#endif
    sum.hash = reader.hash;
}

ON_EITHER_SIDE
template <class Way> FERRY_INLINE uint64_t visit_events(event *own, int step) {
    digest sum = {0, step};
    for (; own; own = Way::of(own->next) ? &*Way::of(own->next) : nullptr) {
        sum.value(own->id);
        sum.take(own->flags);
        visit_row<Way>(sum, own->name);
        sum.take(static_cast<uint64_t>(Way::of(own->name).data()[Way::of(own->name).size()]));
        for (track &each : Way::of(own->tracks)) visit_track<Way>(sum, each);
        for (auto &page : Way::of(own->notes))
            for (auto &note : Way::of(page)) visit_row<Way>(sum, note);
        if (Way::of(own->best)) visit_track<Way>(sum, *Way::of(own->best));
        if (Way::of(own->trigger)) sum.value(*Way::of(own->trigger));
        if (Way::of(own->remark) && Way::of(*Way::of(own->remark)))
            visit_row<Way>(sum, *Way::of(*Way::of(own->remark)));
        sum.value(own->weights.first);
        visit_row<Way>(sum, own->weights.second);
        for (auto &layer : own->layers) visit_row<Way>(sum, layer);
        visit_shared<Way>(sum, *own);
    }
    return sum.hash;
}

/* Makes the same events from the same seed, with short and long strings and spare capacity. */
class event_maker {
public:
    explicit event_maker(uint64_t seed) : random_(seed), pool_(row<std::vector<int>>(40, 2)) {
        for (auto &each : calibrations_)
            each =
                std::make_shared<calibration>(calibration{2.0 + up_to(9), row<std::u32string>(9)});
    }

    std::vector<event> events(int count) {
        std::vector<event> made;
        while (count--) made.push_back(one_event());
        return made;
    }

private:
    int up_to(int most) {
        return static_cast<int>(test_between(&random_, 0, most));
    }

    template <class Row> Row row(int longest, int shortest = 0) {
        Row made;
        if (!up_to(3)) made.reserve(static_cast<size_t>(up_to(60)));
        for (int left = shortest + up_to(longest); left; left--)
            made.push_back(static_cast<typename Row::value_type>(1 + up_to(90)));
        return made;
    }

    track one_track() {
        track made = {static_cast<short>(up_to(9)), {}, {{row<std::vector<int>>(3), {}}}};
        for (int left = up_to(5); left; left--) made.hits.push_back({1, static_cast<float>(left)});
        made.sides[1] = row<std::vector<int>>(20);
        return made;
    }

    event one_event() {
        event made{};
        made.id = up_to(1000);
        made.flags = static_cast<unsigned>(up_to(7)) & 7U;
        made.name = row<std::string>(30);
        for (int left = up_to(3); left; left--) made.tracks.push_back(one_track());
        made.notes.resize(static_cast<size_t>(up_to(2)));
        for (auto &page : made.notes) page = {row<std::string>(30), row<std::string>(30)};
        if (up_to(1)) made.best = one_track();
        if (!up_to(3)) made.best.reset(); /* which leaves freed pointers in it */
        if (up_to(1)) made.trigger = up_to(50);
        if (up_to(2)) made.remark.emplace();
        if (made.remark && up_to(2)) made.remark->emplace(row<std::string>(30));
        made.weights = {up_to(99), row<std::vector<double>>(4)};
        made.layers[up_to(8)] = row<std::vector<int>>(6);
        if (up_to(3)) made.shared = calibrations_[up_to(2)];
        made.tag = &"a literal, which cannot be written"[up_to(34)];
#ifdef __cpp_lib_span
        made.window = std::span(pool_).subspan(static_cast<size_t>(up_to(2)));
        if (up_to(1)) made.corner = std::span(pool_).last<2>();
#endif
        if (!up_to(2)) made.next = std::make_unique<event>(one_event());
        return made;
    }

    uint64_t random_;
    std::vector<int> pool_;
    std::shared_ptr<calibration> calibrations_[3];
};

#endif
