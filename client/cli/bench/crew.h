/* Client processes that prepare each at its own pace, then start and stop together. */
#ifndef CLIENT_CLI_BENCH_CREW_H
#define CLIENT_CLI_BENCH_CREW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    CREW_MAX_MEMBERS = 256
};

struct crew;

/* A failure ends the member's process. `result` is zeroed, and is all that the parent sees of its
 * memory. */
typedef void crew_work(struct crew *crew, const void *task, void *result);

struct crew *crew_create(void);
void crew_destroy(struct crew *crew);

/* With four processors or more, the last is kept for the member that polls. Others that wake would
 * preempt it, and that would count as its job's latency. */
enum crew_habit {
    CREW_SLEEPS,
    CREW_POLLS,
};

/* Forks a member, and returns its result, which lasts as long as the crew. */
const void *crew_add(struct crew *crew, enum crew_habit habit, crew_work *work, const void *task,
                     size_t result_bytes);

/* Once all are ready, runs them that long and waits for them. Returns the worst exit status; the
 * first failure stops the others. */
int crew_run(struct crew *crew, uint64_t duration_ns, const char *activity);

/* For members. The first says that this one is ready, and returns the time of the start. */
uint64_t crew_await_start(struct crew *crew);
bool crew_is_over(const struct crew *crew, uint64_t time_ns);

#endif
