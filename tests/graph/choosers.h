/* Descriptions that two files share, each with functions of its own for them. */
#ifndef TESTS_DEEP_CHOOSERS_H
#define TESTS_DEEP_CHOOSERS_H

#include "fixtures.h"

struct probe {
    double heat;
    int n;
    float *samples;
};

struct socket {
    void *plugged;
};

struct board {
    int is_plugged;
    struct probe *own;
    struct socket *socket;
};

/* A probe, if the board says so. It is defined in the other file. */
ferry_target plugged_of(const ferry_site *site);

FERRY_STRUCT(probe_type, struct probe) {
    FERRY_VALUES(samples, FERRY_COUNT(n));
}

FERRY_STRUCT(socket_type, struct socket) {
    FERRY_CHOSEN(plugged, plugged_of);
}

FERRY_STRUCT(board_type, struct board) {
    FERRY_CONSTANT(is_plugged);
    FERRY_LINK(own, probe_type);
    FERRY_LINK(socket, socket_type);
}

#endif
