/* Every number that was chosen for speed, with its reason. None changes a result. They were
 * measured on an H100 and an H200, with 16 Xeon cores and PCIe 5. */
#ifndef TUNING_CORE_H
#define TUNING_CORE_H

#include "base/integer.h"

/* ---- Threads ---- */
enum {
    /* This many fill the bus; more only compete for the host's memory. */
    DEFAULT_MOST_THREADS = 16,
    /* Waking a thread takes longer than a 1 MB transfer, so an idle one stays up for the next call.
     */
    IDLE_SPIN_NANOSECONDS = 200000,
    /* A parallel loop is cut this finely, so that a slow thread holds up little of it. */
    SHARES_PER_THREAD = 16,
    /* A share must also be well within a turn. */
    MOST_GRAINS_A_SHARE = 64,
    /* A wait spins for as long as a few batches take to cross the bus, and then naps. */
    WAIT_SPIN_NANOSECONDS = 300000,
    NAP_NANOSECONDS = 20000,
    /* Linux lets a thread run for 0.7 to 3 ms before another gets its core. A worker offers the
     * core sooner, between two pieces, so that it is seldom stopped with one in hand. */
    TURN_NANOSECONDS = 400000,
    /* If the offer was taken for this long, the cores are crowded; and are taken to stay so. */
    CROWDED_NANOSECONDS = 500000,
    CROWDED_FOR_NANOSECONDS = 50000000
};

/* ---- Device memory ---- */
enum {
    /* Even a pool costs more than a small transfer does, so a few freed blocks are kept at hand. On
     * the CPU, fresh pages cost more than the copy into them, so large ones are kept too. */
    KEPT_BLOCKS = 16,
    KEPT_DEVICE_BYTES = 64 * MIB,
    KEPT_HOST_BYTES = 1024 * MIB,
    /* At most this fraction of the device stays with Ferry when its arrays are gone. */
    KEPT_MEMORY_DIVISOR = 16,
    /* A loop may free this many rounds of arrays ahead of the device, which keeps the device busy
     * while the host gathers. Below the floor, waiting would save too little to matter. */
    PENDING_ROUNDS = 3,
    PENDING_FLOOR_BYTES = 256 * MIB,
    /* An event costs a microsecond or two, so small frees share one. */
    PENDING_EVENT_BYTES = 8 * MIB
};

/* ---- Gathering and scattering on the host ---- */
enum {
    /* A grain is a microsecond or two of a thread's time, and sharing out a job costs a few. */
    MOVE_GRAIN_BYTES = 16 * KIB,
    COSTLY_GRAIN_BYTES = 8 * KIB,
    GRAINS_ALONE = 4,
    /* After a shared download, the caller would have to fetch its rows from other cores' caches. */
    DOWNLOADED_GRAINS_ALONE = 16,
    /* A destination this large will not stay in the cache, so it is written past it. On the CPU
     * backend the program's kernels read it next, from those same caches. */
    STREAMING_BYTES = 8 * MIB,
    HOST_STREAMING_BYTES = 32 * MIB,
    /* A thread's scratch stays in its first cache. A transposition needs many rows at a time. */
    SCRATCH_BYTES = 32 * KIB,
    LONG_SCRATCH_BYTES = 512 * KIB,
    /* Rows and items that are listed before they are copied, so that they can be prefetched. */
    SPANS_AT_ONCE = 768,
    ITEMS_AT_ONCE = 256,
    /* Finding and fetching a shorter row costs more than copying it. */
    SHORT_RUN_BYTES = 192,
    /* For a smaller download, one thread is quicker than finding out whether rows share memory. */
    UNSURVEYED_BYTES = 256 * KIB,
    /* The structs of this many elements stay in the caches from one member's turn to the next. */
    MEMBER_SLICE_ELEMENTS = 64 * KIB,
    /* A smaller index is quicker to build on the host and send along than to build with kernels. */
    HOST_INDEX_BYTES = 32 * KIB
};

enum {
    /* The hardware's own prefetcher stops at each page and knows nothing of the next row, so the
     * loops fetch this far ahead: about the memory's latency at one core's rate. */
    PREFETCH_BYTES = 2048,
    PREFETCH_LENGTH_BYTES = 4096,
    PREFETCH_SPANS = 64,
    PREFETCH_ITEMS = 128,
    /* Streaming stores pay only where most lines are written whole. */
    STREAMED_BYTES = 512
};

/* ---- Grains: the items that take a host thread a few microseconds, and so are worth sharing ----
 */
enum {
    FLAT_GRAIN = 8192,    /* lengths in an array */
    WALK_GRAIN = 2048,    /* lengths that are read row by row, */
    ROW_COST_BYTES = 64,  /* where finding a row costs as much as searching this many bytes */
    STORED_GRAIN = 32768, /* lengths that Ferry has stored */
    COMPARED_GRAIN = 128 * KIB,
    SURVEY_GRAIN = 4096, /* row pointers */
    ITEM_GRAIN = 32,     /* arrays of one call */
    FILL_GRAIN = 16384,
    SCAN_GRAIN = 2,
    TABLE_GRAIN = 8192,
    REARRANGE_GRAIN = 128 * KIB,
    BLOCKS_GRAIN = 64
};

