/* The late backend's queues, events and graphs. */
#include "late_parts.h"

enum { JOB_BYTES = 4096 };

typedef struct operation {
    struct operation *next;
    const kernel *code;
    int64_t count;
    void (*function)(void *);
    void *user;
    _Alignas(16) char job[JOB_BYTES];
} operation;

struct CUstream_st {
    queue *next;
    operation *first, *last;
    bool is_ferrys;
    recording *captured_into;
};

/* The operations of all the queues that joined a capture, in the order of the calls. */
struct CUgraphExec_st {
    queue operations;
    queue at_end; /* what on_graph_end asked for */
    uint64_t id;
    int owners; /* its creator, and the replays that have yet to end */
};

/* One record of an event. The event and each operation that names it own a share. */
typedef struct mark_state {
    queue *in;
    bool is_reached;
    int owners;
} mark_state;

struct CUevent_st {
    mark_state *last;
    queue *captured_in; /* if its last record was during a capture */
};

pthread_mutex_t late_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static queue default_queue, *queues = &default_queue;
static uint64_t dice;
static int64_t calls_until_failure;
int64_t live_objects;
static bool has_failed, is_stalled;

__attribute__((noinline)) void *own_memory(size_t bytes) {
    void *memory = NULL;
    CHECK(!posix_memalign(&memory, DEVICE_ALIGNMENT, bytes));
    return memory;
}

void late_fail_call(int64_t n) {
    LOCKED;
    calls_until_failure = n;
    has_failed = false;
}

void late_stall(bool stalls) {
    LOCKED;
    is_stalled = stalls;
}

bool late_has_failed(void) {
    LOCKED;
    return has_failed;
}

int64_t late_live_objects(void) {
    LOCKED;
    return live_objects;
}

ferry_status maybe_fail(ferry_status status, const char *call) {
    LOCKED;
    if (!calls_until_failure || --calls_until_failure) return FERRY_OK;
    has_failed = true;
    return FAIL(status, "the test backend failed %s on purpose", call);
}

static void run_one(queue *in) {
    operation *next = in->first;
    if (!next) return;
    in->first = next->next;
    if (next->code)
        next->code->on_host(next->job, 0, next->count);
    else
        next->function(next->user ? next->user : next->job);
    free(next);
}

static void push(queue *in, const operation *model, const void *job, size_t job_bytes) {
    LOCKED;
    CHECK(in && job_bytes <= JOB_BYTES);
    if (in->captured_into) in = &in->captured_into->operations;
    operation *added = own_memory(sizeof *added);
    memcpy(added, model, offsetof(operation, job));
    if (job_bytes) memcpy(added->job, job, job_bytes);
    *(in->first ? &in->last->next : &in->first) = added;
    in->last = added;
}

void late_stream_call(queue *stream, void (*function)(void *), void *user) {
    push(stream, &(operation){.function = function, .user = user}, NULL, 0);
}

void late_stream_wait(queue *stream) {
    LOCKED;
    CHECK(!stream->captured_into);
    while (stream->first) run_one(stream);
}

queue *late_stream_create(void) {
    LOCKED;
    queue *created = own_memory(sizeof *created);
    *created = (queue){.next = queues};
    live_objects++;
    return queues = created;
}

void late_stream_destroy(queue *stream) {
    LOCKED;
    late_stream_wait(stream);
    queue **link = &queues;
    while (*link != stream) link = &(*link)->next;
    *link = stream->next;
    live_objects--;
    free(stream);
}

static ferry_status late_open(device **opened, const ferry_context_options *options,
                              const workers *pool) {
    (void)options;
    TRY(maybe_fail(FERRY_ERROR_DEVICE, "open"));
    *opened = own_memory(sizeof **opened);
    **opened = (device){.backend = &late_backend,
                        .workers = pool,
                        .memory_bytes = (int64_t)4096 * MIB,
                        .frees_in_order = true,
                        .default_queue = &default_queue};
    return FERRY_OK;
}

static void late_close(device *self) {
    free(self);
}

static bool late_is_lost(device *self) {
    (void)self;
    return false;
}

static atomic_bool capturing;

void late_set_capturing(bool is_capturing) {
    capturing = is_capturing;
}

static ferry_status late_enter(device *self, queue *stream, bool *is_captured, void *saved[3]) {
    LOCKED;
    (void)self, (void)saved;
    if (is_captured) *is_captured = stream->captured_into;
    const bool is_refused = capturing || (stream && stream->captured_into && !is_captured);
    return is_refused ? FAIL(FERRY_ERROR_CAPTURE, "a stream is being captured") : FERRY_OK;
}

