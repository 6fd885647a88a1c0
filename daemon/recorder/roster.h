/* The clients that can submit jobs, as the recorder's thread knows them. */
#ifndef DAEMON_RECORDER_ROSTER_H
#define DAEMON_RECORDER_ROSTER_H

#include <sys/queue.h>

#include "daemon/log.h"
#include "daemon/mailbox.h"
#include "proto/capture/capture.h"
#include "proto/clock.h"

struct recorded_client {
    uint64_t connection;
    uint32_t pid;
    bool has_injected_fault;
    char name[CAPTURE_CLIENT_BYTES];
    char label[LOG_LABEL_BYTES];

    /* The recorder's. */
    struct capture_time came, left;
    enum capture_end end; /* of the chains that it leaves open */
    /* When it will have earned the time that the shadow check has spent on its failures, and on its
     * samples. */
    uint64_t repaid_ns[2];
    struct letter on_arrival, on_departure;
    LIST_ENTRY(recorded_client) link;
};

LIST_HEAD(roster, recorded_client);

static inline struct capture_time capture_time_now(void)
{
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    return (struct capture_time){clock_now_ns(),
                                 (uint64_t)wall.tv_sec * NS_PER_SECOND + (uint64_t)wall.tv_nsec};
}

/* A time for a file's name: as near to this one as it can be while no two are equal. Jobs end out
 * of order, but one that is this far behind follows a clock that was set back. */
static inline uint64_t unique_wall_ns(uint64_t *latest_ns, uint64_t wall_ns)
{
    const uint64_t set_back_ns = 10 * NS_PER_SECOND;
    *latest_ns = *latest_ns - wall_ns < set_back_ns ? *latest_ns + 1 : wall_ns;
    return *latest_ns;
}

#endif
