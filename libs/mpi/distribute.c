/* Scatter, gather and rebalance are one operation: each rank holds a range of the rows and wants a
 * range of them. Shapes travel first, so that every refusal comes before any element moves. */
#include "mpi/chunks.h"

#include <stdlib.h>

typedef struct distribution {
    ferry_mpi *team;
    ferry_options options;   /* for the new part; see team_options */
    ferry_packer *from, *to; /* either may be NULL */
    int first_holder;        /* tells every taker what kind of array it is, even with no rows */
    int only_taker;          /* or -1, if all ranks take rows */
    int64_t all_rows;
    char *shapes_out, *shapes_in;
    int64_t shapes_in_bytes;
} distribution;

static interval overlap(interval a, interval b) {
    const int64_t first = max64(a.first, b.first);
    return (interval){first, max64(min64(a.first + a.count, b.first + b.count) - first, 0)};
}

/* The part of `theirs` that lies in `own`, counted from the start of `own`. */
static interval rows_within(interval own, interval theirs) {
    const interval common = overlap(own, theirs);
    return (interval){common.count ? common.first - own.first : 0, common.count};
}

static interval bytes_of(const ferry_packer *packer, interval rows) {
    if (!rows.count) return rows;
    const int64_t first = ferry_packer_offset(packer, rows.first);
    return (interval){first, ferry_packer_offset(packer, rows.first + rows.count) - first};
}

/* Lays the counts end to end, and returns their sum. */
static int64_t line_up(interval *intervals, int count) {
    int64_t next = 0;
    for (int i = 0; i < count; i++) {
        intervals[i].first = next;
        next += intervals[i].count;
    }
    return next;
}

/* Sets `all` to the counts that the ranks give, end to end, and `*sum` to their sum. */
static ferry_status collect(ferry_mpi *team, interval *all, int64_t *sum, int64_t own) {
    MPI_Request request;
    all[team->info.rank].count = own;
    const int code = MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 2, MPI_INT64_T,
                                    team->communicator, &request);
    TRY(team_wait(team, code, &request));
    *sum = line_up(all, team->info.ranks);
    return FERRY_OK;
}

static int64_t share_of(int64_t total, int part, int parts) {
    return total / parts * part + total % parts * part / parts;
}

/* The row whose start is nearest to a byte of the packed elements. */
static int64_t nearest_row(const ferry_packer *packer, int64_t byte) {
    int64_t low = 0, high = ferry_packer_rows(packer);
    while (high - low > 1) {
        const int64_t middle = low + (high - low) / 2;
        *(ferry_packer_offset(packer, middle) <= byte ? &low : &high) = middle;
    }
    const int64_t before = byte - ferry_packer_offset(packer, low);
    return before < ferry_packer_offset(packer, high) - byte ? low : high;
}

/* Each boundary is found by the rank that holds its byte. Rows with no bytes are shared evenly. */
static ferry_status balance(distribution *self) {
    ferry_mpi *team = self->team;
    const int rank = team->info.rank, ranks = team->info.ranks;
    const interval own_rows = team->held[rank];
    int64_t all_bytes, *starts = team->first_rows;
    TRY(collect(team, team->wanted, &all_bytes,
                bytes_of(self->from, (interval){0, own_rows.count}).count));
    const interval own_bytes = team->wanted[rank];
    for (int taker = 0; taker < ranks; taker++) {
        const int64_t byte = share_of(all_bytes, taker, ranks) - own_bytes.first;
        starts[taker] = all_bytes ? 0 : share_of(self->all_rows, taker, ranks);
        if (taker && byte >= 0 && byte < own_bytes.count)
            starts[taker] = own_rows.first + nearest_row(self->from, byte);
    }
    TRY(team_reduce(team, starts, ranks, MPI_MAX));
    starts[ranks] = self->all_rows;
    for (int taker = 0; taker < ranks; taker++)
        team->wanted[taker] = (interval){starts[taker], starts[taker + 1] - starts[taker]};
    return FERRY_OK;
}

