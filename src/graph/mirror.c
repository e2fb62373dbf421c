#include "graph/mirror.h"

#include "graph/image.h"

char *marks_create(counted_heap *heap, int64_t bytes) {
    char *marks = heap_allocate(heap, divide_up(bytes, 8));
    return marks ? memset(marks, 0, (size_t)divide_up(bytes, 8)) : NULL;
}

static uint64_t distance_of(const mirror *self) {
    return (uintptr_t)self->bytes - (uintptr_t)self->copy->image;
}

/* ---- By marks that are known ---- */

typedef struct marked_move {
    const mirror *mirror;
    uint64_t overhang;
    _Atomic int64_t first_stray;
} marked_move;

static void move_marked(void *user, int64_t first, int64_t last) {
    marked_move *job = user;
    const mirror *self = job->mirror;
    const uint64_t lowest = (uintptr_t)self->copy->image - job->overhang;
    unsigned char *marks = (unsigned char *)self->marks;
    for (int64_t item = first; item < last; item++)
        for (unsigned rest = marks[item]; rest; rest &= rest - 1) {
            const int64_t at = 8 * item + __builtin_ctz(rest);
            const uint64_t pointer = LOAD_AS(uint64_t, self->bytes + at);
            if (!pointer) continue;
            if (pointer - lowest <= (uint64_t)self->size + 2 * job->overhang) {
                STORE_AS(uint64_t, self->bytes + at, pointer + distance_of(self));
            } else {
                marks[item] &= (unsigned char)~(rest & -rest);
                atomic_lower(&job->first_stray, at);
            }
        }
}

int64_t mirror_move_marked(const mirror *self, int64_t overhang, const workers *pool) {
    marked_move job = {self, (uint64_t)overhang, INT64_MAX};
    workers_for(pool, divide_up(self->size, 8), SHARE_MARK_BYTES, move_marked, &job);
    return job.first_stray == INT64_MAX ? -1 : job.first_stray;
}

static void move_back(void *job, int64_t first, int64_t last) {
    relocate_kernel.on_host(job, first, last);
}

void mirror_move_back(const mirror *self, const workers *pool) {
    relocate_job job = {self->bytes, (unsigned char *)self->marks, 0 - distance_of(self)};
    workers_for(pool, divide_up(self->size, 8), SHARE_MARK_BYTES, move_back, &job);
}

/* ---- By following it ---- */

static const char *stray_problem(const mirror *self, uint64_t offset) {
    const ferry_deep *copy = self->copy;
    if (!self->is_relinked)
        return offset <= (uint64_t)self->size ? NULL : "points outside the copy";
    const region *hint = NULL;
    if (map_host_address(&copy->map, &hint, offset)) return NULL;
    return offset - (uint64_t)copy->spare_offset < (uint64_t)copy->spare_bytes
               ? "points to an object that a kernel made, which only ferry_deep_download_new "
                 "brings "
                 "back"
               : "leads outside the objects that were uploaded";
}

/* Two types may have a slot in one place, and a traversal that explains comes after another. So the
 * mark, with a value that lies in the mirror, says that the pointer has been moved already. */
static const char *move_pointer(const mirror *self, char *at, int64_t start_bytes) {
    const int64_t place = at - self->bytes;
    unsigned char *mark = (unsigned char *)self->marks + place / 8;
    const unsigned char bit = (unsigned char)(1 << place % 8);
    const uint64_t pointer = LOAD_AS(uint64_t, at), first = pointer + (uint64_t)start_bytes;
    const bool is_moved = first - (uintptr_t)self->bytes <= (uint64_t)self->size &&
                          __atomic_load_n(mark, __ATOMIC_ACQUIRE) & bit;
    const uint64_t offset = first - (uintptr_t)(is_moved ? self->bytes : self->copy->image);
    const char *problem = pointer ? stray_problem(self, offset) : NULL;
    if (problem || is_moved) return problem;
    __atomic_fetch_or(mark, bit, __ATOMIC_ACQ_REL);
    if (pointer) STORE_AS(uint64_t, at, pointer + distance_of(self));
    return NULL;
}

