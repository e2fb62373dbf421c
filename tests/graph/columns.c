/* One member of structs that lie in many runs: only its bytes move, and only they cross the bus. */
#include "fixtures.h"

#include <ferry/pin.h>

typedef struct odd {
    unsigned char bytes[7];
} odd;

struct note {
    int pitch, beats;
};

struct track {
    double fit;
    float *hits;
    int n_hits;
    odd label;
};

struct event {
    struct track *tracks;
    struct note *notes;
    int n_tracks, n_notes;
};

FERRY_STRUCT(note_type, struct note) {}

FERRY_STRUCT(track_type, struct track) {
    FERRY_VALUES(hits, FERRY_COUNT(n_hits));
}

FERRY_STRUCT(event_type, struct event) {
    FERRY_STRUCTS(tracks, track_type, FERRY_COUNT(n_tracks));
    FERRY_STRUCTS(notes, note_type, FERRY_COUNT(n_notes));
}

/* The events' rows are slices of two pools, which may be empty, meet, overlap or lie far apart. */
typedef struct scene {
    struct event *events;
    struct track *tracks;
    struct note *notes;
    bool *is_reached; /* for each place in the pools */
    int64_t count, places, reached;
} scene;

static scene make_scene(int64_t count) {
    enum { LONGEST = 40, WIDEST_GAP = 12 };
    const int64_t places = count * (LONGEST + WIDEST_GAP) + LONGEST;
    scene self = {MAKE(struct event, count),
                  MAKE(struct track, places),
                  MAKE(struct note, places),
                  MAKE(bool, places),
                  count,
                  places,
                  .reached = 0};
    uint64_t random = (uint64_t)count;
    for (int64_t i = 0, end = 0; i < count; i++) {
        const int length = (int)test_between(&random, count == 1, LONGEST);
        int64_t first = end + test_between(&random, -4, WIDEST_GAP);
        if (first < 0) first = 0;
        /* In no order of address. */
        self.events[i * 7 % count] =
            (struct event){self.tracks + first, self.notes + first, length, length};
        for (end = first; end < first + length; end++) {
            self.reached += !self.is_reached[end];
            self.is_reached[end] = true;
        }
    }
    float *hits = MAKE(float, places);
    for (int64_t at = 0; at < places; at++)
        self.tracks[at] = (struct track){.hits = hits + at, .n_hits = 1};
    return self;
}

enum { FIT, LABEL, BEATS, PITCH, MEMBERS };

static void fill(struct track *track, struct note *note, int64_t at, const int *versions) {
    track->fit = (double)at + versions[FIT] / 8.0;
    for (int i = 0; i < 7; i++) track->label.bytes[i] = (unsigned char)(at + i + versions[LABEL]);
    *note = (struct note){(int)at * 8 + versions[PITCH], (int)at * 16 + versions[BEATS]};
}

static void set_host(const scene *self, int version) {
    for (int64_t at = 0; at < self->places; at++)
        fill(&self->tracks[at], &self->notes[at], at, (int[]){version, version, version, version});
}

static void check_place(const struct track *track, const struct note *note, int64_t at, int member,
                        int selected_version, int other_version) {
    int versions[MEMBERS];
    for (int i = 0; i < MEMBERS; i++) versions[i] = i == member ? selected_version : other_version;
    struct track right_track;
    struct note right_note;
    fill(&right_track, &right_note, at, versions);
    CHECK(track->fit == right_track.fit && track->n_hits == 1);
    CHECK(memcmp(&track->label, &right_track.label, sizeof(odd)) == 0);
    CHECK(note->pitch == right_note.pitch && note->beats == right_note.beats);
}

static void check_device(const scene *self, const ferry_deep *copy, int member) {
    const mirror device = mirror_of(copy);
    const struct event *twins = ferry_deep_root(copy, struct event);
    for (int64_t i = 0; i < self->count; i++) {
        const struct event *twin = SEEN(&device, twins + i);
        for (int j = 0; j < twin->n_tracks; j++)
            check_place(SEEN(&device, twin->tracks + j), SEEN(&device, twin->notes + j),
                        self->events[i].tracks + j - self->tracks, member, 2, 1);
    }
}

static void try_member(const scene *self, ferry_graph part, int member, int64_t member_bytes,
                       bool is_pinned) {
    const ferry_graph whole = ferry_graph_of(self->events, self->count, event_type);
    set_host(self, 1);
    ferry_deep *copy = upload(&whole);
    ferry_pinned *pinned = NULL;
    if (is_pinned) CHECK_OK(ferry_deep_pin(&pinned, copy, &part, NULL));

    set_host(self, 2);
    CHECK_OK(pinned ? ferry_push(pinned, NULL) : ferry_deep_refresh(copy, &part, NULL));
    check_device(self, copy, member);

    set_host(self, 3);
    const int64_t before = ferry_counters_of(NULL).bytes_received;
    CHECK_OK(pinned ? ferry_pull(pinned, NULL) : ferry_deep_download(&part, copy, NULL));
    for (int64_t at = 0; at < self->places; at++)
        check_place(&self->tracks[at], &self->notes[at], at, member, self->is_reached[at] ? 2 : 3,
                    3);
    if (!pinned && self->count > 1)
        CHECK(ferry_counters_of(NULL).bytes_received - before <=
              self->reached * member_bytes + self->count * (int64_t)sizeof(struct event));
    CHECK_OK(ferry_unpin(pinned));
    CHECK_OK(ferry_deep_free(copy));
}

