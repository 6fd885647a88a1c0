/* The random-access attempts in the log of one or more gNBs. A number that the log doesn't give is
 * GNB_ABSENT, or NAN if it is a measurement. */
#ifndef CLIENT_CLI_GNB_LOG_GNB_LOG_H
#define CLIENT_CLI_GNB_LOG_GNB_LOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "proto/clock.h"

enum {
    GNB_ABSENT = -1,
    GNB_FRAMES = 1024,
    GNB_SLOT_STRIDE = 1024, /* more than a frame has */
    GNB_MAX_ROUNDS = 8,     /* twice OAI's default; later rounds count as another attempt */
};

#define GNB_DAY_NS (86400 * NS_PER_SECOND)

enum gnb_stack {
    GNB_OAI,
    GNB_OCUDU, /* or srsRAN, as it was called */
};

enum gnb_clock {
    GNB_CLOCK_NONE,
    GNB_CLOCK_MONOTONIC,
    GNB_CLOCK_WALL, /* since 1970, UTC */
    GNB_CLOCK_DAY,  /* since the midnight of an unknown day, UTC */
};

struct gnb_time {
    enum gnb_clock clock;
    uint64_t ns;
    bool collected; /* the journal or Docker stamped the line, some time after the gNB wrote it */
};

struct gnb_slot {
    int frame, slot;
};

enum gnb_outcome {
    GNB_UNFINISHED, /* the log doesn't say */
    GNB_SUCCEEDED,  /* the gNB received Msg3, and logged no later failure */
    GNB_NO_MSG2,
    GNB_FAILED_AT_MSG3,
    GNB_FAILED_AT_MSG4,
};

/* What the PRACH detector logged. */
struct gnb_preamble {
    int index;
    struct gnb_slot at;
    double energy_db;
    double noise_db, threshold_db; /* OAI detects an energy above their sum */
    double metric;                 /* OCUDU: the correlation peak over its threshold */
    double delay;                  /* OAI: in steps of timing advance. OCUDU: in microseconds */
};

/* What OCUDU's receiver logs of a PUSCH. */
enum gnb_measure {
    GNB_SINR_DB,
    GNB_EPRE_DB,
    GNB_RSRP_DB,
    GNB_TIMING_US,
    GNB_FREQUENCY_HZ,
    GNB_MEASURES
};

struct gnb_range {
    double low, high;
};

enum gnb_outage_kind {
    GNB_OUTAGE_UNKNOWN,    /* the log starts in the middle of it */
    GNB_OUTAGE_ABSENT,     /* the gNB started without the daemon */
    GNB_OUTAGE_UNANSWERED, /* a call timed out, and the log doesn't show why */
    GNB_OUTAGE_SLOW,       /* a call timed out, and the same daemon caught up */
    GNB_OUTAGE_DEAD,
    GNB_OUTAGE_DEVICE_FAULT,
};

/* A time for which phyd's plugin did without the daemon. */
struct gnb_outage {
    enum gnb_outage_kind kind;
    uint64_t line;
    bool fallback_off;
    double timeout_us;
    double seconds; /* NAN if it doesn't end */
};

/* One gNB process, as far as the log shows restarts. */
struct gnb_run {
    const char *source; /* what a collector calls it, such as its container; may be empty */
    unsigned pid;       /* as the journal gives it, or 0 */
    const char *client; /* the name that phyd's plugin logged, or NULL */
    int rule_prbs;      /* of the plugin's Msg3 rule; 0 if that is off */
    double dtx_threshold_db;
    /* phyd's library in the gNB knows each Msg3, so that the rule does not matter; it hands over
     * the IQ of those that are lost; and it logged that it left some out. */
    bool knows_msg3, captures_iq, left_iq_out;
    /* phyd receives these in a relinked gNB, so OAI's DTX threshold for each does nothing. */
    bool pusch_by_phyd, prach_by_phyd;
    bool had_outage;
    bool had_refusal;  /* the daemon refused a block as invalid */
    bool may_be_mixed; /* another gNB may be writing lines that look like this one's */
    uint64_t first_line, last_line;
};

struct gnb_attempt {
    uint64_t line; /* its first, counting from 1 */
    uint16_t rnti; /* the TC-RNTI; 0 if the log doesn't show it */
    enum gnb_stack stack;
    enum gnb_outcome outcome;
    bool has_start; /* if not, Msg3 may have had slots before these */
    unsigned rounds;
    struct gnb_slot msg3[GNB_MAX_ROUNDS];
    /* Of its first line, and of its last about Msg3. Both are on the same clock. */
    struct gnb_time first, last;
    size_t run, cell; /* places in the log's lists */
    int64_t cell_id;  /* OCUDU's PCI, or OAI's NR cell identity */
    int outage;       /* the place of one that met its Msg3 */
    int prbs;
    struct gnb_preamble preamble;
    unsigned measured_rounds;
    struct gnb_range measured[GNB_MEASURES]; /* over its rounds */
};

struct gnb_log {
    struct gnb_attempt *attempts; /* in the order of their first lines */
    struct gnb_run *runs;
    struct gnb_outage *outages;
    char **cells; /* the name of each that has attempts; empty if the log gives none */
    char **texts; /* those of the runs */
    size_t attempt_count, run_count, outage_count, cell_count, text_count;
    uint64_t lines;
    uint64_t stack_lines[GNB_OCUDU + 1];
};

/* Reads to the end, keeping only the above. False, with errno set, if the stream fails. Free the
 * log either way. */
bool gnb_log_read(FILE *stream, struct gnb_log *log);
void gnb_log_free(struct gnb_log *log);

const char *gnb_outcome_name(enum gnb_outcome outcome);

static inline bool gnb_fits(int number, int wanted)
{
    return wanted == GNB_ABSENT || number == wanted;
}

/* How long after `from` a slot is, with GNB_SLOT_STRIDE to a frame: only the order is true. */
static inline unsigned gnb_slots_after(struct gnb_slot from, struct gnb_slot to)
{
    int steps = (to.frame - from.frame) * GNB_SLOT_STRIDE + to.slot - from.slot;
    return (unsigned)steps % (GNB_FRAMES * GNB_SLOT_STRIDE);
}

static inline bool gnb_msg3_was_received(const struct gnb_attempt *attempt)
{
    return attempt->outcome == GNB_SUCCEEDED || attempt->outcome == GNB_FAILED_AT_MSG4;
}

/* Whether the log shows that the plugin's rule did not mark this Msg3 as urgent. */
static inline bool gnb_rule_missed(const struct gnb_run *run, const struct gnb_attempt *attempt)
{
    if (run->knows_msg3)
        return false;
    return run->rule_prbs == 0 || (run->rule_prbs != GNB_ABSENT && attempt->prbs != GNB_ABSENT &&
                                   attempt->prbs != run->rule_prbs);
}

static inline bool gnb_reached_msg3(const struct gnb_attempt *attempt)
{
    return attempt->rounds > 0 || attempt->outcome == GNB_FAILED_AT_MSG3 ||
           gnb_msg3_was_received(attempt);
}

#endif
