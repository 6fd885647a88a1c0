#include "test/fuzz/seed_jobs.h"

#include "test/support/check.h"

#define TRANSPORT_BLOCK .tbs = 24, .coded_bits = 96, .base_graph = 2, .qm = 2, .layers = 1
#define CODE_BLOCK .coded_bits = 96, .base_graph = 1, .qm = 4, .lifting = 2, .crc = PHYD_CRC_16
#define SYMBOLS .points = 128, .subcarriers = 12, .symbols = 1, .numerology = 1
#define GRANT .tbs = 24, .base_graph = 2, .rnti = 1
#define ONE_LAYER .layers = 1, .dmrs_ports = 1, .dmrs_type = 1, .cdm_groups_no_data = 2

const struct phyd_weights seed_weights = {
    .id = 1, .ports = 2, .antennas = 3, .groups = 2, .group_subcarriers = 6};

const struct phyd_job seed_jobs[] = {
    {.kind = PHYD_LDPC_ENCODE,
     .ldpc = {TRANSPORT_BLOCK, .flags = PHYD_LDPC_SCRAMBLED, .scrambling_seed = 7}},
    {.kind = PHYD_LDPC_DECODE,
     .flags = PHYD_JOB_HAS_RNTI | PHYD_JOB_HAS_SLOT,
     .ldpc = {TRANSPORT_BLOCK, .flags = PHYD_LDPC_WITH_CRC, .block_results.bytes = 4}},
    {.kind = PHYD_LDPC_ENCODE_BLOCK, .ldpc = {CODE_BLOCK, .filler_bits = 4, .rv = 3}},
    {.kind = PHYD_LDPC_DECODE_BLOCK,
     .ldpc = {CODE_BLOCK, .buffer_bits = 100, .soft_in.bytes = 64, .soft_out.bytes = 200}},
    {.kind = PHYD_FFT, .fft = {.points = 12, .transforms = 2, .output_format = PHYD_CF32}},
    {.kind = PHYD_BEAMFORM,
     .beamform = {.ports = 2, .antennas = 3, .subcarriers = 12, .symbols = 1, .weights_id = 1}},
    {.kind = PHYD_OFDM_MODULATE, .ofdm = {SYMBOLS, .ports = 2, .antennas = 3, .weights_id = 1}},
    {.kind = PHYD_OFDM_DEMODULATE,
     .ofdm = {SYMBOLS, .antennas = 1, .input_format = PHYD_CF32, .carrier_hz = 3500000000}},
    {.kind = PHYD_CONVOLVE,
     .job_class = PHYD_CLASS_BACKGROUND,
     .convolve = {.signal_shape = {1, 2, 1, 200},
                  .filter_shape = {1, 1, 3, 70},
                  .rank = 1,
                  .mode = PHYD_CONVOLVE_CAUSAL,
                  .filter_type = PHYD_ELEMENT_CF32,
                  .progress.bytes = 16}},
    {.kind = PHYD_CONVOLVE,
     .job_class = PHYD_CLASS_BACKGROUND,
     .convolve = {.signal_shape = {1, 2, 3, 4},
                  .filter_shape = {1, 5, 16, 13},
                  .rank = 3,
                  .signal_type = PHYD_ELEMENT_I8,
                  .filter_type = PHYD_ELEMENT_U16,
                  .output_type = PHYD_ELEMENT_I64}},
    {.kind = PHYD_WAVE,
     .job_class = PHYD_CLASS_BACKGROUND,
     .wave = {.rows = 5,
              .columns = 9,
              .steps = 6,
              .source_steps = 2,
              .receivers = 2,
              .loss = 0.5,
              .progress.bytes = 16}},
    {.kind = PHYD_PUSCH,
     .job_class = PHYD_CLASS_URGENT,
     .pusch = {GRANT, ONE_LAYER, .qm = 1,
               .flags = PHYD_PUSCH_TRANSFORM_PRECODING | PHYD_PUSCH_FREQUENCY_HOPPING,
               .grid = {.antennas = 1}, .carrier_prbs = 3, .rb_count = 2, .hop_rb_start = 1,
               .symbols = 14, .dmrs_symbol_mask = 0x884}},
    {.kind = PHYD_PUSCH,
     .pusch = {GRANT, .qm = 4, .layers = 2, .dmrs_ports = 0x41, .dmrs_type = 2,
               .cdm_groups_no_data = 1, .grid = {.format = PHYD_BFP9, .antennas = 2},
               .carrier_prbs = 10, .rb_start = 1, .rb_count = 9, .start_symbol = 2, .symbols = 5,
               .dmrs_symbol_mask = 0xc, .ack_len = 1, .csi1_len = 7, .csi2_len = 12,
               .uci.bytes = 2}},
    {.kind = PHYD_PUSCH,
     .pusch = {GRANT, ONE_LAYER, .qm = 6,
               .grid = {.antenna_stride = 512,
                        .symbol_stride = 1024,
                        .format = PHYD_CBF16,
                        .antennas = 2,
                        .points = 128},
               .carrier_prbs = 4, .rb_start = 1, .rb_count = 2, .symbols = 12,
               .dmrs_symbol_mask = 0x208}},
    {.kind = PHYD_PUSCH,
     .pusch = {GRANT, ONE_LAYER, .qm = 2, .flags = PHYD_PUSCH_TIME_SAMPLES,
               .grid = {.format = PHYD_CF32, .antennas = 1, .points = 128}, .carrier_prbs = 2,
               .rb_count = 1, .symbols = 4, .dmrs_symbol_mask = 1, .carrier_hz = 3500000000}},
};
const size_t seed_job_count = COUNT_OF(seed_jobs);
