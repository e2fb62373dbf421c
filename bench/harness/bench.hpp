/* The harness of the C, C++ and CUDA cases. A new file in cases/ needs no more than this:
 *
 *     const table cases([] {
 *         run_case("group: what it times", [] {
 *             const sample &data = long_rows();
 *             measure(FERRY, data.bytes(), {[&] { ... }, data.on_host()});
 *             measure({"rival", 2}, data.bytes(), {[&] { ... }, data.on_host()});
 *         });
 *     });
 *
 * A program only prints records. ../run.py starts it, and makes the ratios, table and CSV. */
#ifndef BENCH_BENCH_HPP
#define BENCH_BENCH_HPP

#include <ferry/ferry.hpp>
#include <functional>
#include <string>

using action = std::function<void()>;
using ferry::check;

constexpr int64_t KB = 1000, MB = 1000 * KB;

/* ---- Cases ---- */

/* At file scope: a function that calls run_case for each of the file's cases. */
struct table {
    explicit table(action cases);
};

/* Runs the body if the case is wanted. An exception fails that case alone. */
void run_case(const std::string &name, const action &body);

/* Runs the cases of every table. */
void run_tables();

/* Throws unless the condition holds. */
void require(bool condition, const std::string &problem);

/* Whether the slow cases are wanted too. */
bool is_full();

/* A large size or count, which a brief run shrinks. */
int64_t scaled(int64_t size);

/* ---- Timing ---- */

/* What a job leaves behind. The harness spoils it after the warm-up, and sees that it is then
 * wrong, so only the timed runs can make it right. */
struct outcome {
    action spoil;
    std::function<bool()> is_right;
};

struct job {
    action run;
    outcome result;
    action before = [] {}; /* ahead of each run, and not timed */
};

/* A case times FERRY once, and any number of rivals. A rival may move fewer bytes, since rates are
 * compared. Its targets are the least that Ferry's rate should be over its own; 0 sets none. */
struct method {
    std::string name;
    double target = 0, target_down = target;
    bool uses_openmp = false;
};

const method FERRY = {"ferry"};
constexpr double NO_SLOWER = 0.9;

/* Reports the best of up to three medians. The second form is for an upload and then its
 * download, which may be {}. */
void measure(const method &who, int64_t bytes, const job &only);
void measure(const method &who, int64_t bytes, const job &up, const job &down);

/* Times Ferry's very first run of a job, whose result must start out wrong. Its target is a time,
 * which is reported as the rival "limit". */
void measure_first(int64_t bytes, const job &only, double most_seconds);

/* The rest of the case reports means, in which a stall counts. */
void use_means();

/* ---- Making and checking data ---- */

/* Calls the body with each index below `count`, on OpenMP's threads unless they are few. */
void parallel_for(int64_t count, const std::function<void(int64_t)> &body);
bool parallel_all(int64_t count, const std::function<bool(int64_t)> &holds);

/* A well-mixed function of its argument, so that threads can make data in any order. */
FERRY_INLINE uint64_t hash(uint64_t value) {
    value = (value + 1) * 0x9e3779b97f4a7c15;
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
    return value ^ value >> 32;
}

#endif
