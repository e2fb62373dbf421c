#include "batches/schedule.h"

#include "base/error.h"
#include "plan/slice.h"
#include "tuning/compute.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    USUAL_BUDGET_BYTES = 1024 * MIB,
    SMALLEST_RING_BYTES = 64 * KIB,
    LARGEST_RING_BYTES = 16 * MIB,
    ROOM_MULTIPLE = SLOTS * DEVICE_ALIGNMENT
};

typedef struct cutter {
    schedule *schedule;
    const device *device;
    const workers *pool;
    int64_t budget_bytes, usable_bytes, most_rows;
    bool writes_back;
    int64_t capacity; /* of the list of cuts */
    outline *scratch;
    /* Whether the rows so far lie in address order, and so share nothing; and between what. */
    bool in_sequence;
    uintptr_t low, high;
    const char *block; /* the window's elements, if copy engines can take them as they lie */
} cutter;

static int64_t staging_for(const device *target, int64_t budget_bytes) {
    if (target->backend->is_host) return 0;
    return clamp64(budget_bytes / 8, (int64_t)TRANSFERS * SMALLEST_RING_BYTES,
                   (int64_t)TRANSFERS * LARGEST_RING_BYTES);
}

static int64_t usable_in(const device *target, int64_t budget_bytes) {
    const int64_t left = max64(budget_bytes - staging_for(target, budget_bytes), 0);
    return left - left % ROOM_MULTIPLE;
}

static ferry_status refuse_row(const cutter *self, const cut *row) {
    const window *source = &self->schedule->source;
    const int64_t room_bytes = round_up(row->device_bytes, ROOM_MULTIPLE);
    int64_t needed = room_bytes, subscripts[FERRY_MAX_RANK];
    while (usable_in(self->device, needed) < room_bytes)
        needed = room_bytes + staging_for(self->device, needed);
    plan_first_subscripts(&source->data, subscripts);
    subscripts[0] += row->first_row - source->first;
    ferry_set_needed(needed);
    return FAIL(FERRY_ERROR_CAPACITY,
                "%s takes %" PRId64 " bytes on the device, too much for a budget of %" PRId64
                "; job.budget_bytes must be at least %" PRId64,
                ferry_name_row(1, subscripts).text, row->device_bytes, self->budget_bytes, needed);
}

/* Sets the bytes of a cut whose rows are set. */
static ferry_status measure_cut(const cutter *self, cut *trial) {
    const window *source = &self->schedule->source;
    const ferry_options *options = self->schedule->options;
    const int rank = source->data.form.rank;
    const int64_t first = trial->first_row - source->first;
    outline view;
    outline_view(&view, source->lengths, rank, first, trial->rows);
    trial->host_bytes = view.levels[rank - 1].total * (int64_t)source->data.form.element.size;

    /* Padding goes by the batch's own longest row, which a view does not know. */
    const bool may_pad = layout_kind_of(options) != FERRY_PACKED;
    if (may_pad) TRY(outline_join(self->scratch, &view, 1, rank, self->pool));
    array_spec spec = array_spec_of_plan(&source->data, may_pad ? self->scratch : &view);
    plan_first_subscripts(&source->data, spec.lower);
    spec.lower[0] += first;
    layout stored;
    level starts = {0};
    const ferry_status status = layout_make(&stored, &starts, &spec, options, self->pool);
    level_release(&starts);
    trial->device_bytes = status ? SIZE_LIMIT : layout_device_bytes(&stored);
    /* Fewer rows may do for 32-bit offsets. */
    return status == FERRY_ERROR_RANGE && trial->rows > 1 ? FERRY_OK : status;
}

/* The bytes to aim for in a batch. A job that names its most rows has chosen their size itself. */
static int64_t slot_bytes_of(const cutter *self) {
    const bool is_two_way = self->block && self->writes_back && self->most_rows == SIZE_LIMIT;
    return min64(self->usable_bytes / SLOTS, is_two_way ? BATCH_TWO_WAY_BYTES : SIZE_LIMIT);
}

