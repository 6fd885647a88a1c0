#include "daemon/tuning.h"

#include <sched.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/service/realtime.h"
#include "proto/clock.h"

/* A radio frame, so that no TDD pattern's gap puts the dispatcher to sleep. */
#define DEFAULT_POLL_NS (10 * NS_PER_MS)

struct pipeline_settings tuning_pipeline_settings(const struct config *config)
{
    return (struct pipeline_settings){
        .harq.client_bytes = config->harq_quota_mib * BYTES_PER_MIB,
        .harq.expiry_ns = config->harq_expiry_ms * NS_PER_MS,
        .default_iterations = config->default_iterations,
        .deep_limit_bits = config->deep_limit_bits,
        .client_weight_bytes = config->weights_quota_mib * BYTES_PER_MIB,
        .most_job_bytes =
            config->max_job_mib == CONFIG_NONE ? 0 : config->max_job_mib * BYTES_PER_MIB,
        .scheduler.order = config->order,
        .scheduler.lead_bytes = (uint64_t)config->lead_kib << 10,
        .scheduler.patience_ns =
            config->patience_ms == CONFIG_NONE ? 0 : config->patience_ms * NS_PER_MS,
        .classes.are_off = !config->has_classes,
        .classes.urgent_jobs = config->urgent_jobs,
        .classes.urgent_job_bytes = (uint64_t)config->urgent_job_kib << 10,
        .classes.urgent_percent = config->urgent_percent,
    };
}

unsigned tuning_processors(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return CPU_SETSIZE; /* there are more than a cpu_set_t holds */
    return (unsigned)CPU_COUNT(&allowed);
}

unsigned tuning_workers(const struct config *config)
{
    return config->cpu_workers == CONFIG_AUTO ? realtime_worker_cpus(config) : config->cpu_workers;
}

static bool worker_shares_with_dispatcher(const struct config *config)
{
    unsigned cpus = realtime_worker_cpus(config);
    for (unsigned i = 0; i < cpus; i++)
        if (config->worker_cpus.items[i] == config->dispatcher_cpu)
            return true;
    return false;
}

/* Polling pays only if it takes no processor from the threads that it is waiting for. */
static bool has_processor_to_spare(const struct config *config, const struct backend *backend)
{
    if (backend->id != PHYD_BACKEND_CPU)
        return sysconf(_SC_NPROCESSORS_ONLN) > 1;
    return !worker_shares_with_dispatcher(config) &&
           tuning_processors() > max_unsigned(tuning_workers(config), 1) + 1;
}

/* Waking a worker takes longer than the GPU does for a small job, so only workers that poll help.
 * Unless told to, phyd keeps no more than half of the processors busy with that. */
bool tuning_routes(const struct config *config, unsigned processors)
{
    if (config->backend != PHYD_BACKEND_NONE || config->poll_us == 0 ||
        worker_shares_with_dispatcher(config))
        return false;
    unsigned workers = tuning_workers(config);
    if (!workers)
        return processors >= 2 * (BACKEND_WORKERS_BESIDE + 1);
    return config->poll_us != CONFIG_AUTO || processors > workers + 1;
}

uint64_t tuning_poll_ns(const struct config *config, const struct backend *backend)
{
    if (config->poll_us != CONFIG_AUTO)
        return config->poll_us * NS_PER_US;
    if (has_processor_to_spare(config, backend))
        return DEFAULT_POLL_NS;
    log_line("no processor to spare, so the dispatcher sleeps between jobs (see poll_us)");
    return 0;
}
