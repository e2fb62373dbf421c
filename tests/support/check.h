/* What every test program uses. Its first argument names the backend: cpu, late or cuda. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <ferry/ferry.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Makes that backend the default, or exits with 77 if this machine lacks it. */
void test_start(int argc, char **argv);
/* Shuts Ferry down, checks that no array is left, and returns the exit code. */
int test_finish(void);
bool test_backend_is(const char *name);
__attribute__((noreturn)) void test_skip(const char *reason);

/* A context on the test's backend. */
ferry_context *test_context(const ferry_context_options *options);

/* Reads device memory without Ferry's engine, so that it can serve as a reference. */
void test_read_device(void *to, const void *from, size_t bytes);
void test_write_device(void *to, const void *from, size_t bytes);

/* A seeded generator (splitmix64), and a value from `low` to `high` inclusive. */
uint64_t test_random(uint64_t *state);
int64_t test_between(uint64_t *state, int64_t low, int64_t high);

/* Lets the address space grow by this much at most. Sanitizers and CUDA reserve terabytes. */
void test_cap_memory(int64_t more_bytes);
void test_lift_memory_cap(void);

/* The path of a file in the folder that FERRY_DATA names; skips the test if it is not there. */
const char *test_data_path(const char *name);

__attribute__((noreturn, format(printf, 3, 4))) void test_fail(const char *file, int line,
                                                               const char *format, ...);
void test_check_equal(const char *file, int line, const char *text, int64_t actual,
                      int64_t expected);
void test_check_status(const char *file, int line, const char *text, ferry_status actual,
                       ferry_status expected, const char *message);

#ifdef __cplusplus
}
#endif

/* A failed check ends the program. */
#define CHECK(condition) ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, "%s", #condition))
#define CHECK_EQUAL(actual, expected)                                                              \
    test_check_equal(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(expected))
#define CHECK_OK(call) test_check_status(__FILE__, __LINE__, #call, call, FERRY_OK, NULL)
/* The call fails with this status, and its message contains this text. */
#define CHECK_FAILS(call, status, message)                                                         \
    test_check_status(__FILE__, __LINE__, #call, call, status, message)

#endif
