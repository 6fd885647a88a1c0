#include "daemon/service/realtime.h"

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "daemon/log.h"

#define warn_of_denial(format, ...)                                                                \
    log_event(LOG_WARNING, "realtime-denied", "WARNING: " format, __VA_ARGS__)

static void pin(pthread_t thread, const char *name, unsigned cpu, const char *key)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    int error = pthread_setaffinity_np(thread, sizeof set, &set);
    if (error)
        warn_of_denial("can't pin %s to processor %u: %s; it runs on any (set [realtime] %s to one "
                       "that is online and in phyd's cpuset)",
                       name, cpu, error == EINVAL ? "phyd may not use it" : strerror(error), key);
}

/* Without SCHED_FIFO, a thread that shares the dispatcher's processor stops it for whole ticks, and
 * the arenas' thread is busy for that long. CUDA's threads are known only to /proc. A thread that
 * has no other processor is refused, and stays. */
static void vacate(unsigned cpu)
{
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        cpu_set_t set;
        if (thread > 0 && sched_getaffinity(thread, sizeof set, &set) == 0) {
            CPU_CLR(cpu, &set);
            sched_setaffinity(thread, sizeof set, &set);
        }
    }
    closedir(threads);
}

static bool prioritize(pthread_t thread, const char *name, unsigned priority)
{
    int error = pthread_setschedparam(thread, SCHED_FIFO,
                                      &(struct sched_param){.sched_priority = (int)priority});
    if (error)
        warn_of_denial(
            "can't give %s SCHED_FIFO priority %u: %s; other programs can delay jobs (allow it "
            "with LimitRTPRIO=%u, ulimit -r or CAP_SYS_NICE, and in a cgroup with real-time time)",
            name, priority, strerror(error), priority);
    return !error;
}

unsigned realtime_worker_cpus(const struct config *config)
{
    const struct setting_list *cpus = &config->worker_cpus;
    for (unsigned i = 0; i < cpus->count; i++)
        if (cpus->items[i] == CONFIG_ANY)
            return 0;
    return cpus->count;
}

static void warn_of_unused_worker_cpus(const struct config *config)
{
    const struct setting_list *cpus = &config->worker_cpus;
    unsigned numbers = 0;
    for (unsigned i = 0; i < cpus->count; i++)
        numbers += cpus->items[i] != CONFIG_ANY;
    if (numbers > 0 && numbers < cpus->count)
        log_warning("WARNING: [realtime] worker_cpus has 'any' among its processors, so no worker "
                    "is pinned (remove 'any' to pin them)");
}

void realtime_pin_workers(const struct config *config, struct backend *backend)
{
    unsigned cpus = realtime_worker_cpus(config);
    pthread_t thread;
    for (unsigned i = 0; cpus && backend->ops->worker && backend->ops->worker(backend, i, &thread);
         i++)
        pin(thread, "a worker", config->worker_cpus.items[i % cpus], "worker_cpus");
}

/* Workers are one below the dispatcher, which a long job must not keep from its processor. Those
 * beside a GPU may poll, and so unpinned could keep any processor from the gNB. */
static void prioritize_workers(const struct config *config, struct backend *backend)
{
    if (backend->cpu && realtime_worker_cpus(config))
        backend = backend->cpu;
    pthread_t thread;
    for (unsigned i = 0; backend->ops->worker && backend->ops->worker(backend, i, &thread); i++)
        if (!prioritize(thread, "the workers", config->realtime_priority - 1))
            return;
}

/* Not future mappings: past the limit, they would fail, and clients' arenas with them. Not pages
 * that were never touched either, or the unused part of every store would become resident. */
static void lock_memory(void)
{
    if (mlockall(MCL_CURRENT | MCL_ONFAULT) < 0)
        warn_of_denial("can't lock memory: %s; a job can wait for a page that was swapped out "
                       "(allow it with LimitMEMLOCK=infinity, ulimit -l unlimited or CAP_IPC_LOCK)",
                       strerror(errno));
}

void realtime_apply(const struct config *config, struct backend *backend, pthread_t dispatcher)
{
    if (config->dispatcher_cpu != CONFIG_ANY) {
        vacate(config->dispatcher_cpu);
        pin(dispatcher, "the dispatcher", config->dispatcher_cpu, "dispatcher_cpu");
    }
    warn_of_unused_worker_cpus(config);
    realtime_pin_workers(config, backend_of(backend, PROCESSOR_CPU));
    if (config->realtime_priority != CONFIG_NONE &&
        prioritize(dispatcher, "the dispatcher", config->realtime_priority))
        prioritize_workers(config, backend);
    if (config->locks_memory)
        lock_memory();
}
