#include <phyd/job.h>

const char *phyd_status_name(unsigned status)
{
    static const char *const names[] = {
        [PHYD_OK] = "ok",
        [PHYD_CRC_FAILED] = "crc-failed",
        [PHYD_NO_SIGNAL] = "no-signal",
        [PHYD_INVALID] = "invalid",
        [PHYD_EXPIRED] = "expired",
        [PHYD_CANCELLED] = "cancelled",
        [PHYD_OUT_OF_RESOURCES] = "out-of-resources",
        [PHYD_DEVICE_FAULT] = "device-fault",
        [PHYD_DISCONNECTED] = "disconnected",
    };
    return status < sizeof names / sizeof *names && names[status] ? names[status] : "unknown";
}

const char *phyd_backend_name(unsigned backend)
{
    static const char *const names[] = {
        [PHYD_BACKEND_NONE] = "none",
        [PHYD_BACKEND_CPU] = "cpu",
        [PHYD_BACKEND_CUDA] = "cuda",
    };
    return backend < sizeof names / sizeof *names ? names[backend] : "unknown";
}

struct field_text {
    const char *name, *rule;
};

/* A rule also follows the name of a phyctl option or of a key in a file, so the values come first,
 * and the jobs that may set the field last. */
static const struct field_text fields[] = {
    [PHYD_FIELD_NONE] = {"none", "is not at fault"},
    [PHYD_FIELD_KIND] = {"kind", "must be a value of enum phyd_kind"},
    [PHYD_FIELD_JOB_CLASS] =
        {"job_class",
         "must be slot (0), urgent (1) or background (2), and background for convolve and wave"},
    [PHYD_FIELD_FLAGS] = {"flags", "must have HAS_RNTI if rnti is set, HAS_SLOT if frame or slot "
                                   "is set, and no unknown bit"},
    [PHYD_FIELD_RESERVED] = {"reserved", "must be zero: start each job from {0}"},
    [PHYD_FIELD_INPUT] =
        {"input",
         "must lie in the arena, hold the input_bytes of "
         "phyd_job_sizes(), and start at a multiple of one LLR or sample; a release has none"},
    [PHYD_FIELD_OUTPUT] = {"output", "must lie in the arena, hold the output_bytes of "
                                     "phyd_job_sizes(), start at a multiple of one sample, and not "
                                     "overlap the input; a release or an upload has none"},
    [PHYD_FIELD_SIZE] =
        {"size",
         "must be at most the daemon's [limits] job_mib, for the input and the output together"},
    [PHYD_FIELD_LDPC_FLAGS] = {"ldpc.flags",
                               "must suit the job: SCRAMBLED needs a transport block, LSB_FIRST an "
                               "encode, HARQ and NO_EARLY_STOP a decode, and NEW_DATA needs HARQ"},
    [PHYD_FIELD_TBS] = {"tbs", "must be a multiple of 8, from 8 to 1573768, that divides into "
                               "equal code blocks on this base graph (transport blocks only)"},
    [PHYD_FIELD_CODED_BITS] =
        {"coded_bits",
         "must be a multiple of qm times layers, up to 8388608, with at least one symbol on each "
         "layer for every code block, and no bit sent over 32768 times"},
    [PHYD_FIELD_NREF] =
        {"nref",
         "must be the limited buffer's bits, or 0 for the full buffer (transport blocks only)"},
    [PHYD_FIELD_SCRAMBLING_SEED] = {"scrambling_seed",
                                    "must be below 2^31, and 0 without the SCRAMBLED flag"},
    [PHYD_FIELD_HARQ_GENERATION] = {"harq_generation", "must be 0 without the HARQ flag"},
    [PHYD_FIELD_HARQ_ID] = {"harq_id", "must be 0 without the HARQ flag, except in a release"},
    [PHYD_FIELD_BASE_GRAPH] = {"base_graph", "must be 1 or 2"},
    [PHYD_FIELD_QM] = {"qm", "must be 1, 2, 4, 6, 8 or 10"},
    [PHYD_FIELD_LAYERS] = {"layers", "must be 1 to 4 (transport blocks only)"},
    [PHYD_FIELD_RV] = {"rv", "must be 0 to 3"},
    [PHYD_FIELD_LLR_FORMAT] = {"llr_format", "must be 0 for int8 or 1 for int16 (decodes only)"},
    [PHYD_FIELD_EFFORT] = {"effort",
                           "must be 0 for the default, 1 for fast or 2 for deep (decodes only)"},
    [PHYD_FIELD_MAX_ITERATIONS] = {"max_iterations",
                                   "must be 1 to 50, or 0 for the default (decodes only)"},
    [PHYD_FIELD_CRC] = {"crc", "must be 0 for none, 1 for CRC16, 2 for CRC24A or 3 for CRC24B, and "
                               "shorter than the block without its filler (code blocks only)"},
    [PHYD_FIELD_LIFTING] = {"lifting",
                            "must be a lifting size of TS 38.212 Table 5.3.2-1 (code blocks only)"},
    [PHYD_FIELD_FILLER_BITS] = {"filler_bits",
                                "must be at most 20 times the lifting size on base graph 1, or 8 "
                                "times on base graph 2 (code blocks only)"},
    [PHYD_FIELD_BUFFER_BITS] =
        {"buffer_bits", "must cover more than filler, and be at most 66 times the lifting size on "
                        "base graph 1, or 50 times on base graph 2 (code blocks only)"},
    [PHYD_FIELD_GAIN] = {"gain", "must be a weight in 256ths, or 0 for one (decodes only)"},
    [PHYD_FIELD_BLOCK_RESULTS] = {"block_results",
                                  "must be unset, or in a decode lie in the arena, hold 4 bytes a "
                                  "code block, and overlap neither the input nor the output"},
    [PHYD_FIELD_SOFT_IN] = {"soft_in", "must be unset, or in a code-block decode without the HARQ "
                                       "flag lie in the arena at an even offset, hold at most Ncb "
                                       "whole int16, and overlap no output"},
    [PHYD_FIELD_SOFT_OUT] = {"soft_out",
                             "must be unset, or in a code-block decode without the HARQ flag lie "
                             "in the arena at an even offset, hold Ncb int16, and overlap no other "
                             "span but a soft_in at the same offset"},
    [PHYD_FIELD_SIGNAL_FLAGS] = {"signal.flags",
                                 "must suit the job: INVERSE needs an FFT, COMBINE a beamform job, "
                                 "EXTENDED_PREFIX an OFDM job, and CONJUGATE weights"},
    [PHYD_FIELD_SIGNAL_GAIN] = {"signal.gain", "must be a finite number, or 0 for one"},
    [PHYD_FIELD_SAMPLE_FORMAT] = {"format", "must be 0 for complex int16 or 1 for complex float"},
    [PHYD_FIELD_SCALING] = {"scaling",
                            "must be 0 for 1/N on the inverse, 1 for unitary or 2 for none"},
    [PHYD_FIELD_POINTS] =
        {"points", "must be 1 to 98304 for an FFT, and a multiple of 128 up to 8192 for OFDM"},
    [PHYD_FIELD_TRANSFORMS] = {"transforms",
                               "must be at least 1, with at most 67108864 samples in all"},
    [PHYD_FIELD_PORTS] = {"ports", "must be 1 to 16, or 0 for OFDM without weights"},
    [PHYD_FIELD_ANTENNAS] = {"antennas", "must be 1 to 64"},
    [PHYD_FIELD_SUBCARRIERS] = {"subcarriers",
                                "must be 1 to 4096, and for OFDM an even number up to points"},
    [PHYD_FIELD_SYMBOLS] = {"symbols",
                            "must be 1 to 1120 for beamforming, and for OFDM run from first_symbol "
                            "no further than the slot's 14, or 12 with the extended prefix"},
    [PHYD_FIELD_WEIGHTS_ID] = {"weights_id",
                               "must name uploaded weights that have the job's ports "
                               "and antennas, and groups for all its subcarriers; for a PUSCH with "
                               "HARQ, their upload must have completed"},
    [PHYD_FIELD_GROUPS] = {"groups", "must be 1 to 4096, or just 1 if group_subcarriers is 0, with "
                                     "skipped_subcarriers less than one group"},
    [PHYD_FIELD_NUMEROLOGY] = {"numerology", "must be 0 to 3, and 2 with the extended prefix"},
    [PHYD_FIELD_OFDM_SLOT] = {"ofdm.slot", "must be less than the frame's 10 x 2^numerology slots"},
    [PHYD_FIELD_SUBCARRIER_OFFSET] =
        {"subcarrier_offset", "must leave every subcarrier within the transform's bandwidth"},
    [PHYD_FIELD_WINDOW_ADVANCE] =
        {"window_advance", "must be at most the shorter prefix's samples (demodulation only)"},
    [PHYD_FIELD_CARRIER_HZ] = {"carrier_hz",
                               "must be at most 10^12, or 0 for no phase compensation"},
    [PHYD_FIELD_PROGRESS] = {"progress", "must be unset, or lie in the arena at a multiple of 8, "
                                         "hold 16 bytes, and overlap no other span"},
    [PHYD_FIELD_RANK] = {"rank", "must be 1 to 3"},
    [PHYD_FIELD_CONVOLVE_MODE] = {"convolve.mode",
                                  "must be 0 for the same size, 1 for full or 2 for causal"},
    [PHYD_FIELD_ELEMENT_TYPE] = {"type", "must be of enum phyd_element, with a complex output if, "
                                         "and only if, the signal or the filter is complex"},
    [PHYD_FIELD_CONVOLVE_GAIN] = {"convolve.gain", "must be a finite number, or 0 for one"},
    [PHYD_FIELD_SIGNAL_SHAPE] = {"signal_shape",
                                 "must have no length of 0, and at most 2^28 elements"},
    [PHYD_FIELD_FILTER_SHAPE] =
        {"filter_shape",
         "must have no length of 0, at most 2^20 taps in one filter, and at most 2^28 in all"},
    [PHYD_FIELD_BATCH] = {"batch", "must be as long in the signal as in the filter, or be 1 in "
                                   "either, on each axis that is not convolved"},
    [PHYD_FIELD_OUTPUT_SHAPE] =
        {"output_shape",
         "must have at most 2^28 elements, and those times one filter's taps must be at most 2^44"},
    [PHYD_FIELD_FILTER] = {"filter",
                           "must lie in the arena, hold the filter_bytes of phyd_job_sizes(), "
                           "start at a multiple of one element, and not overlap the output"},
    [PHYD_FIELD_SCRATCH] = {"scratch",
                            "must lie in the arena at a multiple of 8, hold the scratch_bytes of "
                            "phyd_job_sizes(), and overlap no other span"},
    [PHYD_FIELD_GRID] = {"grid", "must have 1 to 8192 rows, and 1 to 8192 columns"},
    [PHYD_FIELD_STEPS] = {"steps",
                          "must be 1 to 2^24, and at most 2^42 when multiplied by the cells"},
    [PHYD_FIELD_LOSS] = {"loss", "must be from 0 to 1000"},
    [PHYD_FIELD_WAVE_FIELD] = {"wave.field", "must lie in the arena at a multiple of 8, hold two "
                                             "doubles for each cell, and overlap no other span"},
    [PHYD_FIELD_SOURCE] = {"source",
                           "must be a cell inside the mask, with at most one double for each step, "
                           "in a span at a multiple of 8 that overlaps none that is written"},
    [PHYD_FIELD_RECEIVERS] = {"receivers", "must be up to 64 cells inside the mask, in a span at "
                                           "an even offset that overlaps none that is written"},
    [PHYD_FIELD_PUSCH_FLAGS] = {"pusch.flags",
                                "must suit the job: NEW_DATA needs HARQ; group or sequence "
                                "hopping, not both, needs transform precoding; COMBINE needs "
                                "TIME_SAMPLES; and CONJUGATE or a weights_id needs COMBINE"},
    [PHYD_FIELD_PTRS] = {"ptrs",
                         "must be off, as PT-RS is not supported: configure the UE without it"},
    [PHYD_FIELD_GRID_FORMAT] =
        {"grid.format", "must be 0 for complex int16 or 1 for complex float; or for a grid 2 for "
                        "bfloat16, or without points 3 for 9-bit block floating point"},
    [PHYD_FIELD_GRID_ANTENNAS] = {"grid.antennas", "must be 1 to 8"},
    [PHYD_FIELD_GRID_POINTS] =
        {"grid.points", "must be a multiple of 128 up to 8192 that holds the carrier's "
                        "subcarriers, or 0 for a grid in order of frequency, as a PRACH's is"},
    [PHYD_FIELD_ANTENNA_STRIDE] =
        {"antenna_stride",
         "must be 0, or a whole number of samples that holds a symbol, or a slot of time samples"},
    [PHYD_FIELD_SYMBOL_STRIDE] =
        {"symbol_stride", "must be 0, or for a grid a whole number of samples that holds a symbol"},
    [PHYD_FIELD_PUSCH_SLOT] = {"pusch.slot",
                               "must be less than the frame's 10 x 2^numerology slots"},
    [PHYD_FIELD_CARRIER_PRBS] = {"carrier_prbs", "must be 1 to 275"},
    [PHYD_FIELD_RB_START] = {"rb_start", "must leave all of rb_count inside carrier_prbs"},
    [PHYD_FIELD_RB_COUNT] =
        {"rb_count",
         "must be 1 to carrier_prbs, and with transform precoding have no prime factor above 5"},
    [PHYD_FIELD_HOP_RB_START] = {"hop_rb_start", "must leave all of rb_count inside carrier_prbs"},
    [PHYD_FIELD_PUSCH_SYMBOLS] = {"pusch.symbols",
                                  "must be at least 1, or 2 with frequency hopping, and run from "
                                  "start_symbol no further than the slot's 14"},
    [PHYD_FIELD_DMRS_SYMBOL_MASK] = {"dmrs_symbol_mask",
                                     "must name 1 to 4 of the allocation's symbols, some in each "
                                     "hop, and either no neighbours or only pairs"},
    [PHYD_FIELD_DMRS_TYPE] = {"dmrs_type", "must be 1 or 2, and 1 with transform precoding"},
    [PHYD_FIELD_CDM_GROUPS] =
        {"cdm_groups_no_data",
         "must be 1 or 2, or up to 3 for DM-RS type 2, and 2 with transform precoding"},
    [PHYD_FIELD_DMRS_PORTS] =
        {"dmrs_ports",
         "must have a bit for each layer, of ports in the CDM groups without data: 0 to 3 for type "
         "1 or 0 to 5 for type 2, and twice as many with a double symbol"},
    [PHYD_FIELD_N_SCID] = {"n_scid", "must be 0 or 1"},
    [PHYD_FIELD_N_ID] = {"n_id", "must be 0 to 1023"},
    [PHYD_FIELD_PUSCH_IDENTITY] = {"pusch_identity", "must be 0 to 1007"},
    [PHYD_FIELD_PUSCH_QM] = {"pusch.qm",
                             "must be 2, 4, 6 or 8, or with transform precoding 1 for pi/2-BPSK"},
    [PHYD_FIELD_PUSCH_LAYERS] =
        {"pusch.layers", "must be 1 to 4 and at most the antennas, and 1 with transform precoding"},
    [PHYD_FIELD_PUSCH_TBS] = {"pusch.tbs",
                              "must leave each code block a resource element, after the DM-RS and "
                              "the UCI, and send no bit over 32768 times"},
    [PHYD_FIELD_TBS_LBRM] = {"tbs_lbrm",
                             "must be at least the transport block's bits, or 0 for a full buffer"},
    [PHYD_FIELD_ALPHA] = {"alpha_index", "must be 0 to 3, for 0.5, 0.65, 0.8 or 1"},
    [PHYD_FIELD_BETA_ACK] = {"beta_ack_index", "must be 0 to 20, a row of TS 38.213 Table 9.3-1"},
    [PHYD_FIELD_BETA_CSI1] = {"beta_csi1_index", "must be 0 to 18, a row of TS 38.213 Table 9.3-2"},
    [PHYD_FIELD_BETA_CSI2] = {"beta_csi2_index", "must be 0 to 18, a row of TS 38.213 Table 9.3-2"},
    [PHYD_FIELD_ACK_LEN] =
        {"ack_len",
         "must be at most 1706, and the places of HARQ-ACK, which are reserved even if it is 0, "
         "must fit after each hop's first DM-RS: lower beta_ack or alpha, or add symbols there"},
    [PHYD_FIELD_CSI1_LEN] =
        {"csi1_len",
         "must be at most 1706, and CSI part 1 must fit in what HARQ-ACK leaves of alpha's share "
         "and of each hop: lower beta_ack or beta_csi1, or widen the allocation"},
    [PHYD_FIELD_CSI2_LEN] =
        {"csi2_len",
         "must be at most 1706, or 0 without CSI part 1, and part 2 must fit in what other UCI "
         "leaves of alpha's share and of each hop: lower the betas, or widen the allocation"},
    [PHYD_FIELD_UCI] = {"uci",
                        "must be unset, or lie in the arena at an even offset, hold the soft_bytes "
                        "of phyd_job_sizes(), and overlap neither the input nor the output"},
    [PHYD_FIELD_RADIO_ANTENNAS] = {"radio_antennas", "must be 1 to 64 with COMBINE, and 0 without"},
    [PHYD_FIELD_MARGIN_SAMPLES] = {"margin_samples", "must be 0 without TIME_SAMPLES"},
    [PHYD_FIELD_EVIDENCE_BYTES] = {"evidence_bytes", "must be 0, or from 184 to 1 MiB"},
    [PHYD_FIELD_PRACH_FORMAT] = {"prach.format", "must be 0 to 3, A1 to A3, B1 to B4, C0 or C2"},
    [PHYD_FIELD_PRACH_SCS] = {"prach.scs_hz",
                              "must be 1250 for formats 0 to 2, 5000 for format 3, and 15000, "
                              "30000, 60000 or 120000 for a short format"},
    [PHYD_FIELD_ROOT_SEQUENCE_INDEX] = {"root_sequence_index",
                                        "must be 0 to 837, or for a short format 0 to 137"},
    [PHYD_FIELD_RESTRICTED_SET] =
        {"restricted_set", "must be 0, or for formats 0 to 3 also 1 for type A or 2 for type B"},
    [PHYD_FIELD_ZERO_CORRELATION_ZONE] = {"zero_correlation_zone",
                                          "must be 0 to 15; at most 14 for type A at 1.25 kHz, and "
                                          "for type B 12 at 1.25 kHz or 13 at 5 kHz"},
    [PHYD_FIELD_FALSE_ALARMS] = {"false_alarms", "must be 1e-9 to 0.1, or 0 for 0.001"},
};

static struct field_text text_of(unsigned field)
{
    if (field < sizeof fields / sizeof *fields && fields[field].name)
        return fields[field];
    return (struct field_text){"unknown", "is not a field that this version knows"};
}

const char *phyd_field_name(unsigned field)
{
    return text_of(field).name;
}

const char *phyd_field_rule(unsigned field)
{
    return text_of(field).rule;
}
