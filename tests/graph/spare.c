/* Kernels make objects in spare room, and ferry_deep_download_new brings back all there is. */
#include "fixtures.h"

#include <ferry/kernel.h>

struct wide {
    __attribute__((aligned(64))) int value;
};

struct bin {
    int n;
    short **rows; /* n rows of n each */
    struct wide *wide;
    struct bin *next;
};

FERRY_STRUCT(bin_type, struct bin) {
    FERRY_VALUES(rows, FERRY_COUNT(n), FERRY_COUNT(n));
    FERRY_VALUES(wide, ferry_fixed(1));
    FERRY_LINK(next, bin_type);
}

/* Each bin gets a new one, which leads back to the first. */
FERRY_KERNEL(fill_bins, (i), (struct bin *)bins, (ferry_spare)spare) {
    const int n = (int)(i % 4);
    struct bin *added = ferry_new(spare, struct bin, 1);
    struct wide *wide = ferry_new(spare, struct wide, 1);
    short **rows = ferry_new(spare, short *, n), *block = ferry_new(spare, short, n *n);
    if (!added || !wide || !rows || !block) return;
    for (int j = 0; j < n; j++) {
        rows[j] = block + (ptrdiff_t)j * n;
        rows[j][j] = (short)(rows[j][j] + j + 1);
    }
    wide->value += (int)i;
    added->n = n;
    added->rows = rows;
    added->wide = wide;
    added->next = bins;
    bins[i].next = added;
}

static void check_bins(const ferry_deep *copy, int count) {
    ferry_deep *on_host;
    CHECK_OK(ferry_deep_download_new(&on_host, copy, NULL));
    const struct bin *bins = ferry_deep_root(on_host, struct bin);
    for (int i = 0; i < count; i++) {
        const struct bin *added = bins[i].next;
        CHECK(added->n == i % 4 && added->next == bins);
        CHECK((uintptr_t)added->wide % 64 == 0 && added->wide->value == i);
        for (int j = 0; j < added->n; j++)
            for (int k = 0; k < added->n; k++) CHECK_EQUAL(added->rows[j][k], j == k ? j + 1 : 0);
    }
    CHECK_OK(ferry_deep_free(on_host));
}

static ferry_deep *upload_and_fill(const ferry_graph *graph) {
    ferry_deep *copy = upload(graph);
    CHECK_OK(ferry_for_count(
        graph->count, fill_bins(ferry_deep_root(copy, struct bin), ferry_deep_spare(copy)), NULL));
    return copy;
}

static void check_sent(const ferry_deep *copy, int count) {
    ferry_parcel parcel;
    ferry_deep *received;
    CHECK_OK(ferry_deep_parcel_of(&parcel, copy));
    void *body = make((size_t)parcel.bytes);
    CHECK_OK(ferry_deep_pack(body, copy, 0, parcel.bytes, NULL));
    CHECK_OK(ferry_deep_expect(&received, &parcel, NULL));
    CHECK_OK(ferry_deep_unpack(received, body, 0, parcel.bytes, NULL));
    check_bins(received, count);
    CHECK(!ferry_deep_spare(received).first && strstr(ferry_last_error(), "has no spare room"));
    CHECK_OK(ferry_deep_free(received));
}

static void grow(int count) {
    struct bin *bins = MAKE(struct bin, count);
    ferry_graph graph = ferry_graph_of(bins, count, bin_type);
    graph.spare_bytes = 100;
    ferry_deep *copy = upload_and_fill(&graph), *on_host;
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_CAPACITY, "out of spare room");
    CHECK_FAILS(ferry_deep_download_new(&on_host, copy, NULL), FERRY_ERROR_CAPACITY,
                "there are 100 bytes, and graph.spare_bytes must be at least");
    CHECK(!on_host);
    graph.spare_bytes = (size_t)ferry_last_needed();
    CHECK_OK(ferry_deep_free(copy));

    /* That size is enough, and no less would be. */
    graph.spare_bytes--;
    copy = upload_and_fill(&graph);
    CHECK_FAILS(ferry_deep_download_new(&on_host, copy, NULL), FERRY_ERROR_CAPACITY, "spare room");
    CHECK_OK(ferry_deep_free(copy));
    graph.spare_bytes++;
    copy = upload_and_fill(&graph);
    check_bins(copy, count);
    check_sent(copy, count);
    graph.relink = 1;
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE,
                "bins[0].next points to an object that a kernel made");

    CHECK_OK(ferry_deep_refresh(copy, &graph, NULL));
    struct bin *twins = ferry_deep_root(copy, struct bin);
    CHECK_OK(ferry_for_count(count, fill_bins(twins, ferry_deep_spare(copy)), NULL));
    memset(bins, 0x5a, (size_t)count * sizeof *bins); /* the original no longer matters */
    check_bins(copy, count);

    POKE(&PEEK(&twins[2].next)->next, bins);
    CHECK_FAILS(ferry_deep_download_new(&on_host, copy, NULL), FERRY_ERROR_SHAPE,
                "on the device, bins[2].next->next points outside the copy");
    CHECK_OK(ferry_deep_free(copy));
}

