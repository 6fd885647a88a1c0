/* A request on the caller's own thread, with the daemon's CPU kernels at effort fast. */
#ifndef CLIENT_OFFLOAD_FALLBACK_H
#define CLIENT_OFFLOAD_FALLBACK_H

#include "client/offload/request.h"

/* One thread's working memory. */
struct fallback;

/* NULL when memory is short. */
struct fallback *fallback_create(void);
void fallback_destroy(struct fallback *fallback);

/* A decode is combined with the rounds of its chain. Allocates nothing. */
void fallback_run(struct fallback *fallback, struct request *request);

#endif
