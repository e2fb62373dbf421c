/* ferry_deep_download_new: the device's bytes become a copy on the CPU backend, once their pointers
 * have been moved. The new copy is the mirror in which that is done. */
#include "graph/image.h"
#include "graph/mirror.h"

#include <inttypes.h>

/* A copy that was received has marks, but no descriptions by which to follow it. */
static ferry_status fill(ferry_deep *made, const ferry_deep *copy, const ferry_work *work) {
    mirror own = {copy, made->image, made->bytes, made->marks, .graph_user = copy->user};
    const size_t mark_bytes = (size_t)divide_up(own.size, 8);
    TRY(work_fetch(work, own.bytes, copy->image, own.size));
    if (copy->has_original) {
        memset(own.marks, 0, mark_bytes);
        TRY(mirror_follow(&own, work));
        made->types.overhang = copy->types.overhang; /* choosers may have added types */
        return FERRY_OK;
    }
    memcpy(own.marks, copy->marks, mark_bytes);
    const int64_t stray = mirror_move_marked(&own, copy->types.overhang, work->context->workers);
    if (stray < 0) return FERRY_OK;
    return FAIL(FERRY_ERROR_SHAPE,
                "on the device, the pointer at byte %" PRId64 " points outside the copy", stray);
}

static ferry_status download(ferry_deep **on_host, const ferry_deep *copy, const ferry_work *work) {
    TRY(guards_check(copy, work, NULL));
    deep_image image = {
        NULL, 0, copy->map.alignment, copy->root_offset, copy->root_size, copy->types.overhang};
    TRY(spare_measure(&image.bytes, copy, work));
    ferry_context *cpu;
    TRY(context_on_cpu(&cpu));
    const ferry_status made = image_create_target(on_host, image, &(ferry_options){.context = cpu});
    context_release(cpu);
    TRY(made);
    (*on_host)->valid = true;
    return copy_keep(on_host, fill(*on_host, copy, work));
}

ferry_status ferry_deep_download_new(ferry_deep **on_host, const ferry_deep *copy,
                                     const ferry_options *options) {
    REQUIRE(on_host);
    *on_host = NULL;
    ferry_work work;
    TRY(copy_enter(&work, copy, NEEDS_VALUES, options));
    return copy_leave(&work, copy, download(on_host, copy, &work));
}
