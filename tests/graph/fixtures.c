#include "fixtures.h"

#include "graph/copy.h"

static void **made;
static size_t made_count;

void *make(size_t bytes) {
    if (!(made_count & (made_count - 1))) {
        void **longer = realloc(made, (2 * made_count + 1) * sizeof *made);
        CHECK(longer);
        made = longer;
    }
    void *memory = calloc(1, bytes);
    CHECK(memory);
    return made[made_count++] = memory;
}

void free_made(void) {
    while (made_count) free(made[--made_count]);
    free(made);
    made = NULL;
}

void *peek(const void *twin, size_t bytes) {
    void *seen = make(bytes);
    test_read_device(seen, twin, bytes);
    return seen;
}

void check_twin(const void *twin, const void *host, size_t bytes) {
    CHECK(twin && twin != host);
    CHECK(!bytes || memcmp(peek(twin, bytes), host, bytes) == 0);
}

ferry_deep *upload(const ferry_graph *graph) {
    const ferry_counters before = ferry_counters_of(NULL);
    ferry_deep *copy;
    CHECK_OK(ferry_deep_upload(&copy, graph, NULL));
    CHECK_EQUAL(ferry_counters_of(NULL).allocations, before.allocations + 1);
    return copy;
}

ferry_deep *send_parcel(const ferry_deep *copy, int64_t chunk_bytes) {
    ferry_parcel parcel;
    ferry_deep *received;
    CHECK_OK(ferry_deep_parcel_of(&parcel, copy));
    CHECK_OK(ferry_deep_expect(&received, &parcel, NULL));
    char *buffer = make((size_t)chunk_bytes);
    for (int64_t at = 0; at < parcel.bytes; at += chunk_bytes) {
        const int64_t bytes = parcel.bytes - at < chunk_bytes ? parcel.bytes - at : chunk_bytes;
        CHECK(!ferry_deep_info_of(received).valid && !ferry_deep_root(received, char));
        CHECK_OK(ferry_deep_pack(buffer, copy, at, bytes, NULL));
        CHECK_OK(ferry_deep_unpack(received, buffer, at, bytes, NULL));
    }
    return received;
}

mirror mirror_of(const ferry_deep *copy) {
    const size_t bytes = (size_t)copy->bytes;
    CHECK(bytes <= ferry_deep_info_of(copy).device_bytes);
    if (ferry_deep_info_of(copy).backend == FERRY_BACKEND_CPU && !test_backend_is("late"))
        return (mirror){copy->image, memcpy(make(bytes), copy->image, bytes), bytes};
    return (mirror){copy->image, peek(copy->image, bytes), bytes};
}

void *mirrored(const mirror *self, const void *twin, size_t bytes) {
    const size_t offset = (uintptr_t)twin - (uintptr_t)self->device;
    CHECK(offset <= self->size && bytes <= self->size - offset);
    return self->bytes + offset;
}

void mirror_write_back(const mirror *self) {
    test_write_device((char *)self->device, self->bytes, self->size);
}

static float sample_of(int cell, int j) {
    return (float)cell + (float)j / 8;
}

struct mesh *make_mesh(int cells) {
    struct mesh *mesh = MAKE(struct mesh, 1);
    *mesh = (struct mesh){cells, MAKE(struct cell, cells), memcpy(make(5), "wing", 5), mesh, 0.5};
    for (int i = 0; i < cells; i++) {
        struct cell *cell = &mesh->cell[i];
        *cell = (struct cell){CELL_FACES,
                              i % 5,
                              MAKE(struct face *, CELL_FACES),
                              i % 5 ? MAKE(float, i % 5) : NULL,
                              i,
                              &mesh->cell[(i + 1) % cells]};
        for (int j = 0; j < i % 5; j++) cell->samples[j] = sample_of(i, j);
        for (int j = 0; j < CELL_FACES; j++) {
            cell->face[j] = i && !j ? cell[-1].face[CELL_FACES - 1] : MAKE(struct face, 1);
            cell->face[j]->area = 5 * i + j;
        }
    }
    return mesh;
}

ferry_graph describe_mesh(const struct mesh *mesh) {
    return ferry_graph_of(mesh, 1, mesh_type);
}

