/* From a scheduling grant to the parameters of an LDPC job. */
#ifndef PHYD_NR_H
#define PHYD_NR_H

#include <phyd/job.h>

#ifdef __cplusplus
extern "C" {
#endif

struct phyd_nr_grant {
    uint16_t prbs;           /* 1 to 275 */
    uint16_t rate_x2048;     /* twice the "R x 1024" of the MCS tables, which has halves */
    uint8_t symbols;         /* 1 to 14 */
    uint8_t dmrs_res;        /* resource elements a PRB that DM-RS takes, N_DMRS */
    uint8_t overhead_res;    /* xOverhead, N_oh: 0, 6, 12 or 18 */
    uint8_t qm;              /* 1, 2, 4, 6, 8 or 10 */
    uint8_t layers;          /* 1 to 4 */
    uint8_t tb_scaling_log2; /* S is 1, 1/2 or 1/4 for 0, 1 or 2 */
    uint8_t reserved[6];
};

/* Sets tbs (TS 38.214 5.1.3.2), base_graph (TS 38.212 7.2.2), qm, layers and coded_bits, and leaves
 * the rest. coded_bits counts every resource element but DM-RS: lower it for PT-RS or UCI.
 * Returns 0, or -EINVAL for a grant outside the ranges above or a block past PHYD_MAX_TBS. */
int phyd_nr_grant_coding(const struct phyd_nr_grant *grant, struct phyd_ldpc *ldpc);

/* c_init of PUSCH (TS 38.211 6.3.1.1) and of PDSCH codeword 0; codeword 1 adds 1 << 14. */
uint32_t phyd_nr_scrambling_seed(uint16_t rnti, uint16_t nid);

#ifdef __cplusplus
}
#endif

#endif
