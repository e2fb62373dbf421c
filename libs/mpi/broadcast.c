/* The broadcast of an array. */
#include "mpi/stream.h"

#include <stdlib.h>

typedef struct array_broadcast {
    ferry_mpi *team;
    int root;
    bool is_root;
    ferry_options options;
    ferry_packer *packer;
    char *shape;
} array_broadcast;

static ferry_status open_array(array_broadcast *self, ferry_array **array) {
    REQUIRE(array);
    return self->is_root ? ferry_packer_of_array(&self->packer, *array, NULL, &self->options)
                         : FERRY_OK;
}

static ferry_status share_shape(array_broadcast *self) {
    const int64_t rows = self->is_root ? ferry_packer_rows(self->packer) : 0;
    int64_t bytes = self->is_root ? ferry_pack_shape(NULL, self->packer, 0, rows) : 0;
    TRY(team_announce(self->team, &bytes, sizeof bytes, self->root));
    self->shape = malloc((size_t)bytes);
    TRY(team_agree(self->team, self->shape ? FERRY_OK : FAIL_HOST_MEMORY("the rows' lengths")));
    if (self->is_root) ferry_pack_shape(self->shape, self->packer, 0, rows);
    return stream_broadcast(self->team,
                            (self->is_root ? stream_from_memory : stream_to_memory)(self->shape),
                            bytes, self->root);
}

static ferry_status share_array(array_broadcast *self, ferry_array **array) {
    TRY(team_agree(self->team, open_array(self, array)));
    TRY(share_shape(self));
    TRY(team_agree(self->team, self->is_root
                                   ? FERRY_OK
                                   : ferry_packer_of_shapes(&self->packer, array, self->shape, 1,
                                                            &self->options)));
    ferry_packer *packer = self->packer;
    return stream_broadcast(self->team,
                            (self->is_root ? stream_from_packer : stream_to_packer)(packer),
                            ferry_packer_offset(packer, ferry_packer_rows(packer)), self->root);
}

ferry_status ferry_mpi_broadcast(ferry_array **array, int root, ferry_mpi *team,
                                 const ferry_options *options) {
    array_broadcast self = {.team = team, .root = root};
    TRY(team_begin(team, OPERATION_BROADCAST, root, &self.options, options));
    self.is_root = team->info.rank == root;
    if (array && !self.is_root) *array = NULL;
    const ferry_status status = share_array(&self, array);
    ferry_packer_close(self.packer);
    free(self.shape);
    return self.is_root ? status : team_keep(array, NULL, status);
}
