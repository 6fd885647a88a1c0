#include "client/cli/bench/crew.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/cli/progress.h"
#include "client/cli/report.h"
#include "proto/clock.h"

#define READY_POLL_NS (5 * NS_PER_MS)

enum {
    LEAST_PROCESSORS = 4
};

struct member {
    pid_t pid; /* 0 once it has ended */
    void *result;
    size_t result_bytes;
};

/* All of it is shared, but only the parent uses the members. */
struct crew {
    atomic_uint ready;
    _Atomic uint64_t start_ns, end_ns;
    unsigned count;
    int status;
    struct member members[CREW_MAX_MEMBERS];
};

static void *share(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        out_of_memory();
    return memory;
}

struct crew *crew_create(void)
{
    return share(sizeof(struct crew));
}

void crew_destroy(struct crew *crew)
{
    for (unsigned i = 0; i < crew->count; i++)
        munmap(crew->members[i].result, crew->members[i].result_bytes);
    munmap(crew, sizeof *crew);
}

static void take_processors(enum crew_habit habit)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0 ||
        CPU_COUNT(&allowed) < LEAST_PROCESSORS)
        return;
    int last = CPU_SETSIZE - 1;
    while (!CPU_ISSET(last, &allowed))
        last--;
    CPU_CLR(last, &allowed);
    if (habit == CREW_POLLS) {
        CPU_ZERO(&allowed);
        CPU_SET(last, &allowed);
    }
    sched_setaffinity(0, sizeof allowed, &allowed);
}

const void *crew_add(struct crew *crew, enum crew_habit habit, crew_work *work, const void *task,
                     size_t result_bytes)
{
    void *result = share(result_bytes);
    pid_t parent = getpid();
    fflush(stdout); /* or a member that fails would print what is buffered again */
    pid_t pid = fork();
    if (pid < 0)
        exit(check_failed("can't start a client process: %s", strerror(errno)));
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        /* Else the kernel may end each sleep 50 us late. */
        prctl(PR_SET_TIMERSLACK, 1);
        take_processors(habit);
        if (getppid() != parent)
            _exit(STATUS_FAILED);
        work(crew, task, result);
        _exit(STATUS_OK);
    }
    crew->members[crew->count++] = (struct member){pid, result, result_bytes};
    return result;
}

static void collect_ended(struct crew *crew, int wait_flags)
{
    for (struct member *member = crew->members; member < crew->members + crew->count; member++) {
        int ending;
        if (!member->pid || waitpid(member->pid, &ending, wait_flags) != member->pid)
            continue;
        member->pid = 0;
        int status = WIFEXITED(ending)
                         ? WEXITSTATUS(ending)
                         : check_failed("a client process died: %s", strsignal(WTERMSIG(ending)));
        if (status > crew->status)
            crew->status = status;
    }
}

int crew_run(struct crew *crew, uint64_t duration_ns, const char *activity)
{
    progress_show("%s: connecting", activity);
    while (crew->ready < crew->count && crew->status == STATUS_OK) {
        clock_sleep_until(clock_now_ns() + READY_POLL_NS);
        collect_ended(crew, WNOHANG);
    }
    uint64_t start_ns = clock_now_ns() + 4 * READY_POLL_NS;
    crew->end_ns = crew->status == STATUS_OK ? start_ns + duration_ns : 0;
    crew->start_ns = start_ns;
    for (uint64_t now_ns = start_ns; now_ns < crew->end_ns;) {
        progress_show("%s: %.1f s", activity, (double)(now_ns - start_ns) / (double)NS_PER_SECOND);
        now_ns += PROGRESS_INTERVAL_NS;
        clock_sleep_until(now_ns < crew->end_ns ? now_ns : crew->end_ns);
        collect_ended(crew, WNOHANG);
        if (crew->status != STATUS_OK)
            crew->end_ns = 0;
    }
    collect_ended(crew, 0);
    progress_clear();
    return crew->status;
}

uint64_t crew_await_start(struct crew *crew)
{
    crew->ready++;
    while (!crew->start_ns)
        clock_sleep_until(clock_now_ns() + READY_POLL_NS);
    clock_sleep_until(crew->start_ns);
    return crew->start_ns;
}

bool crew_is_over(const struct crew *crew, uint64_t time_ns)
{
    return time_ns >= crew->end_ns;
}
