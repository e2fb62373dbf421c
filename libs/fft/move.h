/* The two passes around a transform, as rules that the CPU and CUDA both compile. */
#ifndef FFT_MOVE_H
#define FFT_MOVE_H

#include "backend/rules/locate.h"

/* Multiplies adjacent reals. `to` may be `from`. */
typedef struct scale_job {
    void *to;
    const void *from;
    double factor;
    bool is_double;
} scale_job;

FOLDED void scale_reals(void *to, const void *from, int64_t count, double factor, bool is_double) {
    for (int64_t i = 0; i < count; i++) {
        if (is_double)
            ((double *)to)[i] = ((const double *)from)[i] * factor;
        else
            ((float *)to)[i] = ((const float *)from)[i] * (float)factor;
    }
}

/* Copies elements between an array in any layout and rows that the library can work on, and
 * multiplies them on the way. An item is an element, by its ordinal. */
typedef struct move_job {
    ferry_shape array;
    char *rows;
    const int64_t *row_starts; /* bytes from `rows`; NULL if they are `pitch_bytes` apart */
    int64_t pitch_bytes;
    double factor; /* 0 divides by the length of the element's row */
    bool is_double, gathers;
} move_job;

FOLDED void move_items(const move_job *job, int64_t first, int64_t last) {
    const ferry_shape *array = &job->array;
    const int axis = array->rank - 1;
    const ferry_shape_axis own = array->axes[axis];
    const int64_t size = array->element_size;
    const int64_t reals = size == (job->is_double ? 8 : 4) ? 1 : 2;
    while (first < last) {
        const int64_t row = axis ? ferry_axis_row(own, first, 0, array->axes[axis - 1].total) : 0;
        const int64_t index = first - ferry_axis_offset(own, row);
        const int64_t length = ferry_axis_length(own, row);
        const int64_t count = own.stride == 1 ? min64(length - index, last - first) : 1;
        const int64_t position = array->packed ? first : locate_entry(array, axis, first).position;
        char *stored = address_plus(array->values, position * size);
        char *staged = job->rows + index * size +
                       (job->row_starts ? job->row_starts[row] : row * job->pitch_bytes);
        scale_reals(job->gathers ? staged : stored, job->gathers ? stored : staged, count * reals,
                    job->factor != 0 ? job->factor : 1 / (double)length, job->is_double);
        /* cuFFT loads the padding after a real row, though it ignores it, and checkers would
         * object. */
        if (job->gathers && reals == 1 && index + count == length)
            memset(staged + count * size, 0, (size_t)((2 - length % 2) * size));
        first += count;
    }
}

#ifdef __cplusplus
extern "C" {
#endif

/* Each returns a cudaError_t. */
struct CUstream_st;
int scale_on_cuda(const scale_job *job, int64_t count, struct CUstream_st *stream);
int move_on_cuda(const move_job *job, int64_t count, struct CUstream_st *stream);

#ifdef __cplusplus
}
#endif

#endif
