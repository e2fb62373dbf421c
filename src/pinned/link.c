#include "pinned/link.h"

#include "base/error.h"

#include <ferry/detail/warp.h>
#include <stdlib.h>

static const char TOO_SCATTERED[] =
    "the rows lie in so many separate stretches of memory that registering them would not pay";

static ferry_status send(const pinned_link *self, void *to, const void *from, int64_t bytes) {
    return work_transfer(self->work, UPLOAD,
                         &(segment){.bytes = bytes, .block = (char *)from, .device = to}, 1);
}

/* ---- Listing ---- */

ferry_status link_open(pinned_link *self, const ferry_work *work, fault_word fault, bool is_written,
                       int64_t ranges, int64_t bytes) {
    self->work = work;
    self->fault = fault;
    self->is_written = is_written;
    /* A range that is cut has a short span at each end. */
    const int64_t whole = bytes / LONGEST_SPAN_BYTES, most = ranges + whole + min64(ranges, whole);
    TRY(stretch_finder_open(&self->stretches, ranges));
    self->buffered = aligned_alloc(sizeof(linked_span),
                                   (size_t)clamp64(most, 1, BUFFERED_SPANS) * sizeof(linked_span));
    if (!self->buffered) return FAIL_HOST_MEMORY("a list of pinned rows");
    return buffer_create(&self->span_table, work, most * (int64_t)sizeof(linked_span), NULL);
}

static linked_span *spans_of(const pinned_link *self) {
    return (linked_span *)self->span_table->block.address;
}

static ferry_status send_spans(pinned_link *self) {
    const int64_t count = self->buffered_count;
    self->buffered_count = 0;
    self->span_count += count;
    return count ? send(self, spans_of(self) + self->span_count - count, self->buffered,
                        count * (int64_t)sizeof(linked_span))
                 : FERRY_OK;
}

static void note_block(pinned_link *self, linked_block added) {
    if (self->block_count > FEW_COPIES) return;
    linked_block *last = self->block_count ? &self->blocks[self->block_count - 1] : NULL;
    if (last && last->host + last->bytes == added.host &&
        last->device + last->bytes == added.device)
        last->bytes += added.bytes;
    else if (++self->block_count <= FEW_COPIES)
        self->blocks[self->block_count - 1] = added;
}

ferry_status link_add(pinned_link *self, char *host, char *on_device, int64_t bytes) {
    const uint64_t first = (uintptr_t)host, end = first + (uint64_t)bytes;
    if (end >> SPAN_ADDRESS_BITS)
        return FAIL(FERRY_ERROR_UNSUPPORTED, "rows above the address 2^54 cannot be pinned");
    self->bytes += bytes;
    note_block(self, (linked_block){host, on_device, bytes});
    for (uint64_t at = first, next; at < end; at = next) {
        next = (at | (LONGEST_SPAN_BYTES - 1)) + 1;
        if (next > end || bytes <= LONGEST_SPAN_BYTES) next = end;
        if (self->buffered_count == BUFFERED_SPANS) TRY(send_spans(self));
        self->buffered[self->buffered_count++] =
            (linked_span){at | (next - at) << SPAN_ADDRESS_BITS, on_device + (at - first)};
    }
    const stretch range = {first, end, true, self->is_written};
    return bytes ? stretch_finder_add(&self->stretches, &range) : FERRY_OK;
}

ferry_status link_cover(pinned_link *self, uintptr_t first, uintptr_t end) {
    return stretch_finder_add(&self->stretches, &(stretch){.first = first, .end = end});
}

ferry_status link_watch_device(pinned_link *self, watched_run run, int64_t count) {
    if (!count) return FERRY_OK;
    if (self->run_count == self->run_room) {
        const int64_t room = max64(2 * self->run_room, 16);
        watched_run *runs = realloc(self->runs, (size_t)room * sizeof *runs);
        if (!runs) return FAIL_HOST_MEMORY("a list of pinned tables");
        self->runs = runs;
        self->run_room = room;
    }
    run.first_item = self->word_count;
    self->runs[self->run_count++] = run;
    self->word_count += count;
    return FERRY_OK;
}

