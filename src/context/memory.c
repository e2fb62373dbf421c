#include "context/memory.h"

#include "base/error.h"
#include "base/integer.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PAGE_WORDS = 64 };

typedef struct word_page {
    struct word_page *next;
    unsigned long long *words; /* on the device */
    int *flags;                /* pinned */
    uint64_t in_use;
} word_page;

static ferry_status give_up_kept(memory_store *self) {
    TRY(pending_drain(&self->pending));
    return memory_trim(self);
}

static ferry_status make_room(void *keeper) {
    memory_store *self = keeper;
    guest_make_room(&self->guest);
    return give_up_kept(self);
}

void memory_open(memory_store *self, device *target, const ferry_context_options *options) {
    target->make_room = make_room;
    target->keeper = self;
    self->device = target;
    self->options = *options;
    pending_open(&self->pending, target);
    guest_open(&self->guest, target);
    pthread_mutex_init(&self->lock, NULL);
}

static memory_block take_kept(memory_store *self, int at) {
    memory_block block = self->kept[at];
    self->kept_bytes -= block.bytes;
    memmove(&self->kept[at], &self->kept[at + 1], (size_t)(--self->kept_count - at) * sizeof block);
    return block;
}

/* Gives kept blocks back to the backend until at most `count` of them hold at most `bytes`. */
static ferry_status shrink(memory_store *self, int count, int64_t bytes) {
    while (self->kept_count > count || self->kept_bytes > bytes)
        TRY(self->device->backend->release(self->device, take_kept(self, 0).address, NULL));
    return FERRY_OK;
}

ferry_status memory_trim(memory_store *self) {
    pthread_mutex_lock(&self->lock);
    ferry_status status = shrink(self, 0, 0);
    ferry_annex *annex = self->annexes;
    pthread_mutex_unlock(&self->lock);
    for (; annex; annex = annex->next) annex->trim(annex);
    return status ? status : self->device->backend->trim(self->device);
}

static void close_word_pages(memory_store *self, bool is_lost) {
    device *target = self->device;
    for (word_page *page = self->word_pages, *next; page; page = next) {
        next = page->next;
        if (is_lost) target->backend->discard(target, page->words);
        if (!is_lost && page->words) target->backend->release(target, page->words, NULL);
        if (!is_lost && page->flags) target->backend->unpin(target, page->flags);
        free(page);
    }
}

void memory_close(memory_store *self, bool is_lost) {
    for (ferry_annex *annex = self->annexes, *next; annex; annex = next) {
        next = annex->next;
        annex->close(annex, is_lost);
    }
    while (is_lost && self->kept_count)
        self->device->backend->discard(self->device, take_kept(self, 0).address);
    while (self->kept_count) shrink(self, 0, 0);
    close_word_pages(self, is_lost);
    pending_close(&self->pending, is_lost);
    guest_close(&self->guest, is_lost);
    pthread_mutex_destroy(&self->lock);
}

static bool reuse(memory_store *self, memory_block *block, int64_t bytes) {
    pthread_mutex_lock(&self->lock);
    int at = self->kept_count - 1;
    while (at >= 0 && (self->kept[at].bytes < bytes || self->kept[at].bytes > bytes + bytes / 8))
        at--;
    if (at >= 0) *block = take_kept(self, at);
    pthread_mutex_unlock(&self->lock);
    return at >= 0;
}

static ferry_status obtain(memory_store *self, void **address, int64_t bytes) {
    device *target = self->device;
    if (bytes > target->memory_bytes) return FERRY_ERROR_DEVICE_MEMORY;
    if (self->options.memory != FERRY_MEMORY_CUSTOM)
        return device_allocate(target, address, (size_t)bytes);
    *address = self->options.allocate((size_t)bytes, self->options.user);
    if (!*address) return FERRY_ERROR_DEVICE_MEMORY;
    if ((uintptr_t)*address % DEVICE_ALIGNMENT == 0) return FERRY_OK;
    self->options.release(*address, (size_t)bytes, self->options.user);
    return FAIL(FERRY_ERROR_ARGUMENT,
                "the context's allocator gave memory that is not aligned to 256");
}

/* Leaves the block empty if no framework lends memory. */
static ferry_status borrow(memory_store *self, memory_block *block, int64_t bytes) {
    if (!memory_can_fence(self) || bytes > self->device->memory_bytes) return FERRY_OK;
    void *address;
    loan made;
    ferry_status status = guest_borrow(&self->guest, &address, &made, bytes);
    if (status == FERRY_ERROR_DEVICE_MEMORY) {
        TRY(give_up_kept(self));
        status = guest_borrow(&self->guest, &address, &made, bytes);
    }
    if (!status && address) *block = (memory_block){address, bytes, made};
    return status;
}