static void members(int64_t count, bool is_pinned) {
    const scene self = make_scene(count);
    const ferry_graph all = ferry_graph_of(self.events, count, event_type);
    try_member(&self, ferry_only_member(all, track_type, fit), FIT, 8, is_pinned);
    try_member(&self, ferry_only_member(all, track_type, label), LABEL, 7, is_pinned);
    try_member(&self, ferry_only_member(all, note_type, beats), BEATS, 4, is_pinned);
    free_made();
}

/* The runs are not read, but the way to each of them is checked on both sides. */
static void changed_ways(void) {
    const scene self = make_scene(30);
    set_host(&self, 1);
    const ferry_graph all = ferry_graph_of(self.events, self.count, event_type);
    const ferry_graph fits = ferry_only_member(all, track_type, fit);
    ferry_deep *copy = upload(&all);
    set_host(&self, 2);
    struct event *own = &self.events[20], *twin = ferry_deep_address(copy, own), kept = *own;
    CHECK(own->n_tracks > 0);

    own->tracks = MAKE(struct track, own->n_tracks);
    CHECK_FAILS(ferry_deep_download(&fits, copy, NULL), FERRY_ERROR_SHAPE, "[20].tracks");
    *own = self.events[21];
    self.events[21] = kept;
    CHECK_FAILS(ferry_deep_download(&fits, copy, NULL), FERRY_ERROR_SHAPE, "[20].");
    self.events[21] = *own;
    *own = kept;
    POKE(&twin->n_tracks, 0);
    CHECK_FAILS(ferry_deep_download(&fits, copy, NULL), FERRY_ERROR_SHAPE, "[20].n_tracks");
    POKE(&twin->n_tracks, kept.n_tracks);

    /* A length is no column, as it may not change. */
    const ferry_graph lengths = ferry_only_member(all, track_type, n_hits);
    POKE(&ferry_deep_address(copy, own->tracks)->n_hits, 0);
    CHECK_FAILS(ferry_deep_download(&lengths, copy, NULL), FERRY_ERROR_SHAPE, "n_hits");
    for (int64_t at = 0; at < self.places; at++)
        check_place(&self.tracks[at], &self.notes[at], at, FIT, 2, 2);
    CHECK_OK(ferry_deep_free(copy));
    free_made();
}

/* In one of many structs, the member's bytes are also another struct's length. */
static void member_that_is_a_length(void) {
    enum { COUNT = 30 };
    struct event *events = MAKE(struct event, COUNT);
    for (int i = 0; i < COUNT; i++)
        events[i] = (struct event){.notes = MAKE(struct note, 1), .n_notes = 1};
    events[5].notes = (struct note *)&events[9].n_tracks; /* its `beats` is n_notes */
    const ferry_graph all = ferry_graph_of(events, COUNT, event_type);
    const ferry_graph beats = ferry_only_member(all, note_type, beats);
    ferry_deep *copy = upload(&all);
    POKE(&ferry_deep_address(copy, events[3].notes)->beats, 7);
    CHECK_OK(ferry_deep_download(&beats, copy, NULL));
    CHECK(events[3].notes->beats == 7 && events[9].n_notes == 1);
    CHECK_OK(ferry_deep_free(copy));

    /* Here they are part of a pointer, in a struct that is not on the way to any note. */
    struct track *track = events[0].tracks = MAKE(struct track, 1);
    *track = (struct track){.hits = MAKE(float, 1), .n_hits = 1};
    const float *hits = track->hits;
    events[0].n_tracks = 1;
    events[5].notes = (struct note *)&track->hits;
    copy = upload(&all);
    POKE(&ferry_deep_address(copy, events[5].notes)->beats, 0);
    POKE(&ferry_deep_address(copy, events[3].notes)->beats, 8);
    CHECK_OK(ferry_deep_download(&beats, copy, NULL));
    CHECK(events[3].notes->beats == 8 && track->hits == hits);
    CHECK_OK(ferry_deep_free(copy));
    free_made();
}

/* Each note's `beats` is the next one's `pitch`, so no run holds them all. */
static void structs_out_of_step(void) {
    int *numbers = MAKE(int, 8);
    struct event events[] = {{.notes = (struct note *)numbers, .n_notes = 4},
                             {.notes = (struct note *)(numbers + 1), .n_notes = 3}};
    const ferry_graph all = ferry_graph_of(events, 2, event_type);
    const ferry_graph beats = ferry_only_member(all, note_type, beats);
    ferry_deep *copy = upload(&all);
    for (int i = 0; i < 8; i++) numbers[i] = 5;
    CHECK_OK(ferry_deep_refresh(copy, &beats, NULL));
    CHECK_TWIN(ferry_deep_address(copy, numbers), ((int[]){0, 5, 5, 5, 5, 5, 5, 5}), 8);
    CHECK_OK(ferry_deep_free(copy));
    free_made();
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    members(1, false);
    members(30, false);
    members(30, true);
    members(6000, false);
    changed_ways();
    member_that_is_a_length();
    structs_out_of_step();
    return test_finish();
}
