/* The host memory that the process's pins have registered. CUDA refuses to register a byte twice,
 * so pins that overlap share registrations, and memory that the program has pinned is used as it
 * is. */
#ifndef PINNED_REGISTRY_H
#define PINNED_REGISTRY_H

#include "context/context.h"
#include "pinned/stretches.h"

/* One pin's hold on its stretches. Start it as zeros. */
typedef struct claim {
    const stretch_list *wanted;
    /* The wanted stretches, cut where their registrations end, since no copy may cross that. */
    stretch_list pieces;
    /* Some lie in a larger registration of another pin's, which is made anew when that pin ends.
     * Kernels do not notice that, but a recorded copy might. */
    bool borrows;
    struct claim *next;
} claim;

/* The stretches must be in order, and outlive the claim. Sets `*obstacle` if they cannot all be
 * registered. Release the claim whatever the outcome. */
ferry_status registry_claim(claim *self, const stretch_list *wanted, const ferry_work *work,
                            const char **obstacle);
/* Call it inside the claim's context, unless that is lost. */
void registry_release(claim *self);

#endif
