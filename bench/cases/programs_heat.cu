/* A whole program: heat spreads through a cube that the host keeps as a double ***, on one core.
 * Each step the six faces come down as messages, the host turns those into ghost cells, and they go
 * back. Now and then the whole field comes down. */
#include "child.hpp"
#include "device.hpp"

#include <algorithm>
#include <cstring>

namespace {

/* ---- What both versions share ---- */

constexpr int STEPS = 200, STEPS_A_SNAPSHOT = 50, FACES = 6;
static_assert(STEPS_A_SNAPSHOT % 2 == 0, "snapshots are taken from the first of the two grids");

/* The inner cells are 1 to n on each axis. */
struct cube {
    explicit cube(int inner) : n(inner), side(inner + 2), u(new double **[side]) {
        for (int i = 0; i < side; i++) {
            u[i] = new double *[side];
            for (int j = 0; j < side; j++) u[i][j] = new double[side];
        }
    }
    cube(const cube &) = delete;
    ~cube() {
        for (int i = 0; i < side; i++) {
            for (int j = 0; j < side; j++) delete[] u[i][j];
            delete[] u[i];
        }
        delete[] u;
    }

    void start() {
        samples.clear();
        for (int i = 0; i < side; i++)
            for (int j = 0; j < side; j++)
                for (int k = 0; k < side; k++) u[i][j][k] = (i * 7 + j * 3 + k) & 31;
    }

    /* It stands for MPI: each face arrives at the opposite one, a little cooler. */
    void exchange(double *incoming, const double *outgoing) const {
        const int cells = n * n;
        for (int face = 0; face < FACES; face++)
            for (int at = 0; at < cells; at++)
                incoming[face * cells + at] = 0.99 * outgoing[(face ^ 1) * cells + at];
    }

    void observe() {
        for (int i = 1; i <= n; i++) samples.push_back(u[i][i][i]);
    }

    uint64_t digest() const {
        uint64_t sum = 0, count = 0;
        const auto add = [&](double value) {
            uint64_t bits;
            memcpy(&bits, &value, sizeof bits);
            sum += hash(bits + count++);
        };
        for (const double value : samples) add(value);
        for (int i = 0; i < side; i++)
            for (int j = 0; j < side; j++)
                for (int k = 0; k < side; k++) add(u[i][j][k]);
        return sum;
    }

