#include "mpi/stream.h"

#include <stdio.h>      /* TUNE */
#include <stdlib.h>     /* TUNE */
static double spent[4]; /* TUNE */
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

stream_end stream_from_packer(ferry_packer *packer) {
    return (stream_end){pack, packer};
}

stream_end stream_to_packer(ferry_packer *packer) {
    return (stream_end){unpack, packer};
}

stream_end stream_from_memory(void *memory) {
    return (stream_end){read_memory, memory};
}

stream_end stream_to_memory(void *memory) {
    return (stream_end){write_memory, memory};
}

/* Receives match any sender and are always drained, so no pattern of sends can deadlock. MPI keeps
 * one sender's chunks in order, which tells where each belongs. */
typedef struct exchange {
    ferry_mpi *team;
    stream_end to, from;
    ferry_status status; /* once it is set, chunks go out empty and come in unread */
    int peer;            /* that the last chunk went to */
    int64_t to_send, to_receive, posted, received; /* chunks */
    MPI_Request sends[SEND_BUFFERS], receives[RECEIVE_BUFFERS];
} exchange;

static stretch take_chunk(stretch *rest) {
    const stretch chunk = {rest->first, min64(rest->count, CHUNK_BYTES)};
    rest->first += chunk.count;
    rest->count -= chunk.count;
    return chunk;
}

static void move_chunk(exchange *self, stream_end end, char *buffer, stretch chunk) {
    spent[end.move == pack] -= MPI_Wtime(); /* TUNE */
    if (!self->status) self->status = end.move(end.user, buffer, chunk.first, chunk.count);
    spent[end.move == pack] += MPI_Wtime(); /* TUNE */
}

static ferry_status try_receive(exchange *self, bool *progress) {
    ferry_mpi *team = self->team;
    for (; self->posted < min64(self->to_receive, self->received + RECEIVE_BUFFERS);
         self->posted++) {
        const int64_t slot = self->posted % RECEIVE_BUFFERS;
        TRY(team_check(team, MPI_Irecv(team_buffer(team, SEND_BUFFERS + slot), CHUNK_BYTES,
                                       MPI_BYTE, MPI_ANY_SOURCE, CHUNK_TAG, team->communicator,
                                       &self->receives[slot])));
    }
    if (self->received == self->to_receive) return FERRY_OK;
    const int64_t slot = self->received % RECEIVE_BUFFERS;
    int has_come, bytes;
    MPI_Status envelope;
    TRY(team_check(team, MPI_Test(&self->receives[slot], &has_come, &envelope)));
    if (!has_come) return FERRY_OK;
    MPI_Get_count(&envelope, MPI_BYTE, &bytes);
    const stretch chunk = take_chunk(&team->receives[envelope.MPI_SOURCE]);
    if (bytes) move_chunk(self, self->to, team_buffer(team, SEND_BUFFERS + slot), chunk);
    self->received++;
    *progress = true;
    return FERRY_OK;
}

/* Peers take turns, so that all of them unpack at once. This rank's own chunks skip MPI. */
static ferry_status send_chunk(exchange *self, int slot) {
    ferry_mpi *team = self->team;
    do self->peer = (self->peer + 1) % team->info.ranks;
    while (!team->sends[self->peer].count);
    char *buffer = team_buffer(team, slot);
    const stretch chunk = take_chunk(&team->sends[self->peer]);
    move_chunk(self, self->from, buffer, chunk);
    self->to_send--;
    if (self->peer == team->info.rank) {
        move_chunk(self, self->to, buffer, take_chunk(&team->receives[self->peer]));
        return FERRY_OK;
    }
    return team_check(team,
                      MPI_Isend(buffer, self->status ? 0 : (int)chunk.count, MPI_BYTE, self->peer,
                                CHUNK_TAG, team->communicator, &self->sends[slot]));
}

static ferry_status try_send(exchange *self, bool *progress, bool *has_ended) {
    int ended, slots[SEND_BUFFERS];
    TRY(team_check(self->team,
                   MPI_Testsome(SEND_BUFFERS, self->sends, &ended, slots, MPI_STATUSES_IGNORE)));
    *has_ended = ended == MPI_UNDEFINED && !self->to_send;
    *progress |= ended != 0 && ended != MPI_UNDEFINED;
    for (int slot = 0; slot < SEND_BUFFERS && self->to_send; slot++) {
        if (self->sends[slot] != MPI_REQUEST_NULL) continue;
        *progress = true;
        return send_chunk(self, slot);
    }
    return FERRY_OK;
}

ferry_status stream_exchange(ferry_mpi *team, stream_end to, stream_end from) {
    if (getenv("M_CHUNK")) CHUNK_BYTES = atoi(getenv("M_CHUNK")) * KIB; /* TUNE */
    spent[0] = spent[1] = spent[2] = 0, spent[3] = MPI_Wtime();         /* TUNE */
    exchange self = {.team = team, .to = to, .from = from, .peer = team->info.rank};
    for (int slot = 0; slot < SEND_BUFFERS; slot++) self.sends[slot] = MPI_REQUEST_NULL;
    for (int peer = 0; peer < team->info.ranks; peer++) {
        self.to_send += divide_up(team->sends[peer].count, CHUNK_BYTES);
        if (peer != team->info.rank)
            self.to_receive += divide_up(team->receives[peer].count, CHUNK_BYTES);
    }
    for (double idle_since = 0;;) {
        bool progress = false, has_sent_all;
        TRY(try_receive(&self, &progress));
        TRY(try_send(&self, &progress, &has_sent_all));
        if (has_sent_all && self.received == self.to_receive && getenv("M_TRACE") &&
            to.move == unpack && team->info.rank < 2)
            fprintf(stderr, "r%d unpack %.0f pack %.0f pause %.0f all %.0f\n", team->info.rank,
                    spent[0] * 1e3, spent[1] * 1e3, spent[2] * 1e3,
                    (MPI_Wtime() - spent[3]) * 1e3); /* TUNE */
        if (has_sent_all && self.received == self.to_receive) return team_agree(team, self.status);
        if (progress)
            idle_since = 0;
        else
            spent[2] -= MPI_Wtime(), team_pause(&idle_since), spent[2] += MPI_Wtime();
    }
}

/* The byte after a chunk says whether the root could read it. */
ferry_status stream_broadcast(ferry_mpi *team, stream_end end, int64_t bytes, int root) {
    enum { AHEAD = RECEIVE_BUFFERS };
    const bool is_root = team->info.rank == root;
    const int64_t chunks = team->info.ranks > 1 ? divide_up(bytes, CHUNK_BYTES) : 0;
    exchange self = {.team = team};
    stretch to_start = {0, bytes}, to_finish = to_start;
    for (int64_t turn = 0; turn < chunks + AHEAD; turn++) {
        MPI_Request *request = &self.receives[turn % AHEAD];
        char *buffer = team_buffer(team, turn % AHEAD);
        if (turn >= AHEAD) {
            TRY(team_wait(team, MPI_SUCCESS, request));
            const stretch chunk = take_chunk(&to_finish);
            if (!is_root && buffer[chunk.count]) move_chunk(&self, end, buffer, chunk);
        }
        if (turn >= chunks) continue;
        const stretch chunk = take_chunk(&to_start);
        if (is_root) move_chunk(&self, end, buffer, chunk);
        buffer[chunk.count] = (char)!self.status;
        TRY(team_check(team, MPI_Ibcast(buffer, (int)chunk.count + 1, MPI_BYTE, root,
                                        team->communicator, request)));
    }
    return team_agree(team, self.status);
}
