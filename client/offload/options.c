#include "client/offload/options.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define AT(member) offsetof(struct options, member)

static const struct setting_word off[] = {{"off", 0}, {0}};
static const struct setting_word or_auto[] = {{"on", 1}, {"off", 0}, {"auto", OPTION_AUTO}, {0}};

const struct setting options_keys[] = {
    {"plugin", "socket", AT(socket), SETTING_PATH, 0, CONTROL_PATH_BYTES, NULL},
    {"plugin", "cell", AT(cell), SETTING_TEXT, 0, CONTROL_NAME_BYTES, NULL},
    {"plugin", "timeout_us", AT(timeout_us), SETTING_UNSIGNED, 1, 600 * 1000 * 1000, NULL},
    {"plugin", "fallback", AT(fallback), SETTING_UNSIGNED, 0, 0, setting_switch},
    {"plugin", "threads", AT(threads), SETTING_UNSIGNED, 1, MAX_THREADS, NULL},
    {"plugin", "harq_mib", AT(harq_mib), SETTING_UNSIGNED, 1, 4096, NULL},
    {"plugin", "shared_buffers", AT(shared_buffers), SETTING_UNSIGNED, 1, MAX_SHARED_BUFFERS, off},
    {"msg3", "prbs", AT(msg3_prbs), SETTING_UNSIGNED, 1, 275, off},
    {"msg3", "max_mcs", AT(msg3_max_mcs), SETTING_UNSIGNED, 0, 31, NULL},
    {"msg3", "capture", AT(capture), SETTING_UNSIGNED, 0, 0, setting_switch},
    {"msg3", "captures_per_minute", AT(captures_per_minute), SETTING_UNSIGNED, 1, 60000, NULL},
    {"front_end", "receive", AT(receive_fft), SETTING_UNSIGNED, 0, 0, or_auto},
    {"front_end", "transmit", AT(transmit_fft), SETTING_UNSIGNED, 0, 0, or_auto},
    {"receiver", "pusch", AT(pusch), SETTING_UNSIGNED, 0, 0, setting_switch},
    {"receiver", "prach", AT(prach), SETTING_UNSIGNED, 0, 0, setting_switch},
    {0},
};

/* An empty variable is one that a script passed on without having it. */
static const char *variable(const char *name)
{
    const char *text = secure_getenv(name);
    return text && *text ? text : NULL;
}

/* NULL if none is named and the usual one does not exist. */
static const char *file_path(const struct options_source *source)
{
    const char *named = variable(source->file_variable);
    if (named)
        return named;
    return access(source->usual_file, F_OK) == 0 || errno != ENOENT ? source->usual_file : NULL;
}

static void describe(const struct options *options, const char *path, const struct log *log)
{
    log_line(log, "plugin %s, settings from %s and the environment", PHYD_VERSION,
             path ? path : "the defaults");
    log_line(log, "socket %s, cell %s, timeout %u us, fallback %s, %u threads, %u MiB for HARQ",
             options->socket, options->cell, options->timeout_us, options->fallback ? "on" : "off",
             options->threads, options->harq_mib);
    if (options->shared_buffers)
        log_line(log, "LLR buffers shared with phyd: up to %u", options->shared_buffers);
    if (options->msg3_prbs)
        log_line(log, "Msg3 rule: %u PRBs, one layer, MCS up to %u", options->msg3_prbs,
                 options->msg3_max_mcs);
    else
        log_line(log, "Msg3 rule: off");
}

bool options_load(struct options *options, const struct options_source *source,
                  const struct log *log)
{
    *options = (struct options){.socket = CONTROL_DEFAULT_SOCKET,
                                .timeout_us = 2000,
                                .fallback = true,
                                .threads = 8,
                                .harq_mib = 64,
                                .msg3_prbs = 8,
                                .msg3_max_mcs = 4,
                                .capture = true,
                                .captures_per_minute = 60,
                                .receive_fft = OPTION_AUTO,
                                .transmit_fft = OPTION_AUTO,
                                .pusch = true,
                                .prach = true};
    snprintf(options->cell, sizeof options->cell, "%s", program_invocation_short_name);

    char error[SETTINGS_ERROR_BYTES];
    const char *path = file_path(source);
    if (path && !settings_load(options_keys, options, path, error)) {
        log_line(log, "%s", error);
        return false;
    }
    for (const struct options_override *entry = source->overrides; entry->variable; entry++) {
        const char *text = variable(entry->variable);
        if (text && !settings_set(options_keys, options, entry->section, entry->key, text, error)) {
            log_line(log, "%s: %s", entry->variable, error);
            return false;
        }
    }
    describe(options, path, log);
    return true;
}

bool options_match_msg3(const struct options *options, unsigned prbs, unsigned mcs, unsigned layers)
{
    return options->msg3_prbs && prbs == options->msg3_prbs && mcs <= options->msg3_max_mcs &&
           layers == 1;
}
