#include "daemon/service/backend_choice.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/exit_status.h"
#include "daemon/fft_sizes.h"
#include "daemon/log.h"
#include "daemon/service/deadline_guard.h"
#include "daemon/service/notify.h"
#include "daemon/service/realtime.h"
#include "daemon/service/restart.h"
#include "daemon/tuning.h"
#include "proto/clock.h"

/* What the service manager must allow us beyond the GPU's own time. */
#define FALLBACK_NS (30 * NS_PER_SECOND)

enum {
    REASON_BYTES = 2 * BACKEND_ERROR_BYTES
};

struct choice {
    struct config *config;
    const struct gpu_access *gpu;
    char *const *argv;
    struct backend_options options;
};

static bool may_fall_back(const struct choice *choice)
{
    return choice->config->backend == PHYD_BACKEND_NONE;
}

/* The new program reads the settings again. */
static bool may_restart(const struct choice *choice)
{
    return may_fall_back(choice) && !config_find_pipe(&choice->config->sources);
}

static _Noreturn void give_up_on_gpu(const struct choice *choice, const char *reason)
{
    log_event(LOG_ERR, "backend-failed", "%s", reason);
    if (may_restart(choice))
        restart_degraded(choice->argv, reason);
    _Exit(EXIT_FAILURE);
}

static void on_gpu_hung(void *subject)
{
    const struct choice *choice = subject;
    char reason[REASON_BYTES];
    snprintf(reason, sizeof reason,
             "backend cuda has not opened and passed its self-test within %u ms (check the GPU, or "
             "raise [cuda] start_timeout_ms)",
             choice->config->start_timeout_ms);
    give_up_on_gpu(choice, reason);
}

static bool passes_selftest(const struct choice *choice, struct backend *backend,
                            char reason[REASON_BYTES])
{
    for (unsigned i = 0; i < BACKEND_WARNINGS && backend->warnings[i][0]; i++)
        log_warning("WARNING: %s", backend->warnings[i]);
    const char *name = phyd_backend_name(backend->id);
    char error[BACKEND_ERROR_BYTES];
    if (!backend_selftest(backend, &choice->options, error)) {
        snprintf(reason, REASON_BYTES, "backend %s (%s) failed its self-test: %s", name,
                 backend->description, error);
        return false;
    }
    log_line("backend %s (%s) passed its self-test", name, backend->description);
    return true;
}

/* Returns only if `auto` goes on in this process. */
static void do_without_gpu(const struct choice *choice, const char *error)
{
    if (!may_fall_back(choice)) {
        log_event(LOG_ERR, "backend-failed",
                  "can't open the cuda backend: %s (--backend cpu needs no GPU)", error);
        _Exit(EXIT_NO_BACKEND);
    }
    static char reason[REASON_BYTES];
    snprintf(reason, sizeof reason, "backend auto takes cpu, since cuda is unavailable: %s", error);
    if (!choice->gpu->is_expected)
        log_line("%s", reason);
    else if (may_restart(choice))
        give_up_on_gpu(choice, reason);
    else
        choice->config->sources.degraded = reason;
}

static void set_up_routing(const struct choice *choice, struct backend *cuda)
{
    char error[BACKEND_ERROR_BYTES], reason[REASON_BYTES];
    if (!choice->options.routes) {
        log_line("no jobs go to the CPU for speed, since CPU workers can't poll for them here (see "
                 "[cpu] "
                 "workers and poll_us)");
        return;
    }
    realtime_pin_workers(choice->config, cuda->cpu);
    if (!backend_measure_costs(cuda, error)) {
        snprintf(reason, sizeof reason, "backend cuda (%s) failed while it was timed: %s",
                 cuda->description, error);
        give_up_on_gpu(choice, reason);
    }
}

static struct backend *open_and_prove_gpu(const struct choice *choice)
{
    char error[BACKEND_ERROR_BYTES];
    struct backend *cuda = choice->gpu->open(&choice->options, error);
    if (!cuda) {
        do_without_gpu(choice, error);
        return NULL;
    }
    if (may_fall_back(choice))
        log_line("backend auto takes cuda, since there is a usable GPU");
    char reason[REASON_BYTES];
    if (!passes_selftest(choice, cuda, reason))
        give_up_on_gpu(choice, reason);
    if (cuda->cpu && may_fall_back(choice))
        set_up_routing(choice, cuda);
    return cuda;
}

/* The backend notices a kernel that hangs, but not a call into the driver that never returns. */
static struct backend *take_gpu(struct choice *choice)
{
    uint64_t timeout_ns = choice->config->start_timeout_ms * NS_PER_MS;
    notify_starting("Opening and testing the GPU", timeout_ns + FALLBACK_NS);
    struct deadline_guard guard;
    int error = deadline_guard_start(&guard, timeout_ns, on_gpu_hung, choice);
    if (error) {
        log_error("can't start: %s", strerror(error));
        _Exit(EXIT_FAILURE);
    }
    struct backend *cuda = open_and_prove_gpu(choice);
    deadline_guard_end(&guard);
    return cuda;
}

static struct backend *take_cpu(const struct choice *choice)
{
    notify_status("Testing the cpu backend");
    char error[BACKEND_ERROR_BYTES];
    struct backend *cpu = backend_open_cpu(&choice->options, error);
    if (!cpu) {
        log_event(LOG_ERR, "backend-failed", "can't open the cpu backend: %s", error);
        _Exit(EXIT_NO_BACKEND);
    }
    char reason[REASON_BYTES];
    if (!passes_selftest(choice, cpu, reason)) {
        log_event(LOG_ERR, "backend-failed", "%s", reason);
        _Exit(EXIT_FAILURE);
    }
    return cpu;
}

struct backend *backend_choose(struct config *config, const struct gpu_access *gpu,
                               char *const argv[])
{
    unsigned sizes[MAX_FFT_SIZES];
    const struct backend_options options = {
        .weight_bytes = config->weights_mib * BYTES_PER_MIB,
        .workspace_bytes = config->channel_mib * BYTES_PER_MIB,
        .room_bytes = config->uplink_mib * BYTES_PER_MIB,
        .fft_sizes = sizes,
        .fft_size_count = fft_sizes_expand(&config->fft_sizes, sizes),
        .harq_bytes = config->harq_mib * BYTES_PER_MIB,
        .cpu_workers = tuning_workers(config),
        .isa = config->cpu_kernels,
        .polls = config->poll_us != 0,
        .routes = tuning_routes(config, tuning_processors()),
        .cuda_device = config->cuda_device,
        .urgent_multiprocessors = config->urgent_multiprocessors == CONFIG_AUTO
                                      ? BACKEND_USUAL_RESERVE
                                      : config->urgent_multiprocessors,
        .watchdog_ns = config->watchdog_ms * NS_PER_MS,
    };
    struct choice choice = {config, gpu, argv, options};
    bool tries_gpu = config->backend != PHYD_BACKEND_CPU && !config->sources.degraded;
    struct backend *cuda = tries_gpu ? take_gpu(&choice) : NULL;
    if (config->sources.degraded)
        log_event(LOG_WARNING, "degraded",
                  "WARNING: degraded: the CPU stands in for the GPU until phyd is restarted: %s",
                  config->sources.degraded);
    return cuda ? cuda : take_cpu(&choice);
}
