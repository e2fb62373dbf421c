#include "mpi/chunks.h"

#include "base/wait.h"
#include "mpi/mover.h"

enum { CHUNK_TAG = 1 };

static ferry_status pack(void *packer, char *buffer, int64_t offset, int64_t bytes) {
    return ferry_pack(buffer, packer, offset, bytes);
}

static ferry_status unpack(void *packer, char *buffer, int64_t offset, int64_t bytes) {
    return ferry_unpack(packer, buffer, offset, bytes);
}

static ferry_status read_memory(void *memory, char *buffer, int64_t offset, int64_t bytes) {
    memcpy(buffer, (char *)memory + offset, (size_t)bytes);
    return FERRY_OK;
}

static ferry_status write_memory(void *memory, char *buffer, int64_t offset, int64_t bytes) {
    memcpy((char *)memory + offset, buffer, (size_t)bytes);
    return FERRY_OK;
}

endpoint from_packer(ferry_packer *packer) {
    return (endpoint){pack, packer};
}

endpoint to_packer(ferry_packer *packer) {
    return (endpoint){unpack, packer};
}

endpoint from_memory(void *memory) {
    return (endpoint){read_memory, memory};
}

endpoint to_memory(void *memory) {
    return (endpoint){write_memory, memory};
}

static interval take_chunk(interval *rest) {
    const interval chunk = {rest->first, min64(rest->count, CHUNK_BYTES)};
    rest->first += chunk.count;
    rest->count -= chunk.count;
    return chunk;
}

/* Chunks take a ring of buffers in turn. One that goes out is packed and then sent; one that comes
 * in is received and then unpacked. The counts are of chunks that have reached each point. */
typedef struct ring {
    int64_t chunks, begun, handed_on, ended;
    MPI_Request requests[SEND_BUFFERS];
    int64_t tickets[SEND_BUFFERS];
} ring;

/* Receives match any sender and are always drained, so no pattern of sends can deadlock. MPI keeps
 * one sender's chunks in order, which tells where each belongs. After a failure, chunks go out
 * empty and come in unread. */
typedef struct exchange {
    ferry_mpi *team;
    endpoint to, from;
    mover mover;
    ring out, in;
    int peer; /* that the last chunk was packed for */
    struct {
        int peer, bytes;
    } packed[SEND_BUFFERS]; /* where the chunk in each send buffer goes */
} exchange;

/* Peers take turns, so that all of them unpack at once. This rank's own chunks skip MPI. */
static void begin_send(exchange *self, int64_t slot) {
    ferry_mpi *team = self->team;
    do self->peer = (self->peer + 1) % team->info.ranks;
    while (!team->sends[self->peer].count);
    char *buffer = team_buffer(team, slot);
    const interval chunk = take_chunk(&team->sends[self->peer]);
    self->packed[slot].peer = self->peer;
    self->packed[slot].bytes = (int)chunk.count;
    self->out.requests[slot] = MPI_REQUEST_NULL;
    self->out.tickets[slot] = mover_queue(&self->mover, (move){self->from, buffer, chunk});
    if (self->peer != team->info.rank) return;
    const interval place = take_chunk(&team->receives[self->peer]);
    self->out.tickets[slot] = mover_queue(&self->mover, (move){self->to, buffer, place});
}

static ferry_status send_chunk(exchange *self, int64_t slot) {
    ferry_mpi *team = self->team;
    const int peer = self->packed[slot].peer;
    const int bytes = self->mover.status ? 0 : self->packed[slot].bytes;
    if (peer == team->info.rank) return FERRY_OK;
    return team_check(team, MPI_Isend(team_buffer(team, slot), bytes, MPI_BYTE, peer, CHUNK_TAG,
                                      team->communicator, &self->out.requests[slot]));
}

static ferry_status advance_sends(exchange *self) {
    ring *out = &self->out;
    while (out->begun < min64(out->chunks, out->ended + SEND_BUFFERS))
        begin_send(self, out->begun++ % SEND_BUFFERS);
    while (out->handed_on < out->begun &&
           out->tickets[out->handed_on % SEND_BUFFERS] <= self->mover.done)
        TRY(send_chunk(self, out->handed_on++ % SEND_BUFFERS));
    for (int has_gone = 1; has_gone && out->ended < out->handed_on; out->ended += has_gone != 0)
        TRY(team_check(self->team, MPI_Test(&out->requests[out->ended % SEND_BUFFERS], &has_gone,
                                            MPI_STATUS_IGNORE)));
    return FERRY_OK;
}

