/* What is over a stated limit is refused at once, under a cap on memory and on processor time. */
#include "trial.h"

#include <ferry/batches.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define POWER(bits) ((int64_t)1 << (bits))

static void set_caps(void) {
    test_cap_memory(POWER(30));
    CHECK_EQUAL(setrlimit(RLIMIT_CPU, &(struct rlimit){5, 5}), 0);
}

/* By default a sanitizer ends the program where malloc would return NULL. */
const char *__asan_default_options(void) {
    return "allocator_may_return_null=1";
}

const char *__tsan_default_options(void) {
    return __asan_default_options();
}

static void refuse(int line, ferry_host host, ferry_options options, ferry_status status,
                   const char *message) {
    ferry_array *array;
    test_check_status(__FILE__, line, "the upload", ferry_upload(&array, &host, &options), status,
                      message);
    test_check_status(__FILE__, line, "the creation", ferry_create(&array, &host, &options), status,
                      message);
    CHECK(array == NULL);
}
#define REFUSE(host, status, message) refuse(__LINE__, host, (ferry_options){0}, status, message)

static int one[1], *table[] = {one, one, one};

static void ranks(void) {
    const int wrong[] = {0, -1, FERRY_MAX_RANK + 1, INT32_MAX};
    for (int i = 0; i < COUNT(wrong); i++) {
        ferry_host host = ferry_dense1(&one[0], 1);
        host.rank = wrong[i];
        REFUSE(host, FERRY_ERROR_ARGUMENT, "it must be 1 to 8");
    }
}

static int64_t one_each(int axis, const int64_t *index, const void *entry, void *user) {
    (void)axis, (void)index, (void)entry, (void)user;
    return 1;
}

static void sizes(void) {
    REFUSE(ferry_dense1(&one[0], INT64_MAX), FERRY_ERROR_ARGUMENT, "2^48");
    REFUSE(ferry_dense1(&one[0], (size_t)-1), FERRY_ERROR_ARGUMENT, "negative");
    REFUSE(ferry_dense1(&one[0], POWER(47)), FERRY_ERROR_ARGUMENT, "2^48");
    REFUSE(ferry_dense3(&one[0], POWER(32), POWER(32), POWER(32)), FERRY_ERROR_ARGUMENT, "2^48");
    const int64_t long_rows[] = {POWER(45), POWER(45), POWER(45)};
    REFUSE(ferry_jagged(&table[0], 3, long_rows), FERRY_ERROR_ARGUMENT, "2^48");
    REFUSE(ferry_dense2(&one[0], POWER(22), POWER(22)), FERRY_ERROR_DEVICE_MEMORY, "are needed");
    REFUSE(ferry_rows2(&table[0], POWER(42), 1), FERRY_ERROR_DEVICE_MEMORY, "are needed");
    REFUSE(ferry_rows(&table[0], POWER(42), ferry_length_callback(one_each, NULL)),
           FERRY_ERROR_HOST_MEMORY, "out of host memory");
    ferry_host wide = ferry_dense1(&one[0], 1);
    wide.element = ferry_make_element(POWER(31), 1, FERRY_OPAQUE);
    REFUSE(wide, FERRY_ERROR_ARGUMENT, "2^30");
    CHECK_FAILS(ferry_memcpy(one, table, (size_t)-1, NULL), FERRY_ERROR_ARGUMENT, "2^48");

    /* Nothing at all is no burden, however many rows it has. */
    const ferry_host nothing = ferry_dense2(&one[0], POWER(47), 0);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &nothing, NULL));
    CHECK_OK(ferry_download(&nothing, array, NULL));
    CHECK_OK(ferry_free(array));
}

