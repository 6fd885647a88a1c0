/* Makes a thread call a function in the middle of whatever it is computing. Kernels, the libraries'
 * included, then need no stopping points, and hold no lock that the function could wait for. */
#ifndef DAEMON_CPU_INTERRUPT_H
#define DAEMON_CPU_INTERRUPT_H

#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

struct interrupt {
    /* Runs as a signal handler, and can itself be interrupted. */
    void (*handle)(void *context);
    void *context;

    timer_t timer;
    atomic_bool is_due;
};

/* Both on the thread that is to be interrupted. The first returns 0 or an errno. */
int interrupt_open(struct interrupt *interrupt, void (*handle)(void *context), void *context);
void interrupt_close(struct interrupt *interrupt);

/* From any thread. `delay_ns` is under a second. A call that is already due keeps its time, and
 * sees all that the caller has done. */
void interrupt_after(struct interrupt *interrupt, uint64_t delay_ns);

#endif