static ferry_status try_receive(exchange *self, int64_t slot) {
    ferry_mpi *team = self->team;
    int has_come, bytes;
    MPI_Status envelope;
    TRY(team_check(team, MPI_Test(&self->in.requests[slot], &has_come, &envelope)));
    if (!has_come) return FERRY_OK;
    MPI_Get_count(&envelope, MPI_BYTE, &bytes);
    const move unpacking = {self->to, team_buffer(team, SEND_BUFFERS + slot),
                            take_chunk(&team->receives[envelope.MPI_SOURCE])};
    self->in.tickets[slot] = bytes ? mover_queue(&self->mover, unpacking) : 0;
    self->in.handed_on++;
    return FERRY_OK;
}

static ferry_status advance_receives(exchange *self) {
    ferry_mpi *team = self->team;
    ring *in = &self->in;
    while (in->ended < in->handed_on &&
           in->tickets[in->ended % RECEIVE_BUFFERS] <= self->mover.done)
        in->ended++;
    while (in->begun < min64(in->chunks, in->ended + RECEIVE_BUFFERS)) {
        const int64_t slot = in->begun++ % RECEIVE_BUFFERS;
        TRY(team_check(team, MPI_Irecv(team_buffer(team, SEND_BUFFERS + slot), CHUNK_BYTES,
                                       MPI_BYTE, MPI_ANY_SOURCE, CHUNK_TAG, team->communicator,
                                       &in->requests[slot])));
    }
    return in->handed_on < in->begun ? try_receive(self, in->handed_on % RECEIVE_BUFFERS)
                                     : FERRY_OK;
}

static int64_t progress_of(const exchange *self) {
    return self->out.handed_on + self->out.ended + self->in.handed_on + self->in.ended;
}

static ferry_status drive_exchange(void *user) {
    exchange *self = user;
    int64_t waited = 0;
    while (self->out.ended < self->out.chunks || self->in.ended < self->in.chunks) {
        const int64_t before = progress_of(self);
        TRY(advance_receives(self));
        TRY(advance_sends(self));
        if (mover_move_here(&self->mover) || progress_of(self) > before)
            waited = 0;
        else
            back_off(&waited);
    }
    return FERRY_OK;
}

ferry_status chunks_exchange(ferry_mpi *team, endpoint to, endpoint from) {
    exchange self = {.team = team, .to = to, .from = from, .peer = team->info.rank};
    int64_t foreign = 0;
    for (int peer = 0; peer < team->info.ranks; peer++) {
        const int64_t sent = divide_up(team->sends[peer].count, CHUNK_BYTES);
        self.out.chunks += sent;
        if (peer == team->info.rank) continue;
        self.in.chunks += divide_up(team->receives[peer].count, CHUNK_BYTES);
        foreign += team->sends[peer].count + team->receives[peer].count;
    }
    const ferry_status status =
        mover_run(&self.mover, team->info.context, foreign > CHUNK_BYTES, drive_exchange, &self);
    return team_agree(team, status);
}

/* Each turn finishes the chunk that its buffer holds, and starts the next in it. The byte after a
 * chunk says whether the root could read it. */
ferry_status chunks_broadcast(ferry_mpi *team, endpoint end, int64_t bytes, int root) {
    const bool is_root = team->info.rank == root;
    const int64_t chunks = team->info.ranks > 1 ? divide_up(bytes, CHUNK_BYTES) : 0;
    MPI_Request requests[BROADCAST_BUFFERS];
    ferry_status status = FERRY_OK;
    interval to_start = {0, bytes}, to_finish = to_start;
    for (int64_t turn = 0; turn < chunks + BROADCAST_BUFFERS; turn++) {
        MPI_Request *request = &requests[turn % BROADCAST_BUFFERS];
        char *buffer = team_buffer(team, turn % BROADCAST_BUFFERS);
        if (turn >= BROADCAST_BUFFERS) {
            TRY(team_wait(team, MPI_SUCCESS, request));
            const interval chunk = take_chunk(&to_finish);
            if (!is_root && !status && buffer[chunk.count])
                status = end.move(end.user, buffer, chunk.first, chunk.count);
        }
        if (turn >= chunks) continue;
        const interval chunk = take_chunk(&to_start);
        if (is_root && !status) status = end.move(end.user, buffer, chunk.first, chunk.count);
        buffer[chunk.count] = (char)!status;
        TRY(team_check(team, MPI_Ibcast(buffer, (int)chunk.count + 1, MPI_BYTE, root,
                                        team->communicator, request)));
    }
    return team_agree(team, status);
}
