#include "daemon/config.h"

#include <errno.h>
#include <phyd/job.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/fft_sizes.h"
#include "daemon/policy/scheduler.h"
#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/cpu.h"

enum {
    MAX_KIB = 1 << 30,
    MAX_MIB = 1 << 20,
    MAX_MS = 3600 * 1000,
    MAX_DEEP_BITS = 1000 * 1000 * 1000,
};

static const struct setting_word automatic[] = {{"auto", CONFIG_AUTO}, {0}};
static const struct setting_word unlimited[] = {{"none", CONFIG_NONE}, {0}};
static const struct setting_word anywhere[] = {{"any", CONFIG_ANY}, {0}};
static const struct setting_word backends[] = {
    {"auto", PHYD_BACKEND_NONE}, {"cuda", PHYD_BACKEND_CUDA}, {"cpu", PHYD_BACKEND_CPU}, {0}};
static const struct setting_word orders[] = {
    {"deadline", SCHEDULER_BY_DEADLINE}, {"priority", SCHEDULER_BY_PRIORITY}, {0}};
static const struct setting_word kernels[] = {{"auto", ISA_FASTEST},
                                              {"avx512", ISA_AVX512},
                                              {"avx2", ISA_AVX2},
                                              {"portable", ISA_PORTABLE},
                                              {0}};
static const struct setting_word record_modes[] = {{"off", PHYD_RECORD_OFF},
                                                   {"urgent", PHYD_RECORD_URGENT},
                                                   {"failures", PHYD_RECORD_FAILURES},
                                                   {"all", PHYD_RECORD_ALL},
                                                   {0}};
static const struct setting_word size_sets[] = {
    {"ofdm", FFT_SIZES_OFDM},
    {"prach", FFT_SIZES_PRACH},
    {"transform-precoding", FFT_SIZES_TRANSFORM_PRECODING},
    {"none", FFT_SIZES_NONE},
    {0}};

#define AT(member) offsetof(struct config, member)

