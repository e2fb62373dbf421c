/* The sizes of the public structs on 64-bit Linux. Compiled programs depend on them, so a new field
 * takes the place of reserved words. */
#include <ferry/batches.h>
#include <ferry/deep.h>

#define HAS_SIZE(T, bytes) _Static_assert(sizeof(T) == (bytes), #T " has changed its size")

HAS_SIZE(ferry_element, 24);
HAS_SIZE(ferry_length_rule, 104);
HAS_SIZE(ferry_axis, 168);
HAS_SIZE(ferry_host, 1424);
HAS_SIZE(ferry_options, 200);
HAS_SIZE(ferry_context_options, 120);
HAS_SIZE(ferry_counters, 128);
HAS_SIZE(ferry_shape, 368);
HAS_SIZE(ferry_info, 176);
HAS_SIZE(ferry_row, 48);
HAS_SIZE(ferry_appender, 64);
HAS_SIZE(ferry_target, 56);
HAS_SIZE(ferry_graph, 992);
HAS_SIZE(ferry_line, 1520);
HAS_SIZE(ferry_lines, 112);
HAS_SIZE(ferry_deep_info, 112);
HAS_SIZE(ferry_parcel, 64);
HAS_SIZE(ferry_batch, 72);
HAS_SIZE(ferry_progress, 72);
HAS_SIZE(ferry_batch_job, 112);
