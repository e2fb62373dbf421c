/* Runs a small neural network on a batch of inputs, with the forward pass that the host uses. Then
 * it changes the weights, sends only those, and runs it again. */
#include "example.h"

#include <ferry/deep.h>
#include <ferry/kernel.h>
#include <math.h>

enum { LAYERS = 4, WIDEST = 16, BATCH = 1000 };

/* [description] */
struct network {
    int layers, *size;
    double **w; /* w[i] has size[i] * size[i + 1] weights */
    FILE *log;
};

static int64_t weight_count(int axis, const int64_t *index, const void *entry, void *user) {
    const int *size = ((const struct network *)entry)->size + index[0];
    (void)axis, (void)user;
    return (int64_t)size[0] * size[1];
}

FERRY_STRUCT(network_type, struct network) {
    FERRY_VALUES(size, FERRY_COUNT(layers));
    FERRY_CONSTANT(size);
    FERRY_VALUES(w, ferry_scaled(FERRY_COUNT(layers), 1, -1),
                 ferry_length_callback(weight_count, NULL));
    FERRY_HOST_ONLY(log);
}
/* [/description] */

FERRY_INLINE double forward(const struct network *net, double input) {
    double values[2][WIDEST] = {{input}};
    for (int layer = 0; layer + 1 < net->layers; layer++)
        for (int to = 0; to < net->size[layer + 1]; to++) {
            double sum = 0;
            for (int from = 0; from < net->size[layer]; from++)
                sum += net->w[layer][to * net->size[layer] + from] * values[layer % 2][from];
            values[(layer + 1) % 2][to] = tanh(sum);
        }
    return values[(net->layers - 1) % 2][0];
}

FERRY_KERNEL(predict, (i), (double *)batch, (const struct network *)net) {
    batch[i] = forward(net, batch[i]);
}

static void run_batch(const struct network *net, const ferry_deep *copy) {
    double batch[BATCH];
    for (int i = 0; i < BATCH; i++) batch[i] = (double)i / BATCH;
    const ferry_host inputs = ferry_dense1(batch, BATCH);
    ferry_array *a;
    check(ferry_upload(&a, &inputs, NULL));
    check(ferry_for_each(
        a, predict(ferry_pointer(a, double, 1), ferry_deep_root(copy, struct network)), NULL));
    check(ferry_download(&inputs, a, NULL));
    ferry_free(a);

    for (int i = 0; i < BATCH; i++)
        if (fabs(batch[i] - forward(net, (double)i / BATCH)) > 1e-12) die("the outputs differ");
    fprintf(net->log, "f(0.5) = %+.6f, as on the host\n", batch[BATCH / 2]);
}

static void set_weights(const struct network *net, double phase) {
    for (int layer = 0; layer + 1 < net->layers; layer++)
        for (int i = 0; i < net->size[layer] * net->size[layer + 1]; i++)
            net->w[layer][i] = sin(phase + layer + i * i) / 2;
}

int main(void) {
    int size[LAYERS] = {1, WIDEST, 9, 1};
    double *w[LAYERS - 1];
    for (int i = 0; i + 1 < LAYERS; i++)
        w[i] = (double *)allocate((size_t)size[i] * size[i + 1], sizeof(double));
    const struct network net = {LAYERS, size, w, stdout};
    set_weights(&net, 0);

    use_any_backend();
    const ferry_graph graph = ferry_graph_of(&net, 1, network_type);
    ferry_deep *copy;
    check(ferry_deep_upload(&copy, &graph, NULL));
    run_batch(&net, copy);

    set_weights(&net, 1);
    const ferry_graph weights = ferry_only_member(graph, network_type, w);
    check(ferry_deep_refresh(copy, &weights, NULL));
    run_batch(&net, copy);

    ferry_deep_free(copy);
    for (int i = 0; i + 1 < LAYERS; i++) free(w[i]);
    return 0;
}
