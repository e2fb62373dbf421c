/* A whole program: batches of events, with vectors and strings, go up. A kernel fits a line to each
 * track, and the results come back into the objects. */
#include "device.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

namespace {

/* ---- What both versions share ---- */

struct hit {
    float x, y, charge;
};

struct line {
    float slope, error;
};

struct track {
    std::vector<hit> hits;
    line fit;
};

struct event {
    uint64_t number;
    std::string trigger;
    std::vector<track> tracks;
    int good_tracks;
};

using batch = std::vector<event>;

/* It is not inlined, so that both versions round alike. */
__host__ __device__ __attribute__((noinline)) line fit_line(const hit *first, const hit *last) {
    float xy = 0, xx = 0, error = 0;
    for (const hit *at = first; at < last; at++) {
        xy += at->charge * at->x * at->y;
        xx += at->charge * at->x * at->x;
    }
    const float slope = xy / xx;
    for (const hit *at = first; at < last; at++)
        error += (at->y - slope * at->x) * (at->y - slope * at->x);
    return {slope, error};
}

/* The largest error of a good track. Triggers on muons are stricter. */
__host__ __device__ float limit_for(const char *trigger, size_t length) {
    return length >= 2 && trigger[0] == 'm' && trigger[1] == 'u' ? 1 : 2;
}

template <class Body> __global__ void each_event(int count, Body body) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) body(i);
}

template <class Body> void launch(int count, Body body) {
    if (on_gpu()) return each_event<<<count / 32 + 1, 32, 0, side_stream()>>>(count, body);
    for (int i = 0; i < count; i++) body(i);
}

/* ---- With Ferry ---- */

struct fit_objects {
    event *events;
    __host__ __device__ void operator()(int i) const {
        const auto trigger = ferry::view_of(events[i].trigger);
        const float limit = limit_for(trigger.data(), trigger.size());
        int good = 0;
        for (track &each : ferry::view_of(events[i].tracks)) {
            const auto hits = ferry::view_of(each.hits);
            each.fit = fit_line(hits.begin(), hits.end());
            good += each.fit.error < limit;
        }
        events[i].good_tracks = good;
    }
};

void run_with_ferry(std::vector<batch> &batches) {
    for (batch &events : batches) {
        const ferry::deep copy(events);
        launch(static_cast<int>(events.size()), fit_objects{copy.root()});
        copy.download(ferry::graph(events).only(&track::fit).only(&event::good_tracks));
    }
}

/* The same with no selection, so that the hits come back too. */
void run_whole(std::vector<batch> &batches) {
    for (batch &events : batches) {
        const ferry::deep copy(events);
        launch(static_cast<int>(events.size()), fit_objects{copy.root()});
        copy.download(events);
    }
}

/* ---- By hand ---- */

/* Where an event's tracks, hits and letters start in the flat arrays. */
struct starts {
    int track, hit, letter;
    starts operator+(const starts &other) const {
        return {track + other.track, hit + other.hit, letter + other.letter};
    }
};

/* The arrays of a batch in one block: first those that go up, and then those that come down. */
struct flat_batch {
    flat_batch(char *block, int count, starts total)
        : events(reinterpret_cast<starts *>(block)),
          track_ends(reinterpret_cast<int *>(events + count + 1)),
          hits(reinterpret_cast<hit *>(track_ends + total.track)),
          letters(reinterpret_cast<char *>(hits + total.hit)),
          fits(reinterpret_cast<line *>(letters + (total.letter + 3) / 4 * 4)),
          good_tracks(reinterpret_cast<int *>(fits + total.track)) {}

    __host__ __device__ void operator()(int i) const {
        const starts own = events[i], next = events[i + 1];
        const float limit = limit_for(letters + own.letter, next.letter - own.letter);
        int good = 0;
        for (int at = own.track, first = own.hit; at < next.track; first = track_ends[at++]) {
            fits[at] = fit_line(hits + first, hits + track_ends[at]);
            good += fits[at].error < limit;
        }
        good_tracks[i] = good;
    }

    starts *events;
    int *track_ends;
    hit *hits;
    char *letters;
    line *fits;
    int *good_tracks;
};