static void late_leave(device *self, void *saved[3]) {
    (void)self, (void)saved;
}

static ferry_status late_queue_create(device *self, queue **created) {
    LOCKED;
    (void)self;
    TRY(maybe_fail(FERRY_ERROR_DEVICE, "queue_create"));
    *created = late_stream_create();
    (*created)->is_ferrys = true;
    return FERRY_OK;
}

static void late_queue_destroy(device *self, queue *unused) {
    (void)self;
    late_stream_destroy(unused);
}

static ferry_status late_wait(device *self, queue *busy) {
    LOCKED;
    (void)self;
    for (queue *each = queues; each; each = each->next)
        if (!busy || each == busy) late_stream_wait(each);
    return maybe_fail(FERRY_ERROR_DEVICE, "wait");
}

static ferry_status late_event_create(device *self, event **created) {
    LOCKED;
    (void)self;
    TRY(maybe_fail(FERRY_ERROR_DEVICE, "event_create"));
    *created = own_memory(sizeof **created);
    **created = (event){0};
    live_objects++;
    return FERRY_OK;
}

static void let_go(mark_state *mark) {
    if (mark && !--mark->owners) free(mark);
}

static void late_event_destroy(device *self, event *unused) {
    LOCKED;
    (void)self;
    let_go(unused->last);
    live_objects--;
    free(unused);
}

static void reach(void *mark) {
    ((mark_state *)mark)->is_reached = true;
    let_go(mark);
}

static mark_state *record_in(queue *in) {
    mark_state *added = own_memory(sizeof *added);
    *added = (mark_state){in, false, 2};
    late_stream_call(in, reach, added);
    return added;
}

static ferry_status late_event_record(device *self, event *mark, queue *in) {
    LOCKED;
    (void)self;
    TRY(maybe_fail(FERRY_ERROR_DEVICE, "event_record"));
    let_go(mark->last);
    mark->captured_in = in->captured_into ? in : NULL;
    mark->last = mark->captured_in ? NULL : record_in(in);
    return FERRY_OK;
}

static bool is_reached(const event *mark) {
    CHECK(!mark->captured_in);
    return !mark->last || mark->last->is_reached;
}

/* Any queue of Ferry's own may run ahead of the one that is polled. */
static ferry_status late_event_poll(device *self, event *mark, bool *reached) {
    LOCKED;
    (void)self;
    if (!is_reached(mark) && !is_stalled && test_random(&dice) % 3 == 0) run_one(mark->last->in);
    for (queue *each = queues; each; each = each->next)
        if (each->is_ferrys && test_random(&dice) % 4 == 0) run_one(each);
    *reached = is_reached(mark);
    return *reached ? maybe_fail(FERRY_ERROR_DEVICE, "event_poll") : FERRY_OK;
}

static void run_up_to(void *argument) {
    mark_state *mark = argument;
    while (!mark->is_reached) run_one(mark->in);
    let_go(mark);
}

static ferry_status late_event_wait(device *self, event *mark) {
    LOCKED;
    (void)self;
    while (!is_reached(mark)) run_one(mark->last->in);
    return maybe_fail(FERRY_ERROR_DEVICE, "event_wait");
}

static ferry_status late_queue_wait(device *self, queue *in, event *mark) {
    LOCKED;
    (void)self;
    TRY(maybe_fail(FERRY_ERROR_DEVICE, "queue_wait"));
    if (mark && mark->captured_in) {
        in->captured_into = mark->captured_in->captured_into;
        return FERRY_OK;
    }
    CHECK(!in->captured_into);
    for (queue *each = queues; each && !mark; each = each->next)
        if (each != in && each->first) late_stream_call(in, run_up_to, record_in(each));
    if (!mark || is_reached(mark)) return FERRY_OK;
    mark->last->owners++;
    late_stream_call(in, run_up_to, mark->last);
    return FERRY_OK;
}

static ferry_status late_call(device *self, void (*function)(void *), void *user, queue *in) {
    (void)self;
    TRY(maybe_fail(FERRY_ERROR_DEVICE, "call"));
    late_stream_call(in, function, user);
    return FERRY_OK;
}

typedef struct copy_job {
    void *to;
    const void *from;
    size_t bytes;
} copy_job;

static void run_copy(void *argument) {
    const copy_job *job = argument;
    memcpy(job->to, job->from, job->bytes);
}

