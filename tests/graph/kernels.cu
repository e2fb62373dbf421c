/* Kernels walk deep copies with the host's own code, in streams too. */
#include "fixtures.h"

struct findings {
    int64_t knots, sum;
};

/* A sum over all that the root leads to, which also depends on where the cursors stand. */
static __host__ __device__ findings examine(knot **found, knot **stack, knot *root, int64_t count) {
    findings result = {reach_knots(found, stack, root), 0};
    for (int64_t number = 0; number < count; number++) {
        const knot *at = found[number];
        if (!at) continue;
        result.sum += at->value * (at->cursor - at->shorts + 1);
        for (const short *each = at->shorts; each != at->shorts_end; each++) result.sum += *each;
        for (int i = 0; i < KNOT_LINKS; i++)
            if (at->link[i]) result.sum += (number + i) * at->link[i]->number;
    }
    return result;
}

static __global__ void walk(findings *result, knot **room, knot *root, int64_t count) {
    *result = examine(room, room + count, root, count);
    for (int64_t number = 0; number < count; number++)
        if (room[number]) room[number]->value = room[number]->secret ? 0 : -1;
}

static void random_graph(uint64_t seed, int64_t count) {
    const tangle host = make_tangle(seed, count);
    knot **found = MAKE(knot *, 2 * count);
    const findings expected = examine(found, found + count, host.knots[0], count);
    const ferry_graph graph = ferry_graph_of(host.knots[0], 1, knot_type);
    ferry_deep *copy = upload(&graph);

    const size_t bytes = sizeof(findings) + 2 * count * sizeof(knot *);
    findings *result, seen;
    CHECK_EQUAL(cudaMalloc(&result, bytes), cudaSuccess);
    CHECK_EQUAL(cudaMemset(result, 0, bytes), cudaSuccess);
    walk<<<1, 1>>>(result, reinterpret_cast<knot **>(result + 1), ferry_deep_root(copy, knot),
                   count);
    CHECK_OK(ferry_deep_download(&graph, copy, nullptr));
    test_read_device(&seen, result, sizeof seen);
    CHECK(seen.knots == expected.knots && seen.sum == expected.sum);
    for (int64_t number = 0; number < count; number++)
        CHECK(host.knots[number]->value == (found[number] ? -1 : 7 * number));
    cudaFree(result);
    ferry_deep_free(copy);
    free_made();
}

/* It dawdles first, so that a download that did not wait would miss its work. */
static __global__ void sum_areas(struct mesh *mesh) {
    for (const long long start = clock64(); clock64() - start < 20 * 1000 * 1000;) continue;
    for (int i = threadIdx.x; i < mesh->n_cells; i += blockDim.x) {
        mesh->cell[i].heat = 0;
        for (int j = 0; j < mesh->cell[i].n_faces; j++)
            mesh->cell[i].heat += mesh->cell[i].face[j]->area;
    }
}

static __global__ void relink(struct mesh *mesh) {
    mesh->cell[41].face[2] = mesh->cell[40].face[2];
}

static void mesh_in_stream() {
    struct mesh *mesh = make_mesh(20000);
    const ferry_graph graph = ferry_graph_of(mesh, 1, mesh_type);
    ferry_options options = FERRY_DEFAULTS;
    CHECK_EQUAL(cudaStreamCreateWithFlags(&options.stream, cudaStreamNonBlocking), cudaSuccess);
    ferry_deep *copy;
    CHECK_OK(ferry_deep_upload(&copy, &graph, &options));
    struct mesh *twin = ferry_deep_root(copy, struct mesh);
    sum_areas<<<1, 256, 0, options.stream>>>(twin);
    const ferry_graph heat = ferry_only_member(graph, cell_type, heat);
    CHECK_OK(ferry_deep_download(&heat, copy, &options));
    for (int i = 0; i < mesh->n_cells; i++) CHECK(mesh->cell[i].heat == 30 * i + 15);

    relink<<<1, 1, 0, options.stream>>>(twin);
    CHECK_FAILS(ferry_deep_download(&graph, copy, &options), FERRY_ERROR_SHAPE,
                "mesh->cell[41].face[2] was changed on the device");
    sum_areas<<<1, 256, 0, options.stream>>>(twin);
    CHECK_OK(ferry_deep_free_on(copy, options.stream));
    CHECK_EQUAL(cudaStreamSynchronize(options.stream), cudaSuccess);
    cudaStreamDestroy(options.stream);
    free_made();
}

__global__ static void set_area_late(struct face *face) {
    for (const long long start = clock64(); clock64() - start < 100 * 1000 * 1000;) continue;
    face->area = 7;
}

/* The host must not read managed memory before the stream's kernel has written it. */
static void managed_root(void) {
    struct face *face;
    ferry_options options = FERRY_DEFAULTS;
    CHECK(!cudaMallocManaged(&face, sizeof *face));
    CHECK(!cudaStreamCreateWithFlags(&options.stream, cudaStreamNonBlocking));
    face->area = 1;
    set_area_late<<<1, 1, 0, options.stream>>>(face);
    const ferry_graph graph = ferry_graph_of(face, 1, face_type);
    ferry_deep *copy;
    CHECK_OK(ferry_deep_upload(&copy, &graph, &options));
    CHECK(!cudaStreamSynchronize(options.stream));
    CHECK(PEEK(&ferry_deep_root(copy, struct face)->area) == 7);
    CHECK_OK(ferry_deep_free(copy));
    CHECK(!cudaStreamDestroy(options.stream) && !cudaFree(face));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    managed_root();
    for (uint64_t seed = 0; seed < 20; seed++) random_graph(seed, 1 + 37 * seed);
    random_graph(21, 20000);
    mesh_in_stream();
    return test_finish();
}
