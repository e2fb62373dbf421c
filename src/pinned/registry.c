#include "pinned/registry.h"

#include "base/error.h"

#include <stdlib.h>

typedef struct registered {
    uintptr_t first, end;
    ferry_context *context; /* retained, since the registration ends with it */
    bool is_read_only;
    struct registered *next;
} registered;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static registered *registrations; /* in address order */
static claim *claims;

static const char REFUSED[] =
    "CUDA would not register the memory, as when that is over the limit on locked memory";
static const char READ_ONLY[] = "some rows lie in read-only pages";

static bool is_lost(const registered *self) {
    return self->context->device->backend->is_lost(self->context->device);
}

static void forget(registered **link) {
    registered *gone = *link;
    *link = gone->next;
    context_release(gone->context);
    free(gone);
}

static registration try_register(const registered *range) {
    device *target = range->context->device;
    return target->backend->register_bytes(target, (void *)range->first, range->end - range->first,
                                           range->is_read_only);
}

/* Lists a registration at `link`, before it is made. */
static ferry_status insert(registered **link, registered model) {
    registered *added = malloc(sizeof *added);
    if (!added) return FAIL_HOST_MEMORY("a list of pinned memory");
    *added = model;
    added->next = *link;
    context_retain(added->context);
    *link = added;
    return FERRY_OK;
}

/* If it can, it ends on a word: compute-sanitizer reports a read that spans two registrations. */
static void halve(registered *range) {
    const uintptr_t middle = range->end - (range->end - range->first) / 2, word = middle & -4UL;
    range->end = word > range->first ? word : middle;
}

/* CUDA cannot say where the program's next pinned block starts, so the range is halved until it
 * stops short of that. */
static bool register_start(registered *range) {
    for (registration outcome; (outcome = try_register(range)) != REGISTERED;) {
        if (outcome == REGISTRATION_OVERLAPS && range->end - range->first > 1)
            halve(range);
        else if (outcome == REGISTRATION_REFUSED && !range->is_read_only)
            range->is_read_only = true;
        else
            return false;
    }
    return true;
}

/* Moves `*link` on to the first registration that ends after `address`. */
static void seek(registered ***link, uintptr_t address) {
    while (**link && ((**link)->end <= address || is_lost(**link))) {
        if ((**link)->end <= address)
            *link = &(**link)->next;
        else
            forget(*link);
    }
}

/* Cuts `piece` down to what one registration holds, making that if there is none. */
static ferry_status claim_piece(claim *self, stretch *piece, registered **link,
                                ferry_context *context, const char **obstacle) {
    if (!*link || (*link)->first > piece->first) {
        if (*link && (*link)->first < piece->end) piece->end = (*link)->first;
        const uintptr_t programs =
            (uintptr_t)context->device->backend->pinned_end(context->device, (void *)piece->first);
        if (programs && programs < piece->end) piece->end = programs;
        if (programs) return FERRY_OK;
        TRY(insert(link,
                   (registered){.first = piece->first, .end = piece->end, .context = context}));
        if (!register_start(*link)) {
            forget(link);
            *obstacle = REFUSED;
            return FERRY_OK;
        }
    }
    const registered *holder = *link;
    self->borrows |= holder->first < piece->first || holder->end > piece->end;
    if (holder->end < piece->end) piece->end = holder->end;
    if (holder->is_read_only && piece->is_written) *obstacle = READ_ONLY;
    return FERRY_OK;
}

static ferry_status claim_all(claim *self, ferry_context *context, const char **obstacle) {
    registered **link = &registrations;
    for (int64_t i = 0; i < self->wanted->count; i++) {
        for (stretch rest = self->wanted->all[i], piece; rest.first < rest.end && !*obstacle;
             rest.first = piece.end) {
            piece = rest;
            seek(&link, piece.first);
            TRY(claim_piece(self, &piece, link, context, obstacle));
            if (!*obstacle) TRY(stretch_list_add(&self->pieces, piece));
        }
    }
    return FERRY_OK;
}

ferry_status registry_claim(claim *self, const stretch_list *wanted, const ferry_work *work,
                            const char **obstacle) {
    pthread_mutex_lock(&lock);
    *self = (claim){.wanted = wanted, .next = claims};
    claims = self;
    const ferry_status status = claim_all(self, work->context, obstacle);
    pthread_mutex_unlock(&lock);
    return status;
}

/* Replaces a registration by those parts of it that the stretches from `kept` to `end` still need,
 * since the rest may be freed now. Returns the link after them. */
static registered **shrink(registered **link, const stretch *kept, const stretch *end) {
    registered *old = *link, **last = &old->next;
    const registered *const after = old->next;
    bool is_listed = true;
    for (; is_listed && kept < end && kept->first < old->end; kept++) {
        registered part = *old;
        if (kept->first > part.first) part.first = kept->first;
        if (kept->end < part.end) part.end = kept->end;
        if (part.first == old->first && part.end == old->end) return last;
        if ((is_listed = !insert(last, part))) last = &(*last)->next;
    }
    if (!is_listed) {
        while (old->next != after) forget(&old->next);
        return &old->next;
    }
    device *target = old->context->device;
    const bool is_live = !is_lost(old);
    if (is_live) target->backend->unregister_bytes(target, (void *)old->first);
    forget(link);
    /* These bytes were registered a moment ago, so they can be again. */
    for (; *link != after; link = &(*link)->next)
        if (is_live) try_register(*link);
    return link;
}

/* If memory runs out here, registrations stay until a later release. */
static void drop_unclaimed(void) {
    stretch_list kept = {0};
    ferry_status status = FERRY_OK;
    for (const claim *each = claims; each; each = each->next)
        for (int64_t i = 0; !status && i < each->pieces.count; i++)
            status = stretch_list_add(&kept, each->pieces.all[i]);
    stretch_list_join(&kept, 1);
    const stretch *near = kept.all, *end = near ? near + kept.count : NULL;
    for (registered **link = &registrations; !status && *link; link = shrink(link, near, end))
        while (near < end && near->end <= (*link)->first) near++;
    free(kept.all);
}

void registry_release(claim *self) {
    if (!self->wanted) return;
    saved_error before;
    error_set_aside(&before);
    pthread_mutex_lock(&lock);
    claim **link = &claims;
    while (*link != self) link = &(*link)->next;
    *link = self->next;
    drop_unclaimed();
    pthread_mutex_unlock(&lock);
    error_put_back(&before);
    free(self->pieces.all);
    *self = (claim){0};
}