static void many_arrays(void) {
    enum { ITEMS = 20000 };
    static ferry_item items[ITEMS];
    ferry_pinned *pinned;
    CHECK_FAILS(ferry_refresh_all(items, POWER(31), NULL), FERRY_ERROR_ARGUMENT, "2^31 - 1");
    CHECK_FAILS(ferry_upload_all(items, POWER(31), NULL), FERRY_ERROR_ARGUMENT, "2^31 - 1");
    CHECK_FAILS(ferry_pin(&pinned, items, POWER(31), NULL), FERRY_ERROR_ARGUMENT, "2^31 - 1");
    CHECK_FAILS(ferry_memcpy_all(&(ferry_copy){0}, POWER(31), NULL), FERRY_ERROR_ARGUMENT,
                "2^31 - 1");
    /* Each is within the limit, and their sum is past 2^63. */
    const ferry_options vast[] = {{.capacity = POWER(45)}, {.row_capacity = POWER(47)}};
    for (int k = 0; k < COUNT(vast); k++) {
        for (int i = 0; i < ITEMS; i++) items[i].host = ferry_jagged(&table[0], 1, one);
        CHECK_FAILS(ferry_upload_all(items, ITEMS, &vast[k]), FERRY_ERROR_DEVICE_MEMORY,
                    "out of device memory");
    }
    const int64_t sides[] = {POWER(30)};
    const ferry_length_rule side = ferry_lengths(sides);
    REFUSE(ferry_blocks(&table[0], 1, ferry_fixed(1), ferry_scaled(side, POWER(17), 0)),
           FERRY_ERROR_ARGUMENT, "2^48");
    REFUSE(ferry_blocks(&table[0], 1, side, side, side), FERRY_ERROR_HOST_MEMORY,
           "out of host memory");
}

static void room(void) {
    const int lengths[] = {1, 0, 1};
    const ferry_host rows = ferry_jagged(&table[0], 3, lengths);
    const ferry_options over[] = {
        {.width = INT64_MAX}, {.capacity = -1}, {.row_capacity = POWER(49)}};
    for (int i = 0; i < COUNT(over); i++)
        refuse(__LINE__, rows, over[i], FERRY_ERROR_ARGUMENT, "2^48");
    const ferry_options vast[] = {{.width = POWER(48)},
                                  {.capacity = POWER(48)},
                                  {.row_capacity = POWER(48)},
                                  {.width = POWER(48), .row_capacity = POWER(48)}};
    for (int i = 0; i < COUNT(vast); i++)
        refuse(__LINE__, rows, vast[i], FERRY_ERROR_DEVICE_MEMORY, "out of device memory");
    ferry_array *array;
    CHECK_FAILS(ferry_create_appendable(&array, FERRY_ELEMENT(int), POWER(20), POWER(20), NULL),
                FERRY_ERROR_DEVICE_MEMORY, "are needed");
}

/* The row ends at a page that cannot be read. */
static void unterminated_rows(void) {
    const size_t page = (size_t)getpagesize();
    char *text = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(text != MAP_FAILED && mprotect(text + page, page, PROT_NONE) == 0);
    memset(text, 'x', page);
    char *strings[] = {"fine", text};
    REFUSE(ferry_rows(&strings[0], 2, ferry_at_most(ferry_until(char, 0), (int64_t)page)),
           FERRY_ERROR_ARGUMENT, "rows[1] has no sentinel");
    int *numbers[] = {(int *)text};
    REFUSE(ferry_rows(&numbers[0], 1, ferry_at_most(ferry_until(int, -1), (int64_t)page / 4)),
           FERRY_ERROR_ARGUMENT, "rows[0] has no sentinel");
    munmap(text, 2 * page);
}

static ferry_status never_called(const ferry_batch *batch, void *user) {
    (void)batch, (void)user;
    test_fail(__FILE__, __LINE__, "a batch ran");
}

static void batch_budget(void) {
    const int64_t lengths[] = {1, 1, POWER(40)};
    const ferry_host rows = ferry_jagged(&table[0], 3, lengths);
    const ferry_batch_job job = {.function = never_called, .budget_bytes = POWER(26)};
    CHECK_FAILS(ferry_for_batches(NULL, &rows, &job, NULL), FERRY_ERROR_CAPACITY, "rows[2]");
    CHECK(ferry_last_needed() >= POWER(42));
}

FERRY_STRUCT(node_type, scene_node) {
    FERRY_VALUES(values, FERRY_COUNT(count));
}

static void struct_counts(void) {
    const scene_node node = {1, one, NULL};
    const ferry_graph graph = ferry_graph_of(&node, POWER(60), node_type);
    ferry_deep *copy;
    CHECK_FAILS(ferry_deep_upload(&copy, &graph, NULL), FERRY_ERROR_DEVICE_MEMORY,
                "more than the device");
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    set_caps();
    ranks();
    sizes();
    many_arrays();
    room();
    unterminated_rows();
    batch_budget();
    struct_counts();
    return test_finish();
}
