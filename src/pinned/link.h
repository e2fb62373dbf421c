/* A link pairs ranges of host memory with addresses on the device, for as long as a pin lasts. It
 * registers that memory, after which the device copies either way with no help from the host.
 *
 * It can also watch host words, such as row pointers and lengths. Each transfer first compares them
 * with what they were, and reports a change to the link's fault word. It knows nothing of arrays.
 */
#ifndef PINNED_LINK_H
#define PINNED_LINK_H

#include "backend/rules/spans.h"
#include "backend/rules/watch.h"
#include "context/buffer.h"
#include "pinned/registry.h"

typedef struct linked_block {
    char *host, *device;
    int64_t bytes;
} linked_block;

/* Start it as zeros. It points into itself, so it must not move. */
typedef struct pinned_link {
    const ferry_work *work;
    fault_word fault;
    bool is_written; /* on the host, by a pull */
    int64_t bytes;
    stretch_finder stretches;
    claim claim;

    device_buffer *span_table;
    linked_span *buffered; /* that have yet to be sent there */
    int64_t span_count, buffered_count;

    watched_run *runs;
    int64_t run_count, run_room, word_count;
    device_buffer *watched; /* the runs, and then the snapshot */

    /* The other two ways across the bus; see choose_routes. */
    linked_block blocks[FEW_COPIES];
    int64_t block_count; /* above FEW_COPIES if they are not used */
    device_buffer *mirror;
    mirrored_range *mirrors; /* one for each piece of the claim that has rows */
    int mirror_count;
} pinned_link;

/* `ranges` and `bytes` are the most that link_add will be given. The work must outlive the link,
 * and be entered during every call here. Close the link whatever the status. */
ferry_status link_open(pinned_link *self, const ferry_work *work, fault_word fault, bool is_written,
                       int64_t ranges, int64_t bytes);
ferry_status link_add(pinned_link *self, char *host, char *on_device, int64_t bytes);
/* Watches `count` words. The link sets the run's `first_item`. */
ferry_status link_watch(pinned_link *self, watched_run run, int64_t count);
/* The same for words of device memory, which need no registering. */
ferry_status link_watch_device(pinned_link *self, watched_run run, int64_t count);
/* Registers a range without moving it, such as the rest of a block of which only a part is linked.
 * The program's own copies of the whole block would otherwise fail. */
ferry_status link_cover(pinned_link *self, uintptr_t first, uintptr_t end);
/* Registers all that, and takes the snapshot. Sets `*obstacle` if it cannot, or if that would not
 * pay. `others_report` says that the caller's own kernels may report to the fault word too. */
ferry_status link_seal(pinned_link *self, bool others_report, const char **obstacle);
/* Unless the context `is_lost`, it must be entered, and no work may still use the link. The second
 * frees any other buffer of a pin's likewise; NULL is ignored. */
void link_close(pinned_link *self, bool is_lost);
void buffer_drop(device_buffer *unused, bool is_lost);

/* A transfer's two halves, between which the caller may queue its own work. The first compares the
 * watched words. The second moves the bytes, unless the fault word is set by then. */
ferry_status link_queue_start(const pinned_link *self, direction way, queue *in);
ferry_status link_queue_copy(const pinned_link *self, direction way, queue *in);

/* The word behind a fault of WATCH_FAULTS or more, as a run that starts with it. */
watched_run link_changed_word(const pinned_link *self, uint64_t fault);
void link_describe(const pinned_link *self, ferry_pin_info *info);

#endif
