#include "transfer/route.h"

#include "simd/simd.h"
#include "support/cores.h"

enum {
    /* With fewer threads or bytes, gathering or latency is the limit and not the bus. */
    NARROWING_THREADS = 8,
    NARROWING_BYTES = 2 * MIB,
    /* Demoting takes a third of a thread's time, so it needs threads to spare. */
    DEMOTING_THREADS = 12,
    /* Below this, the quicker start of a copy counts for more than the memory traffic of streaming.
     */
    LONG_TRANSFER_BYTES = 8 * MIB
};

static int threads_of(const transfer *job) {
    return (int)min64(job->share.threads, workers_threads(job->device->workers));
}

/* Bytes, and structs of odd sizes, are judged four at a time, which still finds constant blocks. */
int route_lane_bytes(const segment *part) {
    if (!part->element_bytes || (uintptr_t)part->device % 16) return 0;
    return part->element_bytes == 2 ? 2 : part->element_bytes % 8 ? 4 : 8;
}

bool route_may_narrow(const transfer *job, const segment *part) {
    return route_lane_bytes(part) && threads_of(job) >= NARROWING_THREADS &&
           part->bytes >= NARROWING_BYTES;
}

static bool may_demote_upload(const transfer *job, const segment *part) {
    return cache_can_demote() && !part->is_costly && threads_of(job) >= DEMOTING_THREADS;
}

/* The other way differs when kernels must be avoided, so that has a verdict of its own. */
static demoting_verdict *verdict_for(const transfer *job) {
    return &job->engine->demoting[job->device_is_idle];
}

void route_start_trial(route_trial *trial, const transfer *job) {
    enum { UPLOADS_A_TRIAL = 16 };
    const segment *largest = job->segments;
    for (int i = 1; i < job->count; i++)
        if (job->segments[i].bytes > largest->bytes) largest = &job->segments[i];
    if (job->direction == UPLOAD && may_demote_upload(job, largest) &&
        largest->bytes >= LONG_TRANSFER_BYTES &&
        largest->bytes >= TRIAL_LAPS * job->share.ring_bytes)
        trial->is_on = verdict_for(job)->uploads++ % UPLOADS_A_TRIAL == 0;
}

/* Each way's first lap is left out: it still finds the ring as the other way left it. */
void route_end_lap(route_trial *trial, const transfer *job, int64_t lap) {
    if (!trial->is_on) return;
    const int64_t *ends = trial->lap_ends;
    trial->lap_ends[lap] = clock_nanoseconds();
    if (lap < TRIAL_LAPS - 1) return;
    /* Where demoting loses it loses by far, so a lap's noise is settled in its favour. */
    verdict_for(job)->pays = (ends[3] - ends[2]) * 9 <= (ends[1] - ends[0]) * 10;
    trial->is_on = false;
}

route route_choose(const transfer *job, const segment *part, bool kernels_run,
                   const route_trial *trial, int64_t lap) {
    const bool is_long = job->bytes >= LONG_TRANSFER_BYTES;
    /* A kernel of the caller's may start at any time, so beside one a copy is the safer way. */
    const bool by_kernel =
        kernels_run && route_lane_bytes(part) && (job->device_is_idle || part->is_costly);
    if (tuning.route && route_lane_bytes(part)) return (route)(tuning.route - 1); /* TUNE */
    if (job->direction == DOWNLOAD)
        return by_kernel                       ? ROUTE_KERNEL
               : is_long && cache_can_demote() ? ROUTE_DEMOTED
                                               : ROUTE_COPY;
    if (!is_long) return ROUTE_COPY;
    if (may_demote_upload(job, part) &&
        (trial->is_on ? lap >= TRIAL_LAPS / 2 : verdict_for(job)->pays))
        return ROUTE_DEMOTED;
    return by_kernel ? ROUTE_KERNEL : ROUTE_COPY;
}
