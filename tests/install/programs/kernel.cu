/* Doubles rows that a kernel reaches through a __device__ variable, and prints them. */
#include "report.h"

__device__ int **table;

__global__ void twice(ferry_shape shape) {
    if (threadIdx.x < ferry_length(shape, blockIdx.x)) table[blockIdx.x][threadIdx.x] *= 2;
}

int main() {
    int first[] = {1, 2, 3}, second[] = {4, 5};
    int *rows[] = {first, second}, lengths[] = {3, 2};
    ferry_host host = ferry_jagged(rows, 2, lengths);
    ferry_array *array;
    check(ferry_upload(&array, &host, NULL));
    check(ferry_bind(table, array, NULL));
    twice<<<2, 32>>>(ferry_shape_of(array));
    if (cudaGetLastError()) return 1;
    check(ferry_download(&host, array, NULL));
    check(ferry_free(array));
    printf("%d %d %d %d %d\n", first[0], first[1], first[2], second[0], second[1]);
}
