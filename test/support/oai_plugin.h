/* Loads a built OpenAirInterface plugin as a softmodem does, and reads its log. */
#ifndef TEST_SUPPORT_OAI_PLUGIN_H
#define TEST_SUPPORT_OAI_PLUGIN_H

#include "test/support/oai_call.h"
#include "test/support/probe.h"

/* A daemon for these tests keeps its soft bits however slow the machine is. */
#define OAI_DAEMON_CONFIG "[harq]\nexpiry_ms = 600000\n"
/* The least that a plugin can take of the machine. */
#define OAI_SMALL "threads = 1\nharq_mib = 1\n"
/* Nothing can listen there. */
#define OAI_NO_SOCKET "/dev/null/phyd.sock"

#define OAI_LOG_AWAY "coding in this process"
#define OAI_LOG_BACK "phyd is back"

struct oai_plugin {
    void *library;
    enum oai_layout layout;
    int32_t (*decoder)(void *slot);
    int32_t (*encoder)(void *slot);
};

/* A copy of libldpc<version>.so that shares no state with any other. It is never unloaded. */
void *oai_open_library(const char *version);
/* Stores a function that the library must have in the pointer at `function`. */
void oai_find(void *library, const char *name, void *function);

/* Calls one that has no argument, and returns its result. */
int32_t oai_invoke(void *library, const char *name);

/* Points the environment at `socket` and at a file that holds `settings`, for the next start, and
 * takes every other setting out of it. Without a timeout_us, the timeout is TEST_PATIENCE_MS. */
void oai_configure(const char *socket, const char *settings);

/* The library for that layout, not yet started. */
struct oai_plugin oai_open(enum oai_layout layout);
int32_t oai_init(const struct oai_plugin *plugin);

/* Opens, configures and starts one. The format gives the lines of its section [plugin]. */
__attribute__((format(printf, 3, 4))) struct oai_plugin
oai_start(enum oai_layout layout, const char *socket, const char *format, ...);

/* Shuts it down, and requires that its last line has these totals. */
void oai_stop_with(const struct oai_plugin *plugin, unsigned by_daemon, unsigned in_process,
                   unsigned not_coded);
void oai_stop(const struct oai_plugin *plugin);

/* One slot. These return what the plugin does, and may be called from any thread. */
int32_t oai_decode(const struct oai_plugin *plugin, struct oai_block *blocks, unsigned count);
int32_t oai_encode(const struct oai_plugin *plugin, struct oai_block *blocks, unsigned count);

/* Runs `action` in a child process, which a plugin must end with that advice. */
void oai_expect_stop(void (*action)(void *), void *argument, const char *advice);

/* Forgets what has been logged. The first call starts the recording of standard error, and must
 * come before any thread. */
void oai_log_clear(void);
unsigned oai_log_count(const char *part);
/* The number that follows the first `part`. */
unsigned oai_log_number(const char *part);

#endif
