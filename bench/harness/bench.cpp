#include "bench.hpp"
#include "device.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <omp.h>
#include <sched.h>
#include <sstream>

namespace {

/* A median is of at least ROUND_SECONDS and ROUND_RUNS. A slow method stops early, at MOST_SECONDS.
 * A full run takes twice as long over each. */
constexpr double ROUND_SECONDS = 0.012, MOST_SECONDS = 0.12, MEAN_SECONDS = 0.2;
constexpr size_t ROUNDS = 3, ROUND_RUNS = 3;

bool reports_means;

std::vector<action> &tables() {
    static std::vector<action> all;
    return all;
}

std::string setting(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

bool is_brief() {
    return setting("BENCH_SIZE") == "brief";
}

bool is_wanted(const std::string &name) {
    std::istringstream starts(setting("BENCH_ONLY"));
    for (std::string start; getline(starts, start, ',');)
        if (name.rfind(start, 0) == 0) return true;
    return starts.str().empty();
}

double now() {
    using clock = std::chrono::steady_clock;
    return std::chrono::duration<double>(clock::now().time_since_epoch()).count();
}

double time_once(const job &work) {
    work.before();
    const double start = now();
    work.run();
    return now() - start;
}

double mean_seconds(const job &work) {
    std::vector<double> times;
    for (const double end = now() + MEAN_SECONDS; now() < end;) times.push_back(time_once(work));
    return std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size());
}

double best_median_seconds(const job &work) {
    const double patience = is_full() ? 2 : 1, end = now() + patience * MOST_SECONDS;
    double best = INFINITY;
    for (size_t round = 0; round < ROUNDS && now() < end; round++) {
        const double round_end = now() + patience * ROUND_SECONDS;
        std::vector<double> times;
        do times.push_back(time_once(work));
        while (now() < (times.size() < ROUND_RUNS ? end : round_end));
        std::sort(times.begin(), times.end());
        best = std::min(best, times[(times.size() - 1) / 2]);
    }
    return best;
}

/* New OpenMP threads can share one core for a while, where each barrier costs a time slice. So each
 * gets a core of its own, other than the caller's. The caller stays unbound, as Ferry needs it. */
void spread_openmp_threads() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed)) return;
    std::vector<int> others;
    for (int core = 0, own = sched_getcpu(); core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed) && core != own) others.push_back(core);
#pragma omp parallel
    if (const size_t thread = omp_get_thread_num(); thread && thread <= others.size()) {
        cpu_set_t one = {};
        CPU_SET(others[thread - 1], &one);
        sched_setaffinity(0, sizeof one, &one);
    }
}

void print_time(const std::string &name, const std::string &direction, int64_t bytes,
                double seconds, double target) {
    printf("time\t%s\t%s\t%lld\t%.9f\t%g\n", name.c_str(), direction.c_str(),
           static_cast<long long>(bytes), seconds, on_gpu() && !is_brief() ? target : 0);
    fflush(stdout);
}

void report(const method &who, const std::string &direction, int64_t bytes, const job &work) {
    if (who.name != FERRY.name && !setting("BENCH_FERRY_ONLY").empty()) return;
    const std::string name = who.name + (direction.empty() ? "" : " ") + direction;
    time_once(work);
    work.result.spoil();
    require(!work.result.is_right(), name + ": the check passes a spoiled result");
    if (who.uses_openmp)
        spread_openmp_threads();
    else /* OpenMP's threads spin after the check, on the cores that the job needs. */
        omp_pause_resource_all(omp_pause_soft);
    const double seconds = is_brief()      ? time_once(work)
                           : reports_means ? mean_seconds(work)
                                           : best_median_seconds(work);
    require(work.result.is_right(), name + ": the result is wrong");
    const double target = direction == "down" ? who.target_down : who.target;
    print_time(who.name, direction, bytes, seconds, target);
}

} // namespace

table::table(action cases) {
    tables().push_back(std::move(cases));
}

void run_case(const std::string &name, const action &body) {
    if (!is_wanted(name)) return;
    reports_means = false;
    printf("case\t%s\t%s\n", name.c_str(), machine().c_str());
    fflush(stdout);
    try {
        body();
    } catch (const std::exception &problem) {
        printf("failed\t%s\n", problem.what());
    }
}

void run_tables() {
    for (const action &cases : tables()) cases();
    fflush(stdout);
}

void require(bool condition, const std::string &problem) {
    if (!condition) throw std::runtime_error(problem);
}

bool is_full() {
    return setting("BENCH_SIZE") == "full";
}

int64_t scaled(int64_t size) {
    return is_brief() ? size / 64 : size;
}

void measure(const method &who, int64_t bytes, const job &only) {
    report(who, "", bytes, only);
}

void measure(const method &who, int64_t bytes, const job &up, const job &down) {
    report(who, "up", bytes, up);
    if (down.run) report(who, "down", bytes, down);
}

void measure_first(int64_t bytes, const job &only, double most_seconds) {
    require(!only.result.is_right(), "the check passes before the run");
    const double seconds = time_once(only);
    require(only.result.is_right(), "the result is wrong");
    print_time(FERRY.name, "", bytes, seconds, 0);
    print_time("limit", "", bytes, most_seconds, 1);
}

void use_means() {
    reports_means = true;
}

bool parallel_all(int64_t count, const std::function<bool(int64_t)> &holds) {
    bool all = true;
#pragma omp parallel for reduction(&& : all) if (count > 500)
    for (int64_t i = 0; i < count; i++) all = all && holds(i);
    return all;
}

void parallel_for(int64_t count, const std::function<void(int64_t)> &body) {
#pragma omp parallel for if (count > 500)
    for (int64_t i = 0; i < count; i++) body(i);
}