static ferry_status assign_rows(distribution *self) {
    ferry_mpi *team = self->team;
    TRY(collect(team, team->held, &self->all_rows, ferry_packer_rows(self->from)));
    if (self->only_taker < 0) return balance(self);
    for (int taker = 0; taker < team->info.ranks; taker++)
        team->wanted[taker] = (interval){0, taker == self->only_taker ? self->all_rows : 0};
    return FERRY_OK;
}

/* Packs the shape of this rank's rows that go to a taker, and returns its bytes. If there are none,
 * a shape of no rows still goes wherever the kind of array must be learnt or checked: from the
 * first holder, from a taker to itself, and to the root of a gather. */
static int64_t pack_shape_for(void *shape, const distribution *self, int taker) {
    const ferry_mpi *team = self->team;
    const interval rows = rows_within(team->held[team->info.rank], team->wanted[taker]);
    const bool tells_kind = self->only_taker < 0
                                ? team->info.rank == self->first_holder || team->info.rank == taker
                                : taker == self->only_taker;
    if (!self->from || !(rows.count || tells_kind)) return 0;
    return ferry_pack_shape(shape, self->from, rows.first, rows.count);
}

static ferry_status exchange_shapes(distribution *self) {
    ferry_mpi *team = self->team;
    const int ranks = team->info.ranks;
    for (int taker = 0; taker < ranks; taker++)
        team->sends[taker].count = pack_shape_for(NULL, self, taker);
    self->shapes_out = malloc((size_t)line_up(team->sends, ranks) + 1);
    MPI_Request request;
    const int code = MPI_Ialltoall(team->sends, 2, MPI_INT64_T, team->receives, 2, MPI_INT64_T,
                                   team->communicator, &request);
    TRY(team_wait(team, code, &request));
    self->shapes_in_bytes = line_up(team->receives, ranks);
    self->shapes_in = malloc((size_t)self->shapes_in_bytes + 1);
    const bool has_memory = self->shapes_out && self->shapes_in;
    TRY(team_agree(team, has_memory ? FERRY_OK : FAIL_HOST_MEMORY("the rows' lengths")));
    for (int peer = 0; peer < ranks; peer++)
        pack_shape_for(address_plus(self->shapes_out, team->sends[peer].first), self, peer);
    return chunks_exchange(team, to_memory(self->shapes_in), from_memory(self->shapes_out));
}

static ferry_status exchange_elements(distribution *self) {
    ferry_mpi *team = self->team;
    const int rank = team->info.rank;
    for (int peer = 0; peer < team->info.ranks; peer++) {
        team->sends[peer] = bytes_of(self->from, rows_within(team->held[rank], team->wanted[peer]));
        team->receives[peer] =
            bytes_of(self->to, rows_within(team->wanted[rank], team->held[peer]));
    }
    return chunks_exchange(team, to_packer(self->to), from_packer(self->from));
}

/* With `part`, the rows go to a new array; or else to the packer that the only taker has. */
static ferry_status distribute(distribution *self, ferry_array **part) {
    TRY(assign_rows(self));
    TRY(exchange_shapes(self));
    ferry_status status = FERRY_OK;
    if (part)
        status = ferry_packer_of_shapes(&self->to, part, self->shapes_in, self->shapes_in_bytes,
                                        &self->options);
    else if (self->to)
        status = ferry_packer_match(self->to, self->shapes_in, self->shapes_in_bytes);
    TRY(team_agree(self->team, status));
    return exchange_elements(self);
}

static void close_distribution(distribution *self) {
    ferry_packer_close(self->from);
    ferry_packer_close(self->to);
    free(self->shapes_out);
    free(self->shapes_in);
}

static ferry_mpi_range range_of(interval rows, int64_t all_rows) {
    return (ferry_mpi_range){.first_row = rows.first, .rows = rows.count, .all_rows = all_rows};
}