ferry_status link_watch(pinned_link *self, watched_run run, int64_t count) {
    if (!count) return FERRY_OK;
    TRY(link_watch_device(self, run, count));
    const int64_t reach = (count - 1) * run.step_bytes;
    return link_cover(self, (uintptr_t)address_plus(run.first, min64(reach, 0)),
                      (uintptr_t)address_plus(run.first, max64(reach, 0) + run.word_bytes));
}

/* ---- Sealing ---- */

static ferry_status queue_watch(const pinned_link *self, bool takes_snapshot, queue *in) {
    if (!self->run_count) return FERRY_OK;
    watched_run *runs = (watched_run *)self->watched->block.address;
    const watch_job job = {runs, self->run_count, (uint64_t *)(runs + self->run_count),
                           takes_snapshot, self->fault};
    return work_launch(self->work, &watch_kernel, &job, self->word_count, in);
}

static ferry_status snapshot_step(void *self, int64_t offset, int64_t bytes, char *staged,
                                  queue *in) {
    (void)offset, (void)bytes, (void)staged;
    return queue_watch(self, true, in);
}

static ferry_status take_snapshot(pinned_link *self) {
    if (!self->run_count) return FERRY_OK;
    const int64_t bytes = self->run_count * (int64_t)sizeof(watched_run);
    TRY(buffer_create(&self->watched, self->work,
                      bytes + self->word_count * (int64_t)sizeof(uint64_t), NULL));
    TRY(send(self, self->watched->block.address, self->runs, bytes));
    return work_transfer(self->work, UPLOAD, &(segment){.arrange = snapshot_step, .user = self}, 1);
}

/* Each piece's copy lies as it does in its cache lines, so that the kernel's words stay aligned. */
static ferry_status make_mirror(pinned_link *self, int count, int64_t bytes) {
    const int64_t list_bytes = count * (int64_t)sizeof(mirrored_range);
    self->mirrors = malloc((size_t)list_bytes);
    if (!self->mirrors) return FAIL_HOST_MEMORY("a list of pinned memory");
    const ferry_status status = buffer_create(
        &self->mirror, self->work, list_bytes + bytes + (int64_t)count * DEVICE_ALIGNMENT, NULL);
    if (status) return status == FERRY_ERROR_DEVICE_MEMORY ? FERRY_OK : status;
    uint64_t next = (uintptr_t)self->mirror->block.address + (uint64_t)list_bytes;
    for (int64_t i = 0; i < self->claim.pieces.count; i++) {
        const stretch piece = self->claim.pieces.all[i];
        if (!piece.has_rows) continue;
        next += (piece.first - next) % DEVICE_ALIGNMENT;
        self->mirrors[self->mirror_count++] = (mirrored_range){piece.first, next - piece.first};
        next += piece.end - piece.first;
    }
    return send(self, self->mirror->block.address, self->mirrors, list_bytes);
}

static bool is_in_one_piece(const pinned_link *self, linked_block block) {
    return work_classify(self->work, block.host, (size_t)block.bytes) == MEMORY_PINNED;
}

/* The kernel that moves spans can do it all, but copy engines are quicker where they suit:
 *  - A few large blocks are simply copied, both ways. A copy has no gate, so nothing must be able
 * to report a fault.
 *  - Short rows that fill their stretches are pushed by way of a mirror: copies bring the stretches
 * as they are, and the kernel picks the rows out. A pull cannot do likewise, as the gaps are not
 * ours.
 */
static ferry_status choose_routes(pinned_link *self, bool others_report) {
    bool copies = !self->claim.borrows && !self->run_count && !others_report &&
                  self->block_count <= FEW_COPIES &&
                  self->bytes >= self->block_count * COPIED_PIECE_BYTES;
    for (int i = 0; copies && i < self->block_count; i++)
        copies = is_in_one_piece(self, self->blocks[i]);
    if (copies) {
        device_buffer *unused = self->span_table;
        self->span_table = NULL;
        return buffer_discard(unused);
    }
    self->block_count = FEW_COPIES + 1;
    int64_t count = 0, bytes = 0;
    for (int64_t i = 0; i < self->claim.pieces.count; i++) {
        const stretch piece = self->claim.pieces.all[i];
        count += piece.has_rows;
        bytes += piece.has_rows ? (int64_t)(piece.end - piece.first) : 0;
    }
    const bool pays = self->bytes < self->span_count * SHORT_SPAN_BYTES &&
                      bytes >= count * COPIED_PIECE_BYTES &&
                      bytes <= MIRRORED_BYTES_A_BYTE * self->bytes;
    return count && pays && !self->claim.borrows ? make_mirror(self, (int)count, bytes) : FERRY_OK;
}

