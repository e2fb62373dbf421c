/* The calls of <ferry/deep.h>, on the scene's ring of nodes. */
#include "trial.h"

FERRY_STRUCT(node_type, scene_node) {
    FERRY_VALUES(values, FERRY_COUNT(count));
    FERRY_LINK(next, node_type);
}

static ferry_target values_of(const ferry_site *site) {
    CHECK(!ferry_ancestor(site, node_type));
    return ferry_target_values(int, ((const scene_node *)site->object)->count);
}

FERRY_STRUCT(chosen_type, scene_node) {
    FERRY_CONSTANT(count);
    FERRY_LINK(next, chosen_type);
    FERRY_CHOSEN(values, values_of);
    FERRY_CASE(count, -1); /* which no node has */
}

FERRY_STRUCT(forgetful_type, scene_node) {
    FERRY_LINK(next, forgetful_type);
}

/* The same nodes, with a struct for each int. */
struct number {
    int value;
};

typedef struct numbers_node {
    int count;
    struct number *values;
    struct numbers_node *next;
} numbers_node;

FERRY_STRUCT(number_type, struct number) {}

FERRY_STRUCT(numbers_type, numbers_node) {
    FERRY_STRUCTS(values, number_type, FERRY_COUNT(count));
    FERRY_LINK(next, numbers_type);
}

static ferry_graph graph_of(const scene *self) {
    return ferry_graph_of(self->nodes, 1, node_type);
}

static ferry_status upload_old(scene *self, ferry_deep **copy, ferry_graph graph,
                               const ferry_options *options) {
    scene_write(self, self->landing, OLD);
    const ferry_status status = ferry_deep_upload(copy, &graph, options);
    scene_write(self, self->landing, BLANK);
    return status;
}

static void check_copy(scene *self, const ferry_deep *copy, int version) {
    const ferry_graph graph = graph_of(self);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    scene_check_landing(self, version, 1);
}

static void drop_copy(ferry_deep **copy) {
    CHECK_OK(ferry_deep_free(*copy));
    *copy = NULL;
}

static ferry_status upload(scene *self) {
    return upload_old(self, &self->made_copy, graph_of(self), &self->options);
}

static ferry_status upload_chosen(scene *self) {
    return upload_old(self, &self->made_copy, ferry_graph_of(self->nodes, 1, chosen_type),
                      &self->options);
}

static ferry_status upload_forgetful(scene *self) {
    return upload_old(self, &self->made_copy, ferry_graph_of(self->nodes, 1, forgetful_type),
                      &self->options);
}

/* Whatever failed on the way, a copy that was made knows the pointer that has no line. */
static void verify_forgetful(scene *self, ferry_status status) {
    CHECK((self->made_copy != NULL) == (status == FERRY_OK));
    if (status) return;
    const ferry_graph graph = ferry_graph_of(self->nodes, 1, forgetful_type);
    scene_node *last = &self->nodes[self->rows - 1];
    int *values = last->values, other;
    last->values = &other;
    CHECK_OK(ferry_deep_download(&graph, self->made_copy, NULL));
    CHECK(last->values == &other);
    last->values = values;
    drop_copy(&self->made_copy);
}

static void verify_upload(scene *self, ferry_status status) {
    CHECK((self->made_copy != NULL) == (status == FERRY_OK));
    if (!status) check_copy(self, self->made_copy, OLD);
    drop_copy(&self->made_copy);
}

void prepare_copy(scene *self) {
    if (!self->copy) CHECK_OK(upload_old(self, &self->copy, graph_of(self), NULL));
}

static ferry_status download(scene *self) {
    const ferry_graph graph = graph_of(self);
    return ferry_deep_download(&graph, self->copy, &self->options);
}

static ferry_status download_member(scene *self) {
    const ferry_graph graph = ferry_only_member(graph_of(self), node_type, values);
    return ferry_deep_download(&graph, self->copy, &self->options);
}

static void verify_download(scene *self, ferry_status status) {
    if (!status) scene_check_landing(self, OLD, 1);
    check_copy(self, self->copy, OLD);
}

static ferry_graph numbers_of(const scene *self) {
    return ferry_graph_of((numbers_node *)self->nodes, 1, numbers_type);
}

static void prepare_numbers(scene *self) {
    drop_copy(&self->copy);
    CHECK_OK(upload_old(self, &self->copy, numbers_of(self), NULL));
}

static ferry_status download_column(scene *self) {
    const ferry_graph graph = ferry_only_member(numbers_of(self), number_type, value);
    return ferry_deep_download(&graph, self->copy, &self->options);
}

static void verify_column(scene *self, ferry_status status) {
    const ferry_graph graph = numbers_of(self);
    if (status) CHECK_OK(ferry_deep_download(&graph, self->copy, NULL));
    scene_check_landing(self, OLD, 1);
    drop_copy(&self->copy);
}

static ferry_status refresh(scene *self) {
    const ferry_graph graph = graph_of(self);
    scene_write(self, self->landing, NEW);
    return ferry_deep_refresh(self->copy, &graph, &self->options);
}

