/* The shapes that real programs have, each up, changed on the device, and down again. */
#include "fixtures.h"

static double *count_up(int count, double first) {
    double *values = MAKE(double, count);
    for (int i = 0; i < count; i++) values[i] = first + i;
    return values;
}

/* ---- Physics tables ---- */

/* [tables] */
struct material {
    int n, m;
    int *z;
    double *density, *energy, *coefficient;
    double temperature;
};

FERRY_STRUCT(material_type, struct material) {
    FERRY_VALUES(z, FERRY_COUNT(n));
    FERRY_VALUES(density, FERRY_COUNT(n));
    FERRY_VALUES(energy, FERRY_COUNT(m));
    FERRY_VALUES(coefficient, ferry_scaled(FERRY_COUNT(m), 4, 0));
}
/* [/tables] */

static void physics_tables(void) {
    enum { COUNT = 20 };
    struct material *tables = MAKE(struct material, COUNT);
    for (int i = 0; i < COUNT; i++) {
        const int n = 1 + i % 3, m = 2 * i;
        tables[i] = (struct material){
            n, m, MAKE(int, n), count_up(n, i), count_up(m, 100 * i), count_up(4 * m, -i), 273 + i};
        tables[i].z[n - 1] = i;
    }
    const ferry_graph graph = ferry_graph_of(tables, COUNT, material_type);
    CHECK_OK(ferry_deep_check(&graph, NULL));
    const int64_t copies = ferry_counters_of(NULL).copies;
    ferry_deep *copy = upload(&graph);
    CHECK_EQUAL(ferry_counters_of(NULL).copies, copies + 1);
    for (int i = 0; i < COUNT; i++) {
        const struct material twin = PEEK(ferry_deep_root(copy, struct material) + i);
        CHECK(twin.n == tables[i].n && twin.m == tables[i].m && twin.temperature == 273 + i);
        CHECK_TWIN(twin.z, tables[i].z, twin.n);
        CHECK_TWIN(twin.density, tables[i].density, twin.n);
        CHECK_TWIN(twin.energy, tables[i].energy, twin.m);
        CHECK_TWIN(twin.coefficient, tables[i].coefficient, 4 * twin.m);
        if (i) POKE(&twin.coefficient[4 * twin.m - 1], 0.25);
    }
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK_EQUAL(ferry_counters_of(NULL).copies, copies + 2);
    for (int i = 1; i < COUNT; i++)
        CHECK(tables[i].coefficient[8 * i - 1] == 0.25 && tables[i].coefficient[0] == -i);
    ferry_deep_free(copy);
}

/* ---- A neural network ---- */

struct network {
    int layers, *size;
    double **w;
    double (*activate)(double);
};

static int64_t weight_count(int axis, const int64_t *index, const void *entry, void *user) {
    const struct network *net = entry;
    CHECK(axis == 1 && user == net);
    return (int64_t)net->size[index[0]] * net->size[index[0] + 1];
}

FERRY_STRUCT(network_type, struct network) {
    FERRY_VALUES(size, FERRY_COUNT(layers));
    FERRY_CONSTANT(size);
    FERRY_VALUES(w, ferry_scaled(FERRY_COUNT(layers), 1, -1),
                 ferry_length_callback(weight_count, NULL));
    FERRY_HOST_ONLY(activate);
}

static double halve(double x) {
    return x / 2;
}

static void neural_network(void) {
    int size[] = {3, 5, 4, 2};
    struct network net = {4, size, MAKE(double *, 3), halve};
    for (int i = 0; i < 3; i++) net.w[i] = count_up(size[i] * size[i + 1], 100 * i);
    ferry_graph graph = ferry_graph_of(&net, 1, network_type);
    graph.user = &net;
    ferry_deep *copy = upload(&graph);
    const struct network twin = PEEK(ferry_deep_root(copy, struct network));
    CHECK(!twin.activate);
    CHECK_TWIN(twin.size, size, 4);
    for (int i = 0; i < 3; i++) CHECK_TWIN(PEEK(twin.w + i), net.w[i], size[i] * size[i + 1]);

    POKE(PEEK(twin.w + 2) + 7, -1);
    POKE(&twin.size[2], 40);
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE,
                "net.size[2] is not the same on the host and on the device");
    POKE(&twin.size[2], 4);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK(net.w[2][7] == -1 && net.w[2][6] == 206 && net.activate == halve);
    ferry_deep_free(copy);
}

/* ---- Layers as first and last pointers into one array of neurons ---- */

struct neuron {
    float value;
    int first_connection;
};
struct layer {
    struct neuron *first, *last;
};
struct layered {
    int connection_count;
    struct neuron **connections;
    struct layer *first_layer, *last_layer;
};

FERRY_STRUCT(neuron_type, struct neuron) {}

FERRY_STRUCT(layer_type, struct layer) {
    FERRY_STRUCTS(first, neuron_type, FERRY_END(last));
}

FERRY_STRUCT(layered_type, struct layered) {
    FERRY_STRUCTS(connections, neuron_type, FERRY_COUNT(connection_count), ferry_fixed(1));
    FERRY_STRUCTS(first_layer, layer_type, FERRY_END(last_layer));
}

