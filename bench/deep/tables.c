/* A million structs with three pointer members of 1 to 60 elements each. */
#include "contest.h"

#include <stdlib.h>
#include <string.h>

enum { TABLES = 1000 * 1000, PART = 1000, MEMBERS = 3, LONGEST = 60, SAMPLES = 16 };

typedef struct table {
    int length[MEMBERS];
    int id;
    int *z;
    double *density;
    float *energy;
} table;

FERRY_STRUCT(table_type, table) {
    FERRY_VALUES(z, FERRY_COUNT(length[0]));
    FERRY_VALUES(density, FERRY_COUNT(length[1]));
    FERRY_VALUES(energy, FERRY_COUNT(length[2]));
}

/* The members by number, for the code that treats them alike. */
static inline void *member_of(const table *self, int member) {
    return member == 0 ? (void *)self->z : member == 1 ? (void *)self->density : self->energy;
}

static inline void set_member(table *self, int member, void *pointer) {
    if (member == 0) self->z = pointer;
    if (member == 1) self->density = pointer;
    if (member == 2) self->energy = pointer;
}

static inline size_t bytes_of(const table *self, int member) {
    return (size_t)self->length[member] * (member == 1 ? sizeof(double) : sizeof(int));
}

static void write_values(void *values, size_t bytes, int64_t row, uint32_t error) {
    const uint32_t seed = (uint32_t)bench_hash((uint64_t)row);
    for (uint32_t i = 0; i < bytes / sizeof seed; i++) {
        const uint32_t word = seed + i * 0x9e3779b9 + error;
        memcpy((char *)values + i * sizeof word, &word, sizeof word);
    }
}

static void check_values(const void *values, size_t bytes, int64_t row) {
    double expected[LONGEST];
    write_values(expected, bytes, row, 0);
    BENCH_CHECK(memcmp(values, expected, bytes) == 0);
}

static void write_tables(table *tables, int64_t first, int64_t last, uint32_t error) {
    for (int64_t i = first; i < last; i++) {
        tables[i].id = (int)(i + error);
        for (int member = 0; member < MEMBERS; member++)
            write_values(member_of(&tables[i], member), bytes_of(&tables[i], member),
                         i * MEMBERS + member, error);
    }
}

static void fill(void *tables, int64_t first, int64_t last) {
    write_tables(tables, first, last, 0);
}

static void spoil(void *tables, int64_t first, int64_t last) {
    write_tables(tables, first, last, 1);
}

static void check_host(void *user, int64_t first, int64_t last) {
    const table *tables = user;
    for (int64_t i = first; i < last; i++) {
        BENCH_CHECK(tables[i].id == i);
        for (int member = 0; member < MEMBERS; member++)
            check_values(member_of(&tables[i], member), bytes_of(&tables[i], member),
                         i * MEMBERS + member);
    }
}

static void check_device_of(const table *root, int64_t count) {
    for (int sample = 0; sample < SAMPLES; sample++) {
        const int64_t i = (count - 1) * sample / (SAMPLES - 1);
        table seen;
        double values[LONGEST];
        bare_copy(&seen, root + i, sizeof seen);
        BENCH_CHECK(seen.id == i);
        for (int member = 0; member < MEMBERS; member++) {
            bare_copy(values, member_of(&seen, member), bytes_of(&seen, member));
            check_values(values, bytes_of(&seen, member), i * MEMBERS + member);
        }
    }
}

static void check_device(void *user, const void *root) {
    (void)user;
    check_device_of(root, TABLES);
}

static void check_device_part(void *user, const void *root) {
    (void)user;
    check_device_of(root, PART);
}

/* ---- cudaMalloc and cudaMemcpy for each member ---- */

typedef struct piecemeal {
    table *host, *device;
    table staged[PART];
} piecemeal;

static void *piecemeal_up(void *user) {
    piecemeal *self = user;
    for (int i = 0; i < PART; i++) {
        self->staged[i] = self->host[i];
        for (int member = 0; member < MEMBERS; member++) {
            const size_t bytes = bytes_of(&self->host[i], member);
            void *on_device = bare_allocate(bytes);
            bare_queue_copy(on_device, member_of(&self->host[i], member), bytes);
            set_member(&self->staged[i], member, on_device);
        }
    }
    self->device = bare_allocate(sizeof self->staged);
    bare_copy(self->device, self->staged, sizeof self->staged);
    return self->device;
}