flat_batch pack(char *block, const batch &events) {
    const int count = static_cast<int>(events.size());
    auto *sums = reinterpret_cast<starts *>(block);
    sums[0] = {};
#pragma omp parallel for
    for (int i = 0; i < count; i++) {
        starts own = {int(events[i].tracks.size()), 0, int(events[i].trigger.size())};
        for (const track &each : events[i].tracks) own.hit += int(each.hits.size());
        sums[i + 1] = own;
    }
    std::partial_sum(sums, sums + count + 1, sums);
    const flat_batch flat(block, count, sums[count]);
#pragma omp parallel for
    for (int i = 0; i < count; i++) {
        starts at = sums[i];
        std::copy(events[i].trigger.begin(), events[i].trigger.end(), flat.letters + at.letter);
        for (const track &each : events[i].tracks) {
            std::copy(each.hits.begin(), each.hits.end(), flat.hits + at.hit);
            flat.track_ends[at.track++] = at.hit += int(each.hits.size());
        }
    }
    return flat;
}

void unpack(batch &events, const flat_batch &flat) {
#pragma omp parallel for
    for (size_t i = 0; i < events.size(); i++) {
        const line *fit = flat.fits + flat.events[i].track;
        for (track &each : events[i].tracks) each.fit = *fit++;
        events[i].good_tracks = flat.good_tracks[i];
    }
}

/* The cores pack and unpack one batch while the GPU has another. `room` holds the largest. */
void run_by_hand(std::vector<batch> &batches, int64_t room) {
    char *device = scratch(memory::device, room), *pinned = scratch(memory::pinned, 2 * room);
    std::optional<flat_batch> flats[2];
    for (size_t turn = 0; turn <= batches.size(); turn++) {
        char *block = pinned + turn % 2 * room;
        if (turn < batches.size()) flats[turn % 2] = pack(block, batches[turn]);
        wait_for(side_stream());
        if (turn < batches.size()) {
            const int count = static_cast<int>(batches[turn].size());
            const flat_batch &here = *flats[turn % 2], there(device, count, here.events[count]);
            const starts total = here.events[count];
            queue_copy(device, block, here.letters + total.letter - block, side_stream());
            launch(count, there);
            queue_copy(here.fits, there.fits, total.track * sizeof(line) + count * sizeof(int),
                       side_stream());
        }
        if (turn) unpack(batches[turn - 1], *flats[1 - turn % 2]);
    }
}

/* ---- The case ---- */

constexpr int BATCHES = 32, MOST_TRACKS = 20, FEWEST_HITS = 5, MOST_HITS = 30;

event make_event(uint64_t number) {
    uint64_t state = hash(number);
    const auto next = [&] { return state = hash(state); };
    const auto fraction = [](uint64_t bits) { return static_cast<float>(1 + bits % 1024) / 1024; };
    event made = {number, next() % 2 ? "muon_20" : "electron_26_tight_isolated", {}, 0};
    made.tracks.resize(next() % (MOST_TRACKS + 1));
    for (track &each : made.tracks) {
        each.hits.resize(FEWEST_HITS + next() % (MOST_HITS - FEWEST_HITS + 1));
        for (hit &one : each.hits) {
            const uint64_t bits = next();
            one = {fraction(bits), fraction(bits >> 10), fraction(bits >> 20)};
        }
    }
    return made;
}

std::vector<float> results_of(const std::vector<batch> &batches) {
    std::vector<float> results;
    for (const batch &events : batches)
        for (const event &own : events) {
            results.push_back(static_cast<float>(own.good_tracks));
            for (const track &each : own.tracks)
                results.insert(results.end(), {each.fit.slope, each.fit.error});
        }
    return results;
}

void time_events() {
    const int64_t count = scaled(4000);
    const int64_t room = count * (MOST_TRACKS + 1) * (MOST_HITS + 1) * int64_t{sizeof(hit)};
    std::vector<batch> batches(BATCHES, batch(count));
    int64_t bytes = 0, number = 0;
    for (batch &events : batches)
        for (event &own : events) {
            own = make_event(number++);
            for (const track &each : own.tracks) bytes += each.hits.size() * sizeof(hit);
        }
    const action forget = [&] {
        for (batch &events : batches)
            for (event &own : events) {
                own.good_tracks = -1;
                for (track &each : own.tracks) each.fit = {};
            }
    };
    run_by_hand(batches, room);
    const std::vector<float> expected = results_of(batches);
    const outcome same = {forget, [&] { return results_of(batches) == expected; }};
    measure(FERRY, bytes, {[&] { run_with_ferry(batches); }, same, forget});
    measure({"whole"}, bytes, {[&] { run_whole(batches); }, same, forget});
    measure({"by hand", 2, 2, true}, bytes, {[&] { run_by_hand(batches, room); }, same, forget});
}

const table events([] { run_case("programs: an event loop", time_events); });

} // namespace
