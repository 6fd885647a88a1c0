#include "client/offload/ports.h"

#include <errno.h>
#include <stdatomic.h>

#include "client/offload/realtime.h"

static struct port *replace(struct ports *ports, unsigned index, struct port *port)
{
    pthread_mutex_lock(&ports->places[index].lock);
    struct port *old = ports->places[index].port;
    ports->places[index].port = port;
    pthread_mutex_unlock(&ports->places[index].lock);
    return old;
}

bool ports_open(struct ports *ports, unsigned count, struct log *log)
{
    for (unsigned i = 0; i < MAX_THREADS && !ports->has_locks; i++)
        realtime_lock_init(&ports->places[i].lock);
    ports->has_locks = true;
    for (unsigned i = 0; i < count; i++) {
        struct port *port = realtime_alloc(sizeof *port);
        if (!port || !(port->fallback = fallback_create())) {
            free(port);
            return false;
        }
        port->index = i;
        port->log = log;
        replace(ports, i, port);
    }
    ports->has_reserve = false;
    ports->count = count;
    return true;
}

void ports_close(struct ports *ports)
{
    ports->count = 0;
    for (unsigned i = 0; i < MAX_THREADS && ports->places[i].port; i++) {
        struct port *port = replace(ports, i, NULL);
        fallback_destroy(port->fallback);
        free(port);
    }
}

static struct port *port_or_unlock(struct ports *ports, unsigned index)
{
    struct port *port = ports->places[index].port;
    if (!port)
        pthread_mutex_unlock(&ports->places[index].lock);
    return port;
}

int ports_take(struct ports *ports, bool may_wait, struct port **port)
{
    unsigned count = ports->count, index = 0;
    if (count > 1 && ports->has_reserve)
        count--;
    if (count == 0)
        return -ESHUTDOWN;
    while (index < count && pthread_mutex_trylock(&ports->places[index].lock) != 0)
        index++;
    if (index == count) {
        if (!may_wait)
            return -EAGAIN;
        index = ports->next_to_wait_for++ % count;
        pthread_mutex_lock(&ports->places[index].lock);
    }
    *port = port_or_unlock(ports, index);
    return *port ? 0 : -ESHUTDOWN;
}

struct port *ports_take_reserve(struct ports *ports)
{
    unsigned count = ports->count;
    if (count == 0)
        return NULL;
    pthread_mutex_lock(&ports->places[count - 1].lock);
    return port_or_unlock(ports, count - 1);
}

void ports_give_back(struct ports *ports, const struct port *port)
{
    pthread_mutex_unlock(&ports->places[port->index].lock);
}

void ports_wait_for_calls(struct ports *ports)
{
    for (unsigned i = 0; i < ports->count; i++) {
        pthread_mutex_lock(&ports->places[i].lock);
        pthread_mutex_unlock(&ports->places[i].lock);
    }
}
