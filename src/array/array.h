/* The array, and what its calls share. */
#ifndef ARRAY_ARRAY_H
#define ARRAY_ARRAY_H

#include "context/buffer.h"
#include "plan/layout.h"
#include "plan/plan.h"

typedef enum refresh_mark { NOT_REFRESHED, REFRESHED_IN_PART, REFRESHED_WHOLE } refresh_mark;

struct ferry_array {
    atomic_int owners;
    atomic_int arrow_buffers; /* in exports, which new lengths would turn into invalid Arrow */
    ferry_hold *holds;        /* of graphs whose captured work relies on its lengths */
    atomic_int pins;          /* which count on its lengths too */
    ferry_context *context;   /* which its memory keeps alive */
    outline *outline;
    outline *spare; /* a refresh measures into it, so that repeating one allocates nothing */
    level starts, spare_starts;
    layout layout;
    ferry_shape shape;
    ferry_options made_with; /* see options_settle */
    device_buffer *memory;
    int64_t device_bytes; /* that it takes there: the index, then the values unless borrowed */
    char *index, *values;
    /* The start of the index, unless arrays that were made together share their offsets there. */
    char *offsets;
    int64_t offset_sharers; /* their number at the time; 1 for an array's own */
    refresh_mark refreshed; /* while a call looks for items that repeat it */
    const int64_t *wrapped_offsets;
    bool is_wrapped;  /* the gaps between its values are not Ferry's to fill */
    bool is_deferred; /* the call that made it has left kernels in its stream */
    bool valid, text;
    ferry_type host_type; /* that it was converted from */
    /* The end of the last _async call that has not been waited for, which the next must follow. */
    event *_Atomic last_task;
    pthread_mutex_t task_lock;
    void *note;
    size_t note_bytes;
    size_t fill_bytes; /* 1 for a fill of zeros, or else an element's */
    char fill[];
};

/* Lays out and allocates an array, with nothing in it yet. It retains the spec's outline. */
ferry_status array_new(ferry_array **created, const ferry_work *work, const array_spec *spec,
                       const ferry_options *options);

/* Its two halves. The first uses no device memory and waits for nothing. The second gives any
 * number of arrays one allocation, with their values in `into` unless that is NULL; it leaves
 * array_update_shape to the caller. */
ferry_status array_lay_out(ferry_array **created, const ferry_work *work, const array_spec *spec,
                           const ferry_options *options);
ferry_status array_allocate(ferry_array *const *arrays, int64_t count, const ferry_work *work,
                            void *into, size_t into_bytes);
/* The `into_bytes` that it needs. */
int64_t array_values_bytes(ferry_array *const *arrays, int64_t count);
/* Ends the message of an array that does not fit with the row to blame, if there is one. */
ferry_status array_explain_size(const ferry_array *self, ferry_status status);

/* Builds a new array's index, and fills its padding, or with `fill_values` all its values. If the
 * call has a stream, that is queued there. The second is finished when it returns, in any case. */
ferry_status array_initialise(ferry_array *self, const ferry_work *work, bool fill_values);
ferry_status array_initialise_now(ferry_array *self, const ferry_work *work);

/* Makes an array of a description's shape, with nothing in it yet. `adjust` may change its spec, or
 * refuse it; it may be NULL. */
typedef ferry_status spec_adjuster(array_spec *spec, const plan *data, void *user);
ferry_status array_new_shaped(ferry_array **created, const ferry_work *work,
                              const ferry_host *shape, const ferry_options *options,
                              spec_adjuster *adjust, void *user);

/* Builds a new array's index, and copies into it the elements of a shape with the same lengths, in
 * the work's stream. It waits for that only if a value might not fit. */
ferry_status array_copy_from(ferry_array *self, const ferry_work *work, const ferry_shape *source,
                             ferry_element element);

/* Refuses such a source if the array's type cannot hold one of its values. It waits for the work
 * only if that might be so. */
ferry_status array_check_values(const ferry_array *self, const ferry_work *work,
                                const ferry_shape *source, ferry_element element);

/* Frees an array that no work of the caller's uses, and waits only if it `is_deferred`. NULL is
 * ignored. */
void array_discard(ferry_array *self);

/* Ends a call that made `*array`: on failure, frees it and sets it to NULL. Nothing may use it, so
 * wait for queued work first. */
ferry_status array_keep(ferry_array **array, ferry_status status);

/* The spec of an array like this one. */
array_spec array_spec_of(const ferry_array *self);

/* The spec of measured host data. */
array_spec array_spec_of_plan(const plan *data, outline *lengths);

void array_update_shape(ferry_array *self);

/* Refuses a NULL or invalid array. */
ferry_status array_check(const ferry_array *self);

/* Settles the options of a call on an existing array, which must not be NULL. */
ferry_status array_settle(const ferry_array *self, const ferry_options **options, option_use use);
/* The start of a call on an existing array: checks it, settles the options, and enters its context.
 */
ferry_status array_enter(ferry_work *work, const ferry_array *self, const ferry_options **options,
                         option_use use, stream_use wait);
/* The start of a call that makes an array: clears it, settles the options, and enters a context,
 * which is the model's if there is one. */
ferry_status array_enter_new(ferry_work *work, ferry_array **created, const ferry_array *model,
                             const ferry_options **options, option_use use);
/* Refuses an options.into that holds the source, which would be written while it is read. */
ferry_status array_check_apart(const ferry_options *options, const ferry_array *source);

/* Waits for the _async calls on an array, whatever their streams. */
ferry_status array_wait_for_tasks(const ferry_array *array, const ferry_work *work);

/* Brings lengths or row pointers of the caller's from the device. */
ferry_status array_fetch_lengths(const ferry_work *work, void *to, const void *from, int64_t bytes);
/* Tools that measure the elements of host data; with `shape_only`, just its lengths. */
plan_tools array_plan_tools(const ferry_work *work, bool shape_only);

/* ferry_typed_pointer, with a status. */
ferry_status array_typed_root(void **root, const ferry_array *self, ferry_element element,
                              int depth);

#endif