static ferry_status late_copy(device *self, void *to, const void *from, size_t bytes, queue *in) {
    /* As in CUDA, a range that starts in an allocation must end in it. */
    const int64_t from_reach = late_reach(self, from, (int64_t)bytes);
    CHECK(from_reach == (int64_t)bytes || (!from_reach && bytes <= INLINE_BYTES));
    CHECK(late_reach(self, to, (int64_t)bytes) == (int64_t)bytes);
    TRY(maybe_fail(FERRY_ERROR_DEVICE, "copy"));
    push(in, &(operation){.function = run_copy}, &(copy_job){to, from, bytes}, sizeof(copy_job));
    return FERRY_OK;
}

static ferry_status late_launch(device *self, const kernel *code, const void *job, int64_t count,
                                queue *in) {
    (void)self;
    TRY(maybe_fail(FERRY_ERROR_DEVICE, "launch"));
    if (count) push(in, &(operation){.code = code, .count = count}, job, code->job_bytes);
    return FERRY_OK;
}

void late_capture_begin(queue *stream) {
    LOCKED;
    stream->captured_into = own_memory(sizeof(recording));
    static uint64_t captures;
    *stream->captured_into = (recording){.id = ++captures, .owners = 1};
    live_objects++;
}

static void release_recording(void *argument) {
    recording *unused = argument;
    if (--unused->owners) return;
    while (unused->at_end.first) run_one(&unused->at_end);
    for (operation *each = unused->operations.first, *next; each; each = next) {
        next = each->next;
        free(each);
    }
    live_objects--;
    free(unused);
}

static void late_recording_destroy(device *self, recording *unused) {
    LOCKED;
    (void)self;
    release_recording(unused);
}

recording *late_capture_end(queue *stream) {
    LOCKED;
    recording *work = stream->captured_into;
    for (queue *each = queues; each; each = each->next)
        if (each->captured_into == work) each->captured_into = NULL;
    return work;
}

static ferry_status late_record(device *self, recording **made,
                                ferry_status (*queue_work)(void *user, queue *in), void *user) {
    queue unlisted = {0};
    late_capture_begin(&unlisted);
    ferry_status status = queue_work(user, &unlisted);
    if (!status) status = maybe_fail(FERRY_ERROR_DEVICE, "record");
    *made = status ? NULL : unlisted.captured_into;
    if (status) late_recording_destroy(self, unlisted.captured_into);
    return status;
}

static ferry_status late_replay(device *self, recording *work, queue *in) {
    LOCKED;
    (void)self;
    CHECK(!in->captured_into);
    TRY(maybe_fail(FERRY_ERROR_DEVICE, "replay"));
    for (const operation *each = work->operations.first; each; each = each->next)
        push(in,
             &(operation){.code = each->code,
                          .count = each->count,
                          .function = each->function,
                          .user = each->user},
             each->job, JOB_BYTES);
    work->owners++;
    late_stream_call(in, release_recording, work);
    return FERRY_OK;
}

static ferry_status late_capture_id(device *self, uint64_t *id, queue *in) {
    LOCKED;
    (void)self;
    *id = in->captured_into->id;
    return maybe_fail(FERRY_ERROR_DEVICE, "capture_id");
}

static ferry_status late_on_graph_end(device *self, void (*function)(void *), void *user,
                                      queue *in) {
    LOCKED;
    (void)self;
    const ferry_status status = maybe_fail(FERRY_ERROR_DEVICE, "on_graph_end");
    if (status)
        function(user);
    else
        late_stream_call(&in->captured_into->at_end, function, user);
    return status;
}

const backend late_backend = {
    .kind = FERRY_BACKEND_CPU,
    .open = late_open,
    .close = late_close,
    .is_lost = late_is_lost,
    .enter = late_enter,
    .leave = late_leave,
    .allocate = late_allocate_device,
    .release = late_release,
    .trim = late_trim,
    .pin = late_pin,
    .unpin = late_unpin,
    .register_bytes = late_register,
    .unregister_bytes = late_unregister,
    .pinned_end = late_pinned_end,
    .classify = late_classify,
    .reach = late_reach,
    .queue_create = late_queue_create,
    .queue_destroy = late_queue_destroy,
    .wait = late_wait,
    .event_create = late_event_create,
    .event_destroy = late_event_destroy,
    .event_record = late_event_record,
    .event_poll = late_event_poll,
    .event_wait = late_event_wait,
    .queue_wait = late_queue_wait,
    .call = late_call,
    .copy = late_copy,
    .launch = late_launch,
    .record = late_record,
    .replay = late_replay,
    .recording_destroy = late_recording_destroy,
    .capture_id = late_capture_id,
    .on_graph_end = late_on_graph_end,
};
