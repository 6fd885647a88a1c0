#include "client/cli/bench/cases.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/bench/signal.h"
#include "client/cli/report.h"
#include "proto/clock.h"

static struct phyd_job qpsk_decode(uint32_t tbs, uint32_t coded_bits)
{
    return (struct phyd_job){.kind = PHYD_LDPC_DECODE,
                             .ldpc = {.flags = PHYD_LDPC_HARQ | PHYD_LDPC_NEW_DATA,
                                      .tbs = tbs,
                                      .coded_bits = coded_bits,
                                      .base_graph = 2,
                                      .qm = 2,
                                      .layers = 1}};
}

static struct phyd_job msg3(unsigned index)
{
    (void)index;
    struct phyd_job job = qpsk_decode(56, 864);
    job.job_class = PHYD_CLASS_URGENT;
    return job;
}

static struct phyd_job msg3_oai(unsigned index)
{
    struct phyd_job job = msg3(index);
    job.ldpc.tbs = 288;
    job.ldpc.coded_bits = 1920;
    job.ldpc.llr_format = PHYD_LLR_I16;
    return job;
}

static struct phyd_job msg3_fixed(unsigned index)
{
    struct phyd_job job = msg3(index);
    job.ldpc.flags |= PHYD_LDPC_NO_EARLY_STOP;
    job.ldpc.max_iterations = 10;
    return job;
}

/* Sizes from TS 38.214 Table 5.1.3.2-1, each sent at rate 1/3 with its CRC. */
static struct phyd_job small_block(unsigned index)
{
    static const uint32_t sizes[] = {24,  40,  56,  72,  104, 144, 184, 224,
                                     288, 352, 432, 528, 640, 768, 888, 1032};
    uint32_t tbs = sizes[index % (sizeof sizes / sizeof sizes[0])];
    return qpsk_decode(tbs, 3 * (tbs + 16));
}

static struct phyd_job slot_encode(unsigned index)
{
    (void)index;
    return (struct phyd_job){
        .kind = PHYD_LDPC_ENCODE,
        .ldpc = {.tbs = 1277992, .coded_bits = 1362816, .base_graph = 1, .qm = 8, .layers = 4}};
}

static struct phyd_job slot_decode(unsigned index)
{
    struct phyd_job job = slot_encode(index);
    job.kind = PHYD_LDPC_DECODE;
    job.ldpc.flags = PHYD_LDPC_HARQ | PHYD_LDPC_NEW_DATA;
    return job;
}

static struct phyd_job slot_at_nine_tenths(unsigned index)
{
    struct phyd_job job = slot_decode(index);
    job.ldpc.coded_bits = 1420000;
    return job;
}

/* Full code blocks on base graph 1, each sent in the same bits, at rate 0.9. */
static struct phyd_job code_blocks(unsigned count)
{
    struct phyd_job job = slot_decode(0);
    job.ldpc.tbs = count * 8424 - 24;
    job.ldpc.coded_bits = count * 9344;
    return job;
}

static struct phyd_job blocks_15(unsigned index)
{
    (void)index;
    return code_blocks(15);
}

static struct phyd_job blocks_150(unsigned index)
{
    (void)index;
    return code_blocks(150);
}

static struct phyd_job ofdm_8x64(unsigned index)
{
    (void)index;
    return bench_signal_slot(PHYD_OFDM_MODULATE, 8, 64);
}

static struct phyd_job ofdm_64x8(unsigned index)
{
    (void)index;
    return bench_signal_slot(PHYD_OFDM_DEMODULATE, 8, 64);
}

static struct phyd_job ofdm_4x4(unsigned index)
{
    (void)index;
    return bench_signal_slot(PHYD_OFDM_MODULATE, 4, 4);
}

static struct phyd_job ofdm_4x4_up(unsigned index)
{
    (void)index;
    return bench_signal_slot(PHYD_OFDM_DEMODULATE, 4, 4);
}

/* As many as in a slot of 64 antennas. */
static struct phyd_job fft_4096(unsigned index)
{
    (void)index;
    return (struct phyd_job){
        .kind = PHYD_FFT,
        .fft = {.scaling = PHYD_SCALE_UNITARY, .points = 4096, .transforms = 896}};
}