static ferry_status move_slots(const mirror *self, const row_type *type, char *element,
                               const path_step *step) {
    for (const slot *each = type->slots; each && each < type->slots + type->slot_count; each++) {
        const int64_t start_bytes = each->role <= SLOT_BASE ? each->row.start_bytes : 0;
        for (int64_t at = 0; each->role < SLOT_BUFFER && at < each->bytes; at += POINTER_BYTES) {
            const char *problem = move_pointer(self, element + each->offset + at, start_bytes);
            if (!problem) continue;
            if (!self->explains) return FAIL(FERRY_ERROR_SHAPE, "a pointer %s", problem);
            const row_type *root = self->copy->types.root;
            return FAIL(FERRY_ERROR_SHAPE, "%s %s",
                        path_of_slot(&self->graph, root, step, element, each, at).text, problem);
        }
    }
    return FERRY_OK;
}

static ferry_status inspect(void *user, const row_type *type, const char *first, int64_t count,
                            const path_step *step) {
    mirror *self = user;
    const char *problem = self->judge ? self->judge(self, type, first - self->bytes, count,
                                                    self->explains ? step : NULL)
                                      : NULL;
    if (!problem) return count ? move_slots(self, type, (char *)first, step) : FERRY_OK;
    if (!self->explains) return FAIL(FERRY_ERROR_SHAPE, "a row %s", problem);
    return FAIL(FERRY_ERROR_SHAPE, "%s %s",
                path_of_row(&self->graph, self->copy->types.root, step).text, problem);
}

static ferry_status follow(mirror *self, const ferry_work *work) {
    counted_heap heap = {0};
    traversal_job job = copy_job(self->copy, work, &self->graph, &heap);
    job.inspect = inspect;
    job.user = self;
    job.explains = self->explains;
    job.mirror = self->bytes;
    job.mirror_bytes = self->size;
    traversal_summary found;
    return traverse(&found, NULL, &job);
}

ferry_status mirror_follow(mirror *self, const ferry_work *work) {
    const ferry_deep *copy = self->copy;
    if (copy->root_offset < 0) return FERRY_OK;
    self->graph = (ferry_graph){.root = self->bytes + copy->root_offset,
                                .count = copy->root_count,
                                .name = copy->root_name,
                                .user = self->graph_user};
    /* A callback may read through several pointers, so the uploaded objects' are moved first. That
     * cannot be done where a kernel may have put a number in place of one. */
    if (copy->types.has_callbacks && (self->is_relinked || !copy->types.has_unions)) {
        image_find_marks(self->marks, copy, work, 0, divide_up(copy->bytes, 8));
        mirror_move_marked(self, 0, work->context->workers);
    }
    ferry_status status = follow(self, work);
    if (status != FERRY_ERROR_ARGUMENT && status != FERRY_ERROR_SHAPE) return status;
    saved_error vague;
    error_save(&vague, status);
    if (!self->explains) {
        self->explains = true;
        status = follow(self, work);
    }
    if (!status || status == FERRY_ERROR_HOST_MEMORY) error_restore(&vague);
    return FAIL(FERRY_ERROR_SHAPE, "on the device, %s", ferry_last_error());
}

ferry_status mirror_fetch_and_follow(mirror *self, const ferry_work *work, counted_heap *heap) {
    self->bytes = heap_allocate_shared(heap, self->size, work->context->workers);
    self->marks = marks_create(heap, self->size);
    if (!self->bytes || !self->marks) return FAIL_BOOKKEEPING();
    TRY(work_fetch(work, self->bytes, self->copy->image, self->size));
    return mirror_follow(self, work);
}

void mirror_close(mirror *self, counted_heap *heap) {
    heap_free(heap, self->bytes);
    heap_free(heap, self->marks);
}
