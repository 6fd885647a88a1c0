#include "daemon/pipeline/ticket.h"

#include "proto/resident.h"

bool ticket_pool_init(struct ticket_pool *pool, unsigned max_tenants)
{
    unsigned count = TICKETS_SHARED + max_tenants * TICKETS_RESERVED;
    *pool = (struct ticket_pool){.tickets = resident_alloc(count * sizeof(struct ticket))};
    if (!pool->tickets)
        return false;
    for (unsigned i = 0; i < count; i++)
        LIST_INSERT_HEAD(&pool->unused, &pool->tickets[i], link);
    pool->count = pool->unused_count = count;
    return true;
}

void ticket_pool_destroy(struct ticket_pool *pool)
{
    free(pool->tickets);
}

/* A client may hold no more of the shared tickets than it leaves, so any number of floods leave
 * some. Clients that are leaving count toward no limit, so for a moment the reserves can run out.
 */
bool ticket_pool_has(const struct ticket_pool *pool, const struct tenant *tenant)
{
    return pool->unused_count &&
           tenant->tickets < TICKETS_RESERVED + TICKETS_SHARED - pool->shared_in_use;
}

struct ticket *ticket_pool_take(struct ticket_pool *pool, struct tenant *tenant)
{
    struct ticket *ticket = LIST_FIRST(&pool->unused);
    LIST_REMOVE(ticket, link);
    pool->unused_count--;
    if (tenant->tickets++ >= TICKETS_RESERVED)
        pool->shared_in_use++;
    ticket->tenant = tenant;
    return ticket;
}

void ticket_pool_put(struct ticket_pool *pool, struct ticket *ticket)
{
    if (--ticket->tenant->tickets >= TICKETS_RESERVED)
        pool->shared_in_use--;
    LIST_INSERT_HEAD(&pool->unused, ticket, link);
    pool->unused_count++;
}
