/* What a pin registers, and how that sits with other pins and with the program's own use of CUDA.
 */
#include "late_backend.h"
#include "pin.h"

#include "context/context.h"

#include <sys/mman.h>

enum { PAGE = 4096 };

static device *own_device;

/* By the backend's own account. */
static bool is_pinned(const void *first, size_t bytes) {
    void *saved[3];
    CHECK_OK(own_device->backend->enter(own_device, NULL, NULL, saved));
    const memory_kind kind = own_device->backend->classify(own_device, first, bytes);
    own_device->backend->leave(own_device, saved);
    return kind == MEMORY_PINNED;
}

static bool program_registers(void *first, size_t bytes) {
    return own_device->backend->register_bytes(own_device, first, bytes, false) == REGISTERED;
}

/* Rows of one length at a distance from each other, in pages of their own. */
typedef struct field {
    char *pages;
    size_t bytes;
    int_rows rows;
} field;

static field field_make(int64_t count, int length, int64_t step_bytes) {
    field self = {.bytes = (size_t)(count * step_bytes + PAGE)};
    self.pages = mmap(NULL, self.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(self.pages != MAP_FAILED);
    self.rows = (int_rows){host_allocate(count, sizeof(int *)), host_allocate(count, sizeof(int)),
                           count, count * length};
    for (int64_t i = 0; i < count; i++) {
        self.rows.data[i] = (int *)(self.pages + 100 + i * step_bytes);
        self.rows.lengths[i] = length;
    }
    return self;
}

static void field_free(field *self) {
    munmap(self->pages, self->bytes);
    free(self->rows.data);
    free(self->rows.lengths);
}

static int_rows some_of(const field *whole, int64_t first, int64_t count) {
    const int_rows *rows = &whole->rows;
    return (int_rows){rows->data + first, rows->lengths + first, count, count * rows->lengths[0]};
}

static void neighbours_are_left_alone(void) {
    field own = field_make(10, 25, 200);
    memset(own.pages, 7, own.bytes);
    const one_pin pin = pin_open(rows_host(&own.rows), NULL);
    char *after = (char *)(own.rows.data[9] + 25), *target = gpu_allocate(100);
    CHECK(is_pinned(own.rows.data[0], 1900) && !is_pinned(own.pages + 99, 1) &&
          !is_pinned(after, 1));
    test_write_device(target, own.pages, 100);
    test_read_device(after, target, 100);
    CHECK(program_registers(after, 100));
    check_round_trip(pin, &own.rows, 1);
    for (int at = 0; at < 2100; at++) CHECK(at % 200 >= 100 || own.pages[at] == 7);
    own_device->backend->unregister_bytes(own_device, after);
    pin_close(pin);
    CHECK(!is_pinned(own.rows.data[0], 1));
    gpu_free(target);
    field_free(&own);
}

/* The program may still copy the whole grid. */
static void a_part_pins_its_whole_block(void) {
    static int grid[40][50];
    const ferry_host whole = ferry_dense2(&grid[0][0], 40, 50);
    ferry_item halo = {.host = ferry_crop(ferry_crop(whole, 0, 1, 2), 1, 1, 48), .is_part = 1};
    ferry_pinned *pinned;
    CHECK_OK(ferry_upload(&halo.array, &whole, NULL));
    CHECK_OK(ferry_pin(&pinned, &halo, 1, NULL));
    CHECK(is_pinned(grid, sizeof grid));
    test_write_device(ferry_values(halo.array), grid, sizeof grid);
    CHECK_OK(ferry_unpin(pinned));
    CHECK_OK(ferry_free(halo.array));
}

static void overlapping_pins(int first_to_go) {
    field all = field_make(3000, 500, 2016);
    int_rows parts[] = {some_of(&all, 0, 2500), some_of(&all, 100, 2300),
                        some_of(&all, 2000, 1000)};
    one_pin pins[3];
    for (int k = 0; k < 3; k++) pins[k] = pin_open(rows_host(&parts[k]), NULL);
    for (int gone = 0; gone < 3; gone++) {
        for (int k = gone; k < 3; k++) {
            const int own = (first_to_go + k) % 3;
            CHECK(has_obstacle(pins[own], NULL));
            check_round_trip(pins[own], &parts[own], 3 * gone + k);
        }
        pin_close(pins[(first_to_go + gone) % 3]);
        /* What no pin needs any more may be freed, so it must not stay mapped. */
        if (!first_to_go) CHECK(!is_pinned(all.rows.data[99], 1));
    }
    for (int64_t i = 0; i < all.rows.count; i += 100) CHECK(!is_pinned(all.rows.data[i], 1));
    field_free(&all);
}

static void the_programs_own_pinning(void) {
    field own = field_make(3000, 500, 2016);
    /* A GPU reads a word that spans two registrations, but compute-sanitizer would report it. */
    char *middle = (char *)own.rows.data[1000] + (test_backend_is("cuda") ? 4 : 6);
    CHECK(program_registers(middle, 30000));
    const one_pin pin = pin_open(rows_host(&own.rows), NULL);
    CHECK(has_obstacle(pin, NULL));
    check_round_trip(pin, &own.rows, 1);
    pin_close(pin);
    CHECK(is_pinned(middle, 30000) && !is_pinned(middle - 1, 1));
    own_device->backend->unregister_bytes(own_device, middle);
    field_free(&own);
}

static void scattered_rows_go_by_the_engine(void) {
    field own = field_make(400, 10, (int64_t)3 * PAGE);
    const one_pin pin = pin_open(rows_host(&own.rows), NULL);
    CHECK(has_obstacle(pin, "separate stretches") && !is_pinned(own.rows.data[0], 1));
    CHECK_EQUAL(ferry_pin_info_of(pin.pinned).registered_bytes, 0);
    check_round_trip(pin, &own.rows, 1);
    pin_close(pin);
    field_free(&own);
}

/* Rows that are not declared const may be pulled, so they need more than a read-only mapping. */
static void read_only_pages(void) {
    field own = field_make(10, 25, 200);
    rows_write(&own.rows, 1);
    CHECK(!mprotect(own.pages, own.bytes, PROT_READ));
    const one_pin pins[] = {
        pin_open(ferry_jagged((const int **)own.rows.data, 10, own.rows.lengths), NULL),
        pin_open(rows_host(&own.rows), NULL)};
    CHECK(has_obstacle(pins[1], "read-only") || has_obstacle(pins[1], "would not register"));
    for (int k = 0; k < 2; k++) {
        test_write_device(ferry_values(pins[k].array), &(int){0}, sizeof(int));
        CHECK_OK(run_queued(ferry_push, pins[k]));
        CHECK(packed_holds(ferry_values(pins[k].array), &own.rows, 1));
        pin_close(pins[k]);
    }
    field_free(&own);
}

static void a_limit_on_locked_memory(void) {
    field own = field_make(5, 250000, 2000000);
    late_limit_registration(2500000);
    const one_pin pin = pin_open(rows_host(&own.rows), NULL);
    CHECK(has_obstacle(pin, "locked memory"));
    CHECK_EQUAL(late_registered_bytes(), 0);
    check_round_trip(pin, &own.rows, 1);
    late_limit_registration(0);
    pin_close(pin);
    field_free(&own);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    if (test_backend_is("cpu")) test_skip("the CPU backend registers nothing");
    ferry_context *context = test_context(&(ferry_context_options){0});
    own_device = context->device;
    neighbours_are_left_alone();
    a_part_pins_its_whole_block();
    for (int first = 0; first < 3; first++) overlapping_pins(first);
    the_programs_own_pinning();
    scattered_rows_go_by_the_engine();
    if (test_backend_is("cuda")) read_only_pages();
    if (test_backend_is("late")) a_limit_on_locked_memory();
    ferry_context_destroy(context);
    return test_finish();
}