    const int n, side;
    double ***const u;
    std::vector<double> samples;
};

template <class Body> __global__ void each_cell(int n, Body body) {
    for (int k = threadIdx.x; k < n; k += blockDim.x) body(blockIdx.y, blockIdx.x, k);
}

/* Queues body(i, j, k) for `planes` planes of n by n, with subscripts from 0. */
template <class Body> void launch(int planes, int n, Body body) {
    if (on_gpu()) return each_cell<<<dim3(n, planes), 128, 0, side_stream()>>>(n, body);
    for (int i = 0; i < planes; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) body(i, j, k);
}

/* ---- With Ferry ---- */

struct relax_rows {
    double ***__restrict__ next, ***__restrict__ u;
    __host__ __device__ void operator()(int i, int j, int k) const {
        i++, j++, k++;
        next[i][j][k] = (u[i - 1][j][k] + u[i + 1][j][k] + u[i][j - 1][k] + u[i][j + 1][k] +
                         u[i][j][k - 1] + u[i][j][k + 1]) *
                        (1.0 / 6);
    }
};

/* The faces `depth` cells in from the outside: 0 for the ghost cells. */
ferry_pinned *pin_faces(ferry_array *grid, double *messages, int n, int depth) {
    ferry_item items[FACES] = {};
    int64_t origins[FACES][3];
    for (int face = 0; face < FACES; face++) {
        int64_t size[] = {n, n, n}, *origin = origins[face];
        origin[0] = origin[1] = origin[2] = size[face / 2] = 1;
        origin[face / 2] = face % 2 ? n + 1 - depth : depth;
        items[face].host = ferry_dense3(messages + face * n * n, size[0], size[1], size[2]);
        items[face].array = grid;
        items[face].origin = origin;
    }
    ferry_pinned *pinned;
    check(ferry_pin(&pinned, items, FACES, nullptr));
    return pinned;
}

void run_with_ferry(cube &host) {
    const int n = host.n;
    std::vector<double> outgoing(FACES * n * n), incoming(FACES * n * n);
    ferry_options queued = {};
    queued.stream = side_stream();
    ferry_item whole = {};
    whole.host = ferry_rows3(host.u, host.side, host.side, host.side);
    ferry_array *grids[2];
    ferry_pinned *field, *edges[2], *ghosts[2];
    for (int turn = 0; turn < 2; turn++) {
        check(ferry_create(&grids[turn], &whole.host, nullptr));
        edges[turn] = pin_faces(grids[turn], outgoing.data(), n, 1);
        ghosts[turn] = pin_faces(grids[turn], incoming.data(), n, 0);
    }
    whole.array = grids[0];
    check(ferry_pin(&field, &whole, 1, nullptr));
    check(ferry_push(field, nullptr));
    for (int step = 1, turn = 0; step <= STEPS; step++, turn = 1 - turn) {
        check(ferry_pull(edges[turn], &queued));
        check(ferry_pin_wait(edges[turn], &queued));
        host.exchange(incoming.data(), outgoing.data());
        check(ferry_push(ghosts[turn], &queued));
        double ***next = ferry_pointer(grids[1 - turn], double, 3);
        launch(n, n, relax_rows{next, ferry_pointer(grids[turn], double, 3)});
        if (step % STEPS_A_SNAPSHOT) continue;
        check(ferry_pull(field, nullptr));
        host.observe();
    }
    for (ferry_pinned *each : {field, edges[0], edges[1], ghosts[0], ghosts[1]})
        check(ferry_unpin(each));
    for (ferry_array *each : grids) check(ferry_free(each));
}

/* ---- By hand ---- */

struct relax_flat {
    double *__restrict__ next;
    const double *__restrict__ u;
    int side;
    __host__ __device__ void operator()(int i, int j, int k) const {
        const int plane = side * side, at = (i + 1) * plane + (j + 1) * side + k + 1;
        next[at] =
            (u[at - plane] + u[at + plane] + u[at - side] + u[at + side] + u[at - 1] + u[at + 1]) *
            (1.0 / 6);
    }
};

/* The kernel itself writes the pinned messages, or at a depth of 0 reads them. */
struct move_faces {
    double *u, *messages;
    int n, depth;
    __host__ __device__ void operator()(int face, int a, int b) const {
        const int side = n + 2, axis = face / 2, cut = face % 2 ? n + 1 - depth : depth;
        const int i = axis == 0 ? cut : a + 1, k = axis == 2 ? cut : b + 1;
        const int j = axis == 0 ? a + 1 : axis == 1 ? cut : b + 1;
        double &cell = u[(i * side + j) * side + k], &sent = messages[(face * n + a) * n + b];
        depth ? sent = cell : cell = sent;
    }
};

/* One plane crosses the bus while the core copies another, in a buffer that stays in its cache. */
void upload_field(double *grid, const cube &host, double *buffers) {
    const int side = host.side, plane = side * side;
    for (int i = 0; i < side; i++) {
        double *buffer = buffers + i % 2 * plane;
        for (int j = 0; j < side; j++) std::copy_n(host.u[i][j], side, buffer + j * side);
        wait_for(side_stream());
        queue_copy(grid + i * plane, buffer, plane * sizeof *grid, side_stream());
    }
}

void download_field(cube &host, const double *grid, double *buffers) {
    const int side = host.side, plane = side * side;
    for (int i = -1; i < side; i++) {
        wait_for(side_stream());
        if (const int next = i + 1; next < side)
            queue_copy(buffers + next % 2 * plane, grid + next * plane, plane * sizeof *grid,
                       side_stream());
        for (int j = 0; i >= 0 && j < side; j++)
            std::copy_n(buffers + i % 2 * plane + j * side, side, host.u[i][j]);
    }
}

void run_by_hand(cube &host) {
    const int n = host.n, plane = host.side * host.side, cells = plane * host.side;
    auto *u = reinterpret_cast<double *>(scratch(memory::device, 2 * sizeof(double) * cells));
    auto *buffers = reinterpret_cast<double *>(
        scratch(memory::pinned, (2 + 2 * FACES) * sizeof(double) * plane));
    double *next = u + cells, *outgoing = buffers + 2 * plane, *incoming = outgoing + FACES * n * n;
    upload_field(u, host, buffers);
    for (int step = 1; step <= STEPS; step++) {
        launch(FACES, n, move_faces{u, outgoing, n, 1});
        wait_for(side_stream());
        host.exchange(incoming, outgoing);
        launch(FACES, n, move_faces{u, incoming, n, 0});
        launch(n, n, relax_flat{next, u, host.side});
        std::swap(u, next);
        if (step % STEPS_A_SNAPSHOT) continue;
        download_field(host, u, buffers);
        host.observe();
    }
}

/* ---- The case ---- */

const role simulation("heat in a cube", [] {
    cube host(on_gpu() ? static_cast<int>(scaled(256)) : 32);
    host.start();
    run_by_hand(host);
    const uint64_t expected = host.digest();
    const outcome same = {[&] { host.u[1][1][1]++; }, [&] { return host.digest() == expected; }};
    const action start = [&] { host.start(); };
    const int64_t bytes = int64_t{sizeof(double)} * host.side * host.side * host.side;
    measure(FERRY, bytes, {[&] { run_with_ferry(host); }, same, start});
    measure({"by hand", 2}, bytes, {[&] { run_by_hand(host); }, same, start});
});

const table heat([] {
    run_case("programs: a simulation on one core", [] { run_child(simulation, {1}); });
});

} // namespace