static void with_no_spare_room(void) {
    struct mesh *mesh = make_mesh(5);
    ferry_graph graph = describe_mesh(mesh);
    ferry_deep *copy = upload(&graph), *on_host;
    struct cell *twins = ferry_deep_address(copy, mesh->cell);
    POKE(&twins[4].samples, mesh->cell[4].samples);
    CHECK_FAILS(ferry_deep_download_new(&on_host, copy, NULL), FERRY_ERROR_SHAPE,
                "on the device, mesh->cell[4].samples points outside the copy");
    POKE(&twins[3].next, NULL);
    POKE(&ferry_deep_root(copy, struct mesh)->n_cells, 4);
    CHECK_OK(ferry_deep_download_new(&on_host, copy, NULL));
    const struct mesh *brought = ferry_deep_root(on_host, struct mesh);
    CHECK(brought->n_cells == 4 && brought->cell[3].face[1]->area == 16 && !brought->log);
    CHECK_OK(ferry_deep_free(on_host));
    CHECK_FAILS(ferry_for_count(1, fill_bins((struct bin *)NULL, ferry_deep_spare(copy)), NULL),
                FERRY_ERROR_ARGUMENT, "has no spare room");
    CHECK_OK(ferry_deep_free(copy));

    graph.spare_bytes = SIZE_MAX;
    CHECK_FAILS(ferry_deep_upload(&copy, &graph, NULL), FERRY_ERROR_ARGUMENT, "at most 2^48");
    graph = ferry_graph_of((struct mesh *)NULL, 0, mesh_type);
    copy = upload(&graph);
    CHECK_OK(ferry_deep_download_new(&on_host, copy, NULL));
    CHECK(!ferry_deep_root(on_host, struct mesh));
    CHECK_OK(ferry_deep_free(on_host));
    CHECK_OK(ferry_deep_free(copy));
}

static void length_past_the_end(void) {
    short value = 1, *rows[] = {&value};
    struct bin own = {1, rows, NULL, NULL};
    const ferry_graph graph = ferry_graph_of(&own, 1, bin_type);
    ferry_deep *copy = upload(&graph), *on_host;
    POKE(&ferry_deep_root(copy, struct bin)->n, 100000);
    CHECK_FAILS(ferry_deep_download_new(&on_host, copy, NULL), FERRY_ERROR_SHAPE,
                "own.rows runs past the end of the copy");
    ferry_deep_free(copy);
}

struct page {
    __attribute__((aligned(4096))) int value;
};

struct book {
    struct page *page;
};

FERRY_STRUCT(book_type, struct book) {
    FERRY_VALUES(page, ferry_fixed(1));
}

FERRY_KERNEL(add_page, (i), (struct book *)books, (ferry_spare)spare) {
    books[i].page = ferry_new(spare, struct page, 1);
}

static void alignment_that_no_upload_had(void) {
    struct book own = {NULL};
    ferry_graph graph = ferry_graph_of(&own, 1, book_type);
    graph.spare_bytes = 2 * sizeof(struct page);
    ferry_deep *copy = upload(&graph), *on_host[3];
    CHECK_OK(ferry_for_count(
        1, add_page(ferry_deep_root(copy, struct book), ferry_deep_spare(copy)), NULL));
    for (int i = 0; i < 3; i++) {
        CHECK_OK(ferry_deep_download_new(&on_host[i], copy, NULL));
        const uintptr_t page = (uintptr_t)ferry_deep_root(on_host[i], struct book)->page;
        CHECK(page && page % sizeof(struct page) == 0);
    }
    for (int i = 0; i < 3; i++) ferry_deep_free(on_host[i]);
    ferry_deep_free(copy);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    grow(5);
    grow(20000);
    with_no_spare_room();
    length_past_the_end();
    alignment_that_no_upload_had();
    free_made();
    return test_finish();
}
