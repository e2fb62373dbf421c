#include "graph/unlisted.h"

#include "graph/tile_records.h"

#include <stdlib.h>

/* A word's score is its votes for, less its votes against. Voting ends at either limit. */
enum { SURE_POINTER = 8, SURE_NUMBER = -8, HAS_LINE = SURE_NUMBER - 1 };
enum { PAGE_WORDS = 512, PAGE_BYTES = PAGE_WORDS * POINTER_BYTES };

static int score_of(const row_type *type, int64_t word) {
    return atomic_load_explicit(&type->votes[word], memory_order_relaxed);
}

void votes_exclude(row_type *type, int64_t offset, int64_t bytes, bool always) {
    if (!type->votes || !bytes) return;
    for (int64_t word = offset / POINTER_BYTES; word * POINTER_BYTES < offset + bytes; word++) {
        if (score_of(type, word) == HAS_LINE) continue;
        if (score_of(type, word) > SURE_NUMBER) type->open_words--;
        type->votes[word] = always ? HAS_LINE : SURE_NUMBER;
    }
}

ferry_status votes_create(row_type *type, void (*find_padding)(unsigned char *bytes)) {
    if (type->alignment < POINTER_BYTES) return FERRY_OK;
    type->votes = calloc((size_t)type->size / POINTER_BYTES, sizeof *type->votes);
    if (!type->votes) return FAIL_BOOKKEEPING();
    type->open_words = type->size / POINTER_BYTES;
    if (!find_padding) return FERRY_OK;
    unsigned char *bytes = malloc((size_t)type->size);
    if (!bytes) return FAIL_BOOKKEEPING();
    find_padding(bytes);
    for (int64_t at = 0; at < type->size; at += POINTER_BYTES)
        if (memchr(bytes + at, 0, POINTER_BYTES)) votes_exclude(type, at, POINTER_BYTES, true);
    free(bytes);
    return FERRY_OK;
}

ferry_status unlisted_find_pointers(row_type *type, const unsigned char *marks,
                                    const description *source) {
    for (const unsigned char *at = marks;
         marks && (at = memchr(at, 1, (size_t)(marks + type->size - at))); at++) {
        const int64_t offset = at - marks, count = type->unlisted_count;
        if (offset > type->size - POINTER_BYTES ||
            (source && description_covers(source, (size_t)offset)))
            continue;
        if (!(count & (count - 1))) {
            int64_t *longer = realloc(type->unlisted, (size_t)(2 * count + 1) * sizeof *longer);
            if (!longer) return FAIL_BOOKKEEPING();
            type->unlisted = longer;
        }
        type->unlisted[type->unlisted_count++] = offset;
        if (type->votes && offset % POINTER_BYTES == 0)
            type->votes[offset / POINTER_BYTES] = SURE_POINTER;
    }
    return FERRY_OK;
}

/* Returns whether the vote was for a pointer. */
static bool vote(const row_type *type, int64_t word, uint64_t value, mappings *addresses) {
    signed char score = (signed char)score_of(type, word);
    if (!value || score == SURE_POINTER || score == SURE_NUMBER) return false;
    const signed char next = (signed char)(score + (mappings_hold(addresses, value) ? 1 : -1));
    const bool is_for = next > score;
    /* A vote that loses a race with another thread's is dropped. */
    if (atomic_compare_exchange_strong(&type->votes[word], &score, next) && next == SURE_NUMBER)
        ((row_type *)type)->open_words--;
    return is_for;
}

/* ---- A tile's words ---- */

FOLDED void read_word_of_each(const tile *part, const tile_record *row, int64_t word,
                              word_reader *read, void *user) {
    const row_type *type = row->type;
    const char *host = address_plus(row->first, -row->at);
    const int64_t first = row->at + word * POINTER_BYTES, size = type->size;
    const int64_t end = min64(row->at + row->bytes, part->bytes - POINTER_BYTES + 1);
    if (!type->is_traversed) {
#pragma GCC unroll 4
        for (int64_t at = first < 0 ? first + round_up(-first, size) : first; at < end; at += size)
            read(user, type, word, at, address_plus(host, at));
        return;
    }
    for (uint64_t rest = row->elements; rest; rest &= rest - 1) {
        const int64_t at = first + step_to(rest);
        if (at >= 0 && at < end) read(user, type, word, at, address_plus(host, at));
    }
}

/* Shows the words whose score is above `floor`. */
FOLDED void read_words(const tile *part, int floor, word_reader *read, void *user) {
    for (tile_record row = before_records(part); next_record(&row, part);) {
        const row_type *type = row.type;
        if (!type->votes || (floor == SURE_NUMBER && !type->open_words)) continue;
        /* A struct may be far larger than a tile, and then only some of its words can lie in it. */
        const int64_t words = type->size / POINTER_BYTES;
        const bool is_large = type->size > TILE_BYTES && (!type->is_traversed || row.elements == 1);
        int64_t word = is_large && row.at < 0 ? -row.at % type->size / POINTER_BYTES : 0;
        for (int64_t left = is_large ? TILE_BYTES / POINTER_BYTES : words; left--;
             word = word + 1 < words ? word + 1 : 0)
            if (score_of(type, word) > floor) read_word_of_each(part, &row, word, read, user);
    }
}

void unlisted_read_words(const tile *part, word_reader *read, void *user) {
    read_words(part, HAS_LINE, read, user);
}

static void unmark_word(void *mask, const row_type *type, int64_t word, int64_t at,
                        const char *host) {
    (void)type, (void)word, (void)host;
    ((tile_mask *)mask)->words[at / 64] &= ~((uint64_t)UINT8_MAX << at % 64);
}

