/* Finding a scrambling seed without decoding under each.
 *
 * The sequence of TS 38.211 5.2.1 is x1, which no seed changes, plus x2, which is linear in the
 * seed. So whatever scrambling is left on the LLRs is linear in a "key" of 27 bits: a cell id, an
 * RNTI, and whether x1 is there. A set of LLRs whose coded bits must add up to zero then gives a
 * noisy linear equation in the key, and a Walsh-Hadamard transform scores all keys at once. */
#ifndef CLIENT_CLI_DIAGNOSIS_SEED_H
#define CLIENT_CLI_DIAGNOSIS_SEED_H

#include <phyd/nr.h>

#include "client/cli/diagnosis/inquiry.h"
#include "client/cli/diagnosis/shortlist.h"

enum {
    KEY_NID_BITS = 10,
    KEY_BITS = 27,
    KEY_NID = (1 << KEY_NID_BITS) - 1,
    KEY_RNTI = 0xffff << KEY_NID_BITS,
    KEY_X1 = 1 << (KEY_BITS - 1),
    /* An equation's value is a set of key bits, with this if their sum is likelier 1 than 0. Its
     * weight is how much likelier: the difference of the two probabilities. */
    EQUATION_ODD = 1 << KEY_BITS,
    SEED_EQUATIONS = 8192,
};

static inline uint32_t seed_of_key(uint32_t key)
{
    return phyd_nr_scrambling_seed((uint16_t)(key >> KEY_NID_BITS), key & KEY_NID);
}

/* The surest equations of the screened block, as the receiver read it, sorted. */
void seed_equations(struct inquiry *inquiry, struct shortlist *equations);

/* The keys that differ from `base` only in `free_bits`. */
struct key_family {
    uint32_t base, free_bits;
};

/* Lists the family's likeliest keys, sorted. If `neglected` is not 0, it passes over parts of a
 * large family that hold the right key with that probability, and over all once a key stands out.
 */
void seed_ranking(const struct shortlist *equations, struct key_family family, float neglected,
                  struct shortlist *keys);

#endif