static ferry_status find_block(memory_store *self, memory_block *block, int64_t bytes) {
    TRY(borrow(self, block, bytes));
    if (block->address || reuse(self, block, bytes)) return FERRY_OK;
    TRY(pending_limit(&self->pending));
    void *address = NULL;
    TRY(obtain(self, &address, bytes));
    *block = (memory_block){.address = address, .bytes = bytes};
    return FERRY_OK;
}

ferry_status memory_allocate(memory_store *self, memory_block *block, int64_t bytes) {
    *block = (memory_block){0};
    bytes = max64(bytes, 1);
    const ferry_status status = find_block(self, block, bytes);
    if (status == FERRY_ERROR_DEVICE_MEMORY)
        return FAIL(status,
                    "out of device memory: %" PRId64 " bytes are needed, and the device "
                    "has %" PRId64 " in all",
                    bytes, self->device->memory_bytes);
    TRY(status);
    self->allocations++;
    self->held_bytes += block->bytes;
    atomic_raise(&self->peak_bytes, self->held_bytes);
    return FERRY_OK;
}

void memory_forget(memory_store *self, memory_block block) {
    self->frees += block.address != NULL;
    self->held_bytes -= block.bytes;
}

bool memory_can_fence(const memory_store *self) {
    return self->options.memory == FERRY_MEMORY_POOL && guest_is_active(&self->guest);
}

ferry_status memory_fence(memory_store *self, queue **fenced, memory_block block) {
    return guest_fence(&self->guest, fenced, block.loan, block.bytes, NULL);
}

static ferry_status end_loan(memory_store *self, memory_block block, queue *after) {
    queue *own = self->guest.queues[block.loan.queue_number].stream;
    ferry_status status = FERRY_OK;
    if (after && after != own && guest_fence(&self->guest, &own, block.loan, block.bytes, after))
        status = self->device->backend->wait(self->device, after);
    guest_give_back(block.loan);
    return status;
}

ferry_status memory_release(memory_store *self, memory_block block, queue *after) {
    device *target = self->device;
    if (!block.address) return FERRY_OK;
    memory_forget(self, block);
    if (block.loan.token) return end_loan(self, block, after);
    if (self->options.memory == FERRY_MEMORY_CUSTOM) {
        ferry_status status = after ? target->backend->wait(target, after) : FERRY_OK;
        self->options.release(block.address, (size_t)block.bytes, self->options.user);
        return status;
    }
    if (after && self->options.memory == FERRY_MEMORY_POOL) {
        TRY(target->backend->release(target, block.address, after));
        return pending_add(&self->pending, block.bytes, self->held_bytes, after);
    }
    if (self->options.memory != FERRY_MEMORY_POOL || block.bytes > target->cache_bytes)
        return target->backend->release(target, block.address, after);
    pthread_mutex_lock(&self->lock);
    ferry_status status = shrink(self, KEPT_BLOCKS - 1, target->cache_bytes - block.bytes);
    self->kept[self->kept_count++] = block;
    self->kept_bytes += block.bytes;
    pthread_mutex_unlock(&self->lock);
    return status;
}

/* A page whose making failed part way is completed by the next call. */
static ferry_status take_word(memory_store *self, fault_word *word) {
    device *target = self->device;
    word_page **link = &self->word_pages;
    while (*link && !~(*link)->in_use) link = &(*link)->next;
    if (!*link && !(*link = calloc(1, sizeof **link))) return FAIL_HOST_MEMORY("a conversion");
    word_page *page = *link;
    void *memory;
    if (!page->words) {
        TRY(target->backend->allocate(target, &memory, PAGE_WORDS * sizeof *page->words));
        page->words = memory;
    }
    if (!page->flags) {
        TRY(target->backend->pin(target, &memory, PAGE_WORDS * sizeof *page->flags));
        page->flags = memset(memory, 1, PAGE_WORDS * sizeof *page->flags);
    }
    const int at = __builtin_ctzll(~page->in_use);
    page->in_use |= (uint64_t)1 << at;
    *word = (fault_word){page->words + at, page->flags + at};
    return FERRY_OK;
}

ferry_status memory_borrow_word(memory_store *self, fault_word *word) {
    pthread_mutex_lock(&self->lock);
    const ferry_status status = take_word(self, word);
    pthread_mutex_unlock(&self->lock);
    return status;
}

void memory_return_word(memory_store *self, fault_word word) {
    pthread_mutex_lock(&self->lock);
    for (word_page *page = self->word_pages; page; page = page->next) {
        const uintptr_t at = ((uintptr_t)word.is_set - (uintptr_t)page->flags) / sizeof(int);
        if (at < PAGE_WORDS) page->in_use &= ~((uint64_t)1 << at);
    }
    pthread_mutex_unlock(&self->lock);
}

void memory_count(const memory_store *self, ferry_counters *counters) {
    counters->allocations += self->allocations;
    counters->frees += self->frees;
    counters->device_bytes += self->held_bytes;
    counters->pending_bytes += self->pending.marked_bytes;
    counters->peak_device_bytes += self->peak_bytes;
}
