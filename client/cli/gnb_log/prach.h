/* Whether a phone sent an attempt's preamble, from its measurements and those of its neighbours. */
#ifndef CLIENT_CLI_GNB_LOG_PRACH_H
#define CLIENT_CLI_GNB_LOG_PRACH_H

#include "client/cli/gnb_log/gnb_log.h"

/* Of OAI's prach_dtx_threshold: the one in its sample configurations, and one far below that. */
#define GNB_USUAL_PRACH_DB 12.0
#define GNB_LOW_PRACH_DB 9.0

enum gnb_prach_kind {
    GNB_PRACH_UNMEASURED,
    GNB_PRACH_STRONG,
    GNB_PRACH_MODERATE,
    GNB_PRACH_MARGINAL, /* barely detected, but at a delay that recurs as a phone's would */

    /* These look false. */
    GNB_PRACH_NO_FLOOR, /* noise, before the gNB had an estimate of it */
    GNB_PRACH_NOISE,    /* one of many at the noise's level, with scattered delays */
    GNB_PRACH_LONE,     /* barely detected, and never again at that delay */
    GNB_PRACH_REPEATED,
    GNB_PRACH_BESIDE_STRONGER,
    GNB_PRACH_UNDER_MSG3, /* another attempt's Msg3 was in its slot */
};

struct gnb_prach {
    enum gnb_prach_kind kind;
    double margin_db;                /* over the detector's threshold */
    const struct gnb_attempt *other; /* BESIDE_STRONGER and UNDER_MSG3 */
    /* About this time, most preambles are followed by another at the same delay before their Msg3's
     * rounds are over. A phone that had sent Msg3 would wait. */
    bool retries_early;
    bool shares_msg3_slot; /* with a neighbour */
};

/* A new array with one for each attempt. It points into the log. */
struct gnb_prach *gnb_prach_judge_all(const struct gnb_log *log);

static inline bool gnb_prach_is_false(const struct gnb_prach *prach)
{
    return prach->kind >= GNB_PRACH_NO_FLOOR;
}

/* False, and with no transmitter behind it that Msg3's receiver might hear too. */
static inline bool gnb_prach_is_noise(const struct gnb_prach *prach)
{
    return prach->kind >= GNB_PRACH_NO_FLOOR && prach->kind <= GNB_PRACH_LONE;
}

#endif