static void piecemeal_down(void *user) {
    piecemeal *self = user;
    bare_copy(self->staged, self->device, sizeof self->staged);
    for (int i = 0; i < PART; i++) {
        self->host[i].id = self->staged[i].id;
        for (int member = 0; member < MEMBERS; member++)
            bare_queue_copy(member_of(&self->host[i], member), member_of(&self->staged[i], member),
                            bytes_of(&self->host[i], member));
    }
    bare_wait();
}

static void piecemeal_release(void *user) {
    piecemeal *self = user;
    for (int i = 0; i < PART * MEMBERS; i++)
        bare_free(member_of(&self->staged[i / MEMBERS], i % MEMBERS));
    bare_free(self->device);
}

/* ---- A packer for this very struct, with its pinned and device memory ready ---- */

typedef struct packer {
    table *host;
    char *pinned, *device;
    size_t used;
} packer;

static inline size_t room_of(const table *self, int member) {
    return (bytes_of(self, member) + 7) / 8 * 8;
}

static void *packer_up(void *user) {
    packer *self = user;
    size_t at = TABLES * sizeof(table);
    for (int64_t i = 0; i < TABLES; i++) {
        table packed = self->host[i];
        for (int member = 0; member < MEMBERS; member++) {
            memcpy(self->pinned + at, member_of(&packed, member), bytes_of(&packed, member));
            set_member(&packed, member, self->device + at);
            at += room_of(&packed, member);
        }
        ((table *)self->pinned)[i] = packed;
    }
    bare_copy(self->device, self->pinned, self->used = at);
    return self->device;
}

static void packer_down(void *user) {
    const packer *self = user;
    bare_copy(self->pinned, self->device, self->used);
    size_t at = TABLES * sizeof(table);
    for (int64_t i = 0; i < TABLES; i++) {
        table *own = &self->host[i];
        own->id = ((const table *)self->pinned)[i].id;
        for (int member = 0; member < MEMBERS; member++) {
            memcpy(member_of(own, member), self->pinned + at, bytes_of(own, member));
            at += room_of(own, member);
        }
    }
}

static round_trip time_piecemeal(contest data) {
    piecemeal *way = allocate(sizeof *way);
    way->host = data.user;
    data.items = PART;
    data.bytes /= TABLES / PART;
    data.check_device = check_device_part;
    const round_trip part =
        time_method(&data, (method){"each member, on a thousandth", piecemeal_up, piecemeal_down,
                                    piecemeal_release, way, 0});
    free(way);
    return (round_trip){part.up * TABLES / PART, part.down * TABLES / PART, 0};
}

static round_trip time_packer(const contest *data) {
    const size_t room = (size_t)data->bytes + (size_t)TABLES * MEMBERS * sizeof(int);
    packer way = {data->user, bare_pin(room), bare_allocate(room), 0};
    const round_trip times =
        time_method(data, (method){"packer", packer_up, packer_down, NULL, &way, false});
    bare_unpin(way.pinned);
    bare_free(way.device);
    return times;
}

void bench_tables(void) {
    if (!bench_case("a million structs")) return;
    table *tables = allocate(TABLES * sizeof *tables);
    int64_t bytes = TABLES * sizeof *tables;
    for (int64_t row = 0; row < (int64_t)TABLES * MEMBERS; row++) {
        table *own = &tables[row / MEMBERS];
        const int member = (int)(row % MEMBERS);
        own->length[member] = 1 + (int)(bench_hash(~(uint64_t)row) % LONGEST);
        set_member(own, member, allocate(bytes_of(own, member)));
        bytes += (int64_t)bytes_of(own, member);
    }
    in_parallel(TABLES, fill, tables);
    const contest data = {.graph = ferry_graph_of(tables, TABLES, table_type),
                          .items = TABLES,
                          .objects = (int64_t)TABLES * (1 + MEMBERS),
                          .bytes = bytes,
                          .spoil = spoil,
                          .check_host = check_host,
                          .check_device = check_device,
                          .user = tables};
    const round_trip each = time_piecemeal(data), packed = time_packer(&data);
    const round_trip ours = time_ferry(&data, "ferry");
    compare_trips("each member", each, ours, 100);
    compare_trips("the packer", packed, ours, 2);
    bench_at_most("host bytes an object", ours.bookkeeping, 64);
    for (int64_t row = 0; row < (int64_t)TABLES * MEMBERS; row++)
        free(member_of(&tables[row / MEMBERS], (int)(row % MEMBERS)));
    free(tables);
}
