/* Statuses, contexts and counters. Part of <ferry/ferry.h>.
 * Most programs need no context: a default one for each device is made on first use. */
#ifndef FERRY_CONTEXT_H
#define FERRY_CONTEXT_H

#include "element.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ferry_status {
    FERRY_OK,
    FERRY_ERROR_ARGUMENT,      /* a wrong description, option or argument */
    FERRY_ERROR_SHAPE,         /* lengths or rank differ from the array's */
    FERRY_ERROR_TYPE,          /* the element types do not go together */
    FERRY_ERROR_CAPACITY,      /* it does not fit the room given; see ferry_last_needed */
    FERRY_ERROR_RANGE,         /* a value does not fit the type it is converted to */
    FERRY_ERROR_INVALID_ARRAY, /* a failed refresh left the array's contents undefined */
    FERRY_ERROR_UNSUPPORTED,   /* a valid request that this array or this build cannot serve */
    FERRY_ERROR_HOST_MEMORY,   /* out of host memory or threads */
    FERRY_ERROR_DEVICE_MEMORY,
    FERRY_ERROR_NO_DEVICE,
    FERRY_ERROR_DEVICE,  /* CUDA reported an error, perhaps from an earlier kernel or a reset */
    FERRY_ERROR_CAPTURE, /* a stream is being captured into a graph */
    FERRY_ERROR_FORKED,  /* the process was forked after Ferry had started */
    FERRY_STOPPED,       /* a callback asked to stop */
    FERRY_ERROR_MPI      /* MPI itself reported an error */
} ferry_status;

/* The message of this thread's last failed call; "" if none. Valid until its next failure. */
FERRY_API const char *ferry_last_error(void);

/* The status that goes with it: the way to learn why a query returned NULL. */
FERRY_API ferry_status ferry_last_status(void);

/* After FERRY_ERROR_CAPACITY, the size that would have been enough, in the unit of the option that
 * the message names. */
FERRY_API int64_t ferry_last_needed(void);

typedef enum ferry_backend {
    /* What FERRY_BACKEND (cuda or cpu) says. If it is unset: CUDA, or an error where there is no
     * GPU; the CPU only in a library built without CUDA. */
    FERRY_BACKEND_DEFAULT,
    FERRY_BACKEND_CUDA,
    FERRY_BACKEND_CPU,
    FERRY_BACKEND_ANY /* what FERRY_BACKEND says; if it is unset, a GPU if there is one */
} ferry_backend;

/* "cuda" or "cpu". The string is static. */
FERRY_API const char *ferry_backend_name(ferry_backend backend);

/* Names CUDA device `ordinal` in the `device` of options. There 0 is the default, and any other
 * bare ordinal is refused. */
#define FERRY_DEVICE(ordinal) ((ordinal) + 0x10000)

typedef enum ferry_memory {
    FERRY_MEMORY_POOL,  /* a private pool, which peer GPUs can reach but CUDA IPC cannot */
    FERRY_MEMORY_PLAIN, /* cudaMalloc, for CUDA IPC and GPUDirect RDMA */
    FERRY_MEMORY_CUSTOM /* the `allocate` and `release` functions */
} ferry_memory;

typedef struct ferry_context_options {
    ferry_backend backend;
    int device;        /* FERRY_DEVICE(k); 0: the current one */
    int threads;       /* that gather, the caller included; 0: the cores allowed, up to 16 */
    size_t ring_bytes; /* the most pinned memory that one transfer uses; 64 KiB to 1 GiB */
    ferry_memory memory;
    /* Device memory that is usable at once on any stream, aligned to 256; NULL if there is none. */
    void *(*allocate)(size_t bytes, void *user);
    /* Called when no work uses the memory any more. */
    void (*release)(void *memory, size_t bytes, void *user);
    void *user;
    uint64_t reserved[8];
} ferry_context_options;

/* Pinned rings and a memory pool for one device, and a share of the process's worker threads. Any
 * number of threads may use one; four of them transfer at a time. */
typedef struct ferry_context ferry_context;

FERRY_API ferry_status ferry_context_create(ferry_context **context,
                                            const ferry_context_options *options);

/* Its arrays stay usable, and the context ends with the last of them. NULL is ignored. */
FERRY_API void ferry_context_destroy(ferry_context *context);

/* Sets how default contexts are made from now on, and ends the present ones as ferry_shutdown does.
 * A portable program starts with a backend of FERRY_BACKEND_ANY. NULL restores the defaults. */
FERRY_API ferry_status ferry_configure(const ferry_context_options *options);

/* Ends the default contexts, each with the last of its arrays. Call it before cudaDeviceReset or
 * dlclose; a program that just exits need not. A later call makes a new default context. */
FERRY_API void ferry_shutdown(void);

/* Gives the pool's unused memory back to the device. NULL means the default contexts. */
FERRY_API ferry_status ferry_trim(ferry_context *context);

typedef struct ferry_counters {
    int64_t allocations; /* of device memory for arrays, whether or not the pool had it ready */
    int64_t frees;
    int64_t copies; /* across the bus, either way */
    int64_t bytes_sent;
    int64_t bytes_received;
    int64_t device_bytes; /* held by arrays now */
    int64_t peak_device_bytes;
    int64_t pinned_bytes;
    int64_t staging_bytes; /* device memory that the rings hold for changing layouts */
    int64_t pending_bytes; /* freed in streams that had not finished when Ferry last looked */
    int64_t reserved[6];
} ferry_counters;

/* Totals since the context was made. NULL means the default contexts together. */
FERRY_API ferry_counters ferry_counters_of(const ferry_context *context);

#ifdef __cplusplus
}
#endif

#endif
