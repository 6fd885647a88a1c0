#include "client/oai/plugin.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct offload plugin_offload;
plugin_identifier *_Atomic plugin_identify;

static pthread_mutex_t life_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned starts;

const struct options_override options_overrides[] = {
    {"PHYD_SOCKET", "plugin", "socket"},
    {"PHYD_OAI_CELL", "plugin", "cell"},
    {"PHYD_OAI_TIMEOUT_US", "plugin", "timeout_us"},
    {"PHYD_OAI_FALLBACK", "plugin", "fallback"},
    {"PHYD_OAI_THREADS", "plugin", "threads"},
    {"PHYD_OAI_HARQ_MIB", "plugin", "harq_mib"},
    {"PHYD_OAI_SHARED_BUFFERS", "plugin", "shared_buffers"},
    {"PHYD_OAI_MSG3_PRBS", "msg3", "prbs"},
    {"PHYD_OAI_MSG3_MAX_MCS", "msg3", "max_mcs"},
    {"PHYD_OAI_MSG3_CAPTURE", "msg3", "capture"},
    {"PHYD_OAI_MSG3_CAPTURES_PER_MINUTE", "msg3", "captures_per_minute"},
    {"PHYD_OAI_FRONT_END_RECEIVE", "front_end", "receive"},
    {"PHYD_OAI_FRONT_END_TRANSMIT", "front_end", "transmit"},
    {"PHYD_OAI_PUSCH", "receiver", "pusch"},
    {"PHYD_OAI_PRACH", "receiver", "prach"},
    {0},
};

bool options_read(struct options *options)
{
    static const struct options_source source = {"/etc/phyd/oai.conf", "PHYD_OAI_CONFIG",
                                                 options_overrides};
    return options_load(options, &source, &plugin_offload.log);
}

bool plugin_start(void)
{
    struct options options;
    pthread_mutex_lock(&life_lock);
    bool running =
        starts > 0 || (options_read(&options) && offload_start(&plugin_offload, &options));
    starts += running;
    pthread_mutex_unlock(&life_lock);
    return running;
}

void plugin_stop(void)
{
    pthread_mutex_lock(&life_lock);
    if (starts > 0 && --starts == 0)
        offload_stop(&plugin_offload);
    pthread_mutex_unlock(&life_lock);
}

void plugin_refuse(const char *format, ...)
{
    char reason[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    fflush(stdout);
    log_line(&plugin_offload.log, "wrong plugin, so this program stops: %s", reason);
    /* OAI's exit handlers would free what its other threads still use. */
    _Exit(EXIT_FAILURE);
}
