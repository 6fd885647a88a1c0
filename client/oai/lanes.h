/* What a call needs to itself. A thread takes any free lane for one call. */
#ifndef CLIENT_OAI_LANES_H
#define CLIENT_OAI_LANES_H

#include "client/oai/fallback.h"
#include "client/oai/offload.h"

struct lane {
    struct fallback *fallback;
    struct port port;
};

/* False when memory is short; close them either way. */
bool lanes_open(unsigned count);

/* Waits for the calls that are under way. */
void lanes_close(void);

struct lane *lanes_at(unsigned index);

/* Waits if all are taken. NULL if they are closed; otherwise give `index` back. */
struct lane *lanes_take(unsigned *index);
/* Takes that lane, once it is free. */
void lanes_wait_for(unsigned index);
void lanes_give_back(unsigned index);

/* Returns once every call that was under way has ended. */
void lanes_wait_for_calls(void);

#endif