static void shared_neurons(void) {
    enum { NEURONS = 30, CONNECTIONS = 50, LAYERS = 4 };
    const int bounds[LAYERS + 1] = {0, 12, 12, 25, NEURONS};
    struct neuron *neurons = MAKE(struct neuron, NEURONS);
    struct layer *layers = MAKE(struct layer, LAYERS);
    struct layered net = {CONNECTIONS, MAKE(struct neuron *, CONNECTIONS), layers, layers + LAYERS};
    for (int i = 0; i < NEURONS; i++) neurons[i] = (struct neuron){(float)i, i};
    for (int i = 0; i < CONNECTIONS; i++) net.connections[i] = &neurons[i * 7 % NEURONS];
    for (int i = 0; i < LAYERS; i++)
        layers[i] = (struct layer){neurons + bounds[i], neurons + bounds[i + 1]};
    const ferry_graph graph = ferry_graph_of(&net, 1, layered_type);
    ferry_deep *copy = upload(&graph);

    const struct layered twin = PEEK(ferry_deep_root(copy, struct layered));
    struct neuron *base = PEEK(twin.first_layer).first;
    CHECK_TWIN(base, neurons, NEURONS);
    CHECK(twin.last_layer == twin.first_layer + LAYERS);
    CHECK(ferry_deep_address(copy, neurons + NEURONS) == base + NEURONS);
    for (int i = 0; i < LAYERS; i++) {
        const struct layer layer = PEEK(twin.first_layer + i);
        CHECK(layer.first == base + bounds[i] && layer.last == base + bounds[i + 1]);
    }
    for (int i = 0; i < CONNECTIONS; i++)
        CHECK(PEEK(twin.connections + i) == base + i * 7 % NEURONS);
    POKE(&PEEK(twin.connections + 3)->value, 99);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK(neurons[21].value == 99 && layers[3].last == neurons + NEURONS);
    ferry_deep_free(copy);
}

/* ---- A container whose pointer may lead into itself ---- */

struct small_vector {
    short *data;
    size_t size;
    short local[6];
};

FERRY_STRUCT(small_vector_type, struct small_vector) {
    FERRY_VALUES(data, FERRY_COUNT(size));
}

static void small_buffers(void) {
    enum { COUNT = 10 };
    struct small_vector *vectors = MAKE(struct small_vector, COUNT);
    for (int i = 0; i < COUNT; i++) {
        vectors[i].size = (size_t)i;
        vectors[i].data = i <= 6 ? vectors[i].local : MAKE(short, i);
        for (int j = 0; j < i; j++) vectors[i].data[j] = (short)(10 * i + j);
    }
    const ferry_graph graph = ferry_graph_of(vectors, COUNT, small_vector_type);
    ferry_deep *copy = upload(&graph);
    struct small_vector *twins = ferry_deep_root(copy, struct small_vector);
    for (int i = 0; i < COUNT; i++) {
        short *data = PEEK(&twins[i].data);
        CHECK((data == twins[i].local) == (i <= 6));
        CHECK_TWIN(data, vectors[i].data, i);
        if (i) POKE(data, (short)-i);
    }
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    for (int i = 1; i < COUNT; i++)
        CHECK(vectors[i].data[0] == -i && (vectors[i].data == vectors[i].local) == (i <= 6));
    ferry_deep_free(copy);
}

/* ---- A forest whose quadrants' payloads have a size that only the forest knows ---- */

struct refinement {
    int n;
    double *errors;
};

FERRY_STRUCT(refinement_type, struct refinement) {
    FERRY_VALUES(errors, FERRY_COUNT(n));
}

/* [chooser] */
enum { HOLDS_NUMBER, HOLDS_BYTES, HOLDS_REFINEMENT };

struct quadrant {
    int tag;
    union {
        long number;
        void *data;
    } p;
    struct quadrant *next;
};

struct forest {
    size_t data_size;
    struct quadrant *first;
};

FERRY_DECLARE_STRUCT(forest_type, struct forest);

static ferry_target payload_of(const ferry_site *site) {
    const struct quadrant *quadrant = site->object;
    const struct forest *forest = ferry_ancestor(site, forest_type);
    if (quadrant->tag == HOLDS_BYTES) return ferry_target_values(char, forest->data_size);
    if (quadrant->tag == HOLDS_REFINEMENT) return ferry_target_structs(refinement_type, 1);
    return (ferry_target)FERRY_DEFAULTS;
}

FERRY_STRUCT(quadrant_type, struct quadrant) {
    FERRY_CHOSEN(p.data, payload_of);
    FERRY_CONSTANT(tag);
    FERRY_LINK(next, quadrant_type);
}

FERRY_STRUCT(forest_type, struct forest) {
    FERRY_LINK(first, quadrant_type);
    FERRY_CONSTANT(data_size);
}
/* [/chooser] */

