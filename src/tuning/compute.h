/* The numbers of the operations, launches and batches that were chosen for speed, each with its
 * reason. They were measured on an H100 and an H200. Only those of a reduction's teams and spans
 * change a result, as they decide the order of its additions. */
#ifndef TUNING_COMPUTE_H
#define TUNING_COMPUTE_H

/* ---- Launches and element-by-element operations ---- */
enum {
    /* A user's kernel may be cheap or dear, so the host cuts any launch into this many shares. */
    LAUNCH_HOST_SHARES = 256,
    /* A warp's span is long enough to pay for the search for its first row, unless that would make
     * too few spans to fill a large GPU. */
    SWEEP_LONG_SPAN = 2048,
    SWEEP_WANTED_SPANS = 1 << 15,
    /* Prefetching further ahead was slower. */
    SWEEP_PREFETCH_BYTES = 256,
    /* Larger elements are not prefetched, as a kernel may well use only a part of one. */
    SWEEP_PREFETCHED_ELEMENT_BYTES = 32,
    /* A thread's strip is long enough to pay for working out its subscripts, unless that would make
     * too few threads to fill a large GPU. */
    STRIP_MOST_ENTRIES = 32,
    STRIP_WANTED_THREADS = 1 << 18,
    /* With more padding than this for each entry, strips take longer than scattered accesses do. */
    STRIP_MOST_SLOTS_AN_ENTRY = 8,
    /* A thread loads this many vectors before it stores any, to keep enough memory in flight. */
    MAP_THREAD_VECTORS = 2,
    /* Fewer elements do not pay for handing them to another host thread. */
    MAP_HOST_GRAIN = 65536
};

/* ---- Reductions ---- */
enum {
    /* A lane loads this many vectors at once. More take registers that are better spent on warps.
     */
    REDUCE_LANE_VECTORS = 2,
    /* A team is the smallest that gives each lane no more than this of the mean row. */
    REDUCE_LANE_SHARE_BYTES = 96,
    /* Teams that share a warp wait for the longest of their rows, so spans are quicker if that is
     * over this percentage of the mean. A whole warp holds up no other, and takes any row up to the
     * size at which the last few would leave the GPU idle. */
    REDUCE_LONGEST_PERCENT = 225,
    REDUCE_LONGEST_BYTES = 16384,
    /* A lane looks at every element of a row's first and last vectors. With 8- and 16-bit elements
     * that takes longer than spans do, unless the mean row has this many bytes. */
    REDUCE_NARROW_LEAST_BYTES = 64,
    /* As in a sweep: spans pay for their searches, and there are enough to fill a large GPU. */
    REDUCE_LEAST_STEPS = 1024,
    REDUCE_WANTED_SPANS = 1 << 15,
    /* One warp joins all the spans of a row, so a giant row gets fewer and longer ones. */
    REDUCE_MOST_SPANS_A_ROW = 1 << 13,
    /* A warp's share of shared memory, which leaves room for the resident blocks. */
    REDUCE_CHUNK_BYTES = 2048,
    REDUCE_RESIDENT_BLOCKS = 6,
    /* A lane reduces this many values alone sooner than the warp can share them out. */
    REDUCE_SHORT_RUN = 32,
    /* The host keeps this many partial results, so that additions do not wait for each other. */
    REDUCE_HOST_CHAINS = 8,
    /* Fewer lanes, spans or seams do not pay for handing them to another host thread. */
    REDUCE_HOST_LANES_GRAIN = 4096,
    REDUCE_HOST_SPANS_GRAIN = 32,
    REDUCE_HOST_SEAMS_GRAIN = 16384
};

/* ---- Batches ---- */
enum {
    /* A pinned block with write-back moved at 39 GB/s in batches of this size, at 37 in twice the
     * size and at 35 in ten times. */
    BATCH_TWO_WAY_BYTES = 12 << 20,
    /* An aligned start makes its write-back up to a tenth quicker. One row in 256 is likely to
     * have one, and a batch gives up no more than this many rows, or this fraction, for it. */
    BATCH_ALIGNING_ROWS = 1024,
    BATCH_ALIGNING_DIVISOR = 16
};

#endif