/* Searches from `guess` for rows that nearly fill a slot, or else takes one row. Most data is even
 * enough for the first try or two, and bisection bounds the rest. */
static ferry_status find_cut(const cutter *self, cut *found, int64_t first_row, int64_t guess) {
    enum { PROPORTIONAL_TRIES = 2 };
    const int64_t slot_bytes = slot_bytes_of(self);
    int64_t fits = 0;
    int64_t too_many = min64(self->schedule->source.end - first_row, self->most_rows) + 1;
    for (int tries = 0; too_many - fits > 1; tries++) {
        cut trial = {.first_row = first_row, .rows = clamp64(guess, fits + 1, too_many - 1)};
        TRY(measure_cut(self, &trial));
        const bool does_fit = trial.device_bytes <= slot_bytes;
        if (does_fit || trial.rows == 1) *found = trial;
        if (does_fit && trial.device_bytes >= slot_bytes - slot_bytes / 8) break;
        *(does_fit ? &fits : &too_many) = trial.rows;
        const double scale = 0.95 * (double)slot_bytes / (double)trial.device_bytes;
        if (tries < PROPORTIONAL_TRIES && scale * (double)trial.rows < (double)too_many)
            guess = (int64_t)(scale * (double)trial.rows);
        else
            guess = min64((fits + too_many) / 2, fits ? 2 * fits : INT64_MAX);
    }
    return found->device_bytes <= self->usable_bytes ? FERRY_OK : refuse_row(self, found);
}

/* Copy engines that work both ways at once are slower on host addresses that are not aligned, so a
 * cut that the budget ended gives up a few rows if the next one then starts on such an address. */
static ferry_status align_next_cut(const cutter *self, cut *found) {
    const window *source = &self->schedule->source;
    const int64_t end = found->first_row + found->rows;
    if (!self->block || end == source->end || found->rows == self->most_rows) return FERRY_OK;
    const form *host = &source->data.form;
    const int64_t most = min64(found->rows / BATCH_ALIGNING_DIVISOR, BATCH_ALIGNING_ROWS);
    for (int64_t fewer = 0; fewer <= most; fewer++) {
        const int64_t elements =
            outline_first_element(source->lengths, host->rank, end - fewer - source->first);
        if ((uintptr_t)(self->block + elements * (int64_t)host->element.size) % DEVICE_ALIGNMENT)
            continue;
        found->rows -= fewer;
        return measure_cut(self, found);
    }
    return FERRY_OK;
}

static ferry_status add_cut(cutter *self, cut added) {
    schedule *list = self->schedule;
    if (list->count == self->capacity) {
        self->capacity = max64(2 * self->capacity, 64);
        cut *grown = realloc(list->cuts, (size_t)self->capacity * sizeof *grown);
        if (!grown) return FAIL_HOST_MEMORY("the list of batches");
        list->cuts = grown;
    }
    list->cuts[list->count++] = added;
    list->host_bytes += added.host_bytes;
    return FERRY_OK;
}

static bool keeps_bytes(const ferry_options *options, const plan *data) {
    return layout_kind_of(options) == FERRY_PACKED && !options->row_alignment &&
           (!options->type || options->type == data->form.element.type);
}

static ferry_status survey_window(cutter *self) {
    plan data = self->schedule->source.data;
    outline sorted;
    int order[FERRY_MAX_RANK];
    const bool is_permuted = plan_sort_axes(&data, &sorted, order);
    survey found;
    TRY(plan_survey(&found, &data, self->pool));
    self->block = NULL;
    if (!data.bytes) return FERRY_OK;
    if (found.block && !is_permuted && keeps_bytes(self->schedule->options, &data) &&
        work_classify(self->schedule->source.work, found.block, (size_t)data.bytes) ==
            MEMORY_PINNED)
        self->block = found.block;
    self->in_sequence &= found.in_sequence && (found.low >= self->high || found.high <= self->low);
    if (found.low < self->low) self->low = found.low;
    if (found.high > self->high) self->high = found.high;
    return FERRY_OK;
}

