/* Memory and locks for threads that run at real-time priority. */
#ifndef CLIENT_OFFLOAD_REALTIME_H
#define CLIENT_OFFLOAD_REALTIME_H

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "proto/cache_line.h"

/* Zeroed, aligned to a cache line, and with every page faulted in; or NULL. Use free(). */
static inline void *realtime_alloc(size_t bytes)
{
    void *memory = aligned_alloc(CACHE_LINE_BYTES, whole_lines(bytes));
    return memory ? memset(memory, 0, bytes) : NULL;
}

/* Whoever holds the lock runs at the priority of those who wait for it. */
static inline void realtime_lock_init(pthread_mutex_t *lock)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

#endif