static ferry_status refresh_member(scene *self) {
    const ferry_graph graph = ferry_only_member(graph_of(self), node_type, values);
    scene_write(self, self->landing, NEW);
    return ferry_deep_refresh(self->copy, &graph, &self->options);
}

static void verify_refresh(scene *self, ferry_status status) {
    const ferry_graph graph = graph_of(self);
    scene_write(self, self->landing, BLANK);
    if (status && !ferry_deep_info_of(self->copy).valid)
        CHECK_FAILS(ferry_deep_download(&graph, self->copy, NULL), FERRY_ERROR_INVALID_ARRAY, "");
    else
        check_copy(self, self->copy, status ? OLD : NEW);
    scene_write(self, self->landing, OLD);
    CHECK_OK(ferry_deep_refresh(self->copy, &graph, NULL));
    scene_write(self, self->landing, BLANK);
    check_copy(self, self->copy, OLD);
}

static ferry_status download_objects(scene *self) {
    scene_node *listed[SMALL_SCENE];
    const int count = self->rows < SMALL_SCENE ? self->rows : SMALL_SCENE;
    for (int i = 0; i < count; i++) listed[i] = &self->nodes[i];
    ferry_graph graph = ferry_only_objects(graph_of(self), listed, count, node_type);
    graph = ferry_only_subtree(graph, &self->nodes[1], 1, node_type);
    graph = ferry_only_member(ferry_only_member(graph, node_type, values), node_type, count);
    return ferry_deep_download(&graph, self->copy, &self->options);
}

static ferry_graph growing_graph_of(const scene *self, ferry_struct *type) {
    return (ferry_graph){self->nodes, 1, type, .relink = 1, .spare_bytes = 100};
}

static void prepare_growing(scene *self) {
    if (self->copy && !ferry_deep_spare(self->copy).bytes) drop_copy(&self->copy);
    if (!self->copy)
        CHECK_OK(upload_old(self, &self->copy, growing_graph_of(self, node_type), NULL));
}

static ferry_status upload_growing(scene *self) {
    return upload_old(self, &self->made_copy, growing_graph_of(self, node_type), &self->options);
}

/* The host's first two nodes have swapped their rows, which the download undoes. */
static ferry_status download_relinked(scene *self) {
    const ferry_graph graph = growing_graph_of(self, node_type);
    scene_node *first = self->nodes, kept = *first;
    first->values = first[1].values;
    first->count = first[1].count;
    first[1].values = kept.values;
    first[1].count = kept.count;
    const ferry_status status = ferry_deep_download(&graph, self->copy, &self->options);
    CHECK(status || first->values == kept.values);
    if (first->values != kept.values) first[1].values = first->values;
    first[1].count = self->lengths[1];
    *first = kept;
    return status;
}

static void verify_relinked(scene *self, ferry_status status) {
    if (!status) scene_check_landing(self, OLD, 1);
    drop_copy(&self->copy);
    scene_write(self, self->landing, BLANK);
    prepare_growing(self);
}

static ferry_status refresh_relinked(scene *self) {
    const ferry_graph graph = growing_graph_of(self, node_type);
    scene_node *next = self->nodes->next;
    self->nodes->next = next->next;
    const ferry_status status = ferry_deep_refresh(self->copy, &graph, &self->options);
    self->nodes->next = next;
    return status;
}

static void verify_refresh_relinked(scene *self, ferry_status status) {
    const ferry_graph graph = growing_graph_of(self, node_type);
    scene_node twin;
    if (!status) {
        CHECK_OK(ferry_memcpy(&twin, ferry_deep_root(self->copy, scene_node), sizeof twin, NULL));
        CHECK(twin.next == ferry_deep_address(self->copy, self->nodes->next->next));
    }
    scene_write(self, self->landing, OLD);
    CHECK_OK(ferry_deep_refresh(self->copy, &graph, NULL));
    CHECK(ferry_deep_spare(self->copy).bytes == 100);
    check_copy(self, self->copy, OLD);
}

static ferry_status download_new(scene *self) {
    return ferry_deep_download_new(&self->made_copy, self->copy, &self->options);
}

static void verify_download_new(scene *self, ferry_status status) {
    CHECK((self->made_copy != NULL) == (status == FERRY_OK));
    const scene_node *node = status ? NULL : ferry_deep_root(self->made_copy, scene_node);
    for (int i = 0; node && i < self->rows; i++, node = node->next)
        CHECK(!node->count ||
              !memcmp(node->values, self->old_rows[i], (size_t)node->count * sizeof(int)));
    drop_copy(&self->made_copy);
}

/* With a union, a download of new nodes follows the device's structure. */
static void prepare_with_union(scene *self) {
    drop_copy(&self->copy);
    CHECK_OK(upload_old(self, &self->copy, growing_graph_of(self, chosen_type), NULL));
}

static void verify_with_union(scene *self, ferry_status status) {
    verify_download_new(self, status);
    drop_copy(&self->copy);
}

