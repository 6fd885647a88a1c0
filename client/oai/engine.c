#include "client/oai/engine.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>

#include "client/oai/chains.h"
#include "client/oai/keeper.h"
#include "client/oai/lanes.h"
#include "client/oai/log.h"
#include "proto/clock.h"
#include "proto/settings/settings.h"

static struct {
    pthread_mutex_t life_lock;
    unsigned starts;
    struct options options;
    struct chains *chains;
    _Atomic uint64_t by_daemon, by_fallback, undone;
} engine = {.life_lock = PTHREAD_MUTEX_INITIALIZER};

static bool open_engine(void)
{
    if (!options_read(&engine.options))
        return false;
    engine.by_daemon = engine.by_fallback = engine.undone = 0;
    engine.chains = chains_create(engine.options.harq_mib * BYTES_PER_MIB);
    if (!engine.chains || !lanes_open(engine.options.threads))
        log_line("out of memory; lower harq_mib or threads");
    else if (keeper_start(&engine.options))
        return true;
    lanes_close();
    chains_destroy(engine.chains);
    return false;
}

static void close_engine(void)
{
    keeper_stop();
    lanes_close();
    chains_destroy(engine.chains);
    log_line("blocks: %" PRIu64 " by phyd, %" PRIu64 " in this process, %" PRIu64 " not coded",
             (uint64_t)engine.by_daemon, (uint64_t)engine.by_fallback, (uint64_t)engine.undone);
}

bool engine_start(void)
{
    pthread_mutex_lock(&engine.life_lock);
    bool running = engine.starts > 0 || open_engine();
    engine.starts += running;
    pthread_mutex_unlock(&engine.life_lock);
    return running;
}

void engine_stop(void)
{
    pthread_mutex_lock(&engine.life_lock);
    if (engine.starts > 0 && --engine.starts == 0)
        close_engine();
    pthread_mutex_unlock(&engine.life_lock);
}

bool engine_is_msg3(unsigned prbs, unsigned mcs, unsigned layers)
{
    const struct options *rule = &engine.options;
    return rule->msg3_prbs && prbs == rule->msg3_prbs && mcs <= rule->msg3_max_mcs && layers == 1;
}

static void try_daemon(struct lane *lane, struct request *requests, unsigned count)
{
    uint32_t connection = keeper_connection();
    if (!connection)
        return;
    enum offload_fault fault = offload_run(&lane->port, connection,
                                           engine.options.timeout_us * NS_PER_US, requests, count);
    if (fault)
        keeper_report(fault);
}

static void do_without_daemon(struct lane *lane, struct request *request)
{
    if (request->chain)
        request->chain->held_by = 0;
    if (engine.options.fallback)
        fallback_run(lane->fallback, request);
    atomic_fetch_add(request->done ? &engine.by_fallback : &engine.undone, 1);
}

void engine_run(struct request *requests, unsigned count)
{
    unsigned index;
    struct lane *lane = lanes_take(&index);
    for (struct request *request = requests; request < requests + count; request++) {
        request->done = request->passed = false;
        request->chain = lane && request->has_harq ? chains_claim(engine.chains, request) : NULL;
    }
    if (!lane)
        return;

    try_daemon(lane, requests, count);
    for (struct request *request = requests; request < requests + count; request++) {
        if (request->done)
            engine.by_daemon++;
        else
            do_without_daemon(lane, request);
        if (request->has_harq)
            chains_release(engine.chains, request);
    }
    lanes_give_back(index);
}
