/* The broadcast of a deep copy. */
#include "mpi/stream.h"

typedef struct deep_broadcast {
    ferry_deep **copy;
    ferry_options options;
} deep_broadcast;

static ferry_status pack_deep(void *user, char *buffer, int64_t offset, int64_t bytes) {
    const deep_broadcast *self = user;
    return ferry_deep_pack(buffer, *self->copy, offset, bytes, &self->options);
}

static ferry_status unpack_deep(void *user, char *buffer, int64_t offset, int64_t bytes) {
    const deep_broadcast *self = user;
    return ferry_deep_unpack(*self->copy, buffer, offset, bytes, &self->options);
}

static ferry_status open_deep(ferry_parcel *parcel, ferry_deep **copy, bool is_root) {
    REQUIRE(copy);
    return is_root ? ferry_deep_parcel_of(parcel, *copy) : FERRY_OK;
}

static ferry_status share_deep(deep_broadcast *self, ferry_mpi *team, int root) {
    const bool is_root = team->info.rank == root;
    ferry_parcel parcel = {0};
    TRY(team_agree(team, open_deep(&parcel, self->copy, is_root)));
    TRY(team_announce(team, &parcel, sizeof parcel, root));
    TRY(team_agree(team,
                   is_root ? FERRY_OK : ferry_deep_expect(self->copy, &parcel, &self->options)));
    return stream_broadcast(team, (stream_end){is_root ? pack_deep : unpack_deep, self},
                            parcel.bytes, root);
}

ferry_status ferry_mpi_broadcast_deep(ferry_deep **copy, int root, ferry_mpi *team,
                                      const ferry_options *options) {
    deep_broadcast self = {.copy = copy};
    TRY(team_begin(team, OPERATION_BROADCAST_DEEP, root, &self.options, options));
    const bool receives = copy && team->info.rank != root;
    if (receives) *copy = NULL;
    return team_keep(NULL, receives ? copy : NULL, share_deep(&self, team, root));
}