static const struct setting keys[] = {
    {"daemon", "socket", AT(socket), SETTING_PATH, 0, CONTROL_PATH_BYTES, NULL},
    {"daemon", "backend", AT(backend), SETTING_UNSIGNED, 0, 0, backends},
    {"daemon", "poll_us", AT(poll_us), SETTING_UNSIGNED, 0, 60 * 1000 * 1000, automatic},
    {"daemon", "drain_ms", AT(drain_ms), SETTING_UNSIGNED, 0, MAX_MS, NULL},
    {"scheduler", "order", AT(order), SETTING_UNSIGNED, 0, 0, orders},
    {"scheduler", "priorities", AT(priorities), SETTING_TEXT, 0, CONFIG_NAMES_BYTES, NULL},
    {"scheduler", "classes", AT(has_classes), SETTING_UNSIGNED, 0, 0, setting_switch},
    {"scheduler", "lead_kib", AT(lead_kib), SETTING_UNSIGNED, 0, MAX_KIB, NULL},
    {"scheduler", "patience_ms", AT(patience_ms), SETTING_UNSIGNED, 1, MAX_MS, unlimited},
    {"scheduler", "urgent_jobs", AT(urgent_jobs), SETTING_UNSIGNED, 1, 4096, NULL},
    {"scheduler", "urgent_job_kib", AT(urgent_job_kib), SETTING_UNSIGNED, 1, MAX_KIB, NULL},
    {"scheduler", "urgent_percent", AT(urgent_percent), SETTING_UNSIGNED, 1, 100, NULL},
    {"realtime", "dispatcher_cpu", AT(dispatcher_cpu), SETTING_UNSIGNED, 0, CPU_SETSIZE - 1,
     anywhere},
    {"realtime", "worker_cpus", AT(worker_cpus), SETTING_LIST, 0, CPU_SETSIZE - 1, anywhere},
    {"realtime", "priority", AT(realtime_priority), SETTING_UNSIGNED, 2, 99, unlimited},
    {"realtime", "lock_memory", AT(locks_memory), SETTING_UNSIGNED, 0, 0, setting_switch},
    {"cuda", "device", AT(cuda_device), SETTING_UNSIGNED, 0, 255, NULL},
    {"cuda", "urgent_multiprocessors", AT(urgent_multiprocessors), SETTING_UNSIGNED, 0, 1024,
     automatic},
    {"cuda", "watchdog_ms", AT(watchdog_ms), SETTING_UNSIGNED, 1, MAX_MS, NULL},
    {"cuda", "start_timeout_ms", AT(start_timeout_ms), SETTING_UNSIGNED, 1, MAX_MS, NULL},
    {"cpu", "workers", AT(cpu_workers), SETTING_UNSIGNED, 1, 256, automatic},
    {"cpu", "kernels", AT(cpu_kernels), SETTING_UNSIGNED, 0, 0, kernels},
    {"harq", "memory_mib", AT(harq_mib), SETTING_UNSIGNED, 1, MAX_MIB, NULL},
    {"harq", "client_quota_mib", AT(harq_quota_mib), SETTING_UNSIGNED, 1, MAX_MIB, NULL},
    {"harq", "expiry_ms", AT(harq_expiry_ms), SETTING_UNSIGNED, 1, MAX_MS, NULL},
    {"ldpc", "default_iterations", AT(default_iterations), SETTING_UNSIGNED, 1, PHYD_MAX_ITERATIONS,
     NULL},
    {"ldpc", "deep_limit_bits", AT(deep_limit_bits), SETTING_UNSIGNED, 0, MAX_DEEP_BITS, NULL},
    {"fft", "sizes", AT(fft_sizes), SETTING_LIST, 1, PHYD_MAX_FFT_POINTS, size_sets},
    {"weights", "memory_mib", AT(weights_mib), SETTING_UNSIGNED, 1, 16 * 1024, NULL},
    {"weights", "client_quota_mib", AT(weights_quota_mib), SETTING_UNSIGNED, 1, 16 * 1024, NULL},
    {"channel", "memory_mib", AT(channel_mib), SETTING_UNSIGNED, 0, MAX_MIB, NULL},
    {"uplink", "memory_mib", AT(uplink_mib), SETTING_UNSIGNED, 1, MAX_MIB, NULL},
    {"limits", "clients", AT(max_clients), SETTING_UNSIGNED, 1, 1024, NULL},
    {"limits", "user_clients", AT(max_user_clients), SETTING_UNSIGNED, 1, 1024, unlimited},
    {"limits", "queues", AT(max_queues), SETTING_UNSIGNED, 1, 1024 * 1024, unlimited},
    {"limits", "client_queues", AT(max_client_queues), SETTING_UNSIGNED, 1, 1024, NULL},
    {"limits", "arena_mib", AT(max_arena_mib), SETTING_UNSIGNED, 1, MAX_MIB, unlimited},
    {"limits", "client_arena_mib", AT(max_client_arena_mib), SETTING_UNSIGNED, 1, MAX_MIB, NULL},
    {"limits", "deferred_arena_mib", AT(max_deferred_arena_mib), SETTING_UNSIGNED, 0, MAX_MIB,
     NULL},
    {"limits", "job_mib", AT(max_job_mib), SETTING_UNSIGNED, 1, MAX_MIB, unlimited},
    {"limits", "hello_timeout_ms", AT(hello_timeout_ms), SETTING_UNSIGNED, 1, MAX_MS, NULL},
    {"recorder", "mode", AT(record_mode), SETTING_UNSIGNED, 0, 0, record_modes},
    {"recorder", "directory", AT(named_folder), SETTING_PATH, 0, CONFIG_FOLDER_BYTES, NULL},
    {"recorder", "quota_mib", AT(capture_quota_mib), SETTING_UNSIGNED, 1, 64 * 1024, NULL},
    {"recorder", "index_mib", AT(index_mib), SETTING_UNSIGNED, 1, 128, NULL},
    {"recorder", "memory_mib", AT(recorder_mib), SETTING_UNSIGNED, 1, 1024, NULL},
    {"shadow", "failed_urgent", AT(shadow_urgent), SETTING_UNSIGNED, 0, 0, setting_switch},
    {"shadow", "one_in", AT(shadow_one_in), SETTING_UNSIGNED, 0, 1000 * 1000 * 1000, NULL},
    {"shadow", "max_kib", AT(shadow_max_kib), SETTING_UNSIGNED, 1, 64 * 1024, NULL},
    {0},
};

