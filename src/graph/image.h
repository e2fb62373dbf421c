/* What it takes to send a deep copy to another process, and to receive one.
 * The image is the copy's one block of device memory. Its marks are a bit for each of its bytes,
 * lowest bit first, that is set where a pointer starts. */
#ifndef GRAPH_IMAGE_H
#define GRAPH_IMAGE_H

#include "context/context.h"

#include <ferry/deep.h>

typedef struct deep_image {
    char *first; /* a device address */
    int64_t bytes, alignment;
    int64_t root_offset, root_size; /* the offset is -1 for a NULL root */
    int64_t overhang;               /* how far outside the image a pointer may lie */
} deep_image;

deep_image image_of(const ferry_deep *copy);

/* ---- Sending ---- */

/* Refuses a copy that is NULL or invalid. If kernels can make objects in it, this learns which they
 * have made, for the image and the marks. */
ferry_status image_prepare_source(const ferry_deep *copy);

/* Refuses the same, and enters the copy's context. */
ferry_status image_enter_source(ferry_work *work, const ferry_deep *copy,
                                const ferry_options *options);
ferry_status image_leave(ferry_work *work, const ferry_deep *copy, ferry_status status);

/* Write `count` bytes of the marks, from their byte `first` on, to host memory. The second gives
 * those of the objects that were uploaded. */
void image_write_marks(char *marks, const ferry_deep *copy, const ferry_work *work, int64_t first,
                       int64_t count);
void image_find_marks(char *marks, const ferry_deep *copy, const ferry_work *work, int64_t first,
                      int64_t count);

/* ---- Receiving ---- */

/* Makes a copy with room for the sender's image, and with no host original. It is not valid yet,
 * unless it is empty. */
ferry_status image_create_target(ferry_deep **copy, deep_image senders,
                                 const ferry_options *options);

/* Refuses a copy that image_create_target did not make, and enters its context. */
ferry_status image_enter_target(ferry_work *work, const ferry_deep *copy,
                                const ferry_options *options);

/* Takes `count` bytes of the marks, from their byte `first` on, and moves each marked pointer from
 * the sender's image to this one. Each must be moved exactly once, after its bytes have arrived. */
ferry_status image_relocate(ferry_deep *copy, const ferry_work *work, const char *marks,
                            int64_t first, int64_t count);

/* How far the receiver has come, which the copy keeps for it between calls; at first 0. */
int64_t image_received_bytes(const ferry_deep *copy);
void image_set_received(ferry_deep *copy, int64_t bytes, bool is_valid);

#endif