ferry_status link_seal(pinned_link *self, bool others_report, const char **obstacle) {
    TRY(send_spans(self));
    free(self->buffered);
    self->buffered = NULL;
    TRY(stretch_finder_finish(&self->stretches));
    if (self->stretches.found.count > max64(FEW_STRETCHES, self->bytes / WORTHWHILE_STRETCH_BYTES))
        *obstacle = TOO_SCATTERED;
    else
        TRY(registry_claim(&self->claim, &self->stretches.found, self->work, obstacle));
    if (*obstacle) return FERRY_OK;
    TRY(take_snapshot(self));
    return choose_routes(self, others_report);
}

void buffer_drop(device_buffer *unused, bool is_lost) {
    if (unused && is_lost) buffer_free(unused, NULL);
    if (!is_lost) buffer_discard(unused);
}

void link_close(pinned_link *self, bool is_lost) {
    registry_release(&self->claim);
    stretch_finder_close(&self->stretches);
    device_buffer *const buffers[] = {self->span_table, self->watched, self->mirror};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) buffer_drop(buffers[i], is_lost);
    free(self->buffered);
    free(self->runs);
    free(self->mirrors);
    memset(self, 0, sizeof *self);
}

/* ---- Using it ---- */

static ferry_status copy_block(const pinned_link *self, linked_block block, direction way,
                               queue *in) {
    device *target = work_device(self->work);
    return target->backend->copy(target, way == UPLOAD ? block.device : block.host,
                                 way == UPLOAD ? block.host : block.device, (size_t)block.bytes,
                                 in);
}

static ferry_status fill_mirror(const pinned_link *self, queue *in) {
    const mirrored_range *next = self->mirrors;
    for (int64_t i = 0; i < self->claim.pieces.count; i++) {
        const stretch piece = self->claim.pieces.all[i];
        if (!piece.has_rows) continue;
        const linked_block block = {(char *)piece.first, (char *)(piece.first + next++->shift),
                                    (int64_t)(piece.end - piece.first)};
        TRY(copy_block(self, block, UPLOAD, in));
    }
    return FERRY_OK;
}

/* The mirror's copies go first, since each change between copies and kernels takes time. */
ferry_status link_queue_start(const pinned_link *self, direction way, queue *in) {
    if (way == UPLOAD && self->mirror_count) TRY(fill_mirror(self, in));
    return queue_watch(self, false, in);
}

ferry_status link_queue_copy(const pinned_link *self, direction way, queue *in) {
    if (self->block_count <= FEW_COPIES) {
        for (int i = 0; i < self->block_count; i++) TRY(copy_block(self, self->blocks[i], way, in));
        return FERRY_OK;
    }
    spans_job job = {.spans = spans_of(self),
                     .lanes = FERRY_WARP_LANES_,
                     .to_host = way == DOWNLOAD,
                     .gate = self->fault.lowest};
    if (way == UPLOAD && self->mirror_count) {
        job.mirrors = (const mirrored_range *)self->mirror->block.address;
        job.mirror_count = self->mirror_count;
        job.lanes = SHORT_SPAN_LANES;
    }
    return work_launch(self->work, &spans_kernel, &job, self->span_count, in);
}

watched_run link_changed_word(const pinned_link *self, uint64_t fault) {
    const int64_t item = (int64_t)(fault - WATCH_FAULTS);
    watched_run run = *run_of_word(self->runs, self->run_count, item);
    run.first = address_plus(run.first, (item - run.first_item) * run.step_bytes);
    run.first_row += item - run.first_item;
    return run;
}

void link_describe(const pinned_link *self, ferry_pin_info *info) {
    const stretch_list *found = &self->stretches.found;
    info->stretches = found->count;
    for (int64_t i = 0; i < found->count; i++)
        info->registered_bytes += (int64_t)(found->all[i].end - found->all[i].first);
    const device_buffer *const buffers[] = {self->span_table, self->watched, self->mirror};
    for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
        if (buffers[i]) info->device_bytes += buffers[i]->block.bytes;
}