static void plant(struct forest *forest, int quadrants) {
    for (int i = quadrants; i--;) {
        struct quadrant *added = MAKE(struct quadrant, 1);
        *added = (struct quadrant){i % 3, {.number = 1000 + i}, forest->first};
        if (added->tag == HOLDS_BYTES)
            added->p.data = memset(make(forest->data_size), i, forest->data_size);
        if (added->tag == HOLDS_REFINEMENT) {
            added->p.data = MAKE(struct refinement, 1);
            *(struct refinement *)added->p.data = (struct refinement){3, count_up(3, i)};
        }
        forest->first = added;
    }
}

static void check_forest(const mirror *all, const struct forest *own, const struct forest *twin) {
    struct quadrant *at = twin->first;
    for (const struct quadrant *host = own->first; host; host = host->next) {
        struct quadrant *seen = SEEN(all, at);
        if (host->tag == HOLDS_NUMBER) CHECK_EQUAL(seen->p.number--, host->p.number);
        if (host->tag == HOLDS_BYTES)
            CHECK(
                !memcmp(mirrored(all, seen->p.data, own->data_size), host->p.data, own->data_size));
        if (host->tag == HOLDS_REFINEMENT)
            CHECK(SEEN(all, SEEN(all, (struct refinement *)seen->p.data)->errors + 2)[0] ==
                  ((struct refinement *)host->p.data)->errors[2]);
        at = seen->next;
    }
    CHECK(!at);
}

static void payloads(void) {
    struct forest forests[2] = {{13, NULL}, {200, NULL}};
    plant(&forests[0], 9000);
    plant(&forests[1], 7);
    const ferry_graph graph = ferry_graph_of(forests, 2, forest_type);
    ferry_deep *copy = upload(&graph);
    const mirror all = mirror_of(copy);
    for (int i = 0; i < 2; i++)
        check_forest(&all, &forests[i], SEEN(&all, ferry_deep_root(copy, struct forest) + i));
    mirror_write_back(&all);
    struct quadrant *second = forests[1].first->next;
    char *data = second->p.data;
    POKE(ferry_deep_address(copy, data + 199), 'z');
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK(forests[1].first->p.number == 999 && second->p.data == data && data[199] == 'z');

    POKE(&ferry_deep_address(copy, second)->p.data, NULL);
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE,
                "forests[1].first->next->p.data was changed on the device");
    POKE(&ferry_deep_address(copy, forests[1].first)->tag, HOLDS_BYTES);
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE,
                "forests[1].first->tag is not the same on the host and on the device");
    ferry_deep_free(copy);
}

/* ---- An odd number of floats, and then doubles ---- */

struct blob {
    int n_floats, n_doubles;
    float *floats, *floats_end;
    double *doubles;
};

FERRY_STRUCT(blob_type, struct blob) {
    FERRY_VALUES(floats, FERRY_END(floats_end));
    FERRY_VALUES(doubles, FERRY_COUNT(n_doubles));
}

/* In one block the host's doubles are misaligned, which its processor forgives and a GPU does not.
 */
static void odd_floats(bool is_one_block) {
    enum { FLOATS = 7, DOUBLES = 5, FLOAT_BYTES = FLOATS * sizeof(float) };
    const double *values = count_up(DOUBLES, 3);
    char *block = make(FLOAT_BYTES + (is_one_block ? DOUBLES * sizeof(double) : 0));
    void *doubles = is_one_block ? block + FLOAT_BYTES : make(DOUBLES * sizeof(double));
    memcpy(doubles, values, DOUBLES * sizeof(double));
    struct blob *blob = MAKE(struct blob, 1);
    *blob = (struct blob){FLOATS, DOUBLES, (float *)block, (float *)block + FLOATS, doubles};
    blob->floats[FLOATS - 1] = 2;
    const ferry_graph graph = ferry_graph_of(blob, 1, blob_type);
    ferry_deep *copy = upload(&graph);
    const struct blob twin = PEEK(ferry_deep_root(copy, struct blob));
    CHECK((uintptr_t)ferry_deep_root(copy, struct blob) % 8 == 0);
    CHECK((uintptr_t)twin.floats % 4 == 0 && (uintptr_t)twin.doubles % 8 == 0);
    CHECK(twin.floats_end == twin.floats + FLOATS);
    CHECK_TWIN(twin.floats, blob->floats, FLOATS);
    CHECK_TWIN(twin.doubles, values, DOUBLES);
    POKE(twin.doubles, -8);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    double first;
    memcpy(&first, doubles, sizeof first);
    CHECK(first == -8 && blob->floats[FLOATS - 1] == 2);
    ferry_deep_free(copy);

    if (!is_one_block) return;
    blob->floats = (void *)(block + 2);
    blob->floats_end = (void *)(block + 2 + FLOAT_BYTES);
    CHECK_FAILS(ferry_deep_upload(&copy, &graph, NULL), FERRY_ERROR_ARGUMENT,
                "no place on the device is aligned for both");
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    physics_tables();
    neural_network();
    shared_neurons();
    small_buffers();
    payloads();
    odd_floats(false);
    odd_floats(true);
    free_made();
    return test_finish();
}
