/* What one message of a log says, whichever dialect it is in. */
#ifndef CLIENT_CLI_GNB_LOG_EVENT_H
#define CLIENT_CLI_GNB_LOG_EVENT_H

#include "client/cli/gnb_log/gnb_log.h"

enum gnb_event_type {
    /* Of random access */
    GNB_EVENT_PREAMBLE,
    GNB_EVENT_START,
    GNB_EVENT_NO_MSG2,
    GNB_EVENT_MSG2_BEGUN,
    GNB_EVENT_MSG2_SENT,
    GNB_EVENT_FIRST_SLOT,
    GNB_EVENT_RETRANSMISSION,
    GNB_EVENT_NOT_GRANTED, /* the retransmission that was just announced won't happen */
    GNB_EVENT_MSG3_RECEIVED,
    GNB_EVENT_MSG3_FAILED,
    GNB_EVENT_COMPLETED,
    GNB_EVENT_GIVEN_UP, /* at whatever step the attempt has reached */
    GNB_EVENT_REMOVED,

    /* Of any UE's uplink, which is a Msg3 only while its attempt is unfinished */
    GNB_EVENT_HEADING, /* the slot and the cell of the events that follow */
    GNB_EVENT_GRANT,
    GNB_EVENT_PUSCH,    /* flagged if it passed */
    GNB_EVENT_MEASURES, /* more of the latest PUSCH */
    GNB_EVENT_PDU,
    GNB_EVENT_HARQ_ENDED,

    /* Of the process */
    GNB_EVENT_COMMAND_LINE,
    GNB_EVENT_DTX_THRESHOLD,
    GNB_EVENT_PLUGIN_START,
    GNB_EVENT_PLUGIN_END,
    GNB_EVENT_MSG3_RULE,
    GNB_EVENT_MSG3_KNOWN,    /* from the MAC, in place of that rule; flagged if none is captured */
    GNB_EVENT_PUSCH_BY_PHYD, /* flagged if the PRACH is too */
    GNB_EVENT_PRACH_BY_PHYD,
    GNB_EVENT_IQ_LEFT_OUT,
    GNB_EVENT_REFUSAL,

    /* Of the daemon. All but the last are flagged if the fallback is off. */
    GNB_EVENT_ABSENT,
    GNB_EVENT_UNANSWERED,
    GNB_EVENT_DEAD,
    GNB_EVENT_DEVICE_FAULT,
    GNB_EVENT_BACK, /* flagged if it had only been slow */
};

/* Any of these may be absent from a message. */
struct gnb_event {
    enum gnb_event_type type;
    int rnti, ra_rnti;
    int process;         /* the index of the gNB's random-access process */
    struct gnb_slot at;  /* of Msg3 */
    struct gnb_slot now; /* of the scheduler */
    int64_t cell_id;
    int prbs, first_prb, end_prb;
    struct gnb_preamble preamble;
    double measured[GNB_MEASURES];
    double value; /* the one number of an event of the process or the daemon */
    bool flagged;
    const char *name; /* in the message, and not terminated */
    size_t name_bytes;
};

/* With everything absent. */
struct gnb_event gnb_event_of(enum gnb_event_type type);

/* In a pattern a blank stands for any number of blanks, and {name} for one of event.c's fields. */
struct gnb_wording {
    const char *key; /* a part of the pattern, to look for first */
    const char *pattern;
    enum gnb_event_type type;
    const char *const *details; /* patterns that may follow it, in any order; ends with NULL */
};

struct gnb_dialect {
    const char *const *tags;            /* patterns that start a message; ends with NULL */
    const struct gnb_wording *wordings; /* ends with {0} */
    enum gnb_stack stack;
    bool lists; /* a message has any number of events, and not just the first that fits */
    const char *const *heading; /* the details of a GNB_EVENT_HEADING that each message has */
};

/* Those of dialects.c, up to one that is {0}; and the one for lines that have no tag. */
extern const struct gnb_dialect gnb_dialects[];
extern const struct gnb_dialect gnb_untagged;

/* The first tag in the text, and its dialect; or NULL. */
char *gnb_find_tag(char *text, const struct gnb_dialect **dialect);

typedef void gnb_take_event(void *context, const struct gnb_event *event);

/* Leaves out an event that is cut before the end of its numbers. */
void gnb_each_event(const struct gnb_dialect *dialect, const char *message, gnb_take_event *take,
                    void *context);

#endif
