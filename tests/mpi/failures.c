/* What goes wrong on one rank is returned on all of them, and the team goes on working. */
#include "late_backend.h"
#include "ranks.h"

#include <ferry/ops.h>
#include <stdio.h>

enum { ROWS = 200 };
static const row_rule rule = {600, ROWS - 1, 700};
static const ferry_status wrong = FERRY_ERROR_ARGUMENT;

/* "rank <the last>: <message>" */
static const char *on_last(const char *message) {
    static char text[200];
    snprintf(text, sizeof text, "rank %d: %s", ranks - 1, message);
    return text;
}

static void test_scatter_refusals(test_rows *rows) {
    const ferry_host host = rows_host(rows);
    const bool is_last = rank == ranks - 1;
    ferry_array *part = (ferry_array *)rows;
    CHECK_FAILS(ferry_mpi_scatter(&part, NULL, &host, 0, NULL, NULL), wrong, "team is NULL");
    CHECK_FAILS(ferry_mpi_scatter(&part, NULL, &host, ranks, team, NULL), wrong, "the root is");
    CHECK_FAILS(ferry_mpi_scatter(&part, NULL, NULL, 0, team, NULL), wrong,
                "rank 0: the argument host is NULL");
    CHECK_FAILS(ferry_mpi_scatter(is_last ? NULL : &part, NULL, &host, 0, team, NULL), wrong,
                on_last("the argument for the new part is NULL"));
    ferry_options narrow = {.context = usual.context, .width = 650};
    CHECK_FAILS(ferry_mpi_scatter(&part, NULL, &host, 0, team, &narrow), FERRY_ERROR_CAPACITY,
                "has length 700");
    CHECK_EQUAL(ferry_last_needed(), 700);
    narrow = (ferry_options){.context = usual.context, .type = is_last ? FERRY_INT8 : FERRY_OPAQUE};
    CHECK_FAILS(ferry_mpi_scatter(&part, NULL, &host, 0, team, &narrow), FERRY_ERROR_RANGE,
                on_last("the int32 at rows[0]"));
    CHECK(!part);

    int *kept = rank ? NULL : rows->data[ROWS - 1];
    if (!rank) rows->data[ROWS - 1] = NULL;
    CHECK_FAILS(ferry_mpi_scatter(&part, NULL, &host, 0, team, &usual), wrong,
                "rank 0: rows[199] is NULL but its length is 700");
    if (!rank) rows->data[ROWS - 1] = kept;
    if (ranks == 1) return;
    CHECK_FAILS(ferry_mpi_scatter(&part, NULL, &host, rank, team, NULL), wrong, "different roots");
    CHECK_FAILS(rank ? ferry_mpi_scatter(&part, NULL, &host, 0, team, NULL)
                     : ferry_mpi_gather(&host, NULL, 0, team, NULL),
                wrong, "same call");
}

static void test_gather_refusals(test_rows *rows, const ferry_array *part) {
    const ferry_host host = rows_host(rows);
    CHECK_FAILS(ferry_mpi_gather(&host, rank == ranks - 1 ? NULL : part, 0, team, &usual), wrong,
                on_last("the argument array is NULL"));
    if (!rank) rows->lengths[ROWS - 1]--;
    CHECK_FAILS(ferry_mpi_gather(&host, part, 0, team, &usual), FERRY_ERROR_SHAPE,
                "rank 0: rows[199] has length 699 in the whole, but 700 in its part");
    if (!rank) rows->lengths[ROWS - 1]++;
    ferry_host other = ferry_crop(host, 0, 0, ROWS - 1);
    CHECK_FAILS(ferry_mpi_gather(&other, part, 0, team, &usual), FERRY_ERROR_SHAPE,
                "the parts have 200 rows, but the whole has 199");
    other = host;
    other.read_only = 1;
    CHECK_FAILS(ferry_mpi_gather(&other, part, 0, team, &usual), wrong, "const");
    other = host;
    other.element = FERRY_ELEMENT(float);
    CHECK_FAILS(ferry_mpi_gather(&other, part, 0, team, &usual), FERRY_ERROR_TYPE, "options.type");
    other = ferry_dense1(rows->lengths, ROWS);
    CHECK_FAILS(ferry_mpi_gather(&other, part, 0, team, &usual), FERRY_ERROR_SHAPE, "axes");
    rows_check(rows, 0, rows->count, 1);
}

/* Only the very last value does not fit, and it travels in a late chunk. */
static void test_gather_out_of_range(void) {
    enum { EACH = 1200000 };
    int *own = calloc(EACH, sizeof *own);
    const size_t count = (size_t)EACH * (size_t)ranks;
    int8_t *all = malloc(count);
    CHECK(own && all);
    memset(all, 7, count);
    own[EACH - 1] = rank == ranks - 1 ? 300 : 0;
    const ferry_host own_host = ferry_dense1(own, EACH), all_host = ferry_dense1(all, count);
    ferry_array *part;
    CHECK_OK(ferry_upload(&part, &own_host, &usual));
    CHECK_FAILS(ferry_mpi_gather(&all_host, part, 0, team, &(ferry_options){.type = FERRY_INT8}),
                FERRY_ERROR_RANGE, on_last("the int32 at rows[1199999] does not fit int8"));
    CHECK(all[0] == 7 && memcmp(all, all + 1, count - 1) == 0);
    CHECK_OK(ferry_free(part));
    free(own);
    free(all);
}

