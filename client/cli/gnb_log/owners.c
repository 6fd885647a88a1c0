#include "client/cli/gnb_log/owners.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/report.h"

/* A run that is known to have used the connection of this chain. */
struct owner {
    size_t run;
    const struct log_chain *chain;
};

struct log_owners {
    const struct gnb_log *log;
    struct owner *items;
    size_t count;
};

/* Only an index names the daemon's run, and only a capture the client's process. */
static bool have_same_daemon(const struct log_chain *a, const struct log_chain *b)
{
    return memcmp(log_chain_client(a)->boot_id, log_chain_client(b)->boot_id,
                  CAPTURE_BOOT_ID_BYTES) == 0 &&
           a->daemon_run == b->daemon_run;
}

static bool have_same_connection(const struct log_chain *a, const struct log_chain *b)
{
    return have_same_daemon(a, b) && (a->daemon_run || a->client_pid == b->client_pid) &&
           log_chain_client(a)->connection == log_chain_client(b)->connection;
}

static void add_owner(struct log_owners *owners, size_t run, const struct log_chain *chain)
{
    if (owners->log->runs[run].may_be_mixed)
        return;
    for (size_t i = 0; i < owners->count; i++)
        if (owners->items[i].run == run && have_same_connection(owners->items[i].chain, chain))
            return;
    owners->items = grow_array(owners->items, owners->count, sizeof *owners->items);
    owners->items[owners->count++] = (struct owner){run, chain};
}

struct log_owners *log_owners_new(const struct gnb_log *log, const struct log_evidence *evidence,
                                  const struct log_join *joins)
{
    struct log_owners *owners = allocate(1, sizeof *owners);
    owners->log = log;
    for (size_t i = 0; i < log->attempt_count; i++)
        if (log_join_is_firm(&joins[i]))
            add_owner(owners, log->attempts[i].run, joins[i].candidates[0]);
    for (size_t run = 0; run < log->run_count; run++)
        for (size_t i = 0; log->runs[run].pid && i < evidence->chain_count; i++)
            if (evidence->chains[i].client_pid == log->runs[run].pid)
                add_owner(owners, run, &evidence->chains[i]);
    return owners;
}

void log_owners_free(struct log_owners *owners)
{
    free(owners->items);
    free(owners);
}

bool log_owners_exclude(const struct log_owners *owners, size_t run, const struct log_chain *chain)
{
    const struct gnb_run *runs = owners->log->runs;
    bool is_anothers = false;
    for (size_t i = 0; i < owners->count; i++) {
        const struct owner *owner = &owners->items[i];
        bool is_this = have_same_connection(owner->chain, chain);
        if (owner->run == run && is_this)
            return false;
        /* Lines before the plugin's first may be a part of the same process's. */
        if (owner->run != run && !runs[run].client && runs[run].source == runs[owner->run].source)
            continue;
        /* The plugin connects to one daemon again only after an outage. */
        if (owner->run == run)
            is_anothers |= have_same_daemon(owner->chain, chain) && !runs[run].had_outage;
        else
            is_anothers |= is_this && !runs[run].may_be_mixed;
    }
    return is_anothers;
}
