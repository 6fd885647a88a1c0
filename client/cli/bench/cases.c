#include "client/cli/bench/cases.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/bench/signal.h"
#include "client/cli/report.h"
#include "client/cli/uplink/grant.h"
#include "proto/clock.h"

#define NEW_BLOCK (PHYD_LDPC_HARQ | PHYD_LDPC_NEW_DATA)
#define DECODE(...) .job.kind = PHYD_LDPC_DECODE, .job.ldpc = {__VA_ARGS__}
#define URGENT(...) .job.job_class = PHYD_CLASS_URGENT, DECODE(__VA_ARGS__)
#define QPSK(bits, coded)                                                                          \
    .tbs = (bits), .coded_bits = (coded), .base_graph = 2, .qm = 2, .layers = 1
#define QAM256(bits, coded)                                                                        \
    .tbs = (bits), .coded_bits = (coded), .base_graph = 1, .qm = 8, .layers = 4
#define MSG3 URGENT(QPSK(56, 864), .flags = NEW_BLOCK)
/* Full code blocks on base graph 1, each sent in the same bits, at rate 0.9. */
#define CODE_BLOCKS(count) DECODE(QAM256(8424 * (count)-24, 9344 * (count)), .flags = NEW_BLOCK)
#define OFDM(direction, port_count, antenna_count)                                                 \
    .job.kind = (direction), .job.ofdm.ports = (port_count), .job.ofdm.antennas = (antenna_count)
#define PUSCH(prbs, antenna_count, layer_count, bits_a_symbol, rate_x1024)                         \
    .job.kind = PHYD_PUSCH, .rate_x2048 = 2 * (rate_x1024),                                        \
    .job.pusch = {.rb_count = (prbs),                                                              \
                  .grid.antennas = (antenna_count),                                                \
                  .layers = (layer_count),                                                         \
                  .qm = (bits_a_symbol),                                                           \
                  .symbols = 14,                                                                   \
                  .dmrs_symbol_mask = 1 << 2 | 1 << 11}
/* The recorder would capture every occasion, since each holds a preamble. */
#define PRACH(name, spacing_hz, zone, antenna_count)                                               \
    .job.kind = PHYD_PRACH, .job.job_class = PHYD_CLASS_URGENT, .job.flags = PHYD_JOB_UNRECORDED,  \
    .job.prach = {.format = PHYD_PRACH_##name,                                                     \
                  .scs_hz = (spacing_hz),                                                          \
                  .zero_correlation_zone = (zone),                                                 \
                  .grid.antennas = (antenna_count),                                                \
                  .root_sequence_index = 1,                                                        \
                  .numerology = 1},                                                                \
    .jobs = 1, .in_flight = 1, .sets = 32, .esn0_db = -10

enum {
    CELL_PRBS = 273,
    FIRST_RNTI = 0x4601,
};

static const struct bench_case failing_msg3s = {
    "load",         "msg3-noise, 4 in flight", MSG3, .jobs = 1, .in_flight = 4, .sets = 256,
    .llr_scale = 8, .noise_only = true};

static const struct bench_case recorded_msg3s = {"load",
                                                 "msg3-noise, 1,000 a second",
                                                 MSG3,
                                                 .jobs = 1,
                                                 .in_flight = 4,
                                                 .sets = 64,
                                                 .llr_scale = 8,
                                                 .noise_only = true,
                                                 .period_ns = NS_PER_MS,
                                                 .is_recorded = true};

/* Es/N0 is 3 dB above where 1% of transport blocks fail, at the case's own effort, for a Msg3, and
 * 1 dB above it for a slot. docs/phyctl/bench.md has those points. */
