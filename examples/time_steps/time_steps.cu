/* A time-step loop whose kernels and halo exchange replay as one CUDA graph. Two strips of a
 * periodic plate stand for two processes. Each step, their edge rows come down into the host's
 * message buffers, as they would for MPI, and go up into the other strip's ghost rows. */
#include "example.h"

#include <ferry/kernel.h>
#include <math.h>

enum { ROWS = 64, COLUMNS = 512, STEPS = 200 };

FERRY_INLINE double relaxed(double above, double own, double below) {
    return 0.5 * own + 0.25 * (above + below);
}

/* Rows 0 and ROWS + 1 are ghosts. */
FERRY_KERNEL(relax, (y, x), (double **)next, (double **)u) {
    if (y >= 1 && y <= ROWS) next[y][x] = relaxed(u[y - 1][x], u[y][x], u[y + 1][x]);
}

static void check_cuda(cudaError_t error) {
    if (error) die(cudaGetErrorString(error));
}

static double strips[2][ROWS + 2][COLUMNS], messages[2][2][COLUMNS];

/* Each strip's rows `upper` and `lower`, tied to its own messages or to its neighbour's. */
static ferry_pinned *pin_rows(ferry_array *const *grids, int64_t upper, int64_t lower,
                              bool are_ghosts) {
    const int64_t origins[2][2] = {{upper, 0}, {lower, 0}};
    ferry_item items[4] = {};
    for (int k = 0; k < 4; k++) {
        const int strip = k / 2, side = k % 2;
        items[k].host = ferry_dense2(
            are_ghosts ? messages[1 - strip][1 - side] : messages[strip][side], 1, COLUMNS);
        items[k].array = grids[strip];
        items[k].origin = origins[side];
    }
    ferry_pinned *pinned;
    check(ferry_pin(&pinned, items, 4, NULL));
    return pinned;
}

static void simulate() {
    ferry_options options = FERRY_DEFAULTS;
    options.depth = 2;
    ferry_item items[4] = {};
    for (int k = 0; k < 4; k++)
        items[k].host = ferry_dense2(&strips[k % 2][0][0], ROWS + 2, COLUMNS);
    check(ferry_upload_all(items, 4, &options));
    ferry_array *grids[2][2] = {{items[0].array, items[1].array}, {items[2].array, items[3].array}};
    ferry_pinned *edges[2], *ghosts[2];
    for (int turn = 0; turn < 2; turn++) {
        edges[turn] = pin_rows(grids[turn], 1, ROWS, false);
        ghosts[turn] = pin_rows(grids[turn], 0, ROWS + 1, true);
    }

    ferry_options queued = FERRY_DEFAULTS;
    cudaGraph_t graph;
    cudaGraphExec_t two_steps;
    check_cuda(cudaStreamCreate(&queued.stream));
    /* [graph] */
    check_cuda(cudaStreamBeginCapture(queued.stream, cudaStreamCaptureModeGlobal));
    for (int turn = 0; turn < 2; turn++) {
        check(ferry_pull(edges[turn], &queued));
        check(ferry_push(ghosts[turn], &queued));
        for (int strip = 0; strip < 2; strip++) {
            double **u = ferry_pointer(grids[turn][strip], double, 2);
            ferry_array *next = grids[1 - turn][strip];
            check(ferry_for_each(next, relax(ferry_pointer(next, double, 2), u), &queued));
        }
    }
    check_cuda(cudaStreamEndCapture(queued.stream, &graph));
    check_cuda(cudaGraphInstantiateWithFlags(&two_steps, graph, 0));
    for (int step = 0; step < STEPS; step += 2)
        check_cuda(cudaGraphLaunch(two_steps, queued.stream));
    /* [/graph] */
    check(ferry_download_all(items, 2, &queued));

    check_cuda(cudaGraphExecDestroy(two_steps));
    check_cuda(cudaGraphDestroy(graph));
    check_cuda(cudaStreamDestroy(queued.stream));
    for (int turn = 0; turn < 2; turn++) {
        check(ferry_unpin(edges[turn]));
        check(ferry_unpin(ghosts[turn]));
    }
    for (const ferry_item &item : items) ferry_free(item.array);
}

int main() {
    static double plain[2][2 * ROWS][COLUMNS];
    for (int x = 0; x < COLUMNS; x++) strips[0][1][x] = plain[0][0][x] = 1000 + x;
    simulate();

    for (int step = 0; step < STEPS; step++) {
        const auto &u = plain[step % 2];
        for (int y = 0; y < 2 * ROWS; y++)
            for (int x = 0; x < COLUMNS; x++)
                plain[1 - step % 2][y][x] = relaxed(u[(y + 2 * ROWS - 1) % (2 * ROWS)][x], u[y][x],
                                                    u[(y + 1) % (2 * ROWS)][x]);
    }
    for (int y = 0; y < 2 * ROWS; y++)
        for (int x = 0; x < COLUMNS; x++)
            if (!(fabs(strips[y / ROWS][1 + y % ROWS][x] - plain[0][y][x]) < 1e-9))
                die("a cell is wrong");
    printf("after %d steps: %.4f at the source, %.4f in the other strip\n", STEPS, strips[0][1][0],
           strips[1][ROWS][0]);
    return 0;
}
