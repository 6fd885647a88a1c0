#include "test/integration/faults/witness.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "test/integration/faults/course.h"

#define NAME "witness"

enum {
    COURSES = 6,
    PAUSE_US = 500, /* so that the dispatcher sometimes sleeps, and has to be woken */
};

/* Shared. Rests are numbered, so that an old one is never taken for the one that is asked for. */
struct witness {
    uint64_t seed;
    pid_t pid;
    unsigned rests;
    atomic_uint wanted_rest, present_rest; /* 0 for none */
    _Atomic uint64_t courses, jobs;
};

static void rest_if_wanted(struct witness *witness, struct rig *client)
{
    unsigned rest = witness->wanted_rest;
    if (!rest)
        return;
    /* libphyd drops a completion that it does not expect, so only the daemon's count shows it. */
    assert_int_equal(rig_jobs_of(client, getpid()), witness->jobs);
    witness->present_rest = rest;
    while (witness->wanted_rest == rest)
        usleep(PAUSE_US);
}

static void bear_witness(void *argument)
{
    struct witness *witness = argument;
    struct course *courses[COURSES];
    for (unsigned i = 0; i < COURSES; i++)
        courses[i] = course_make((struct course_plan){
            .seed = witness->seed + i, .scale = 1, .id = (uint8_t)i, .holds_its_room = true});
    struct rig *client = rig_connect(phyd->socket, NAME, COURSE_SMALL_BYTES, COURSE_DEPTH);
    for (;; usleep(PAUSE_US)) {
        struct course_run run;
        course_run(&run, courses[witness->courses % COURSES], client);
        witness->jobs += run.collected;
        if (++witness->courses >= COURSES)
            rest_if_wanted(witness, client);
    }
}

static bool is_alive(const struct witness *witness)
{
    if (waitpid(witness->pid, NULL, WNOHANG) != 0)
        fail_msg("the well-behaved client has failed");
    return true;
}

struct witness *witness_start(uint64_t seed)
{
    struct witness *witness = child_shared_memory(sizeof *witness);
    witness->seed = seed;
    witness->pid = child_start(bear_witness, witness);
    witness_rest(witness);
    return witness;
}

void witness_await_course(struct witness *witness)
{
    uint64_t under_way = witness->courses + 1;
    assert_eventually(is_alive(witness) && witness->courses > under_way);
}

void witness_rest(struct witness *witness)
{
    witness->wanted_rest = ++witness->rests;
    assert_eventually(is_alive(witness) && witness->present_rest == witness->rests);
}

void witness_resume(struct witness *witness)
{
    witness->wanted_rest = 0;
}

uint64_t witness_stop(struct witness *witness)
{
    uint64_t jobs = witness->jobs;
    if (waitpid(witness->pid, NULL, WNOHANG) == 0) {
        kill(witness->pid, SIGKILL);
        child_wait(witness->pid);
    }
    munmap(witness, sizeof *witness);
    return jobs;
}