static const struct bench_case failing_msg3s = {
    "load",         "msg3-noise, 4 in flight", msg3, .jobs = 1, .in_flight = 4, .sets = 256,
    .llr_scale = 8, .noise_only = true};

static const struct bench_case recorded_msg3s = {"load",
                                                 "msg3-noise, 1,000 a second",
                                                 msg3,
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
    {"msg3", "56 bits in 864, QPSK, urgent", msg3, .jobs = 1, .in_flight = 1, .sets = 256,
     .esn0_db = -3.3, .llr_scale = 8},
    {"msg3-oai", "288 bits in 1920 int16 LLRs, QPSK, urgent", msg3_oai, .jobs = 1, .in_flight = 1,
     .sets = 256, .esn0_db = -1.45, .llr_scale = 64},
    {"msg3-fixed", "msg3 at exactly 10 iterations", msg3_fixed, .jobs = 1, .in_flight = 1,
     .sets = 256, .esn0_db = -2.55, .llr_scale = 8},
    {"msg3-noise", "msg3 on noise alone, so that the deep pass runs and fails", msg3, .jobs = 1,
     .in_flight = 1, .sets = 256, .llr_scale = 8, .noise_only = true},
    {"msg3-busy", "msg3 while another client has 4 of msg3-noise in flight", msg3, .jobs = 1,
     .in_flight = 1, .sets = 256, .esn0_db = -3.3, .llr_scale = 8, .load = &failing_msg3s},
    {"msg3-capture",
     "msg3 while another client has 1,000 failures a second captured; runs only if named", msg3,
     .jobs = 1, .in_flight = 1, .sets = 256, .esn0_db = -3.3, .llr_scale = 8,
     .load = &recorded_msg3s},
    {"small-batch", "64 blocks of 24 to 1032 bits in one submit, QPSK, rate 1/3", small_block,
     .jobs = 64, .in_flight = 1, .sets = 16, .esn0_db = 4, .llr_scale = 8},
    {"slot-decode", "1,277,992 bits in 1,362,816, 256QAM, 4 layers", slot_decode, .jobs = 1,
     .in_flight = 1, .sets = 4, .esn0_db = 27.1, .llr_scale = 4},
    {"slot-encode", "the block of slot-decode, encoded", slot_encode, .jobs = 1, .in_flight = 1,
     .sets = 4},
    {"sustained", "1,277,992 bits at rate 0.9, 256QAM, 6 in flight", slot_at_nine_tenths, .jobs = 1,
     .in_flight = 6, .sets = 8, .esn0_db = 25.65, .llr_scale = 4},
    {"blocks-15", "one transport block of 15 code blocks at rate 0.9, 256QAM", blocks_15, .jobs = 1,
     .in_flight = 1, .sets = 40, .esn0_db = 25.65, .llr_scale = 4},
    {"blocks-150", "the same with 150 code blocks", blocks_150, .jobs = 1, .in_flight = 1,
     .sets = 4, .esn0_db = 25.65, .llr_scale = 4},
    {"ofdm-4x4", "a 273 PRB slot, precoded from 4 ports to 4 antennas and modulated", ofdm_4x4,
     .jobs = 1, .in_flight = 1, .sets = 3},
    {"ofdm-4x4-up", "the same slot, demodulated and combined", ofdm_4x4_up, .jobs = 1,
     .in_flight = 1, .sets = 3},
    {"ofdm-8x64", "ofdm-4x4 from 8 ports to 64 antennas; on cpu only if named", ofdm_8x64,
     .jobs = 1, .in_flight = 1, .sets = 3, .is_for_gpu = true},
    {"ofdm-64x8", "ofdm-4x4-up from 64 antennas to 8 ports; on cpu only if named", ofdm_64x8,
     .jobs = 1, .in_flight = 1, .sets = 3, .is_for_gpu = true},
    {"fft-4096", "896 transforms of 4096 points; on cpu only if named", fft_4096, .jobs = 1,
     .in_flight = 1, .sets = 3, .is_for_gpu = true},
};

const struct bench_case *bench_case_named(const char *name)
{
    for (size_t i = 0; i < BENCH_CASES; i++)
        if (strcmp(bench_cases[i].name, name) == 0)
            return &bench_cases[i];
    exit(bad_input("there is no case '%s' (phyctl bench --help lists them)", name));
}
