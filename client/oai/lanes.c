#include "client/oai/lanes.h"

#include <stdatomic.h>

#include "client/oai/options.h"
#include "client/oai/realtime.h"

/* The locks outlive the lanes, since OAI shuts a plugin down without stopping its own threads. */
static struct {
    _Alignas(CACHE_LINE_BYTES) pthread_mutex_t lock;
    struct lane *lane;
} places[MAX_LANES];

static _Atomic unsigned lane_count;
static _Atomic unsigned next_to_wait_for;

static void make_locks(void)
{
    for (unsigned i = 0; i < MAX_LANES; i++)
        realtime_lock_init(&places[i].lock);
}

static struct lane *replace(unsigned index, struct lane *lane)
{
    pthread_mutex_lock(&places[index].lock);
    struct lane *old = places[index].lane;
    places[index].lane = lane;
    pthread_mutex_unlock(&places[index].lock);
    return old;
}

bool lanes_open(unsigned count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_locks);
    for (unsigned i = 0; i < count; i++) {
        struct lane *lane = realtime_alloc(sizeof *lane);
        if (!lane || !(lane->fallback = fallback_create())) {
            free(lane);
            return false;
        }
        replace(i, lane);
    }
    lane_count = count;
    return true;
}

void lanes_close(void)
{
    lane_count = 0;
    for (unsigned i = 0; i < MAX_LANES && places[i].lane; i++) {
        struct lane *lane = replace(i, NULL);
        fallback_destroy(lane->fallback);
        free(lane);
    }
}

struct lane *lanes_at(unsigned index)
{
    return places[index].lane;
}

static unsigned lock_any(unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (pthread_mutex_trylock(&places[i].lock) == 0)
            return i;
    unsigned chosen = next_to_wait_for++ % count;
    pthread_mutex_lock(&places[chosen].lock);
    return chosen;
}

struct lane *lanes_take(unsigned *index)
{
    unsigned count = lane_count;
    if (count == 0)
        return NULL;
    *index = lock_any(count);
    struct lane *lane = places[*index].lane;
    if (!lane)
        lanes_give_back(*index);
    return lane;
}

void lanes_wait_for(unsigned index)
{
    pthread_mutex_lock(&places[index].lock);
}

void lanes_give_back(unsigned index)
{
    pthread_mutex_unlock(&places[index].lock);
}

void lanes_wait_for_calls(void)
{
    for (unsigned i = 0; i < lane_count; i++) {
        lanes_wait_for(i);
        lanes_give_back(i);
    }
}