static void prepare_pin(scene *self) {
    CHECK_OK(ferry_unpin(self->pinned));
    self->pinned = NULL;
    prepare_copy(self);
}

static ferry_status pin(scene *self) {
    const ferry_graph graph = ferry_only_member(graph_of(self), node_type, values);
    return ferry_deep_pin(&self->pinned, self->copy, &graph, &self->options);
}

static void verify_pin(scene *self, ferry_status status) {
    CHECK((self->pinned != NULL) == (status == FERRY_OK));
    if (!status) CHECK_OK(ferry_pull(self->pinned, NULL));
    CHECK_OK(ferry_unpin(self->pinned));
    self->pinned = NULL;
    verify_download(self, status);
}

static ferry_status after_freeing(scene *self, ferry_status status) {
    if (status != FERRY_ERROR_FORKED) self->copy = NULL;
    return status;
}

static ferry_status free_copy(scene *self) {
    return after_freeing(self, ferry_deep_free(self->copy));
}

static ferry_status free_on(scene *self) {
    return after_freeing(self, ferry_deep_free_on(self->copy, self->options.stream));
}

static ferry_status check(scene *self) {
    const ferry_graph graph = graph_of(self);
    return ferry_deep_check(&graph, &self->options);
}

static void verify_host_untouched(scene *self, ferry_status status) {
    (void)status;
    scene_check_landing(self, BLANK, 1);
}

/* Through a parcel, as between two processes. */
static ferry_status send_on(scene *self) {
    ferry_parcel parcel;
    ferry_status status = ferry_deep_parcel_of(&parcel, self->copy);
    char buffer[1500];
    if (!status) status = ferry_deep_expect(&self->made_copy, &parcel, &self->options);
    for (int64_t at = 0; !status && at < parcel.bytes; at += COUNT(buffer)) {
        const int64_t bytes = parcel.bytes - at < COUNT(buffer) ? parcel.bytes - at : COUNT(buffer);
        status = ferry_deep_pack(buffer, self->copy, at, bytes, &self->options);
        if (!status) status = ferry_deep_unpack(self->made_copy, buffer, at, bytes, &self->options);
    }
    return status;
}

void verify_made_copy(scene *self, ferry_status status) {
    scene_node node = {.next = status ? NULL : ferry_deep_root(self->made_copy, scene_node)};
    for (int i = 0, at = 0; !status && i < self->rows; at += self->lengths[i++]) {
        CHECK_OK(ferry_memcpy(&node, node.next, sizeof node, NULL));
        CHECK_OK(
            ferry_memcpy(self->flat + at, node.values, (size_t)node.count * sizeof(int), NULL));
    }
    if (!status) scene_check_flat(self, OLD);
    drop_copy(&self->made_copy);
}

const trial deep_trials[] = {
    {"ferry_deep_upload", NEVER_BLOCKS | MOVES_BYTES, NULL, upload, verify_upload},
    {"ferry_deep_upload, with a chooser", 0, NULL, upload_chosen, verify_made_copy},
    {"ferry_deep_upload, with a line missing", 0, NULL, upload_forgetful, verify_forgetful},
    {"ferry_deep_download", MOVES_BYTES, prepare_copy, download, verify_download},
    {"ferry_deep_download, one member", 0, prepare_copy, download_member, verify_download},
    {"ferry_deep_download, a column", 0, prepare_numbers, download_column, verify_column},
    {"ferry_deep_refresh", MOVES_BYTES, prepare_copy, refresh, verify_refresh},
    {"ferry_deep_refresh, one member", 0, prepare_copy, refresh_member, verify_refresh},
    {"ferry_deep_upload, with room for ferry_deep_spare", LOADS_CODE | NEVER_BLOCKS, NULL,
     upload_growing, verify_upload},
    {"ferry_deep_download, objects and a subtree", IS_SLOW, prepare_copy, download_objects,
     verify_download},
    {"ferry_deep_download, relinking", 0, prepare_growing, download_relinked, verify_relinked},
    {"ferry_deep_refresh, relinking", 0, prepare_growing, refresh_relinked,
     verify_refresh_relinked},
    {"ferry_deep_download_new", IS_SLOW, prepare_copy, download_new, verify_download_new},
    {"ferry_deep_download_new, with a union", IS_SLOW, prepare_with_union, download_new,
     verify_with_union},
    {"ferry_deep_pin", IS_SLOW | FREES_QUIETLY, prepare_pin, pin, verify_pin},
    {"ferry_deep_free", HAS_NO_STREAM, prepare_copy, free_copy, verify_host_untouched},
    {"ferry_deep_free_on", NEVER_BLOCKS, prepare_copy, free_on, verify_host_untouched},
    {"ferry_deep_check", IGNORES_DEVICE, NULL, check, verify_host_untouched},
    {"ferry_deep_pack and ferry_deep_unpack", IS_SLOW, prepare_copy, send_on, verify_made_copy},
    {0}};
