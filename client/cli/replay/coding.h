/* The coding of a chain's rounds, as replay shows it. */
#ifndef CLIENT_CLI_REPLAY_CODING_H
#define CLIENT_CLI_REPLAY_CODING_H

#include <jansson.h>

#include "client/cli/replay/case.h"

struct chain_coding {
    struct phyd_ldpc first; /* a transport block if it has a tbs */
    unsigned rounds;
    uint8_t rv[CAPTURE_MAX_ROUNDS];
};

/* Of the rounds of the chain's last block: all, or those that have their input. */
struct chain_coding chain_coding_used(const struct capture *capture, bool with_input_only);

/* Of the rounds that decode together once the diagnosis's changes are made. It has no rounds if
 * nothing was found, or nothing changed. */
struct chain_coding chain_coding_corrected(const struct replay_case *item);

/* As phyctl's flags, or for a code block in the words of a bbdev file. The caller frees it. */
char *chain_coding_text(const struct chain_coding *coding);
json_t *chain_coding_json(const struct chain_coding *coding);

/* The two parts of a scrambling seed: TS 38.211 6.3.1.1. */
static inline unsigned seed_rnti(uint32_t seed)
{
    return seed >> 15;
}

static inline unsigned seed_nid(uint32_t seed)
{
    return seed & 0x7fff;
}

#endif