static ferry_status cut_rows(cutter *self) {
    window *source = &self->schedule->source;
    cut last = {.rows = INT64_MAX};
    /* With no rows, wrong options are still refused. */
    if (!source->all_rows) return measure_cut(self, &(cut){0});
    for (int64_t row = 0; row < source->all_rows; row += last.rows) {
        TRY(window_show(source, row));
        if (row == source->first) TRY(survey_window(self));
        TRY(find_cut(self, &last, row, last.rows));
        TRY(align_next_cut(self, &last));
        TRY(add_cut(self, last));
    }
    return FERRY_OK;
}

/* Batches follow each other round the room, and none wraps past its end. */
static void place_cuts(schedule *self, int64_t usable_bytes) {
    int64_t largest = 0, next = 0;
    for (int64_t i = 0; i < self->count; i++) largest = max64(largest, self->cuts[i].device_bytes);
    self->slot_bytes = min64(round_up(largest, DEVICE_ALIGNMENT), usable_bytes / SLOTS);
    for (cut *each = self->cuts; each < self->cuts + self->count; each++) {
        const int64_t slots = divide_up(each->device_bytes, self->slot_bytes);
        each->first_slot = next % SLOTS + slots > SLOTS ? round_up(next, SLOTS) : next;
        next = each->end_slot = each->first_slot + slots;
    }
    self->room_bytes = min64(next, SLOTS) * self->slot_bytes;
}

static void share_staging(schedule *self, int64_t bytes, bool wants_more) {
    const bool has_room = bytes / DIRECT_TRANSFERS >= SMALLEST_RING_BYTES;
    self->transfers = wants_more && has_room ? DIRECT_TRANSFERS : TRANSFERS;
    self->ring_bytes = power_of_two_at_most(bytes / self->transfers);
}

static int64_t budget_of(const ferry_batch_job *job, const device *target) {
    if (!job->budget_bytes) return min64(USUAL_BUDGET_BYTES, target->memory_bytes / 4);
    return job->budget_bytes < SIZE_LIMIT ? (int64_t)job->budget_bytes : SIZE_LIMIT - 1;
}

ferry_status schedule_open(schedule *self, const ferry_work *work, const ferry_host *host,
                           const ferry_batch_job *job, const ferry_options *options) {
    *self = (schedule){.options = options};
    TRY(window_open(&self->source, work, host));
    cutter tool = {.schedule = self,
                   .device = work_device(work),
                   .pool = work->context->workers,
                   .budget_bytes = budget_of(job, work_device(work)),
                   .most_rows = job->most_rows ? job->most_rows : SIZE_LIMIT,
                   .writes_back = job->write_back != 0,
                   .in_sequence = true,
                   .low = UINTPTR_MAX};
    tool.usable_bytes = usable_in(tool.device, tool.budget_bytes);
    TRY(outline_create(&tool.scratch));
    const ferry_status status = cut_rows(&tool);
    outline_release(tool.scratch);
    if (status || !self->count) return status;
    place_cuts(self, tool.usable_bytes);
    share_staging(self, staging_for(tool.device, tool.budget_bytes), tool.block && job->write_back);
    return job->write_back && !tool.in_sequence && self->count > 1 ? schedule_find_sharing(self)
                                                                   : FERRY_OK;
}

ferry_status schedule_plan(schedule *self, plan *data, outline *lengths, const cut *batch) {
    window *source = &self->source;
    TRY(window_show(source, batch->first_row));
    TRY(plan_slice(data, lengths, &source->data, batch->first_row - source->first, batch->rows,
                   source->work->context->workers));
    if (batch->shares_with_later)
        data->held = (held_back){self->shared, self->shared_count, batch - self->cuts};
    return FERRY_OK;
}

void schedule_close(schedule *self) {
    window_close(&self->source);
    free(self->cuts);
    free(self->shared);
}
