/* Rows from rank 0 to every rank's device and back, against flatten, MPI and cudaMemcpy. Rank 0
 * keeps the time and tells the others each step. */
#include "../transfer/sample.h"

#include <ferry/mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOST_RANKS = 64 };

typedef enum step {
    SCATTER,
    GATHER,
    SCATTER_BY_HAND,
    GATHER_BY_HAND,
    CHECK_PART,
    CHECK_BY_HAND,
    PREPARE_BY_HAND,
    MEASURE_MEMORY,
    FREE_PART,
    FREE_ALL,
    STOP
} step;

/* Every buffer of the version by hand is ready before the timing starts. */
typedef struct by_hand {
    int counts[MOST_RANKS], starts[MOST_RANKS], row_counts[MOST_RANKS], first_rows[MOST_RANKS];
    int *flat, *lengths, *device_values, *device_lengths;
    int count, rows;
} by_hand;

static ferry_mpi *team;
static ferry_mpi_info place;
static sample rows; /* on rank 0 */
static uint64_t host_checksum;
static ferry_array *part;
static ferry_mpi_range range;
static by_hand hand;

static int *touched_ints(int64_t count) {
    int *memory = malloc((size_t)count * sizeof *memory + 1);
    BENCH_CHECK(memory != NULL);
    return memset(memory, 1, (size_t)count * sizeof *memory);
}

/* It takes the same ranges as Ferry's last scatter, at no cost. */
static void prepare_by_hand(void) {
    hand.count = (int)ferry_info_of(part).count;
    hand.rows = (int)range.rows;
    MPI_Allgather(&hand.count, 1, MPI_INT, hand.counts, 1, MPI_INT, MPI_COMM_WORLD);
    MPI_Allgather(&hand.rows, 1, MPI_INT, hand.row_counts, 1, MPI_INT, MPI_COMM_WORLD);
    for (int rank = 1; rank < place.ranks; rank++) {
        hand.starts[rank] = hand.starts[rank - 1] + hand.counts[rank - 1];
        hand.first_rows[rank] = hand.first_rows[rank - 1] + hand.row_counts[rank - 1];
    }
    hand.flat = touched_ints(place.rank ? hand.count : rows.count);
    hand.lengths = touched_ints(hand.rows);
    hand.device_values = bare_allocate((size_t)hand.count * sizeof(int));
    hand.device_lengths = bare_allocate((size_t)hand.rows * sizeof(int));
}

static void scatter_by_hand(void) {
    for (int64_t i = 0; i < rows.rows; i++)
        memcpy(hand.flat + rows.offsets[i], rows.data[i], (size_t)rows.lengths[i] * sizeof(int));
    MPI_Scatterv(rows.lengths, hand.row_counts, hand.first_rows, MPI_INT, hand.lengths, hand.rows,
                 MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Scatterv(hand.flat, hand.counts, hand.starts, MPI_INT,
                 place.rank ? hand.flat : MPI_IN_PLACE, hand.count, MPI_INT, 0, MPI_COMM_WORLD);
    bare_copy(hand.device_lengths, hand.lengths, (size_t)hand.rows * sizeof(int));
    bare_copy(hand.device_values, hand.flat, (size_t)hand.count * sizeof(int));
}

static void gather_by_hand(void) {
    bare_copy(hand.flat, hand.device_values, (size_t)hand.count * sizeof(int));
    MPI_Gatherv(place.rank ? hand.flat : MPI_IN_PLACE, hand.count, MPI_INT, hand.flat, hand.counts,
                hand.starts, MPI_INT, 0, MPI_COMM_WORLD);
    for (int64_t i = 0; i < rows.rows; i++)
        memcpy(rows.data[i], hand.flat + rows.offsets[i], (size_t)rows.lengths[i] * sizeof(int));
}

static uint64_t sum_by_place(const int *values, int64_t count, int64_t first) {
    uint64_t sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += (uint32_t)values[i] * (uint64_t)(2 * (first + i) + 1);
    return sum;
}

static uint64_t sum_host_rows(void) {
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int64_t i = 0; i < rows.rows; i++)
        sum += sum_by_place((const int *)(void *)rows.data[i], rows.lengths[i], rows.offsets[i]);
    return sum;
}