/* ---- Changing a layout ---- */
enum {
    /* On the host, a tile of a band is a cache line of floats a row, and stays in the first cache.
     */
    BAND_ROWS = 64,
    TILE_COLUMNS = 16,
    FEWEST_BAND_ROWS = 3,   /* fewer are quicker row by row */
    NARROW_BAND_ROWS = 512, /* of a few elements each, which fit that cache too */
    SHORT_COLUMNS = 32,     /* in shorter jagged rows, tiles lose to mispredicted branches */
    /* On a GPU, enough threads to fill it, each with enough bytes to pay for finding its row. */
    REARRANGE_THREADS = 1 << 16,
    REARRANGE_SHARE_BYTES = 128
};

/* ---- Crossing the bus ---- */
enum {
    /* A transfer whose largest segment is no larger gains nothing from a pipeline. */
    ONE_COPY_BYTES = 512 * KIB,
    /* From here on, a pinned block is quicker to copy as it is than to pack. */
    DIRECT_BYTES = 16 * KIB,
    /* A ring grows in steps, since pinning costs half a millisecond a MiB. The default holds 300 us
     * of the bus's time, which covers a late thread. */
    MIDDLE_RING_BYTES = 2 * MIB,
    DEFAULT_RING_BYTES = 16 * MIB,

    /* The bus waits for the first pieces, so they are small unless the transfer is long. */
    SMALLEST_PIECE_BYTES = 32 * KIB,
    LARGEST_PIECE_BYTES = 256 * KIB,
    PIECES_WANTED = 256,
    /* Two batches are on the bus while two are being filled. */
    BATCHES_A_LAP = 4,
    FEWEST_SLOTS = 2 * BATCHES_A_LAP,
    /* A smaller batch would cross the bus in less time than it takes to queue. */
    SMALLEST_BATCH_BYTES = 256 * KIB,
    /* Below this, the quicker start of a copy counts for more than the memory traffic of streaming
     * stores. */
    LONG_TRANSFER_BYTES = 8 * MIB,
    /* With fewer threads, demoting an upload costs more than it saves. */
    DEMOTING_THREADS = 12,
    /* A shorter transfer is over before a probe could show that kernels run. */
    PROBED_BYTES = 2 * MIB,
    /* On a GPU that is shared, each kernel waits a millisecond or two for its process's time slice.
     * A batch has waited so if it takes longer than this, and longer than the slowest bus would. */
    LATE_NANOSECONDS = 250000,
    SLOWEST_BYTES_A_NANOSECOND = 4,
    /* Finding out again costs a slice or two, which is then under 2% of the time. */
    SHARED_FOR_NANOSECONDS = 250000000,
    /* The host builds an index of this size in less than a slice. */
    SHARED_HOST_INDEX_BYTES = 8 * MIB,
    /* Blocks of a kernel that crosses the bus while another goes the other way. */
    READING_BLOCKS = 8,
    WRITING_BLOCKS = 2,

    /* Narrowing pays only where the bus is the limit. With fewer threads, gathering is; with fewer
     * bytes, latency. */
    FILLING_THREADS = 8,
    NARROWING_BYTES = 2 * MIB,
    /* Data that does not narrow is tried this seldom, which costs under 3%. */
    MOST_PIECES_BETWEEN_TRIES = 64,
    PIECES_BETWEEN_PROBES = 256,

    /* A queued transfer waits 25 to 100 us for each host function, and overlaps all but one of
       them. */
    SMALLEST_CHUNK_BYTES = 1 * MIB,
    CHUNKS_WANTED = 4
};

/* ---- Pinned rows ---- */
enum {
    /* Registering and unregistering a stretch take 85 us together, in which one core moves 700 KB.
     * Smaller stretches than this would need a dozen transfers to pay that back. */
    FEW_STRETCHES = 256,
    WORTHWHILE_STRETCH_BYTES = 64 * KIB,
    /* Each span is at least one packet on the bus. Many items that share cache lines, such as one
     * member of each struct, are quicker for even one core to gather. */
    FEW_SPANS = 64 * KIB,
    CLOSE_STEP_BYTES = 64,
    /* A kernel fetches long rows at 90% of the bus, but shorter spans than this at 35 to 60%. A
     * copy engine then brings their stretches quicker, gaps and all, if those are mostly rows. */
    SHORT_SPAN_BYTES = 128,
    MIRRORED_BYTES_A_BYTE = 2,
    /* A few lanes pick each of those out of the copy. */
    SHORT_SPAN_LANES = 4,
    /* A smaller copy would take longer to start than to run. */
    COPIED_PIECE_BYTES = 256 * KIB,
    /* A list of this many blocks is short enough to copy one by one. */
    FEW_COPIES = 64,
    /* Spans are sent from a buffer that stays in the second cache. */
    BUFFERED_SPANS = 32 * KIB,
    /* A table of this many pages covers a heap of 1 GiB. */
    MOST_PAGES_AT_HAND = 256 * KIB
};

/* ---- Sorting ---- */
enum {
    /* A bucket and its spare fit a core's second cache, and a digit's counts its first. */
    SORT_BUCKET_ITEMS = 4096,
    SORT_DIGIT_BITS = 9,
    /* Fewer items are cut finer, so that each thread has a few buckets, of ten microseconds or
       more. */
    SORT_BUCKETS_PER_THREAD = 2,
    SORT_SHARED_ITEMS = 512,
    /* Enough to keep most buckets within twice their size. */
    SORT_SAMPLES_PER_BUCKET = 8,
    /* Below this, clearing the counts takes longer than an insertion sort. */
    SORT_FEW_ITEMS = 48,
    /* What one thread deals into buckets at a time. */
    SORT_RUN_ITEMS = 16384
};

#endif