const struct bench_case bench_cases[BENCH_CASES] = {
    {"msg3", "56 bits in 864, QPSK, urgent", MSG3, .jobs = 1, .in_flight = 1, .sets = 256,
     .esn0_db = -3.3, .llr_scale = 8},
    {"msg3-oai", "288 bits in 1920 int16 LLRs, QPSK, urgent",
     URGENT(QPSK(288, 1920), .flags = NEW_BLOCK, .llr_format = PHYD_LLR_I16), .jobs = 1,
     .in_flight = 1, .sets = 256, .esn0_db = -1.45, .llr_scale = 64},
    {"msg3-fixed", "msg3 at exactly 10 iterations",
     URGENT(QPSK(56, 864), .flags = NEW_BLOCK | PHYD_LDPC_NO_EARLY_STOP, .max_iterations = 10),
     .jobs = 1, .in_flight = 1, .sets = 256, .esn0_db = -2.55, .llr_scale = 8},
    {"msg3-noise", "msg3 on noise alone, so that the deep pass runs and fails", MSG3, .jobs = 1,
     .in_flight = 1, .sets = 256, .llr_scale = 8, .noise_only = true},
    {"msg3-busy", "msg3 while another client has 4 of msg3-noise in flight", MSG3, .jobs = 1,
     .in_flight = 1, .sets = 256, .esn0_db = -3.3, .llr_scale = 8, .load = &failing_msg3s},
    {"msg3-capture",
     "msg3 while another client has 1,000 failures a second captured; runs only if named", MSG3,
     .jobs = 1, .in_flight = 1, .sets = 256, .esn0_db = -3.3, .llr_scale = 8,
     .load = &recorded_msg3s},
    {"small-batch", "64 blocks of 24 to 1032 bits in one submit, QPSK, rate 1/3",
     DECODE(QPSK(0, 0), .flags = NEW_BLOCK), .jobs = 64, .in_flight = 1, .sets = 16, .esn0_db = 4,
     .llr_scale = 8},
    {"slot-decode", "1,277,992 bits in 1,362,816, 256QAM, 4 layers",
     DECODE(QAM256(1277992, 1362816), .flags = NEW_BLOCK), .jobs = 1, .in_flight = 1, .sets = 4,
     .esn0_db = 27.1, .llr_scale = 4},
    {"slot-encode", "the block of slot-decode, encoded",
     .job = {.kind = PHYD_LDPC_ENCODE, .ldpc = {QAM256(1277992, 1362816)}}, .jobs = 1,
     .in_flight = 1, .sets = 4},
    {"sustained", "1,277,992 bits at rate 0.9, 256QAM, 6 in flight",
     DECODE(QAM256(1277992, 1420000), .flags = NEW_BLOCK), .jobs = 1, .in_flight = 6, .sets = 8,
     .esn0_db = 25.65, .llr_scale = 4},
    {"blocks-15", "one transport block of 15 code blocks at rate 0.9, 256QAM", CODE_BLOCKS(15),
     .jobs = 1, .in_flight = 1, .sets = 40, .esn0_db = 25.65, .llr_scale = 4},
    {"blocks-150", "the same with 150 code blocks", CODE_BLOCKS(150), .jobs = 1, .in_flight = 1,
     .sets = 4, .esn0_db = 25.65, .llr_scale = 4},
    {"ofdm-4x4", "a 273 PRB slot, precoded from 4 ports to 4 antennas and modulated",
     OFDM(PHYD_OFDM_MODULATE, 4, 4), .jobs = 1, .in_flight = 1, .sets = 3},
    {"ofdm-4x4-up", "the same slot, demodulated and combined", OFDM(PHYD_OFDM_DEMODULATE, 4, 4),
     .jobs = 1, .in_flight = 1, .sets = 3},
    {"ofdm-8x64", "ofdm-4x4 from 8 ports to 64 antennas; on cpu only if named",
     OFDM(PHYD_OFDM_MODULATE, 8, 64), .jobs = 1, .in_flight = 1, .sets = 3, .is_for_gpu = true},
    {"ofdm-64x8", "ofdm-4x4-up from 64 antennas to 8 ports; on cpu only if named",
     OFDM(PHYD_OFDM_DEMODULATE, 8, 64), .jobs = 1, .in_flight = 1, .sets = 3, .is_for_gpu = true},
    /* As many as in a slot of 64 antennas. */
    {"fft-4096", "896 transforms of 4096 points; on cpu only if named",
     .job = {.kind = PHYD_FFT,
             .fft = {.scaling = PHYD_SCALE_UNITARY, .points = 4096, .transforms = 896}},
     .jobs = 1, .in_flight = 1, .sets = 3, .is_for_gpu = true},
    {"pusch-4x2", "273 PRBs from their grid: 4 antennas, 2 layers, 64QAM MCS 20",
     PUSCH(CELL_PRBS, 4, 2, 6, 567), .jobs = 1, .in_flight = 1, .sets = 4, .esn0_db = 20},
    {"pusch-4x4", "the same with 4 layers of 256QAM MCS 27", PUSCH(CELL_PRBS, 4, 4, 8, 948),
     .jobs = 1, .in_flight = 1, .sets = 4, .esn0_db = 30},
    {"pusch-8x4", "the same with 8 antennas and 4 layers of MCS 20", PUSCH(CELL_PRBS, 8, 4, 6, 567),
     .jobs = 1, .in_flight = 1, .sets = 4, .esn0_db = 20},
    {"pusch-16ue", "pusch-4x2 as 16 UEs of 17 PRBs in one grid",
     PUSCH(CELL_PRBS / 16, 4, 2, 6, 567), .jobs = 16, .in_flight = 1, .sets = 4, .esn0_db = 20},
    {"pusch-msg3", "56 bits on 3 PRBs of such a grid, 4 antennas, urgent", PUSCH(3, 4, 1, 2, 75),
     .job.job_class = PHYD_CLASS_URGENT, .jobs = 1, .in_flight = 1, .sets = 32, .esn0_db = -8.35},
    {"ues-2", "pusch-4x2 as 2 UEs of 13 PRBs in one grid", PUSCH(CELL_PRBS / 20, 4, 2, 6, 567),
     .jobs = 2, .in_flight = 1, .sets = 4, .esn0_db = 20},
    {"ues-20", "the same with 20 such UEs", PUSCH(CELL_PRBS / 20, 4, 2, 6, 567), .jobs = 20,
     .in_flight = 1, .sets = 4, .esn0_db = 20},
    {"prach-b4-1", "one of 64 preambles: format B4 at 30 kHz, zone 0, 1 antenna, urgent",
     PRACH(B4, 30000, 0, 1)},
    {"prach-b4-4", "the same on 4 antennas", PRACH(B4, 30000, 0, 4)},
    {"prach-b4-z14", "prach-b4-4 with zone 14", PRACH(B4, 30000, 14, 4)},
    {"prach-0", "format 0, zone 0, 4 antennas", PRACH(0, 1250, 0, 4)},
    {"prach-0-z1", "prach-0 with zone 1", PRACH(0, 1250, 1, 4)},
};