/* What a reload may change. The control thread reads such a member each time that it needs it, or
 * tuning_pipeline_settings() or recorder_retune() hands it to the thread that does. */
static const size_t reloadable[] = {
    AT(drain_ms),
    AT(order),
    AT(priorities),
    AT(has_classes),
    AT(lead_kib),
    AT(patience_ms),
    AT(urgent_jobs),
    AT(urgent_job_kib),
    AT(urgent_percent),
    AT(harq_quota_mib),
    AT(harq_expiry_ms),
    AT(default_iterations),
    AT(deep_limit_bits),
    AT(weights_quota_mib),
    AT(max_clients),
    AT(max_user_clients),
    AT(max_queues),
    AT(max_client_queues),
    AT(max_arena_mib),
    AT(max_client_arena_mib),
    AT(max_deferred_arena_mib),
    AT(max_job_mib),
    AT(hello_timeout_ms),
    AT(record_mode),
    AT(capture_quota_mib),
    AT(shadow_urgent),
    AT(shadow_one_in),
    AT(shadow_max_kib),
};

struct config config_defaults(void)
{
    return (struct config){
        .socket = CONTROL_DEFAULT_SOCKET,
        .backend = PHYD_BACKEND_NONE,
        .poll_us = CONFIG_AUTO,
        .drain_ms = 2000,
        .order = SCHEDULER_BY_DEADLINE,
        .has_classes = true,
        .lead_kib = 1024,
        .patience_ms = 10,
        .urgent_jobs = 64,
        .urgent_job_kib = 128,
        .urgent_percent = 25,
        .dispatcher_cpu = CONFIG_ANY,
        .worker_cpus = {1, {CONFIG_ANY}},
        .realtime_priority = CONFIG_NONE,
        .urgent_multiprocessors = CONFIG_AUTO,
        .watchdog_ms = 2000,
        .start_timeout_ms = 180 * 1000,
        .cpu_workers = CONFIG_AUTO,
        .cpu_kernels = ISA_FASTEST,
        .harq_mib = 512,
        .harq_quota_mib = 256,
        .harq_expiry_ms = 2000,
        .default_iterations = LDPC_DEFAULT_ITERATIONS,
        .deep_limit_bits = 131072,
        .fft_sizes = {2, {FFT_SIZES_OFDM, FFT_SIZES_PRACH}},
        .weights_mib = 128,
        .weights_quota_mib = 64,
        .channel_mib = 1024,
        .uplink_mib = 1024,
        .max_clients = 64,
        .max_user_clients = CONFIG_NONE,
        .max_queues = CONFIG_NONE,
        .max_client_queues = 64,
        .max_arena_mib = CONFIG_NONE,
        .max_client_arena_mib = 2048,
        .max_deferred_arena_mib = 256,
        .max_job_mib = CONFIG_NONE,
        .hello_timeout_ms = 2000,
        .record_mode = PHYD_RECORD_URGENT,
        .capture_quota_mib = 256,
        .index_mib = 8,
        .recorder_mib = 96,
        .shadow_urgent = true,
        .shadow_one_in = 1000,
        .shadow_max_kib = 128,
    };
}

unsigned config_priority_of(const struct config *config, const char *client)
{
    unsigned priority = SCHEDULER_MAX_PRIORITY;
    for (const char *name = config->priorities; *name; priority--) {
        name += strspn(name, " ");
        size_t field = strcspn(name, ","), length = field;
        while (length && name[length - 1] == ' ')
            length--;
        if (length && length == strlen(client) && memcmp(name, client, length) == 0)
            return priority;
        name += field + (name[field] == ',');
    }
    return 0;
}

