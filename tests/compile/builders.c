/* Every builder, used rightly, in the C that C++ also accepts. It must compile without a warning
 * everywhere. With -DWRONG=<call> it also holds a call that must not compile. */
#include <ferry/ferry.h>

typedef struct row {
    float *data, *end, inline_data[4], **table;
    int count;
    double weight;
} row;

extern float *flat, **rows, ***planes, matrix[4][5], (*pitched)[5], *grid[4][5], (**tuples)[3];
extern int *lengths, **nested, table[4][5];
extern const int64_t sizes[1];
extern char **strings, names[4][8];
extern const char *const *constant_strings;
extern row *structs, **struct_pointers;

typedef struct qualified_row {
    const float *__restrict data, *volatile end;
    volatile int count;
} qualified_row;

extern qualified_row *__restrict qualified_structs;
extern float *__restrict *__restrict restricted, *volatile *const *volatile shaky;
extern const volatile int *__restrict shaky_lengths;

#ifdef __CUDACC__
#define ON_DEVICE __device__
#else
#define ON_DEVICE extern
#endif
ON_DEVICE float **bound, *__restrict *__restrict bound_restricted, *volatile bound_shaky;

#ifndef __cplusplus
extern float *_Atomic *_Atomic atomic_rows;
#endif

void use(ferry_host host);
void describe_everything(int n, size_t m);
float **use_an_array(ferry_array *array);

void describe_everything(int n, size_t m) {
    use(ferry_dense1(flat, 4));
    use(ferry_dense2(rows[0], 4, 5));
    use(ferry_dense2(matrix[0], 4, 5));
    use(ferry_dense3(flat, 4, 5, 6));
    use(ferry_block(flat, 1, sizes, NULL));
    use(ferry_strided(flat, 4, 5, 32));
    use(ferry_padded(flat, 4, 5, lengths));
    use(ferry_csr(flat, 4, lengths));
    use(ferry_rows2(rows, 4, 5));
    use(ferry_jagged(rows, 4, lengths));
    use(ferry_rows2(grid[0], 4, 5));
    use(ferry_jagged(struct_pointers, 4, lengths));
    use(ferry_rows3(planes, 4, 5, 6));
    use(ferry_nested(planes, ferry_fixed(n), ferry_lengths(lengths), ferry_fixed(m)));
    use(ferry_tuples(tuples, 4, ferry_fixed(2)));
    use(ferry_strings(strings, 4));
    use(ferry_jagged(rows, 4, table[0]));
    use(ferry_jagged3(planes, 4, lengths, nested));
    use(ferry_struct_rows(structs, 4, data, count));
    use(ferry_spans(structs, 4, data, end));
    use(ferry_field(ferry_dense1(structs, 4), row, weight));
    use(ferry_strings(constant_strings, m));
    use(ferry_rows(rows, n, ferry_scaled(ferry_offset_array(lengths), 2, 1)));
    use(ferry_rows(nested, m, ferry_head_count(int)));
    use(ferry_flexible_rows(struct_pointers, n, inline_data, count));
    use(ferry_rows(nested, n, ferry_at_most(ferry_until(int, -1), 9)));
    use(ferry_rows(struct_pointers, n, ferry_keep_end(ferry_until_field(row, count, 0))));
    use(ferry_ghosts(ferry_based(ferry_crop(ferry_rows2(rows, n, m), 0, 1, 2), 1, 1), 1));
    use(ferry_jagged(restricted, 4, shaky_lengths));
    use(ferry_rows3(shaky, 4, 5, 6));
    use(ferry_csr(restricted[0], 4, shaky_lengths));
    use(ferry_struct_rows(qualified_structs, 4, data, count));
    use(ferry_spans(qualified_structs, 4, data, end));
#ifndef __cplusplus
    use(ferry_rows2(atomic_rows, 4, 5));
#endif
#ifdef WRONG
    use(WRONG);
#endif
}

float **use_an_array(ferry_array *array) {
    ferry_options options = FERRY_DEFAULTS;
    options.layout = FERRY_PADDED;
    if (ferry_bind(bound, array, &options) || !ferry_pointer(array, float[3], 1)) return NULL;
    if (ferry_bind(bound_restricted, array, NULL) || ferry_bind(bound_shaky, array, NULL))
        return NULL;
    return ferry_pointer(array, float, 2);
}
