/* Writes a gNB's log and a daemon's index into phyctl's folder, so that any case can be staged.
 * Times are milliseconds since the boot. A round takes a frame. */
#ifndef TEST_INTEGRATION_CLI_LOG_SCENE_H
#define TEST_INTEGRATION_CLI_LOG_SCENE_H

#include "proto/capture/index.h"
#include "test/support/phyctl.h"

#define DAY_MS UINT64_C(86400000)

enum {
    FRAME_MS = 10,
    WRAP_MS = 1024 * FRAME_MS,
    MSG3_SLOT = 17,
    ALL_ROUNDS = 0xf,
    /* Connections */
    NORTH = 1,
    SOUTH = 2,
    PHYCTL = 3,
    OTHER_NORTH = 4, /* with the same name */
};

enum stamp {
    NO_STAMP,
    UPTIME_STAMP,
    WALL_STAMP,
    DAY_STAMP,
};

extern struct scene {
    FILE *log, *index;
    enum stamp stamp;
    const char *label; /* a collector's, before each line */
    unsigned prbs;     /* of Msg3 */
    unsigned frames_behind;
    unsigned boot; /* each is a day after the one before */
    uint64_t chains;
} scene;

void open_scene(enum stamp stamp);
/* The same, with a daemon that started at 1000 ms, and NORTH connected. */
void open_north(enum stamp stamp);
void close_scene(void);
/* The same, with an index that goes on until then. */
void close_scene_at(uint64_t ms);

unsigned frame_at(uint64_t ms);

void put_event(uint64_t ms, enum capture_index_type type, unsigned connection);
void put_start(uint64_t ms, unsigned connection);
/* A job for each bit of `rounds`. `last` is the last one's, and its labels are those of all. */
void put_jobs(uint64_t ms, unsigned connection, unsigned rounds, struct capture_index_summary last);
void put_chain(uint64_t ms, unsigned connection, unsigned rounds, enum phyd_status status);

/* Starts a line of OAI's. */
FILE *log_line(uint64_t ms);
/* Its first Msg3 is at `ms`, and its preamble in the frame before. */
void put_attempt(uint64_t ms, unsigned rnti, unsigned rounds, bool succeeds);

/* The reason of an undetermined verdict, and else the verdict. */
const char *result_of(const json_t *attempt);
/* `expected` has each attempt's result, followed by a blank. */
void assert_results(const char *options, int status, const char *expected);

/* The latest run printed `lines` objects. Gives one of them to assert_mentions(). */
void assert_says(unsigned line, unsigned lines, const char *path, const char *part);

/* Of the last of them. */
void assert_conclusion(unsigned lines, const char *cause);

/* The plugin's first lines, for a client with the default rule. */
void put_plugin_start(const char *client);

#endif
