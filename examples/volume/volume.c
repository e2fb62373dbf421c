/* v[x][y][z] on the host and in the kernel: first with fixed sizes, then with run-time sizes. */
#include "example.h"

#include <ferry/kernel.h>

FERRY_INLINE int label(int64_t x, int64_t y, int64_t z) {
    return (int)(x * 1000000 + y * 1000 + z);
}

/* [fixed] */
enum { N = 256 };
static int volume[N][N][N];
typedef int plane[N][N];

FERRY_KERNEL(mark_planes, (x, y, z), (plane *)v) {
    v[x][y][z] += label(x, y, z);
}

static void mark_fixed_volume(void) {
    const ferry_host host = ferry_dense3(&volume[0][0][0], N, N, N);
    ferry_array *a;
    check(ferry_upload(&a, &host, NULL));
    check(ferry_for_each(a, mark_planes(ferry_pointer(a, plane, 1)), NULL));
    check(ferry_download(&host, a, NULL));
    ferry_free(a);
}
/* [/fixed] */

/* [run_time] */
FERRY_KERNEL(mark, (x, y, z), (int ***)v) {
    v[x][y][z] += label(x, y, z);
}

static void mark_volume(int ***v, int nx, int ny, int nz) {
    const ferry_host host = ferry_rows3(v, nx, ny, nz);
    ferry_array *a;
    check(ferry_upload(&a, &host, NULL));
    check(ferry_for_each(a, mark(ferry_pointer(a, int, 3)), NULL));
    check(ferry_download(&host, a, NULL));
    ferry_free(a);
}
/* [/run_time] */

static void start_row(int *row, int length) {
    for (int z = 0; z < length; z++) row[z] = 7 * z;
}

static void check_row(const int *row, int x, int y, int length) {
    for (int z = 0; z < length; z++)
        if (row[z] != 7 * z + label(x, y, z)) die("an element is wrong");
}

static void with_fixed_sizes(void) {
    for (int x = 0; x < N; x++)
        for (int y = 0; y < N; y++) start_row(volume[x][y], N);
    mark_fixed_volume();
    for (int x = 0; x < N; x++)
        for (int y = 0; y < N; y++) check_row(volume[x][y], x, y, N);
    printf("int[%d][%d][%d]: v[1][2][0] = %d\n", N, N, N, volume[1][2][0]);
}

static void with_run_time_sizes(int nx, int ny, int nz) {
    int ***v = (int ***)allocate((size_t)nx, sizeof *v);
    for (int x = 0; x < nx; x++) {
        v[x] = (int **)allocate((size_t)ny, sizeof **v);
        for (int y = 0; y < ny; y++) {
            v[x][y] = (int *)allocate((size_t)nz, sizeof ***v);
            start_row(v[x][y], nz);
        }
    }
    mark_volume(v, nx, ny, nz);
    printf("int *** of %d by %d by %d: v[1][2][0] = %d\n", nx, ny, nz, v[1][2][0]);
    for (int x = 0; x < nx; x++) {
        for (int y = 0; y < ny; y++) {
            check_row(v[x][y], x, y, nz);
            free(v[x][y]);
        }
        free((void *)v[x]);
    }
    free((void *)v);
}

int main(void) {
    use_any_backend();
    with_fixed_sizes();
    with_run_time_sizes(30, 50, 70);
    return 0;
}
