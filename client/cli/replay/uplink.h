/* What phyctl replay adds for a capture of IQ: of PUSCH jobs, or of a PRACH occasion. */
#ifndef CLIENT_CLI_REPLAY_UPLINK_H
#define CLIENT_CLI_REPLAY_UPLINK_H

#include <jansson.h>

#include "client/cli/replay/case.h"

/* As phyctl pusch reads it, for the rounds of the chain's last block: all, or those that have their
 * IQ. A key whose value changes has a list. */
json_t *replay_pusch_grant(const struct replay_case *item, bool with_input_only);

/* As phyctl prach reads it. */
json_t *replay_prach_occasion(const struct phyd_prach *prach);

/* How far the allocation's power lies above that of the quiet PRBs; 0 if the round can't say. */
float replay_pusch_excess_db(const struct capture_round *round);

/* The daemon's, or else the CPU's. NULL if there are none. */
const struct phyd_pusch_result *replay_pusch_measurements(const struct replay_case *item,
                                                          unsigned number);

/* Amends a PUSCH's diagnosis by its grant and its receiver's measurements. */
void replay_pusch_review(struct replay_case *item);

/* Of a diagnosed PUSCH: what was measured if no payload was found; and what the search can't try.
 */
void replay_pusch_explain_signal(const struct replay_case *item, json_t *sentences);
void replay_pusch_advise(const struct replay_case *item, json_t *sentences);

/* Adds what the comparison of the front ends found. It does nothing for other kinds. */
void replay_pusch_explain(const struct replay_case *item, json_t *sentences);

/* These add their keys to an object that has the common ones. */
void replay_pusch_round_json(const struct replay_case *item, unsigned number, json_t *object);
void replay_prach_json(const struct replay_case *item, json_t *object);

json_t *replay_preambles_json(const struct phyd_preamble *found, unsigned count);
void replay_print_occasion(const struct phyd_prach *prach, const struct phyd_preamble *found,
                           unsigned count);

void replay_pusch_print_grant(const struct replay_case *item);
void replay_pusch_print_round(const struct replay_case *item, unsigned number);
void replay_prach_print(const struct replay_case *item);

#endif
