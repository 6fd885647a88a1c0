/* Child processes. */
#ifndef TEST_SUPPORT_CHILD_H
#define TEST_SUPPORT_CHILD_H

#include <stddef.h>
#include <sys/types.h>

/* For a client in a process of its own. The parent must have no other threads.
 * The child has none of the parent's connections, and dies with it. It exits with 0 when `run`
 * returns, and aborts with the message when an assertion fails. */
pid_t child_start(void (*run)(void *argument), void *argument);

/* Returns the wait status. */
int child_wait(pid_t child);

/* Zeroed memory that later children share with the parent. The caller unmaps it. */
void *child_shared_memory(size_t bytes);

#endif