static void check_device(const int *values, int64_t count) {
    enum { PIECE = 1 << 20 };
    static int piece[PIECE];
    int64_t first = 0;
    uint64_t own = 0, sum = 0;
    MPI_Exscan(&count, &first, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (!place.rank) first = 0;
    for (int64_t at = 0; at < count; at += PIECE) {
        const int64_t taken = count - at < PIECE ? count - at : PIECE;
        bare_copy(piece, values + at, (size_t)taken * sizeof *piece);
        own += sum_by_place(piece, taken, first + at);
    }
    MPI_Reduce(&own, &sum, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    BENCH_CHECK(place.rank || sum == host_checksum);
}

static void scatter(void) {
    const ferry_host host = sample_host(&rows);
    BENCH_OK(ferry_mpi_scatter(&part, &range, &host, 0, team, NULL));
}

static void gather(void) {
    const ferry_host host = sample_host(&rows);
    BENCH_OK(ferry_mpi_gather(&host, part, 0, team, NULL));
}

static int64_t resident_bytes(void) {
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    BENCH_CHECK(file && fgets(line, sizeof line, file) && !fclose(file));
    return strtoll(line + strcspn(line, " "), NULL, 10) * sysconf(_SC_PAGESIZE);
}

/* Of a team's first scatter: the peak of resident memory over what there was before. Pinned memory
 * is added, as not every system counts it. */
static void measure_memory(void) {
    const int64_t before = resident_bytes();
    scatter();
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    const int64_t peak = usage.ru_maxrss * 1024, now = resident_bytes();
    int64_t own =
        (peak > now ? peak : now) - before + ferry_counters_of(place.context).pinned_bytes;
    if (!bench_on_gpu()) own -= (int64_t)ferry_info_of(part).device_bytes;
    int64_t most = 0;
    MPI_Reduce(&own, &most, 1, MPI_INT64_T, MPI_MAX, 0, MPI_COMM_WORLD);
    bench_at_most("extra host memory of any rank, MB", (double)most / MB, 256);
}

static void free_part(void) {
    BENCH_OK(ferry_free(part));
    part = NULL;
}

static void free_all(void) {
    free_part();
    free(hand.flat);
    free(hand.lengths);
    bare_free(hand.device_values);
    bare_free(hand.device_lengths);
}

/* Rank 0's argument is the step that every rank takes. */
static step take(step next) {
    int code = (int)next;
    MPI_Bcast(&code, 1, MPI_INT, 0, MPI_COMM_WORLD);
    switch ((step)code) {
    case SCATTER: scatter(); break;
    case GATHER: gather(); break;
    case SCATTER_BY_HAND: scatter_by_hand(); break;
    case GATHER_BY_HAND: gather_by_hand(); break;
    case CHECK_PART: check_device(ferry_values(part), ferry_info_of(part).count); break;
    case CHECK_BY_HAND: check_device(hand.device_values, hand.count); break;
    case PREPARE_BY_HAND: prepare_by_hand(); break;
    case MEASURE_MEMORY: measure_memory(); break;
    case FREE_PART: free_part(); break;
    case FREE_ALL: free_all(); break;
    case STOP: break;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return (step)code;
}

static void before(void *user) {
    const step timed = *(step *)user;
    if (timed == SCATTER) take(FREE_PART);
    if (timed == GATHER || timed == GATHER_BY_HAND) sample_wipe(&rows);
    /* OpenMP's threads spin for a while after their work. */
    usleep(30000);
}

static void run(void *user) {
    take(*(step *)user);
}

static void after(void *user) {
    const step timed = *(step *)user;
    if (timed == SCATTER || timed == SCATTER_BY_HAND)
        take(timed == SCATTER ? CHECK_PART : CHECK_BY_HAND);
    else
        BENCH_CHECK(sum_host_rows() == host_checksum);
}

static double time_step(const char *method, step timed) {
    return bench_report(method, rows.bytes,
                        bench_time((bench_job){run, &timed, before, after, .seconds = 0.5}));
}

static void time_rows(const char *kind, recipe how, bool has_targets) {
    how.bytes = bench_on_gpu() ? 1000 * MB : 64 * MB;
    if (!bench_case("%d MB of %s rows, %d ranks", (int)(how.bytes / MB), kind, place.ranks)) return;
    rows = sample_make(how);
    host_checksum = sum_host_rows();
    if (has_targets) take(MEASURE_MEMORY);
    const double scattering = time_step("ferry_mpi_scatter", SCATTER);
    take(PREPARE_BY_HAND);
    bench_at_least("scatter, times as fast",
                   time_step("flatten, MPI_Scatterv, cudaMemcpy", SCATTER_BY_HAND) / scattering,
                   has_targets ? 2 : 0);
    if (bench_is_full()) {
        const double gathering = time_step("ferry_mpi_gather", GATHER);
        bench_at_least("gather, times as fast",
                       time_step("cudaMemcpy, MPI_Gatherv, unflatten", GATHER_BY_HAND) / gathering,
                       0);
    }
    take(FREE_ALL);
    sample_free(&rows);
}

int main(int argc, char **argv) {
    int provided, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank) BENCH_CHECK(freopen("/dev/null", "w", stdout) != NULL);
    bench_start("mpi", rank ? 1 : argc, argv);
    BENCH_OK(ferry_mpi_open(&team, MPI_COMM_WORLD,
                            &(ferry_context_options){.backend = FERRY_BACKEND_ANY}));
    place = ferry_mpi_info_of(team);
    BENCH_CHECK(place.ranks <= MOST_RANKS);
    if (rank) {
        while (take(STOP) != STOP) continue;
    } else {
        time_rows("long", (recipe){.shortest = 58, .longest = 1211}, true);
        if (bench_is_full()) time_rows("short", (recipe){.shortest = 1, .longest = 19}, false);
        take(STOP);
    }
    ferry_mpi_close(team);
    const int code = bench_finish();
    MPI_Finalize();
    return code;
}