void check_mesh_values(const struct mesh *mesh) {
    CHECK(mesh->time == 0.5 && mesh->log == mesh && strcmp(mesh->name, "wing") == 0);
    for (int i = 0; i < mesh->n_cells; i++) {
        const struct cell *cell = &mesh->cell[i];
        CHECK(cell->heat == i && cell->next == &mesh->cell[(i + 1) % mesh->n_cells]);
        for (int j = 0; j < cell->n_samples; j++) CHECK(cell->samples[j] == sample_of(i, j));
        for (int j = 0; j < CELL_FACES; j++) CHECK(cell->face[j]->area == 5 * i + j);
    }
}

void check_mesh_twin(const ferry_deep *copy, const struct mesh *mesh) {
    const mirror all = mirror_of(copy);
    const struct mesh *twin = SEEN(&all, ferry_deep_root(copy, struct mesh));
    CHECK(twin->n_cells == mesh->n_cells && twin->time == mesh->time && !twin->log);
    CHECK(strcmp(SEEN(&all, twin->name), mesh->name) == 0);
    const struct face *last_face = NULL;
    for (int i = 0; i < mesh->n_cells; i++) {
        const struct cell *own = &mesh->cell[i], *cell = SEEN(&all, twin->cell + i);
        CHECK(cell->heat == own->heat && cell->n_samples == own->n_samples);
        CHECK(cell->next == twin->cell + (own->next - mesh->cell) &&
              !cell->samples == !own->samples);
        for (int j = 0; own->samples && j < own->n_samples; j++)
            CHECK(*SEEN(&all, cell->samples + j) == own->samples[j]);
        for (int j = 0; j < CELL_FACES; j++) {
            const struct face *face = *SEEN(&all, cell->face + j);
            CHECK(SEEN(&all, face)->area == own->face[j]->area);
            CHECK((face == last_face) == (i && !j));
            last_face = face;
        }
    }
}

static void tie_knot(const tangle *self, struct knot *knot, const int *room, uint64_t *random) {
    for (int i = 0; i < KNOT_LINKS; i++)
        if (test_between(random, 0, 2))
            knot->link[i] = self->knots[test_between(random, 0, self->count - 1)];
    if (!test_between(random, 0, 3)) {
        const int64_t first = test_between(random, 0, self->count - 1);
        knot->run = self->knots[first];
        knot->run_length = (int)test_between(random, 0, room[first]);
    }
    if (test_between(random, 0, 2)) {
        const int64_t first = test_between(random, 0, self->pool_length);
        const int64_t most = self->pool_length - first < 40 ? self->pool_length - first : 40;
        const int64_t length = test_between(random, 0, most);
        knot->shorts = self->pool + first;
        knot->shorts_end = knot->shorts + length;
        knot->cursor = knot->shorts + test_between(random, 0, length);
    }
    knot->secret = knot;
}

tangle make_tangle(uint64_t seed, int64_t count) {
    CHECK(count > 0);
    uint64_t random = seed;
    tangle self = {count, MAKE(struct knot *, count), NULL, count * test_between(&random, 1, 60)};
    self.pool = MAKE(short, self.pool_length);
    for (int64_t i = 0; i < self.pool_length; i++) self.pool[i] = (short)(i % 30000);
    int *room = MAKE(int, count); /* knots from each to the end of its array */
    for (int64_t number = 0; number < count;) {
        int64_t length = test_between(&random, 0, 9) ? 1 : test_between(&random, 2, 70);
        if (length > count - number) length = count - number;
        struct knot *array = MAKE(struct knot, length);
        if (seed % 2) make((size_t)test_between(&random, 1, 300));
        for (int64_t i = 0; i < length; i++, number++) {
            array[i] = (struct knot){.number = number, .value = 7 * number};
            self.knots[number] = &array[i];
            room[number] = (int)(length - i);
        }
    }
    for (int64_t number = 0; number < count; number++)
        tie_knot(&self, self.knots[number], room, &random);
    for (int i = 0; i < KNOT_LINKS; i++)
        self.knots[0]->link[i] = self.knots[count * i / KNOT_LINKS];
    return self;
}
