/* Rows from rank 0 to every rank's device, beside flattening, MPI_Scatterv and cudaMemcpy. Rank 0
 * runs the harness, and tells the others each step. */
#include "device.hpp"
#include "sample.hpp"

#include <cstring>
#include <ferry/mpi.h>
#include <numeric>
#include <omp.h>
#include <utility>

#ifdef BENCH_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace {

enum step { SCATTER, FREE_PART, PREPARE, SCATTER_BY_HAND, SPOIL, CHECK, STOP };

ferry_mpi *team;
ferry_mpi_info place;
const sample *data; /* on rank 0 */
ferry_array *part;
ferry_mpi_range range;
void *values; /* of the latest scatter, on this rank's device */
int are_all_right;

/* It takes the ranges of Ferry's last scatter, and has its buffers ready. */
struct by_hand {
    std::vector<int> counts, starts, row_counts, first_rows, lengths;
    int *flat, count;
    char *device;

    void prepare() {
        count = static_cast<int>(ferry_info_of(part).count);
        lengths.resize(range.rows);
        for (std::vector<int> *each : {&counts, &starts, &row_counts, &first_rows})
            each->resize(place.ranks);
        const int rows = static_cast<int>(range.rows);
        MPI_Allgather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, MPI_COMM_WORLD);
        MPI_Allgather(&rows, 1, MPI_INT, row_counts.data(), 1, MPI_INT, MPI_COMM_WORLD);
        std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
        std::exclusive_scan(row_counts.begin(), row_counts.end(), first_rows.begin(), 0);
        flat = reinterpret_cast<int *>(scratch(memory::heap, data ? data->bytes() : bytes()));
        device = scratch(memory::device, bytes() + range.rows * int64_t{sizeof(int)});
    }

    int64_t bytes() const {
        return count * int64_t{sizeof(int)};
    }

    void scatter() {
        for (int64_t row = 0; data && row < data->count(); row++)
            memcpy(flat + data->offsets[row], data->rows[row], data->row_bytes(row));
        MPI_Scatterv(data ? data->lengths.data() : nullptr, row_counts.data(), first_rows.data(),
                     MPI_INT, lengths.data(), row_counts[place.rank], MPI_INT, 0, MPI_COMM_WORLD);
        MPI_Scatterv(flat, counts.data(), starts.data(), MPI_INT, data ? MPI_IN_PLACE : flat, count,
                     MPI_INT, 0, MPI_COMM_WORLD);
        queue_copy(device, flat, bytes());
        copy_and_wait(device + bytes(), lengths.data(), range.rows * int64_t{sizeof(int)});
        values = device;
    }
} hand;

void scatter_by_ferry() {
    const ferry_host host = data ? data->host() : ferry_host{};
    check(ferry_mpi_scatter(&part, &range, &host, 0, team, nullptr));
    values = ferry_values(part);
}

/* Every rank can work out what its own rows should hold. */
sample own_rows() {
    const std::vector<int> all = lengths_between(58, 1211, large_bytes() / int64_t{sizeof(int)});
    sample own({all.begin() + range.first_row, all.begin() + range.first_row + range.rows});
    own.expected = ints_from([](int64_t row, int j) { return any_int(range.first_row + row, j); });
    return own;
}

void check_parts() {
    const int is_right = own_rows().on_device(values).is_right();
    MPI_Reduce(&is_right, &are_all_right, 1, MPI_INT, MPI_LAND, 0, MPI_COMM_WORLD);
}

/* Rank 0's argument is the step that every rank takes. */
int take(int next) {
    MPI_Bcast(&next, 1, MPI_INT, 0, MPI_COMM_WORLD);
    switch (next) {
    case SCATTER: scatter_by_ferry(); break;
    case FREE_PART: check(ferry_free(std::exchange(part, nullptr))); break;
    case PREPARE: hand.prepare(); break;
    case SCATTER_BY_HAND: hand.scatter(); break;
    case SPOIL: own_rows().on_device(values).spoil(); break;
    case CHECK: check_parts(); break;
    }
    /* On the other ranks too, OpenMP's threads would spin through the next scatter. */
    if (next == CHECK) omp_pause_resource_all(omp_pause_soft);
    MPI_Barrier(MPI_COMM_WORLD);
    return next;
}

void time_scatter() {
    data = &long_rows();
    const auto is_right = [] {
        take(CHECK);
        return are_all_right != 0;
    };
    const outcome scattered = {[] { take(SPOIL); }, is_right};
    measure(FERRY, data->bytes(), {[] { take(SCATTER); }, scattered, [] { take(FREE_PART); }});
    take(PREPARE);
    measure({"by hand", 2}, data->bytes(), {[] { take(SCATTER_BY_HAND); }, scattered});
}

const table mpi([] { run_case("mpi: scatter to four ranks", time_scatter); });

} // namespace

/* NOLINTNEXTLINE(bugprone-exception-escape): mpiexec then ends the other ranks */
int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    use_any_backend();
    ferry_context_options options = {};
    options.backend = FERRY_BACKEND_ANY;
    check(ferry_mpi_open(&team, MPI_COMM_WORLD, &options));
    place = ferry_mpi_info_of(team);
#ifdef BENCH_WITH_CUDA
    if (on_gpu()) check_cuda(cudaSetDevice(place.device));
#endif
    if (place.rank) {
        while (take(STOP) != STOP) continue;
    } else {
        run_tables();
        take(STOP);
    }
    ferry_free(part);
    ferry_mpi_close(team);
    MPI_Finalize();
}
