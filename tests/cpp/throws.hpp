#ifndef TESTS_CPP_THROWS_HPP
#define TESTS_CPP_THROWS_HPP

#include "check.h"

#include <ferry/ferry.hpp>

template <class Action>
ferry::error check_throws(const char *file, int line, Action action, ferry_status status,
                          const char *message) {
    try {
        action();
    } catch (const ferry::error &error) {
        if (error.status() == status && strstr(error.what(), message)) return error;
        test_fail(file, line, "status %d, \"%s\"", error.status(), error.what());
    }
    test_fail(file, line, "nothing was thrown");
}

/* The expression throws a ferry::error with this status, whose message contains this text. */
#define CHECK_THROWS(status, message, ...)                                                         \
    check_throws(                                                                                  \
        __FILE__, __LINE__, [&] { (void)(__VA_ARGS__); }, status, message)

#endif
