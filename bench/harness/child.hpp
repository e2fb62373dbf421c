/* Child processes, for conditions that are set when a process starts, and for neighbours that
 * compete with it. A child is this program again, which plays a role in place of the cases. What it
 * measures counts in the parent's case. */
#ifndef BENCH_CHILD_HPP
#define BENCH_CHILD_HPP

#include "bench.hpp"

#include <sys/types.h>
#include <vector>

/* At file scope: something for a child to do. */
struct role {
    role(const char *unique_name, action body);
    const char *name;
};

struct conditions {
    int cores = 0;                             /* 0: all that the parent has */
    std::vector<std::string> environment = {}; /* NAME=value */
};

/* Plays the role in a child, and waits for it. */
void run_child(const role &part, const conditions &given);

/* Children that play a role for as long as this lives. The role calls say_ready once it has set
 * itself up, which the constructor waits for, and then never returns. */
class neighbours {
public:
    neighbours(const role &part, int count);
    neighbours(const neighbours &) = delete;
    ~neighbours();

private:
    std::vector<pid_t> children;
};

void say_ready();

/* The cores that this process may use. */
int core_count();

/* What a child's main does. It returns the exit code. */
int play_role(const std::string &name);

#endif
