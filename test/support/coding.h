/* The sender's side of an LDPC test, in the test's own process. A `coding` is a job's parameters:
 * a transport block if it has a tbs, else a code block. */
#ifndef TEST_SUPPORT_CODING_H
#define TEST_SUPPORT_CODING_H

#include <phyd/job.h>

#include "kernels/awgn/awgn.h"
#include "kernels/job/run.h"

enum {
    CLEAN_LLR = 50,
    DESCRIPTION_BYTES = 512,
};

/* 56 bits in 864. */
extern const struct phyd_ldpc msg3_coding;

/* A transport block of QPSK on one layer. */
struct phyd_ldpc qpsk_block(uint32_t tbs, unsigned base_graph, uint32_t coded_bits);
/* The coding as a HARQ round. Round 0 has new data, and they go through rv 0, 2, 3, 1. */
struct phyd_ldpc harq_round(struct phyd_ldpc coding, unsigned round);

/* With no spans. The first leaves out the parameters that only a decode has. */
struct phyd_job encode_job_for(struct phyd_ldpc coding);
struct phyd_job decode_job_for(struct phyd_ldpc coding);

/* Both require a valid job. */
struct phyd_sizes sizes_of(const struct phyd_job *job);
struct ldpc_layout layout_of(struct phyd_ldpc coding);

/* Soft bits that the test keeps itself, so that the reference for HARQ shares nothing with the
 * stores that it judges. */
struct soft_bits {
    uint8_t *pages; /* NULL while there are none */
    struct ldpc_kept_block blocks[NR_MAX_BLOCKS];
};

void soft_bits_start(struct soft_bits *soft, unsigned blocks);
void soft_bits_end(struct soft_bits *soft);

/* Both run all passes of a job. The second is for a HARQ round, and starts and ends its soft bits
 * as a daemon does. */
struct phyd_completion run_passes(struct ldpc_work *work, struct ldpc_cpu *cpu);
struct phyd_completion run_round(struct ldpc_work *work, struct ldpc_cpu *cpu,
                                 struct soft_bits *soft);

/* These return memory that the caller frees. */

/* Random bytes for a bare payload, padded with zeros and with room for a CRC. */
uint8_t *random_payload(uint64_t *random, struct phyd_ldpc coding);
/* The payload of a transport block as PHYD_LDPC_WITH_CRC has it. `damaged` spoils the transport
 * block's CRC, and no code block's. */
uint8_t *segments_of(const uint8_t *payload, struct phyd_ldpc coding, bool damaged);
uint8_t *encode_locally(struct phyd_ldpc coding, const uint8_t *input);

int llr_at(const struct phyd_ldpc *coding, const void *llrs, uint32_t index);
void set_llr(const struct phyd_ldpc *coding, void *llrs, uint32_t index, int value);
/* Encodes `input`, and writes the LLRs that the channel leaves, in the coding's format. */
void write_noisy_llrs(struct phyd_ldpc coding, const uint8_t *input, struct awgn *channel,
                      void *llrs);
/* Plus or minus CLEAN_LLR. */
void write_clean_llrs(const struct phyd_ldpc *coding, const uint8_t *codeword, void *llrs);

/* Every parameter of a valid job, for a failure's message. */
const char *describe_job(const struct phyd_job *job, char text[DESCRIPTION_BYTES]);

#endif
