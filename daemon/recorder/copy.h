/* Copies a job's data, or a piece of it, into its note. For the tap alone. Sets of roles have a bit
 * for each enum job_span_role. */
#ifndef DAEMON_RECORDER_COPY_H
#define DAEMON_RECORDER_COPY_H

#include "daemon/recorder/note.h"

enum {
    COPY_MOST_STAGED_BYTES = 32 << 10
};

/* What a whole job reads and writes, its weights and LLRs included. */
uint64_t copy_bytes_of(const struct job *job);

/* A note with no data. NULL if the pool has no room, as for the next. */
struct note *copy_take_note(struct pool *pool, const struct job *job, enum pool_use use);

/* One with room for a piece's data, or the whole job's if that is NULL. It holds the weights. */
struct note *copy_make_room(struct pool *pool, struct job *job, const struct job_piece *piece);

/* Where the job is to make its LLRs, which then need no copying; NULL if it makes none. */
int16_t *copy_llrs(const struct pool *pool, const struct note *note);

/* Of those that are copied. */
unsigned copy_roles(const struct note *note, bool written);
/* Those that the job reads and then writes over. */
unsigned copy_overwritten_roles(const struct job *job);
uint64_t copy_bytes_left(const struct note *note, unsigned roles);

/* Goes on with these roles, in their order, until they are whole or it has copied so much. */
void copy_in(struct pool *pool, struct note *note, unsigned roles, uint64_t most_bytes);

/* Makes the job run in its note; and afterwards gives the client what it wrote there. */
void copy_stage(struct pool *pool, struct note *note);
void copy_out(struct pool *pool, struct note *note);

/* Sets the sections and flags of the note's round, which has its completion. Returns whether that
 * has all the data that it could. */
bool copy_describe(const struct pool *pool, struct note *note);

#endif
