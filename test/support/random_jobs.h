/* Seeded LDPC jobs in which every parameter that the caller leaves open varies. */
#ifndef TEST_SUPPORT_RANDOM_JOBS_H
#define TEST_SUPPORT_RANDOM_JOBS_H

#include "test/support/exact.h"

/* A code block whose coded bits reach exactly `rows` rows; or, for 0, any selection at all. */
struct phyd_ldpc random_code_block(struct rig *rig, unsigned base_graph, unsigned lifting,
                                   unsigned rows);

/* Sent at about `rate_percent`. */
struct phyd_ldpc random_transport_block(struct rig *rig, unsigned base_graph, uint32_t tbs,
                                        unsigned rate_percent);

/* A valid size of that many code blocks. They need not start on bytes. */
uint32_t random_tbs(struct rig *rig, unsigned base_graph, unsigned blocks);

/* Sets the LLR format, the iteration limit, the gain and a decode's flags. */
struct phyd_ldpc with_random_decoding(struct rig *rig, struct phyd_ldpc coding);

/* A random payload, with noise near the most that the coding can bear. */
struct phyd_job random_decode(struct rig *rig, struct phyd_ldpc coding);
struct phyd_job random_encode(struct rig *rig, struct phyd_ldpc coding);

/* Gives a code-block decode soft_out, and as soft_in `count` random values: in place, or apart. */
void add_soft_buffers(struct rig *rig, struct phyd_job *job, unsigned count, bool in_place);

/* A code block of `rows` rows that its one fast iteration fails. The deep pass then decodes it;
 * or, unless it `passes`, fails after all its iterations. */
void add_deep_outcome(struct exact_batch *batch, unsigned base_graph, unsigned lifting,
                      unsigned rows, bool passes);

/* Four rounds of one payload on `harq_id`. They differ in all that may differ, and in each some
 * blocks fade. The coding is that of the first round. */
void add_harq_rounds(struct exact_batch *batch, struct phyd_ldpc coding, uint64_t harq_id);

#endif
