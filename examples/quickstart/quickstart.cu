/* The README's quick start: jagged rows through a plain CUDA kernel. */
#include "example.h"

/* [quickstart] */
#include <ferry/ferry.h>

__global__ void twice(int **a, ferry_shape shape) {
    int i = blockIdx.x;
    for (int j = threadIdx.x; j < ferry_length(shape, i); j += blockDim.x) a[i][j] *= 2;
}

void double_rows(int **data, int n, const int *lengths) {
    ferry_host rows = ferry_jagged(data, n, lengths);
    ferry_array *a;
    if (ferry_upload(&a, &rows, NULL)) die(ferry_last_error());
    twice<<<n, 128>>>(ferry_pointer(a, int, 2), ferry_shape_of(a));
    if (cudaGetLastError()) die("launch failed");
    if (ferry_download(&rows, a, NULL)) die(ferry_last_error());
    ferry_free(a);
}
/* [/quickstart] */

int main() {
    int first[] = {1, 2, 3}, second[] = {4}, *data[] = {first, second};
    const int lengths[] = {3, 1};
    double_rows(data, 2, lengths);
    printf("[%d %d %d] [%d]\n", first[0], first[1], first[2], second[0]);
    return first[0] == 2 && first[1] == 4 && first[2] == 6 && second[0] == 8 ? 0 : 1;
}
