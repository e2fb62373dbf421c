/* LIBSVM's rows of heart_scale as a CSR matrix, multiplied by cuSPARSE. */
#include "fixtures.h"

#include <cusparse.h>
#include <math.h>
#include <stdio.h>

#define CUSPARSE(call) CHECK_EQUAL(call, CUSPARSE_STATUS_SUCCESS)

/* Features count from 1, so column 0 is empty. */
enum { ROWS = 270, ENTRIES = 3378, COLUMNS = 14 };

typedef struct node {
    int index;
    double value;
} node;

static node *read_row(FILE *file) {
    char line[1024], *at;
    node *row = host_allocate(COLUMNS, sizeof *row), *next = row;
    CHECK(fgets(line, sizeof line, file) != NULL);
    for (strtod(line, &at); strchr(at, ':'); next++) {
        CHECK(next < row + COLUMNS - 1);
        next->index = (int)strtol(at, &at, 10);
        next->value = strtod(at + 1, &at);
    }
    next->index = -1;
    return row;
}

static void multiply(ferry_array *y, const ferry_array *indexes, const ferry_array *values,
                     const ferry_array *x) {
    const float one = 1, zero = 0;
    cusparseHandle_t handle;
    cusparseConstSpMatDescr_t matrix;
    cusparseDnVecDescr_t in, out;
    size_t bytes;
    CUSPARSE(cusparseCreate(&handle));
    CUSPARSE(cusparseCreateConstCsr(&matrix, ROWS, COLUMNS, ferry_info_of(values).count,
                                    ferry_offsets32(indexes, 1), ferry_values(indexes),
                                    ferry_values(values), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                    CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    CUSPARSE(cusparseCreateDnVec(&in, COLUMNS, ferry_values(x), CUDA_R_32F));
    CUSPARSE(cusparseCreateDnVec(&out, ROWS, ferry_values(y), CUDA_R_32F));
    CUSPARSE(cusparseSpMV_bufferSize(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, in,
                                     &zero, out, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, &bytes));
    void *work = gpu_allocate(bytes);
    CUSPARSE(cusparseSpMV(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, in, &zero, out,
                          CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, work));
    gpu_free(work);
    CUSPARSE(cusparseDestroyDnVec(out));
    CUSPARSE(cusparseDestroyDnVec(in));
    CUSPARSE(cusparseDestroySpMat(matrix));
    CUSPARSE(cusparseDestroy(handle));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    FILE *file = fopen(test_data_path("heart_scale"), "r");
    node *rows[ROWS];
    double weights[COLUMNS], scores[ROWS];
    CHECK(file != NULL);
    for (int i = 0; i < ROWS; i++) rows[i] = read_row(file);
    fclose(file);
    for (int j = 0; j < COLUMNS; j++) weights[j] = j * 0.25 - 1;

    const ferry_host nodes = ferry_rows(rows, ROWS, ferry_until_field(node, index, -1));
    const ferry_host host_indexes = ferry_field(nodes, node, index);
    const ferry_host host_values = ferry_field(nodes, node, value);
    const ferry_host host_x = ferry_dense1(weights, COLUMNS), host_y = ferry_dense1(scores, ROWS);
    const ferry_options as_float = {.type = FERRY_FLOAT32};
    ferry_array *indexes, *values, *x, *y;
    CHECK_OK(ferry_upload(&indexes, &host_indexes, &(ferry_options){.offsets32 = 1}));
    CHECK_OK(ferry_upload(&values, &host_values, &as_float));
    CHECK_OK(ferry_upload(&x, &host_x, &as_float));
    CHECK_OK(ferry_create(&y, &host_y, &as_float));
    CHECK_EQUAL(ferry_info_of(values).count, ENTRIES);
    multiply(y, indexes, values, x);
    CHECK_OK(ferry_download(&host_y, y, NULL));

    for (int i = 0; i < ROWS; i++) {
        double sum = 0;
        for (const node *at = rows[i]; at->index != -1; at++) sum += at->value * weights[at->index];
        CHECK(fabs(scores[i] - sum) < 1e-5);
        free(rows[i]);
    }
    CHECK_OK(ferry_free(indexes));
    CHECK_OK(ferry_free(values));
    CHECK_OK(ferry_free(x));
    CHECK_OK(ferry_free(y));
    return test_finish();
}
