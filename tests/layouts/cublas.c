/* Row-major host matrices, handed to cuBLAS with nothing but what the array says. The values are
 * small whole numbers, so the products are exact. */
#include "fixtures.h"

#include <cublas_v2.h>

#define CUBLAS(call) CHECK_EQUAL(call, CUBLAS_STATUS_SUCCESS)

static const double one = 1, zero = 0;
static cublasHandle_t handle;

typedef struct batch {
    int count, rows, columns;
    double ***matrices; /* a malloc for each matrix and for each row */
    ferry_array *array;
    int leading;
} batch;

static ferry_host host_of(const batch *self) {
    if (self->count == 1) return ferry_rows2(self->matrices[0], self->rows, self->columns);
    return ferry_rows3(self->matrices, self->count, self->rows, self->columns);
}

static batch batch_upload(uint64_t seed, int count, int rows, int columns, size_t alignment) {
    batch self = {count, rows, columns, host_allocate(count, sizeof(double **)), NULL, 0};
    for (int b = 0; b < count; b++) {
        self.matrices[b] = host_allocate(rows, sizeof(double *));
        for (int i = 0; i < rows; i++) {
            double *row = self.matrices[b][i] = host_allocate(columns, sizeof(double));
            for (int j = 0; j < columns; j++) row[j] = (double)test_between(&seed, -9, 9);
        }
    }
    const ferry_host host = host_of(&self);
    CHECK_OK(
        ferry_upload(&self.array, &host,
                     &(ferry_options){.layout = FERRY_COLUMN_MAJOR, .row_alignment = alignment}));
    self.leading = (int)ferry_info_of(self.array).leading_dimension;
    return self;
}

static void batch_free(batch *self) {
    for (int b = 0; b < self->count; b++) {
        for (int i = 0; i < self->rows; i++) free(self->matrices[b][i]);
        free(self->matrices[b]);
    }
    free(self->matrices);
    CHECK_OK(ferry_free(self->array));
}

static void plainly(const batch *a, const batch *b, const batch *c) {
    CUBLAS(cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, c->rows, c->columns, a->columns, &one,
                       ferry_values(a->array), a->leading, ferry_values(b->array), b->leading,
                       &zero, ferry_values(c->array), c->leading));
}

static void by_pointers(const batch *a, const batch *b, const batch *c) {
    CUBLAS(cublasDgemmBatched(handle, CUBLAS_OP_N, CUBLAS_OP_N, c->rows, c->columns, a->columns,
                              &one, ferry_pointer(a->array, const double, 2), a->leading,
                              ferry_pointer(b->array, const double, 2), b->leading, &zero,
                              ferry_pointer(c->array, double, 2), c->leading, c->count));
}

static void by_strides(const batch *a, const batch *b, const batch *c) {
    CUBLAS(cublasDgemmStridedBatched(
        handle, CUBLAS_OP_N, CUBLAS_OP_N, c->rows, c->columns, a->columns, &one,
        ferry_values(a->array), a->leading, ferry_info_of(a->array).batch_stride,
        ferry_values(b->array), b->leading, ferry_info_of(b->array).batch_stride, &zero,
        ferry_values(c->array), c->leading, ferry_info_of(c->array).batch_stride, c->count));
}

static void check_product(void (*multiply)(const batch *, const batch *, const batch *), int count,
                          int m, int k, int n, size_t alignment) {
    batch a = batch_upload(1, count, m, k, alignment), b = batch_upload(2, count, k, n, alignment);
    batch c = batch_upload(3, count, m, n, alignment);
    const ferry_host result = host_of(&c);
    CHECK(alignment ? a.leading > m : a.leading == m);
    multiply(&a, &b, &c);
    CHECK_OK(ferry_download(&result, c.array, NULL));
    for (int at = 0; at < count * m * n; at++) {
        const int which = at / (m * n), i = at / n % m, j = at % n;
        double sum = 0;
        for (int inner = 0; inner < k; inner++)
            sum += a.matrices[which][i][inner] * b.matrices[which][inner][j];
        CHECK(c.matrices[which][i][j] == sum);
    }
    batch_free(&a);
    batch_free(&b);
    batch_free(&c);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    CUBLAS(cublasCreate(&handle));
    check_product(plainly, 1, 37, 101, 53, 0);
    check_product(plainly, 1, 37, 101, 53, 256);
    check_product(by_pointers, 2000, 10, 10, 10, 0);
    check_product(by_strides, 2000, 10, 10, 10, 0);
    check_product(by_pointers, 50, 3, 7, 5, 64);
    check_product(by_strides, 50, 3, 7, 5, 64);
    CUBLAS(cublasDestroy(handle));
    return test_finish();
}
