/* The broadcast of an array or a deep copy in its packed form: first the header, from which the
 * other ranks make their own, and then the body. */
#include "mpi/chunks.h"

#include <stdlib.h>

typedef struct broadcast {
    ferry_mpi *team;
    int root;
    bool is_deep;
    ferry_array **array; /* the caller's variable is one of these two */
    ferry_deep **copy;
    ferry_options options;
    ferry_packer *packer; /* of an array */
    ferry_parcel parcel;  /* the start of the header */
    char *header;
    int64_t header_bytes;
} broadcast;

static ferry_status pack_body(void *user, char *buffer, int64_t offset, int64_t bytes) {
    const broadcast *self = user;
    return self->is_deep ? ferry_deep_pack(buffer, *self->copy, offset, bytes, &self->options)
                         : ferry_pack(buffer, self->packer, offset, bytes);
}

static ferry_status unpack_body(void *user, char *buffer, int64_t offset, int64_t bytes) {
    const broadcast *self = user;
    return self->is_deep ? ferry_deep_unpack(*self->copy, buffer, offset, bytes, &self->options)
                         : ferry_unpack(self->packer, buffer, offset, bytes);
}

static ferry_status check_arguments(const broadcast *self) {
    if (!self->array && !self->copy)
        return FAIL(FERRY_ERROR_ARGUMENT, "the argument %s is NULL",
                    self->is_deep ? "copy" : "array");
    const ferry_options *options = &self->options;
    return ferry_settle_options(&options, self->is_deep ? OPTIONS_GRAPH : OPTIONS_NEW, NULL, 0);
}

/* Returns the header's bytes. With NULL it only counts them. */
static int64_t write_header(char *header, const broadcast *self) {
    if (!self->is_deep)
        return ferry_pack_shape(header, self->packer, 0, ferry_packer_rows(self->packer));
    if (header) memcpy(header, &self->parcel, sizeof self->parcel);
    return sizeof self->parcel;
}

/* A program usually gives every rank the same options. They are for what the others make, so the
 * root takes only the stream. */
static ferry_status open_source(broadcast *self) {
    self->options = (ferry_options){.stream = self->options.stream};
    TRY(self->is_deep ? ferry_deep_parcel_of(&self->parcel, *self->copy)
                      : ferry_packer_of_array(&self->packer, *self->array, NULL, &self->options));
    self->header_bytes = write_header(NULL, self);
    return FERRY_OK;
}

static ferry_status open_target(broadcast *self) {
    return self->is_deep ? ferry_deep_expect(self->copy, &self->parcel, &self->options)
                         : ferry_packer_of_shapes(&self->packer, self->array, self->header,
                                                  self->header_bytes, &self->options);
}

static ferry_status share_header(broadcast *self, bool is_root) {
    ferry_mpi *team = self->team;
    TRY(team_announce(team, &self->header_bytes, sizeof self->header_bytes, self->root));
    self->header = malloc((size_t)self->header_bytes);
    if (!self->header) return team_agree(team, FAIL_HOST_MEMORY("a broadcast's header"));
    TRY(team_agree(team, FERRY_OK));
    if (is_root) write_header(self->header, self);
    TRY(chunks_broadcast(team, (is_root ? from_memory : to_memory)(self->header),
                         self->header_bytes, self->root));
    memcpy(&self->parcel, self->header, sizeof self->parcel);
    return FERRY_OK;
}

static ferry_status share(broadcast *self, bool is_root) {
    ferry_mpi *team = self->team;
    ferry_status status = check_arguments(self);
    TRY(team_agree(team, status || !is_root ? status : open_source(self)));
    TRY(share_header(self, is_root));
    TRY(team_agree(team, is_root ? FERRY_OK : open_target(self)));
    return chunks_broadcast(team, (endpoint){is_root ? pack_body : unpack_body, self},
                            self->parcel.bytes, self->root);
}

static ferry_status run(broadcast self, const ferry_options *options) {
    TRY(team_begin(self.team, self.is_deep ? OPERATION_BROADCAST_DEEP : OPERATION_BROADCAST,
                   self.root));
    self.options = team_options(self.team, options);
    const bool is_root = self.team->info.rank == self.root;
    if (!is_root && self.array) *self.array = NULL;
    if (!is_root && self.copy) *self.copy = NULL;
    const ferry_status status = share(&self, is_root);
    ferry_packer_close(self.packer);
    free(self.header);
    return is_root ? status : team_keep(self.array, self.copy, status);
}

ferry_status ferry_mpi_broadcast(ferry_array **array, int root, ferry_mpi *team,
                                 const ferry_options *options) {
    return run((broadcast){.team = team, .root = root, .array = array}, options);
}

ferry_status ferry_mpi_broadcast_deep(ferry_deep **copy, int root, ferry_mpi *team,
                                      const ferry_options *options) {
    return run((broadcast){.team = team, .root = root, .is_deep = true, .copy = copy}, options);
}
