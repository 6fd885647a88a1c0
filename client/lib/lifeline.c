#include "client/lib/lifeline.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/lib/timeout.h"
#include "proto/descriptors.h"

#define GRACE_NS NS_PER_SECOND

/* Values of ends_ns. */
#define ENDED 0
#define NOT_ASKED_YET UINT64_MAX

void lifeline_init(struct lifeline *lifeline)
{
    *lifeline = (struct lifeline){.pidfd = -1, .ends_ns = ENDED};
}

void lifeline_destroy(struct lifeline *lifeline)
{
    if (lifeline->pidfd >= 0)
        close(lifeline->pidfd);
}

/* Not SO_PEERCRED, which names the process that listened: under socket activation, systemd. */
static void pass_credentials(int socket_fd, int wanted)
{
    setsockopt(socket_fd, SOL_SOCKET, SO_PASSCRED, &wanted, sizeof wanted);
}

void lifeline_prepare(int socket_fd)
{
    pass_credentials(socket_fd, true);
}

/* Of the next message; 0 if that process is outside our PID namespace. */
static pid_t peek_at_sender(int socket_fd)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_LEN(sizeof(struct ucred))];
    } ancillary = {.bytes = {0}};
    struct msghdr packet = {.msg_control = &ancillary, .msg_controllen = sizeof ancillary.bytes};
    struct ucred sender = {0};
    if (recvmsg(socket_fd, &packet, MSG_PEEK | MSG_DONTWAIT) >= 0 &&
        ancillary.header.cmsg_type == SCM_CREDENTIALS)
        memcpy(&sender, ancillary.bytes + CMSG_LEN(0), sizeof sender);
    return sender.pid;
}

void lifeline_tie(struct lifeline *lifeline, int socket_fd)
{
    pid_t pid = peek_at_sender(socket_fd);
    pass_credentials(socket_fd, false);
    if (pid > 0)
        lifeline->pidfd = descriptor_above_standard((int)syscall(SYS_pidfd_open, pid, 0));
    if (lifeline->pidfd >= 0)
        lifeline_insist(lifeline);
}

void lifeline_insist(struct lifeline *lifeline)
{
    lifeline->ends_ns = NOT_ASKED_YET;
}

/* The first to ask starts the time of grace. */
static uint64_t latest_end_ns(struct lifeline *lifeline)
{
    uint64_t expected = NOT_ASKED_YET;
    atomic_compare_exchange_strong(&lifeline->ends_ns, &expected, clock_now_ns() + GRACE_NS);
    return lifeline->ends_ns;
}

bool lifeline_has_ended(struct lifeline *lifeline)
{
    return latest_end_ns(lifeline) <= clock_now_ns() || await_readable(lifeline->pidfd, -1, 0) == 0;
}

void lifeline_sleep(struct lifeline *lifeline, uint64_t timeout_ns)
{
    uint64_t now_ns = clock_now_ns(), end_ns = latest_end_ns(lifeline);
    if (now_ns < end_ns)
        await_readable(lifeline->pidfd, -1,
                       timeout_ns < end_ns - now_ns ? now_ns + timeout_ns : end_ns);
}

bool lifeline_await_end(struct lifeline *lifeline, int cancel_fd)
{
    if (await_readable(lifeline->pidfd, cancel_fd, latest_end_ns(lifeline)) == -ECANCELED)
        return false;
    lifeline->ends_ns = ENDED;
    return true;
}
