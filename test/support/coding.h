/* The sender's side of an LDPC test, in the test's own process. A `coding` is a job's parameters:
 * a transport block if it has a tbs, else a code block. */
#ifndef TEST_SUPPORT_CODING_H
#define TEST_SUPPORT_CODING_H

#include <phyd/job.h>

#include "kernels/job/run.h"

enum {
    CLEAN_LLR = 50,
    DESCRIPTION_BYTES = 512,
};

/* With no spans. The first leaves out the parameters that only a decode has. */
struct phyd_job encode_job_for(struct phyd_ldpc coding);
struct phyd_job decode_job_for(struct phyd_ldpc coding);

/* Both require a valid job. */
struct phyd_sizes sizes_of(const struct phyd_job *job);
struct ldpc_layout layout_of(struct phyd_ldpc coding);

/* All passes of a decode whose soft bits the test keeps itself, so that the reference for HARQ
 * shares nothing with the stores that it judges. */
void run_passes(struct ldpc_work *work, struct ldpc_cpu *cpu, struct phyd_completion *completion);

/* These return memory that the caller frees. */

/* Random bytes for a bare payload, padded with zeros and with room for a CRC. */
uint8_t *random_payload(uint64_t *random, struct phyd_ldpc coding);
/* The payload of a transport block as PHYD_LDPC_WITH_CRC has it. `damaged` spoils the transport
 * block's CRC, and no code block's. */
uint8_t *segments_of(const uint8_t *payload, struct phyd_ldpc coding, bool damaged);
uint8_t *encode_locally(struct phyd_ldpc coding, const uint8_t *input);

int llr_at(const struct phyd_ldpc *coding, const void *llrs, uint32_t index);
void set_llr(const struct phyd_ldpc *coding, void *llrs, uint32_t index, int value);
/* Plus or minus CLEAN_LLR. */
void write_clean_llrs(const struct phyd_ldpc *coding, const uint8_t *codeword, void *llrs);

/* Every parameter of a valid job, for a failure's message. */
const char *describe_job(const struct phyd_job *job, char text[DESCRIPTION_BYTES]);

#endif
