#include "choosers.h"

ferry_target plugged_of(const ferry_site *site) {
    const struct board *board = ferry_ancestor(site, board_type);
    CHECK(board && !ferry_ancestor(site, probe_type));
    return ferry_target_structs(probe_type, board->is_plugged);
}