static bool check_priorities(const struct config *config, const char *path,
                             char error[SETTINGS_ERROR_BYTES])
{
    unsigned names = 1;
    for (const char *comma = config->priorities; (comma = strchr(comma, ',')); comma++)
        names++;
    if (names > SCHEDULER_MAX_PRIORITY)
        snprintf(error, SETTINGS_ERROR_BYTES,
                 "%.600s: priorities has %u names, but may have %d; the clients left out share the "
                 "lowest",
                 path, names, SCHEDULER_MAX_PRIORITY);
    return names <= SCHEDULER_MAX_PRIORITY;
}

const char *config_record_mode_name(unsigned mode)
{
    return record_modes[mode - PHYD_RECORD_OFF].text;
}

bool config_load(struct config *config, const char *path, char error[SETTINGS_ERROR_BYTES])
{
    return settings_load(keys, config, path, error) && check_priorities(config, path, error);
}

/* A link to a missing file is a mistake to report, and so is a folder that we may not search. */
static bool is_absent(const char *path)
{
    struct stat file;
    return lstat(path, &file) < 0 && errno == ENOENT;
}

static bool is_pipe(const char *path)
{
    struct stat file;
    return path && stat(path, &file) == 0 && S_ISFIFO(file.st_mode);
}

const char *config_find_pipe(const struct config_sources *sources)
{
    if (is_pipe(sources->file))
        return sources->file;
    return is_pipe(sources->instance_file) ? sources->instance_file : NULL;
}

static bool take_options(struct config *config, const struct config_sources *sources,
                         char error[SETTINGS_ERROR_BYTES])
{
    const struct {
        const char *value, *section, *name, *prefix; /* which makes a message name the option */
    } options[] = {
        {sources->socket, "daemon", "socket", "--"},
        {sources->backend, "daemon", "backend", "--"},
        {sources->device, "cuda", "device", "--"},
        {sources->capture_dir, "recorder", "directory", "--capture-dir: "},
    };
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        char cause[SETTINGS_ERROR_BYTES];
        if (options[i].value && !settings_set(keys, config, options[i].section, options[i].name,
                                              options[i].value, cause)) {
            snprintf(error, SETTINGS_ERROR_BYTES, "%s%.700s", options[i].prefix, cause);
            return false;
        }
    }
    if (sources->faulty_client && strlen(sources->faulty_client) >= CONTROL_NAME_BYTES) {
        snprintf(error, SETTINGS_ERROR_BYTES,
                 "--inject-fault takes a client's name, which has at most %d bytes",
                 CONTROL_NAME_BYTES - 1);
        return false;
    }
    return true;
}

bool config_read(struct config *config, const struct config_sources *sources,
                 char error[SETTINGS_ERROR_BYTES])
{
    *config = config_defaults();
    bool has_instance_file = sources->instance_file && !is_absent(sources->instance_file);
    if ((sources->file && !config_load(config, sources->file, error)) ||
        (has_instance_file && !config_load(config, sources->instance_file, error)) ||
        !take_options(config, sources, error))
        return false;
    memcpy(config->capture_folder, config->named_folder, sizeof config->capture_folder);
    config->sources = *sources;
    return true;
}

static const char *value_of(const struct config *config, const struct setting *key)
{
    return (const char *)config + key->offset;
}

static size_t bytes_of_value(const struct config *config, const struct setting *key)
{
    if (key->type == SETTING_UNSIGNED)
        return sizeof(unsigned);
    if (key->type == SETTING_LIST)
        return sizeof(struct setting_list);
    return strlen(value_of(config, key)) + 1;
}

const struct setting *config_next_difference(const struct config *a, const struct config *b,
                                             const struct setting *after)
{
    for (const struct setting *key = after ? after + 1 : keys; key->name; key++)
        if (memcmp(value_of(a, key), value_of(b, key), bytes_of_value(b, key)) != 0)
            return key;
    return NULL;
}

bool config_reload_key(struct config *config, const struct config *fresh, const struct setting *key)
{
    for (size_t i = 0; i < sizeof reloadable / sizeof *reloadable; i++) {
        if (reloadable[i] == key->offset) {
            memcpy((char *)config + key->offset, value_of(fresh, key), bytes_of_value(fresh, key));
            return true;
        }
    }
    return false;
}