struct phyd_job bench_pusch_job(struct phyd_pusch pusch, unsigned rate_x2048, unsigned ue)
{
    pusch.flags = PHYD_PUSCH_HARQ | PHYD_PUSCH_NEW_DATA;
    pusch.harq_id = ue;
    pusch.rnti = (uint16_t)(FIRST_RNTI + ue);
    pusch.numerology = 1;
    pusch.carrier_prbs = CELL_PRBS;
    pusch.dmrs_type = 1;
    pusch.cdm_groups_no_data = 2;
    pusch.dmrs_ports = (uint16_t)((1 << pusch.layers) - 1);
    grant_size_block(&pusch, rate_x2048);
    return (struct phyd_job){.kind = PHYD_PUSCH, .pusch = pusch};
}

struct phyd_job bench_case_job(const struct bench_case *bench_case, unsigned index)
{
    /* A decode with no size takes these of TS 38.214 Table 5.1.3.2-1 in turn, each sent at rate 1/3
     * with its CRC. */
    static const uint32_t sizes[] = {24,  40,  56,  72,  104, 144, 184, 224,
                                     288, 352, 432, 528, 640, 768, 888, 1032};
    struct phyd_job job = bench_case->job;
    if (job.kind == PHYD_OFDM_MODULATE || job.kind == PHYD_OFDM_DEMODULATE)
        return bench_signal_slot(job.kind, job.ofdm.ports, job.ofdm.antennas);
    if (job.kind == PHYD_PUSCH) {
        job.pusch.rb_start = (uint16_t)(index * job.pusch.rb_count);
        job.pusch = bench_pusch_job(job.pusch, bench_case->rate_x2048, index).pusch;
    }
    if (job.kind == PHYD_LDPC_DECODE && job.ldpc.tbs == 0) {
        job.ldpc.tbs = sizes[index % (sizeof sizes / sizeof sizes[0])];
        job.ldpc.coded_bits = 3 * (job.ldpc.tbs + 16);
    }
    return job;
}

const struct bench_case *bench_case_named(const char *name)
{
    for (size_t i = 0; i < BENCH_CASES; i++)
        if (strcmp(bench_cases[i].name, name) == 0)
            return &bench_cases[i];
    return NULL;
}

void bench_cases_choose(const char *name, bool chosen[BENCH_CASES])
{
    size_t length = strlen(name);
    char end = bench_case_named(name) ? '\0' : '-';
    bool is_known = false;
    for (size_t i = 0; i < BENCH_CASES; i++)
        if (strncmp(bench_cases[i].name, name, length) == 0 && bench_cases[i].name[length] == end)
            is_known = chosen[i] = true;
    if (!is_known)
        exit(bad_input("there is no case '%s' (phyctl bench --help lists them)", name));
}