void unlisted_unmark_pointers(const tile *part, tile_mask *mask) {
    read_words(part, 0, unmark_word, mask);
}

bool votes_are_closed(const row_type *type, byte_run run) {
    const int64_t end = type->votes ? (run.offset + run.bytes) / POINTER_BYTES : 0;
    for (int64_t word = divide_up(run.offset, POINTER_BYTES); word < end; word++)
        if (score_of(type, word) > SURE_NUMBER) return false;
    return true;
}

/* ---- Agreed values ---- */

/* What `*place` points to, which is made on request: `bytes` of zeros. NULL if there is none. */
static void *get_or_make(agreed_values *self, void *_Atomic *place, int64_t bytes, bool makes) {
    void *known = *place, *made;
    if (known || !makes || !(made = heap_allocate(self->heap, bytes))) return known;
    if (atomic_compare_exchange_strong(place, &known, memset(made, 0, (size_t)bytes))) return made;
    heap_free(self->heap, made);
    return known;
}

static int64_t page_count(const agreed_values *self) {
    return divide_up(self->image_bytes, PAGE_BYTES);
}

static uint64_t *agreed_word(agreed_values *self, int64_t offset, bool makes) {
    void *_Atomic *pages = get_or_make(self, &self->pages, page_count(self) * POINTER_BYTES, makes);
    uint64_t *page =
        pages ? get_or_make(self, &pages[offset / PAGE_BYTES], PAGE_BYTES, makes) : NULL;
    return page ? page + offset % PAGE_BYTES / POINTER_BYTES : NULL;
}

void agreed_values_free(agreed_values *self) {
    void *_Atomic *pages = self->pages;
    for (int64_t i = 0; pages && i < page_count(self); i++) heap_free(self->heap, pages[i]);
    heap_free(self->heap, (void *)pages);
}

/* ---- Sending and receiving ---- */

typedef struct word_exchange {
    tile_exchange with;
    int64_t tile_offset;
    bool is_out_of_memory, keeps_any;
    tile_mask *kept; /* NULL when sending */
    /* Records may overlap, and a word's second visit would take its new value for an old one. */
    uint64_t is_done[TILE_BYTES / POINTER_BYTES / 64];
} word_exchange;

static void keep_word(word_exchange *self, int64_t at) {
    if (!self->keeps_any) memset(self->kept, 0, sizeof *self->kept);
    self->keeps_any = true;
    self->kept->words[at / 64] |= (uint64_t)UINT8_MAX << at % 64;
}

static void exchange_word(void *user, const row_type *type, int64_t word, int64_t at,
                          const char *host) {
    word_exchange *self = user;
    const uint64_t bit = (uint64_t)1 << at / POINTER_BYTES % 64;
    uint64_t *done = &self->is_done[at / POINTER_BYTES / 64];
    if (*done & bit || score_of(type, word) == SURE_NUMBER) return;
    if (self->with.moved && !(self->with.moved->words[at / 64] >> at % 64 & 1)) return;
    *done |= bit;
    const uint64_t value = LOAD_AS(uint64_t, self->with.image + at);
    uint64_t *agreed = agreed_word(self->with.agreed, self->tile_offset + at, false);
    if (value != (agreed ? *agreed : 0)) {
        const bool is_address = vote(type, word, value, self->with.addresses);
        if (!agreed && (is_address || score_of(type, word) > 0)) {
            agreed = agreed_word(self->with.agreed, self->tile_offset + at, true);
            self->is_out_of_memory |= !agreed;
        }
        if (agreed) *agreed = value;
    } else if (self->kept && value != LOAD_AS(uint64_t, host)) {
        /* A pointer that was NULL everywhere until now gets its first vote here. */
        if (score_of(type, word) <= 0)
            vote(type, word, LOAD_AS(uint64_t, host), self->with.addresses);
        if (score_of(type, word) > 0) keep_word(self, at);
    }
}

typedef struct word_sum {
    const char *image;
    uint64_t bits;
} word_sum;

FOLDED void add_sent(void *user, const row_type *type, int64_t word, int64_t at, const char *host) {
    (void)type, (void)word, (void)host;
    word_sum *sum = user;
    sum->bits |= LOAD_AS(uint64_t, sum->image + at);
}

FOLDED void add_both(void *user, const row_type *type, int64_t word, int64_t at, const char *host) {
    add_sent(user, type, word, at, host);
    ((word_sum *)user)->bits |= LOAD_AS(uint64_t, host);
}

/* A word that is always zero stays undecided for ever, so a quick loop first looks for any other.
 */
static void exchange_words(word_exchange *self, const tile *part) {
    word_sum sum = {self->with.image, self->with.agreed->pages != NULL};
    if (!sum.bits && self->kept) read_words(part, SURE_NUMBER, add_both, &sum);
    if (!sum.bits && !self->kept) read_words(part, SURE_NUMBER, add_sent, &sum);
    self->tile_offset = part->offset;
    if (sum.bits) read_words(part, SURE_NUMBER, exchange_word, self);
}

ferry_status unlisted_send(const tile *part, const tile_exchange *exchange) {
    word_exchange self = {.with = *exchange};
    exchange_words(&self, part);
    return self.is_out_of_memory ? FAIL_BOOKKEEPING() : FERRY_OK;
}

/* A download must not fail once it has begun to write. If it has no memory for an address that a
 * kernel stored, that word merely counts as the kernel's in the next download too. */
bool unlisted_receive(const tile *part, const tile_exchange *exchange, tile_mask *kept) {
    word_exchange self = {.with = *exchange, .kept = kept};
    exchange_words(&self, part);
    return self.keeps_any;
}
