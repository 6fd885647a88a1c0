/* The per-segment interfaces: bare LDPC, with rate matching and HARQ left to OAI. */
#ifndef CLIENT_OAI_SEGMENT_H
#define CLIENT_OAI_SEGMENT_H

#include "client/oai/abi.h"
#include "client/offload/request.h"

enum {
    GROUP_SEGMENTS = 8
};

/* `llrs` cover the whole codeword, punctured columns and filler included. Writes the K' data bits.
 * Returns the iterations, or one more than the limit for a failure, as OAI's decoder does. */
int32_t segment_decode(const struct oai_segment_code *code, enum phyd_crc crc, const int8_t *llrs,
                       uint8_t *output);

struct segment_group {
    /* Set by the caller, as OAI gave them. */
    long base_graph, lifting;
    long info_columns; /* Kb: the input is read no further */
    long block_bits;   /* K, or less for filler that the codeword leaves out */

    /* Each codeword has this many bits, at the base graph's lowest rate. */
    uint32_t coded_bits;
    uint8_t codewords[GROUP_SEGMENTS][NR_MAX_BUFFER_BITS / 8];
};

/* Encodes up to GROUP_SEGMENTS. False, with noise for codewords, if nothing could do the work. */
bool segment_encode(struct segment_group *group, uint8_t *const *segments, unsigned count);

static inline uint8_t segment_coded_bit(const struct segment_group *group, unsigned segment,
                                        uint32_t bit)
{
    return group->codewords[segment][bit / 8] >> bit % 8 & 1;
}

/* Ends the process, since a call's parameters are not of this library's interface. */
_Noreturn void segment_refuse(const char *function);

/* Which library to load then. Each library has its own. */
extern const char segment_advice[];

#endif
