/* The daemon's settings; docs/configuration.md describes each. */
#ifndef DAEMON_CONFIG_H
#define DAEMON_CONFIG_H

#include <limits.h>
#include <stdbool.h>

#include "proto/control.h"
#include "proto/settings/settings.h"

#define CONFIG_AUTO UINT_MAX
#define CONFIG_NONE UINT_MAX
#define CONFIG_ANY UINT_MAX

enum {
    CONFIG_FOLDER_BYTES = 1024,
    CONFIG_NAMES_BYTES = 256,
};

/* What the command line says. Each may be NULL. */
struct config_sources {
    const char *file, *instance_file;
    const char *socket, *backend, *device, *capture_dir; /* override their keys */
    const char *degraded;                                /* why the CPU stands in for the GPU */
    const char *faulty_client;
};

/* A reload writes to it, so once the server runs it is the control thread's. Other threads get
 * copies of what they need. */
struct config {
    char socket[CONTROL_PATH_BYTES];
    unsigned backend; /* enum phyd_backend; PHYD_BACKEND_NONE for auto */
    unsigned poll_us; /* or CONFIG_AUTO */
    unsigned drain_ms;
    unsigned order; /* enum scheduler_order */
    unsigned has_classes;
    unsigned lead_kib;
    unsigned patience_ms;
    unsigned urgent_jobs;
    unsigned urgent_job_kib;
    unsigned urgent_percent;
    unsigned dispatcher_cpu;         /* or CONFIG_ANY */
    struct setting_list worker_cpus; /* likewise */
    unsigned realtime_priority;      /* or CONFIG_NONE */
    unsigned locks_memory;
    unsigned cuda_device;
    unsigned urgent_multiprocessors; /* or CONFIG_AUTO */
    unsigned watchdog_ms;
    unsigned start_timeout_ms;
    unsigned cpu_workers; /* or CONFIG_AUTO */
    unsigned cpu_kernels; /* enum isa */
    unsigned harq_mib;
    unsigned harq_quota_mib;
    unsigned harq_expiry_ms;
    unsigned default_iterations;
    unsigned deep_limit_bits;
    struct setting_list fft_sizes; /* see daemon/fft_sizes.h */
    unsigned weights_mib;
    unsigned weights_quota_mib;
    unsigned channel_mib;
    unsigned uplink_mib;
    unsigned max_clients;
    unsigned max_user_clients; /* or CONFIG_NONE */
    unsigned max_queues;       /* or CONFIG_NONE */
    unsigned max_client_queues;
    unsigned max_arena_mib; /* or CONFIG_NONE */
    unsigned max_client_arena_mib;
    unsigned max_deferred_arena_mib;
    unsigned max_job_mib; /* or CONFIG_NONE */
    unsigned hello_timeout_ms;
    unsigned record_mode; /* enum phyd_record_mode */
    unsigned capture_quota_mib;
    unsigned index_mib;
    unsigned recorder_mib;
    unsigned shadow_urgent;
    unsigned shadow_one_in;
    unsigned shadow_max_kib;
    char named_folder[CONFIG_FOLDER_BYTES]; /* for captures; empty for the default */
    char priorities[CONFIG_NAMES_BYTES];    /* clients' names between commas, the highest first */

    /* The rest have no key. */
    char capture_folder[CONFIG_FOLDER_BYTES]; /* the same, until folder_open() settles it */
    struct config_sources sources;
};

struct config config_defaults(void);

/* 0 for a client that `priorities` doesn't name. */
unsigned config_priority_of(const struct config *config, const char *client);

const char *config_record_mode_name(unsigned mode);

/* Both return false with the cause and the remedy in `error`. The first adds one file to `config`.
 * The second starts from the defaults, and takes the files and then the options. */
bool config_load(struct config *config, const char *path, char error[SETTINGS_ERROR_BYTES]);
bool config_read(struct config *config, const struct config_sources *sources,
                 char error[SETTINGS_ERROR_BYTES]);

/* One of the files that is a pipe, which a second reading would wait for or find empty; or NULL. */
const char *config_find_pipe(const struct config_sources *sources);

/* The next key in which they differ; NULL when there is no more. Start with `after` NULL. */
const struct setting *config_next_difference(const struct config *a, const struct config *b,
                                             const struct setting *after);

/* Copies the key's value, or returns false if it can change only at a restart. */
bool config_reload_key(struct config *config, const struct config *fresh,
                       const struct setting *key);

#endif