/* The part is in another context than the team's, which is the options' default. */
static void test_idle_options(test_rows *rows, ferry_array *part) {
    const ferry_host host = rows_host(rows);
    const ferry_options padded = {.layout = FERRY_PADDED};
    ferry_array *made, *shared = rank ? NULL : part;
    ferry_deep *copy = NULL;
    CHECK_FAILS(ferry_mpi_gather(&host, part, 0, team, &padded), wrong,
                "rank 0: options.layout does nothing");
    CHECK_FAILS(ferry_mpi_broadcast_deep(&copy, 0, team, &padded), wrong,
                "rank 0: options.layout does nothing");
    CHECK_FAILS(ferry_mpi_broadcast(&shared, 0, team, &(ferry_options){.reserved = {1}}), wrong,
                "rank 0: ferry_options has reserved fields set");
    CHECK_OK(ferry_mpi_broadcast(&shared, 0, team, &padded));
    CHECK_EQUAL(ferry_info_of(shared).layout, rank ? FERRY_PADDED : FERRY_PACKED);
    if (rank) CHECK_OK(ferry_free(shared));
    CHECK_OK(ferry_mpi_rebalance(&made, NULL, part, team, &padded));
    CHECK(ferry_info_of(made).context == ferry_mpi_info_of(team).context);
    CHECK_OK(ferry_mpi_gather(&host, made, 0, team, &padded));
    rows_check(rows, 0, rows->count, 3);
    CHECK_OK(ferry_free(made));
}

static void test_other_refusals(ferry_array *part) {
    const bool is_last = rank == ranks - 1;
    ferry_array *made = NULL, *floats;
    ferry_deep *copy = NULL;
    ferry_mpi_range range;
    CHECK_FAILS(ferry_mpi_broadcast(&made, 0, team, &usual), wrong, "rank 0: the argument array");
    CHECK_FAILS(ferry_mpi_broadcast_deep(&copy, 0, team, &usual), wrong, "rank 0: ");
    CHECK_FAILS(ferry_mpi_range_of(&range, is_last ? NULL : part, team), wrong,
                on_last("the argument part is NULL"));
    if (ranks == 1) return;
    CHECK_OK(ferry_convert(&floats, part, &(ferry_options){.type = FERRY_FLOAT32}));
    CHECK_FAILS(ferry_mpi_rebalance(&made, NULL, is_last ? floats : part, team, &usual),
                FERRY_ERROR_TYPE, "a part holds float32, but the whole holds int32");
    CHECK_OK(ferry_free(floats));
    made = rank ? NULL : part;
    CHECK_FAILS(ferry_mpi_broadcast(&made, 0, team,
                                    &(ferry_options){.context = usual.context, .type = FERRY_INT8}),
                FERRY_ERROR_RANGE, "rank 1: ");
    CHECK(made == (rank ? NULL : part));
}

typedef enum call { SCATTER, GATHER, BROADCAST, REBALANCE, CALLS } call;

static ferry_status make_call(call kind, const ferry_host *host, ferry_array *part) {
    ferry_array *made = kind == BROADCAST && !rank ? part : NULL;
    const ferry_status status =
        kind == SCATTER     ? ferry_mpi_scatter(&made, NULL, host, 0, team, &usual)
        : kind == GATHER    ? ferry_mpi_gather(host, part, 0, team, &usual)
        : kind == BROADCAST ? ferry_mpi_broadcast(&made, 0, team, &usual)
                            : ferry_mpi_rebalance(&made, NULL, part, team, &usual);
    int has_failed = late_has_failed();
    late_fail_call(0);
    MPI_Allreduce(MPI_IN_PLACE, &has_failed, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    CHECK_EQUAL(status != FERRY_OK, has_failed);
    CHECK(!status || strstr(ferry_last_error(), "on purpose"));
    CHECK(made == part || (made == NULL) == (status || kind == GATHER));
    if (made != part) CHECK_OK(ferry_free(made));
    return status;
}

/* The device fails at one call after another, in the first chunk and in later ones. A sender that
 * fails must not put anything but true values in the root's rows. */
static void test_device_failures(void) {
    test_rows rows = rows_on(0, (row_rule){.longest = 20000}, 32 * (int64_t)ranks);
    const ferry_host host = rows_host(&rows);
    ferry_array *part;
    CHECK_OK(ferry_mpi_scatter(&part, NULL, &host, 0, team, &usual));
    for (call kind = SCATTER; kind < CALLS; kind++)
        for (int victim = 0; victim < 2; victim++)
            for (int64_t step = 1;; step += 1 + step / 2) {
                late_fail_call(rank == victim ? step : 0);
                const ferry_status status = make_call(kind, &host, part);
                if (kind == GATHER) rows_check(&rows, 0, rows.count, 1);
                if (!status) break;
            }
    CHECK_OK(ferry_free(part));
    rows_free(&rows);
}

void test_failures(void) {
    test_rows rows = rows_on(0, rule, ROWS);
    test_scatter_refusals(&rows);
    const ferry_host host = rows_host(&rows);
    ferry_array *part;
    CHECK_OK(ferry_mpi_scatter(&part, NULL, &host, 0, team, &usual));
    CHECK_OK(ferry_scale(part, part, 3, NULL));
    test_gather_refusals(&rows, part);
    test_other_refusals(part);
    CHECK_OK(ferry_mpi_gather(&host, part, 0, team, &usual));
    rows_check(&rows, 0, rows.count, 3);
    test_idle_options(&rows, part);
    CHECK_OK(ferry_free(part));
    rows_free(&rows);
    test_gather_out_of_range();
    if (test_backend_is("late")) test_device_failures();
}
