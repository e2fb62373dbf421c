#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_message[MESSAGE_BYTES];
static _Thread_local ferry_status last_status;
static _Thread_local int64_t last_needed, pointer_failures;
static _Thread_local char pointer_message[MESSAGE_BYTES / 2];

ferry_status ferry_fail(ferry_status status, const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_message, message, strlen(message) + 1);
    return last_status = status;
}

ferry_status ferry_last_status(void) {
    return last_status;
}

ferry_status error_note_query(ferry_status status) {
    if (!status) return FERRY_OK;
    pointer_failures++;
    snprintf(pointer_message, sizeof pointer_message, "; earlier, a query returned NULL: %.200s",
             last_message);
    return status;
}

const char *error_null_pointer_note(void) {
    return pointer_message;
}

int64_t ferry_pointer_failures_(void) {
    return pointer_failures;
}

const char *ferry_last_error(void) {
    return last_message;
}

int64_t ferry_last_needed(void) {
    return last_needed;
}

void ferry_set_needed(int64_t needed) {
    last_needed = needed;
}

void error_save(saved_error *error, ferry_status status) {
    error->status = status;
    error->needed = last_needed;
    memcpy(error->message, last_message, sizeof last_message);
}

ferry_status error_restore(const saved_error *error) {
    if (error->status) error_put_back(error);
    return error->status;
}

void error_set_aside(saved_error *error) {
    error_save(error, last_status);
}

void error_put_back(const saved_error *error) {
    last_needed = error->needed;
    ferry_fail(error->status, "%s", error->message);
}

void first_error_start(first_error *first) {
    atomic_init(&first->failed, false);
    pthread_mutex_init(&first->lock, NULL);
    first->position = INT64_MAX;
}

void first_error_offer(first_error *first, int64_t position, ferry_status status) {
    if (!status) return;
    pthread_mutex_lock(&first->lock);
    if (position < first->position) {
        first->position = position;
        error_save(&first->error, status);
    }
    atomic_store(&first->failed, true);
    pthread_mutex_unlock(&first->lock);
}

ferry_status first_error_finish(first_error *first) {
    pthread_mutex_destroy(&first->lock);
    return atomic_load(&first->failed) ? error_restore(&first->error) : FERRY_OK;
}

ferry_status error_check_reserved(const uint64_t *words, size_t bytes, const char *struct_name) {
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        if (words[i])
            return FAIL(FERRY_ERROR_ARGUMENT,
                        "%s has reserved fields set: start it from FERRY_DEFAULTS", struct_name);
    return FERRY_OK;
}
