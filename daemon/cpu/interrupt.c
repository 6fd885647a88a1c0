#include "daemon/cpu/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

/* It is ignored by default, and debuggers pass it on without stopping. */
#define INTERRUPT_SIGNAL SIGURG

static void on_signal(int number, siginfo_t *details, void *registers)
{
    (void)number, (void)registers;
    if (details->si_code != SI_TIMER)
        return;
    int error = errno;
    struct interrupt *interrupt = details->si_value.sival_ptr;
    atomic_store(&interrupt->is_due, false);
    interrupt->handle(interrupt->context);
    errno = error;
}

static void set_mask(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, INTERRUPT_SIGNAL);
    pthread_sigmask(how, &set, NULL);
}

int interrupt_open(struct interrupt *interrupt, void (*handle)(void *context), void *context)
{
    *interrupt = (struct interrupt){.handle = handle, .context = context};
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = INTERRUPT_SIGNAL,
                             .sigev_value.sival_ptr = interrupt,
                             ._sigev_un._tid = gettid()};
    if (sigaction(INTERRUPT_SIGNAL, &action, NULL) < 0 ||
        timer_create(CLOCK_MONOTONIC, &event, &interrupt->timer) < 0)
        return errno;
    set_mask(SIG_UNBLOCK);
    return 0;
}

void interrupt_close(struct interrupt *interrupt)
{
    set_mask(SIG_BLOCK);
    timer_delete(interrupt->timer);
}

void interrupt_after(struct interrupt *interrupt, uint64_t delay_ns)
{
    /* A time of zero would stop the timer. */
    struct itimerspec once = {.it_value.tv_nsec = (long)delay_ns + 1};
    if (!atomic_exchange(&interrupt->is_due, true))
        timer_settime(interrupt->timer, 0, &once, NULL);
}
