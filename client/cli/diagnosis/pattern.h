/* Whether a round was demodulated equally well all over its slot. A frequency error spoils some
 * OFDM symbols, and a timing error some subcarriers. A mistake in the coding or in the LLRs' sign
 * is the same everywhere. */
#ifndef CLIENT_CLI_DIAGNOSIS_PATTERN_H
#define CLIENT_CLI_DIAGNOSIS_PATTERN_H

#include "client/cli/diagnosis/inquiry.h"

/* From how the signs of those rounds agree with inquiry->finding. Fading is no pattern, since the
 * LLRs' magnitudes own up to it. */
struct diagnosis_pattern pattern_of_agreement(struct inquiry *inquiry, unsigned rounds);

/* The log of how much likelier those signs are under the finding, with any pattern, than as noise.
 */
double pattern_likelihood_nats(struct inquiry *inquiry, unsigned rounds);

/* With no payload, from where QPSK points lie nearer to the axes than to the diagonals. Neither
 * noise nor a signal at the right phase does that. */
struct diagnosis_pattern pattern_of_angles(struct inquiry *inquiry);

#endif
