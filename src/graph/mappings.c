#include "graph/mappings.h"

#include "graph/record.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Pairs of small ints must not look like addresses. So a mapping is left out if it is as large as
 * only a sanitizer's is, or if it is unreadable and lies low, as some of CUDA's reserves do. */
#define LARGEST_MAPPING_BYTES ((uint64_t)1 << 40)
#define LOWEST_DEVICE_ADDRESS ((uint64_t)1 << 44)

/* Takes a line of /proc/self/maps. False if out of memory. */
static bool add_mapping(mappings *self, const char *line) {
    char *rest;
    const uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
    const bool is_host = rest[1] == 'r' && !strstr(rest, "/dev/nvidia");
    if (end - start >= LARGEST_MAPPING_BYTES) return true;
    if (!is_host && (!self->counts_device || start < LOWEST_DEVICE_ADDRESS)) return true;
    uint64_t *bounds = realloc(self->bounds, (size_t)(self->count + 1) * 2 * sizeof *bounds);
    if (!bounds) return false;
    self->bounds = bounds;
    bounds[2 * self->count] = start;
    bounds[2 * self->count++ + 1] = end;
    return true;
}

static void read_mappings(mappings *self) {
    FILE *file = fopen("/proc/self/maps", "re");
    if (!file) return;
    char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, file) > 0 && add_mapping(self, line)) continue;
    if (!feof(file)) mappings_free(self);
    free(line);
    fclose(file);
}

static bool is_in_any_mapping(uint64_t value) {
    unsigned char residence;
    return mincore((void *)(value & -(uint64_t)getpagesize()), 1, &residence) == 0;
}

/* Most calls ask about a few numbers only, which one system call each rules out. */
bool mappings_hold(mappings *self, uint64_t value) {
    if (value < LOWEST_ADDRESS || value >> ADDRESS_BITS) return false;
    if (!self->is_read) {
        if (self->probes++ < PROBED_ADDRESSES && !is_in_any_mapping(value)) return false;
        pthread_mutex_lock(&self->lock);
        if (!self->is_read) read_mappings(self);
        self->is_read = true;
        pthread_mutex_unlock(&self->lock);
    }
    if (!self->bounds) return is_in_any_mapping(value);
    const uint64_t *near = self->bounds + 2 * last_at_most(self->bounds, 2, self->count, value);
    return near[0] <= value && value < near[1];
}

void mappings_free(mappings *self) {
    free(self->bounds);
    self->bounds = NULL;
}
