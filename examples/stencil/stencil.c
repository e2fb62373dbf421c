/* Heat diffusion on a double *** with ghost cells, u[-1][-1][-1] to u[NX][NY][NZ]. The kernel and
 * the plain loop that checks it share one function, subscripts and all. The box is periodic in z
 * by way of the host, as it would be in a halo exchange between processes. */
#include "example.h"

#include <ferry/kernel.h>
#include <math.h>

enum { NX = 24, NY = 20, NZ = 16, STEPS = 20 };

FERRY_INLINE double relaxed(double ***u, int64_t x, int64_t y, int64_t z) {
    return 0.4 * u[x][y][z] + 0.1 * (u[x - 1][y][z] + u[x + 1][y][z] + u[x][y - 1][z] +
                                     u[x][y + 1][z] + u[x][y][z - 1] + u[x][y][z + 1]);
}

FERRY_KERNEL(relax, (x, y, z), (double ***)next, (double ***)u) {
    if (x >= 0 && x < NX && y >= 0 && y < NY && z >= 0 && z < NZ)
        next[x][y][z] = relaxed(u, x, y, z);
}

static double ***grid_make(void) {
    double ***u = (double ***)allocate(NX + 2, sizeof *u) + 1;
    for (int x = -1; x <= NX; x++) {
        u[x] = (double **)allocate(NY + 2, sizeof **u) + 1;
        for (int y = -1; y <= NY; y++) u[x][y] = (double *)allocate(NZ + 2, sizeof ***u) + 1;
    }
    u[NX / 2][NY / 2][0] = 1000;
    return u;
}

static void grid_free(double ***u) {
    for (int x = -1; x <= NX; x++) {
        for (int y = -1; y <= NY; y++) free(u[x][y] - 1);
        free((void *)(u[x] - 1));
    }
    free((void *)(u - 1));
}

static void move_face(ferry_array *grid, int to_z, int from_z) {
    static double buffer[NX][NY];
    const ferry_host face = ferry_dense3(&buffer[0][0], NX, NY, 1);
    const int64_t from[] = {0, 0, from_z}, to[] = {0, 0, to_z};
    check(ferry_download_part(&face, grid, from, NULL));
    check(ferry_refresh_part(grid, &face, to, NULL));
}

static void diffuse(double ***u) {
    const ferry_host host = ferry_ghosts(ferry_rows3(u, NX, NY, NZ), 1);
    ferry_array *grids[2];
    check(ferry_upload(&grids[0], &host, NULL));
    check(ferry_create_like(&grids[1], grids[0], NULL));
    for (int step = 0; step < STEPS; step++) {
        ferry_array *now = grids[step % 2], *next = grids[1 - step % 2];
        move_face(now, -1, NZ - 1);
        move_face(now, NZ, 0);
        check(ferry_for_each(
            next, relax(ferry_pointer(next, double, 3), ferry_pointer(now, double, 3)), NULL));
    }
    check(ferry_download(&host, grids[STEPS % 2], NULL));
    ferry_free(grids[0]);
    ferry_free(grids[1]);
}

static void plain_step(double ***next, double ***u) {
    for (int x = 0; x < NX; x++) {
        for (int y = 0; y < NY; y++) {
            u[x][y][-1] = u[x][y][NZ - 1];
            u[x][y][NZ] = u[x][y][0];
            for (int z = 0; z < NZ; z++) next[x][y][z] = relaxed(u, x, y, z);
        }
    }
}

int main(void) {
    use_any_backend();
    double ***u = grid_make(), ***plain[] = {grid_make(), grid_make()};
    diffuse(u);
    for (int step = 0; step < STEPS; step++) plain_step(plain[1 - step % 2], plain[step % 2]);

    for (int x = 0; x < NX; x++)
        for (int y = 0; y < NY; y++)
            for (int z = 0; z < NZ; z++)
                if (!(fabs(u[x][y][z] - plain[STEPS % 2][x][y][z]) < 1e-9)) die("a cell is wrong");
    printf("after %d steps: %.4f at the source, %.4f across the periodic face\n", STEPS,
           u[NX / 2][NY / 2][0], u[NX / 2][NY / 2][NZ - 1]);
    grid_free(u);
    grid_free(plain[0]);
    grid_free(plain[1]);
    return 0;
}
