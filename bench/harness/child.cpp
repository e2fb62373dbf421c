#include "child.hpp"

#include <csignal>
#include <cstdio>
#include <map>
#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

std::map<std::string, action> &roles() {
    static std::map<std::string, action> all;
    return all;
}

cpu_set_t own_cores() {
    cpu_set_t cores;
    require(!sched_getaffinity(0, sizeof cores, &cores), "the affinity mask cannot be read");
    return cores;
}

/* A child inherits the cores of the thread that starts it, so this one takes them for a moment. */
pid_t start(const role &part, conditions given) {
    const cpu_set_t all = own_cores();
    cpu_set_t some = all;
    for (int core = CPU_SETSIZE - 1; given.cores && CPU_COUNT(&some) > given.cores; core--)
        CPU_CLR(core, &some);
    /* Of two entries with one name, getenv finds the first. */
    std::vector<char *> environment;
    environment.reserve(given.environment.size());
    for (std::string &entry : given.environment) environment.push_back(entry.data());
    for (char **entry = environ; *entry; entry++) environment.push_back(*entry);
    environment.push_back(nullptr);
    std::string program = "/proc/self/exe", name = part.name;
    char *const arguments[] = {program.data(), name.data(), nullptr};

    pid_t child = 0;
    const bool has_started =
        !sched_setaffinity(0, sizeof some, &some) &&
        !posix_spawn(&child, arguments[0], nullptr, nullptr, arguments, environment.data());
    require(!sched_setaffinity(0, sizeof all, &all) && has_started, name + " cannot be started");
    return child;
}

/* The child's status once it has ended, or has stopped in say_ready. */
int status_of(pid_t child) {
    int status = 0;
    return waitpid(child, &status, WUNTRACED) == child ? status : -1;
}

void end_all(const std::vector<pid_t> &children) {
    for (const pid_t child : children) kill(child, SIGKILL);
    for (const pid_t child : children) waitpid(child, nullptr, 0);
}

} // namespace

role::role(const char *unique_name, action body) : name(unique_name) {
    require(roles().emplace(name, std::move(body)).second, "two roles have one name");
}

void run_child(const role &part, const conditions &given) {
    require(status_of(start(part, given)) == 0, std::string(part.name) + " failed");
}

neighbours::neighbours(const role &part, int count) {
    try {
        for (int i = 0; i < count; i++) children.push_back(start(part, {}));
        for (auto child = children.begin(); child != children.end(); ++child) {
            if (WIFSTOPPED(status_of(*child))) continue;
            children.erase(child);
            throw std::runtime_error(std::string(part.name) + " ended before it was ready");
        }
    } catch (...) {
        end_all(children);
        throw;
    }
    for (const pid_t child : children) kill(child, SIGCONT);
}

neighbours::~neighbours() {
    end_all(children);
}

void say_ready() {
    raise(SIGSTOP);
}

int core_count() {
    const cpu_set_t cores = own_cores();
    return CPU_COUNT(&cores);
}

int play_role(const std::string &name) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
        require(roles().count(name), "there is no such role; start the cases with bench/run.py");
        roles()[name]();
        return 0;
    } catch (const std::exception &problem) {
        fprintf(stderr, "%s: %s\n", name.c_str(), problem.what());
        return 1;
    }
}