/* Host rows need only a context, whose threads move them. */
static ferry_status open_host(ferry_packer **packer, const distribution *self,
                              const ferry_host *host, bool to_unpack) {
    const ferry_options place = {.stream = self->options.stream,
                                 .context = self->options.context,
                                 .device = self->options.device};
    return ferry_packer_of_host(packer, host, to_unpack, &place);
}

/* The rest of a scatter or rebalance, given how opening `from` went. */
static ferry_status make_parts(distribution *self, ferry_array **part, ferry_mpi_range *range,
                               ferry_status opened) {
    ferry_mpi *team = self->team;
    if (!part) opened = FAIL(FERRY_ERROR_ARGUMENT, "the argument for the new part is NULL");
    ferry_status status = team_agree(team, opened);
    if (!status) status = distribute(self, part);
    close_distribution(self);
    if (range && !status) *range = range_of(team->wanted[team->info.rank], self->all_rows);
    return team_keep(part, NULL, status);
}

ferry_status ferry_mpi_scatter(ferry_array **part, ferry_mpi_range *range, const ferry_host *host,
                               int root, ferry_mpi *team, const ferry_options *options) {
    if (part) *part = NULL;
    if (range) *range = (ferry_mpi_range){0};
    TRY(team_begin(team, OPERATION_SCATTER, root));
    distribution self = {team, team_options(team, options), .first_holder = root, .only_taker = -1};
    const bool is_root = team->info.rank == root;
    return make_parts(&self, part, range,
                      is_root ? open_host(&self.from, &self, host, false) : FERRY_OK);
}

ferry_status ferry_mpi_rebalance(ferry_array **balanced, ferry_mpi_range *range,
                                 const ferry_array *part, ferry_mpi *team,
                                 const ferry_options *options) {
    if (balanced) *balanced = NULL;
    if (range) *range = (ferry_mpi_range){0};
    TRY(team_begin(team, OPERATION_REBALANCE, 0));
    distribution self = {team, team_options(team, options), .only_taker = -1};
    const ferry_options reading = {.stream = self.options.stream};
    return make_parts(&self, balanced, range,
                      ferry_packer_of_array(&self.from, part, NULL, &reading));
}

/* Each rank converts its own part to the root's element. Opening its packer checks that every value
 * fits, so the ranks agree on that before the root writes any. */
static ferry_status gather(distribution *self, const ferry_host *host, const ferry_array *part,
                           const ferry_options *options) {
    ferry_mpi *team = self->team;
    const bool is_root = team->info.rank == self->only_taker;
    TRY(team_agree(team, is_root ? open_host(&self->to, self, host, true) : FERRY_OK));
    ferry_element element = ferry_packer_element(self->to);
    TRY(team_announce(team, &element, sizeof element, self->only_taker));
    TRY(team_agree(team, ferry_packer_of_array(&self->from, part, &element, options)));
    return distribute(self, NULL);
}

ferry_status ferry_mpi_gather(const ferry_host *host, const ferry_array *part, int root,
                              ferry_mpi *team, const ferry_options *options) {
    TRY(team_begin(team, OPERATION_GATHER, root));
    distribution self = {team, team_options(team, options), .only_taker = root};
    const ferry_status status = gather(&self, host, part, options);
    close_distribution(&self);
    return status;
}

static ferry_status check_range_call(const ferry_mpi_range *range, const ferry_array *part) {
    REQUIRE(range);
    REQUIRE(part);
    return FERRY_OK;
}

ferry_status ferry_mpi_range_of(ferry_mpi_range *range, const ferry_array *part, ferry_mpi *team) {
    if (range) *range = (ferry_mpi_range){0};
    TRY(team_begin(team, OPERATION_RANGE, 0));
    TRY(team_agree(team, check_range_call(range, part)));
    int64_t all_rows;
    TRY(collect(team, team->held, &all_rows, ferry_info_of(part).rows));
    if (range) *range = range_of(team->held[team->info.rank], all_rows);
    return FERRY_OK;
}
