/* The host's vector loops, in every instruction set that this processor has. */
#include "base/simd/simd.h"
#include "clusters.h"

#include <stdio.h>
#include <sys/mman.h>

enum { BLOCK = NARROW_BLOCK_BYTES, BLOCKS = 4, ROOM = 1 << 16, GUARD = 0x5a };

/* Each has a closed page on either side, so that a stray access at an end faults. */
static char *source, *middle, *result, expected[ROOM];

static char *between_closed_pages(void) {
    char *memory = mmap(NULL, (size_t)3 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED && !mprotect(memory + ROOM, ROOM, PROT_READ | PROT_WRITE));
    return memory + ROOM;
}

/* At the start, at the end, or at any alignment between. */
static int64_t random_place(uint64_t *seed, int64_t bytes) {
    const int64_t places[] = {0, ROOM - bytes, test_between(seed, 1, 200)};
    return places[test_between(seed, 0, 2)];
}

static void clear_result(void) {
    memset(result, GUARD, ROOM);
    memset(expected, GUARD, ROOM);
}

/* What is not sent is destroyed, and another instruction set may widen the rest. */
static void narrow_and_widen(const simd_loops *narrows, const simd_loops *widens, int lane_bytes,
                             int spread_number, uint64_t *seed) {
    const int64_t tail = test_random(seed) % 2 ? test_between(seed, 1, BLOCK - 1) : 0;
    const int64_t bytes = (int64_t)BLOCKS * BLOCK + tail, place = random_place(seed, bytes);
    char *wide = source + random_place(seed, bytes);
    int widths[BLOCKS];
    for (int64_t block = 0; block <= BLOCKS; block++) {
        const uint64_t spread = spread_of(
            block % 2 ? spread_number : (int)test_between(seed, 0, SPREADS - 1), lane_bytes);
        write_cluster(wide + block * BLOCK, block < BLOCKS ? BLOCK : tail, lane_bytes,
                      random_base(seed, spread, lane_bytes), spread, seed);
        if (block < BLOCKS) widths[block] = width_for(spread, lane_bytes);
    }
    if (widths[3] < lane_bytes && test_random(seed) % 2) {
        make_outlier(wide + (int64_t)3 * BLOCK +
                         test_between(seed, 0, BLOCK / lane_bytes - 1) * lane_bytes,
                     lane_bytes);
        widths[3] = lane_bytes;
    }

    narrow_header headers[BLOCKS + 1];
    int64_t sent = narrows->narrow(middle, headers, wide, bytes, lane_bytes);
    for (int64_t block = 0; block < BLOCKS; block++) {
        const int64_t kept = (int64_t)BLOCK / lane_bytes * widths[block];
        CHECK_EQUAL(headers[block].width, widths[block]);
        memset(middle + block * BLOCK + kept, 0xee, (size_t)(BLOCK - kept));
        sent -= kept;
    }
    CHECK_EQUAL(sent, tail);

    clear_result();
    memcpy(expected + place, wide, (size_t)bytes);
    widens->widen(result + place, middle, headers, bytes, lane_bytes);
    CHECK(memcmp(result, expected, ROOM) == 0);
}

static void copy_once(const simd_loops *loops, int64_t bytes, uint64_t *seed) {
    const int64_t from = random_place(seed, bytes), to = random_place(seed, bytes);
    clear_result();
    memcpy(expected + to, source + from, (size_t)bytes);
    loops->copy(result + to, source + from, bytes, test_random(seed) % 2);
    loops->fence();
    CHECK(memcmp(result, expected, ROOM) == 0);
}

/* Rows with gaps, the last of which ends at the closed page. */
static void gather_and_scatter(const simd_loops *loops, int longest, uint64_t *seed) {
    span rows[100], places[COUNT_OF(rows)];
    const int count = (int)test_between(seed, 1, longest > 500 ? 15 : COUNT_OF(rows));
    int64_t total = 0, at = ROOM;
    for (int i = count - 1; i >= 0; at -= test_between(seed, 0, 3), i--) {
        const int64_t bytes = test_between(seed, 1, longest);
        rows[i] = (span){source + (at -= bytes), bytes};
        places[i] = (span){result + at, bytes};
        total += bytes;
    }
    char *packed = middle + random_place(seed, total);
    loops->move_spans(packed, rows, count, 0, true, test_random(seed) % 2);
    loops->fence();
    clear_result();
    const char *next = packed;
    for (int i = 0; i < count; next += rows[i++].bytes) {
        CHECK(memcmp(next, rows[i].first, (size_t)rows[i].bytes) == 0);
        memcpy(expected + (rows[i].first - source), rows[i].first, (size_t)rows[i].bytes);
    }
    loops->move_spans(packed, places, count, 0, false, test_random(seed) % 2);
    loops->fence();
    CHECK(memcmp(result, expected, ROOM) == 0);
}

static int list_instruction_sets(const simd_loops **sets) {
    int count = 0;
    sets[count++] = &portable_loops;
#ifdef __x86_64__
    CHECK(!unsetenv("FERRY_SIMD"));
    if (simd() != &portable_loops) sets[count++] = &avx2_loops;
    if (simd() == &avx512_loops) sets[count++] = &avx512_loops;
#endif
    return count;
}

int main(void) {
    const simd_loops *sets[3];
    const int count = list_instruction_sets(sets);
    uint64_t seed = 1;
    source = between_closed_pages();
    middle = between_closed_pages();
    result = between_closed_pages();
    for (int set = 0; set < count; set++) {
        printf("%s\n", sets[set]->name);
        for (int lane_bytes = 2; lane_bytes <= 8; lane_bytes *= 2)
            for (int turn = 0; turn < 30 * SPREADS; turn++)
                narrow_and_widen(sets[set], sets[turn / SPREADS % count], lane_bytes,
                                 turn % SPREADS, &seed);
        for (int at = 0; at < ROOM; at++) source[at] = (char)test_random(&seed);
        for (int64_t bytes = 0; bytes < 10000; bytes += 1 + bytes / 300 * 7)
            for (int turn = 0; turn < 3; turn++) copy_once(sets[set], bytes, &seed);
        for (int turn = 0; turn < 400; turn++) gather_and_scatter(sets[set], 16 << turn % 9, &seed);
    }
    return 0;
}
