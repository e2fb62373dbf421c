/* Sizes past 32 bits, and a device with no memory left. It needs the card to itself. */
#include "gpu.cuh"

#include "extend.h"
#include <ferry/ops.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <vector>

namespace {

constexpr int64_t MIB = int64_t{1} << 20, GIB = 1024 * MIB;

int64_t free_bytes() {
    size_t available, total;
    CHECK_CUDA(cudaMemGetInfo(&available, &total));
    return static_cast<int64_t>(available);
}

/* Its period is odd, so that an index cut to 32 bits finds another value. */
__host__ __device__ int value_at(int64_t index) {
    return static_cast<int>(static_cast<uint32_t>(index % 1000003) * 2654435761U >> 1);
}

constexpr int64_t LONG_ROW = GIB + GIB / 8 + 1, SHORT_ROW = 1000000, SHORT_ROWS = 3800;

/* Row 1 is the long one. The short rows are windows on it, so 20 GB need only 5 on the host. */
__host__ __device__ int64_t start_of(int64_t row) {
    return row == 1 ? 0 : row * 277777;
}

__device__ unsigned long long checked_count;

__global__ void check_and_flip(int **a, ferry_shape shape) {
    const int64_t i = blockIdx.y, length = ferry_length(shape, i);
    unsigned long long right = 0;
    for (int64_t j = blockIdx.x * blockDim.x + threadIdx.x; j < length;
         j += gridDim.x * blockDim.x) {
        right += a[i][j] == value_at(start_of(i) + j);
        a[i][j] = ~a[i][j];
    }
    atomicAdd(&checked_count, right);
}

template <class Body> void in_parallel(ferry_context *context, int64_t count, Body body) {
    ferry_parallel_for_(
        context, count, MIB,
        [](void *user, int64_t first, int64_t last) { (*static_cast<Body *>(user))(first, last); },
        &body);
}

void twenty_gigabytes() {
    struct sysinfo system;
    CHECK_EQUAL(sysinfo(&system), 0);
    if (free_bytes() < 20 * GIB || system.totalram * system.mem_unit < uint64_t{12} * GIB)
        test_skip("it needs 20 GiB on the device and 12 GiB on the host");
    const size_t bytes = LONG_ROW * sizeof(int);
    int *block = static_cast<int *>(
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    CHECK(block != MAP_FAILED);
    madvise(block, bytes, MADV_HUGEPAGE);
    ferry_context_options defaults = {};
    ferry_options options = {};
    ferry_context *context = options.context = test_context(&defaults);
    in_parallel(context, LONG_ROW, [&](int64_t first, int64_t last) {
        for (int64_t i = first; i < last; i++) block[i] = value_at(i);
    });
    std::vector<int *> rows;
    std::vector<int64_t> lengths;
    for (int64_t i = 0; i <= SHORT_ROWS; i++) {
        rows.push_back(block + start_of(i));
        lengths.push_back(i == 1 ? LONG_ROW : SHORT_ROW);
    }

    const ferry_host host = ferry_jagged(rows.data(), rows.size(), lengths.data());
    ferry_array *array, *sums;
    CHECK_OK(ferry_upload(&array, &host, &options));
    const int64_t count = ferry_info_of(array).count;
    CHECK(count > int64_t{1} << 32 && count * int64_t{sizeof(int)} >= 20000000000);
    check_and_flip<<<dim3(128, SHORT_ROWS + 1), 256>>>(ferry_pointer(array, int, 2),
                                                       ferry_shape_of(array));
    unsigned long long checked;
    CHECK_CUDA(cudaMemcpyFromSymbol(&checked, checked_count, sizeof checked));
    CHECK_EQUAL(checked, count);

    /* The last row lies past element 2^32. Its sum and its download are checked by themselves. */
    std::vector<int> last_row(SHORT_ROW);
    int *landing = last_row.data();
    const int64_t origin[] = {SHORT_ROWS, 0};
    const ferry_host tail = ferry_jagged(&landing, 1, &lengths.back());
    CHECK_OK(ferry_download_part(&tail, array, origin, nullptr));
    int64_t sum = 0, reduced;
    for (int64_t j = 0; j < SHORT_ROW; sum += last_row[j++])
        CHECK_EQUAL(last_row[j], ~value_at(start_of(SHORT_ROWS) + j));
    CHECK_OK(ferry_reduce_rows(&sums, array, FERRY_SUM, nullptr));
    test_read_device(&reduced, ferry_pointer(sums, int64_t, 1) + SHORT_ROWS, sizeof reduced);
    CHECK_EQUAL(reduced, sum);

    CHECK_OK(ferry_download(&host, array, nullptr));
    in_parallel(context, LONG_ROW, [&](int64_t first, int64_t last) {
        for (int64_t i = first; i < last; i++) CHECK(block[i] == ~value_at(i));
    });
    drop(&sums);
    drop(&array);
    ferry_context_destroy(context);
    munmap(block, bytes);
}

ferry_status create_bytes(ferry_array **array, int64_t bytes) {
    const ferry_host shape = ferry_dense1(static_cast<char *>(nullptr), bytes);
    return ferry_create(array, &shape, nullptr);
}

/* Takes the device's memory, down to less than `left`. */
std::vector<void *> hoard(int64_t left) {
    std::vector<void *> blocks;
    for (int64_t bytes = free_bytes(); bytes >= 2 * MIB; bytes /= 2) {
        void *block;
        while (free_bytes() - bytes >= left && cudaMalloc(&block, bytes) == cudaSuccess)
            blocks.push_back(block);
    }
    cudaGetLastError();
    return blocks;
}

void exhaustion() {
    /* Ferry keeps these when they are freed, and then no one block of theirs is large enough. */
    ferry_array *kept[8], *array;
    for (ferry_array *&each : kept) CHECK_OK(create_bytes(&each, 32 * MIB));
    scene *stages = scenes_prepare_all();
    std::vector<void *> blocks = hoard(16 * MIB);
    for (ferry_array *&each : kept) drop(&each);
    CHECK_OK(create_bytes(&array, 208 * MIB));
    drop(&array);

    CHECK_FAILS(create_bytes(&array, GIB), FERRY_ERROR_DEVICE_MEMORY,
                "1073741824 bytes are needed");
    CHECK_CUDA(cudaPeekAtLastError());
    printf("%lld MiB are free\n", static_cast<long long>(free_bytes() / MIB));
    CHECK(free_bytes() >= 192 * MIB);

    for (void *block : hoard(0)) blocks.push_back(block);
    std::vector<ferry_array *> crumbs;
    for (int64_t bytes = 32 * MIB; bytes >= 512; bytes /= 2)
        while (!create_bytes(&array, bytes)) crumbs.push_back(array);
    std::vector<ferry_status> statuses;
    for (int i = 0; i < trial_count(); i++) {
        statuses.push_back(trial_at(i)->call(&stages[i]));
        printf("%s: %s\n", trial_at(i)->name, statuses[i] ? ferry_last_error() : "it fitted");
    }
    for (ferry_array *&each : crumbs) drop(&each);
    for (void *block : blocks) CHECK_CUDA(cudaFree(block));
    for (int i = 0; i < trial_count(); i++) {
        if (statuses[i]) CHECK_EQUAL(statuses[i], FERRY_ERROR_DEVICE_MEMORY);
        if (!(trial_at(i)->traits & USES_GLOBAL)) trial_at(i)->verify(&stages[i], statuses[i]);
        trial_run(trial_at(i), &stages[i]);
        CHECK_OK(scene_close(&stages[i]));
    }
    free(stages);
}

/* A reset spares a pool's memory, so Ferry must still free it: that of arrays, and what it keeps.
 */
void memory_after_reset() {
    ferry_shutdown();
    CHECK_CUDA(cudaDeviceReset());
    const int64_t before = free_bytes();
    ferry_array *held, *kept, *pooled;
    CHECK_OK(create_bytes(&held, GIB));
    CHECK_OK(create_bytes(&kept, 60 * MIB));
    CHECK_OK(create_bytes(&pooled, GIB));
    drop(&kept);
    drop(&pooled);
    CHECK_CUDA(cudaDeviceReset());
    drop(&held);
    ferry_shutdown();
    printf("%lld MiB are lost\n", static_cast<long long>((before - free_bytes()) / MIB));
    CHECK(before - free_bytes() < 32 * MIB);
}

} // namespace

int main(int argc, char **argv) {
    run_scenarios(argc, argv,
                  {{"exhaustion", exhaustion},
                   {"twenty_gigabytes", twenty_gigabytes},
                   {"memory_after_reset", memory_after_reset}});
    return test_finish();
}
