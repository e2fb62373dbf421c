/* The numbers of deep copy that were chosen for speed, each with its reason. */
#ifndef TUNING_GRAPH_H
#define TUNING_GRAPH_H

#include "base/integer.h"

/* ---- Deep copy: the traversal ---- */
enum {
    /* A smaller graph is done before another thread would wake. */
    ONE_THREAD_ELEMENTS = 512,
    /* Threads add to the shared count of elements this seldom, as its cache line is contended. */
    REPORTED_ELEMENTS = 4096,
    /* Rows that are read together, and claims that wait together: enough for their cache misses to
     * overlap. Each row is fetched this many rows before its turn. */
    BATCH_ROWS = 64,
    BATCH_CLAIMS = 128,
    PREFETCHED_ROWS = 16,
    /* The hardware's own prefetcher takes over in a longer row. */
    PREFETCHED_ROW_BYTES = 512,
    /* A thread shares its rows only between batches, so one may take about ten microseconds. */
    BATCH_ELEMENTS = 256,
    /* What one thread hands another at a time, so that the lock is rarely taken. */
    PACKET_ROWS = 384,
    /* A longer row is cut into pieces, so that threads can share it. */
    PIECE_ELEMENTS = 32,
    /* Claiming a row whole costs one cache miss, which is about the price of this many elements. */
    CLAIMED_ROW_ELEMENTS = 16,
    /* A table is seldom shared, and its claim must first work out the lengths below it. */
    CLAIMED_TABLE_ENTRIES = 64,
    /* Smaller blocks would slow long rows that nothing shares; larger ones, rows that overlap. */
    CLAIMED_BLOCK_ELEMENTS = 128,
    /* Searching this far for a sentinel costs about as much as asking whether its place is known.
     */
    SENTINEL_SEARCH_BYTES = 2 * KIB,
    /* Enough to hold the few elements that many others point to, in a few cache lines. */
    RECENT_ELEMENTS = 64,
    /* A longer array of pointers becomes a row of its own, which threads can share. */
    MOST_EDGE_REPEATS = 1024
};

/* ---- Deep copy: the visited table ---- */
enum {
    /* A small graph clears just one page. */
    VISITED_FIRST_ENTRIES = 256,
    /* Up to here the table fits a core's second cache, so it may stay loose and grow eightfold. */
    VISITED_SMALL_ENTRIES = 16 * KIB,
    /* From here it fits no cache, and each further probe is worth a prefetch, up to this many. */
    VISITED_UNCACHED_ENTRIES = MIB,
    VISITED_PREFETCHED_PROBES = 3,
    /* A thread reserves this many entries at a time, to stay off the shared count. */
    VISITED_QUOTA = 32,
    /* When the table grows, an entry's new place is fetched this many entries ahead. */
    VISITED_PREFETCHED_MOVES = 32
};

/* ---- Deep copy: records and the address map ---- */
enum {
    /* One thread's share of a parallel loop: about ten microseconds, so that a graph of a few
       megabytes keeps every core busy. */
    SHARE_ENTRIES = 1024,
    SHARE_RECORDS = 2048,
    SHARE_CARDS = 1024,
    SHARE_LOOKUPS = 128,
    SHARE_TILE_BYTES = 128 * KIB,
    SHARE_MARK_BYTES = 32 * KIB,
    SHARE_KERNEL_ITEMS = 65536,
    /* Rows from this size on are merged by one thread, which is cheap beside copying them. */
    LONG_RECORD_BYTES = 4 * KIB,
    /* A tile skips records this many at a time. Fewer would take more memory for the index. */
    BLOCK_RECORDS = 64,
    /* The groups of even a huge map then fit the cache, and a cell fits 16 bits. */
    GROUP_REGIONS = 4096,
    /* A larger map does not fit a core's cache, so its pointers are translated in batches. */
    CACHED_REGIONS = 16384,
    TRANSLATED_TOGETHER = 128,
    /* Nearly every cell holds at most this many regions. */
    USUAL_CELL_REGIONS = 3,
    /* A region this large starts on a device boundary, for at most 2% more memory. */
    LARGE_REGION_BYTES = 16 * KIB,
    /* An arena starts with one page, and doubles up to a huge page. */
    FIRST_CHUNK_BYTES = 4 * KIB
};

/* ---- Deep copy: relinking ---- */
enum {
    /* Rows mostly change places within one struct, so this many of its old rows are tried first. */
    REMEMBERED_ROWS = 8,
    /* Many structs may share a longer row of structs, which only a traversal checks just once. */
    LOOKED_UP_ELEMENTS = 64
};

/* ---- Deep copy: transfers ---- */
enum {
    /* A tile and the host's bytes for it fit a core's first cache. */
    TILE_BYTES = 16 * KIB,
    /* How far ahead of its work a tile fetches host memory: about one memory latency. */
    TILE_PREFETCH_BYTES = 2 * KIB,
    TILE_PREFETCH_RECORDS = 24,
    TILE_PREFETCH_REGIONS = 12,
    /* Up to here, inline code copies faster than a call of memcpy. */
    TILE_SHORT_BYTES = 128,
    /* A gap this short crosses the bus faster than another copy starts. */
    BRIDGED_BYTES = 256 * KIB,
    /* Where a kernel packs the spans together, a gap this short costs less than another span. */
    PACKED_GAP_BYTES = 512,
    /* Up to here, a copy for each span is quicker than sending their list to a kernel. It is
     * also the most spans in one transfer, which keeps their segments small on the stack. */
    UNPACKED_SPANS = 4,
    /* Members with over an eighth of the records are found sooner by a look at them all. */
    MUCH_OF_MAP_DIVISOR = 8,
    SAMPLED_RECORDS = 128,
    /* Finding a run costs as much as moving this many structs the general way. So a column is given
     * up once its runs have fallen short of that, by this many structs in all. */
    COLUMN_RUN_STRUCTS = 4,
    COLUMN_SHORTFALL = 128,
    /* How far ahead a column fetches host memory, in a long run and among short ones. */
    COLUMN_PREFETCHED_STRUCTS = 32,
    COLUMN_PREFETCHED_RUNS = 8,
    /* With records this large on average, an image moves about as fast as a plain block. */
    CHEAP_RECORD_BYTES = 4 * KIB,
    /* Asking the device about every region would cost more than the copy. */
    CLASSIFIED_REGIONS = 8,
    /* Reading the list of the process's mappings costs as much as asking about this many values. */
    PROBED_ADDRESSES = 64
};

#endif
