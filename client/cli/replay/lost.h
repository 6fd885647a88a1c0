/* What phyctl replay adds for a Msg3 that a gNB lost, whose jobs carry its <phyd/evidence.h>. The
 * result of such a job says nothing of the gNB, so the verdict is what was wrong with the signal.
 */
#ifndef CLIENT_CLI_REPLAY_LOST_H
#define CLIENT_CLI_REPLAY_LOST_H

#include <jansson.h>

#include "client/cli/iq_search/search.h"

struct replay_case;

enum lost_preamble {
    LOST_PREAMBLE_UNKNOWN, /* there is no occasion, or its IQ is zeros */
    LOST_PREAMBLE_FOUND,
    LOST_PREAMBLE_ABSENT,
};

/* Each is seen by itself, and the verdict names the first. */
enum lost_fault {
    LOST_CLIPPED = 1 << 0,
    LOST_MOVED = 1 << 1,
    LOST_MISTIMED = 1 << 2,
    LOST_MISTUNED = 1 << 3,
    LOST_LOUD = 1 << 4,
};

struct replay_lost {
    /* Of the first round that has an occasion, or else of the first that has any. */
    struct phyd_evidence evidence;
    bool has_evidence, has_occasion;
    /* What phyd's detector finds in the occasion. */
    struct phyd_prach_result detection;
    struct phyd_preamble preambles[PHYD_PRACH_PREAMBLES];

    /* Only if the case is diagnosed. */
    struct iq_finding signal;
    unsigned faults; /* enum lost_fault */
    enum diagnosis_verdict verdict;
};

/* lost_evidence.c. Each is false if the round has none that is sound. The second gives the PRACH
 * job that the occasion would be, which has only its input. */
bool lost_evidence_of(const struct capture_round *round, struct phyd_evidence *evidence);
bool lost_occasion_of(const struct capture_round *round, struct capture_round *occasion);

/* Sets all that comes from the evidence. */
void lost_read_evidence(const struct capture *capture, struct replay_lost *lost);

/* What the detector found under the index that the gNB answered; or NULL. */
const struct phyd_preamble *lost_answered_preamble(const struct replay_lost *lost);
enum lost_preamble lost_preamble_state(const struct replay_lost *lost);

/* lost_verdict.c. For a case that iq_search() has diagnosed. */
void lost_judge(struct replay_case *item);

/* The delays that the prefix covers, with the job's FFT window. */
struct lost_window {
    double earliest_us, latest_us;
};
struct lost_window lost_window_of(const struct phyd_pusch *pusch);

/* Of the diagnosed rounds that have the signal: those that the gNB kept from its decoder. */
struct lost_gate {
    unsigned stopped, passed;      /* counts */
    double power_db, threshold_db; /* the least power of those that it stopped */
};
struct lost_gate lost_gate_of(const struct replay_case *item);

/* lost_words.c */
void lost_explain(const struct replay_case *item, json_t *sentences);
void lost_advise(const struct replay_case *item, json_t *sentences);

/* lost_report.c. The first two add their keys to an object that has the common ones. */
void lost_json(const struct replay_case *item, json_t *object);
void lost_round_json(const struct capture_round *round, json_t *object);
void lost_print(const struct replay_case *item);
void lost_print_round(const struct capture_round *round);

#endif
