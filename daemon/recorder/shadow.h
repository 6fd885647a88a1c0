/* The shadow check: runs a job again on the recorder's thread, and compares the results. */
#ifndef DAEMON_RECORDER_SHADOW_H
#define DAEMON_RECORDER_SHADOW_H

#include "daemon/recorder/note.h"
#include "daemon/recorder/roster.h"

struct shadow {
    struct recorder_feed *feed;
    struct cpu_workspace cpu;
    uint8_t *scratch;
    size_t scratch_bytes;
    uint64_t spent_ns; /* since its owner last zeroed this, on finding no more notes waiting */
    struct log_limit log_limit;
};

/* False when memory is short; destroy it either way. */
bool shadow_init(struct shadow *shadow, struct recorder_feed *feed, size_t scratch_bytes);
void shadow_destroy(struct shadow *shadow);

/* Checks, counts and logs the note's round, which is the last of `capture`. A piece's becomes a job
 * of its own in both, with sections that last until the next check. */
enum capture_shadow shadow_check(struct shadow *shadow, struct capture *capture, struct note *note,
                                 struct recorded_client *client);

#endif
