/* The public layouts. Compiled clients and the wire depend on every number here. */
#include <assert.h>
#include <phyd/job.h>
#include <phyd/nr.h>
#include <stddef.h>

#define ASSERT_SIZE(type, bytes)                                                                   \
    static_assert(sizeof(struct type) == (bytes), #type " changed size")
#define ASSERT_OFFSET(type, member, offset)                                                        \
    static_assert(offsetof(struct type, member) == (offset), #type "." #member " moved")

ASSERT_SIZE(phyd_span, 16);
ASSERT_OFFSET(phyd_span, offset, 0);
ASSERT_OFFSET(phyd_span, bytes, 8);

ASSERT_SIZE(phyd_ldpc, 120);
ASSERT_OFFSET(phyd_ldpc, flags, 0);
ASSERT_OFFSET(phyd_ldpc, tbs, 4);
ASSERT_OFFSET(phyd_ldpc, coded_bits, 8);
ASSERT_OFFSET(phyd_ldpc, nref, 12);
ASSERT_OFFSET(phyd_ldpc, scrambling_seed, 16);
ASSERT_OFFSET(phyd_ldpc, harq_generation, 20);
ASSERT_OFFSET(phyd_ldpc, harq_id, 24);
ASSERT_OFFSET(phyd_ldpc, base_graph, 32);
ASSERT_OFFSET(phyd_ldpc, qm, 33);
ASSERT_OFFSET(phyd_ldpc, layers, 34);
ASSERT_OFFSET(phyd_ldpc, rv, 35);
ASSERT_OFFSET(phyd_ldpc, llr_format, 36);
ASSERT_OFFSET(phyd_ldpc, effort, 37);
ASSERT_OFFSET(phyd_ldpc, max_iterations, 38);
ASSERT_OFFSET(phyd_ldpc, crc, 39);
ASSERT_OFFSET(phyd_ldpc, lifting, 40);
ASSERT_OFFSET(phyd_ldpc, filler_bits, 42);
ASSERT_OFFSET(phyd_ldpc, buffer_bits, 44);
ASSERT_OFFSET(phyd_ldpc, gain, 46);
ASSERT_OFFSET(phyd_ldpc, block_results, 48);
ASSERT_OFFSET(phyd_ldpc, soft_in, 64);
ASSERT_OFFSET(phyd_ldpc, soft_out, 80);
ASSERT_OFFSET(phyd_ldpc, reserved, 96);

ASSERT_SIZE(phyd_job, 184);
ASSERT_OFFSET(phyd_job, cookie, 0);
ASSERT_OFFSET(phyd_job, deadline_ns, 8);
ASSERT_OFFSET(phyd_job, kind, 16);
ASSERT_OFFSET(phyd_job, job_class, 18);
ASSERT_OFFSET(phyd_job, flags, 19);
ASSERT_OFFSET(phyd_job, rnti, 20);
ASSERT_OFFSET(phyd_job, frame, 22);
ASSERT_OFFSET(phyd_job, slot, 24);
ASSERT_OFFSET(phyd_job, reserved, 26);
ASSERT_OFFSET(phyd_job, input, 32);
ASSERT_OFFSET(phyd_job, output, 48);
ASSERT_OFFSET(phyd_job, ldpc, 64);

ASSERT_SIZE(phyd_block_result, 4);
ASSERT_OFFSET(phyd_block_result, status, 0);
ASSERT_OFFSET(phyd_block_result, iterations, 1);
ASSERT_OFFSET(phyd_block_result, reserved, 2);

ASSERT_SIZE(phyd_ldpc_result, 64);
ASSERT_OFFSET(phyd_ldpc_result, blocks, 0);
ASSERT_OFFSET(phyd_ldpc_result, blocks_passed, 2);
ASSERT_OFFSET(phyd_ldpc_result, soft_count, 4);
ASSERT_OFFSET(phyd_ldpc_result, iterations, 6);
ASSERT_OFFSET(phyd_ldpc_result, reserved, 7);

ASSERT_SIZE(phyd_completion, 128);
ASSERT_OFFSET(phyd_completion, cookie, 0);
ASSERT_OFFSET(phyd_completion, status, 8);
ASSERT_OFFSET(phyd_completion, field, 10);
ASSERT_OFFSET(phyd_completion, backend, 12);
ASSERT_OFFSET(phyd_completion, flags, 13);
ASSERT_OFFSET(phyd_completion, kind, 14);
ASSERT_OFFSET(phyd_completion, submitted_ns, 16);
ASSERT_OFFSET(phyd_completion, accepted_ns, 24);
ASSERT_OFFSET(phyd_completion, launched_ns, 32);
ASSERT_OFFSET(phyd_completion, finished_ns, 40);
ASSERT_OFFSET(phyd_completion, completed_ns, 48);
ASSERT_OFFSET(phyd_completion, reserved, 56);
ASSERT_OFFSET(phyd_completion, ldpc, 64);

ASSERT_SIZE(phyd_fft, 120);
ASSERT_OFFSET(phyd_fft, flags, 0);
ASSERT_OFFSET(phyd_fft, gain, 4);
ASSERT_OFFSET(phyd_fft, input_format, 8);
ASSERT_OFFSET(phyd_fft, output_format, 9);
ASSERT_OFFSET(phyd_fft, scaling, 10);
ASSERT_OFFSET(phyd_fft, points, 12);
ASSERT_OFFSET(phyd_fft, transforms, 16);
ASSERT_OFFSET(phyd_fft, reserved, 20);

ASSERT_SIZE(phyd_weights, 120);
ASSERT_OFFSET(phyd_weights, id, 0);
ASSERT_OFFSET(phyd_weights, format, 8);
ASSERT_OFFSET(phyd_weights, ports, 9);
ASSERT_OFFSET(phyd_weights, antennas, 10);
ASSERT_OFFSET(phyd_weights, groups, 12);
ASSERT_OFFSET(phyd_weights, group_subcarriers, 14);
ASSERT_OFFSET(phyd_weights, skipped_subcarriers, 16);
ASSERT_OFFSET(phyd_weights, reserved, 18);

ASSERT_SIZE(phyd_beamform, 120);
ASSERT_OFFSET(phyd_beamform, flags, 0);
ASSERT_OFFSET(phyd_beamform, gain, 4);
ASSERT_OFFSET(phyd_beamform, input_format, 8);
ASSERT_OFFSET(phyd_beamform, output_format, 9);
ASSERT_OFFSET(phyd_beamform, ports, 10);
ASSERT_OFFSET(phyd_beamform, antennas, 11);
ASSERT_OFFSET(phyd_beamform, subcarriers, 12);
ASSERT_OFFSET(phyd_beamform, symbols, 14);
ASSERT_OFFSET(phyd_beamform, weights_id, 16);
ASSERT_OFFSET(phyd_beamform, reserved, 24);

ASSERT_SIZE(phyd_ofdm, 120);
ASSERT_OFFSET(phyd_ofdm, flags, 0);
ASSERT_OFFSET(phyd_ofdm, gain, 4);
ASSERT_OFFSET(phyd_ofdm, input_format, 8);
ASSERT_OFFSET(phyd_ofdm, output_format, 9);
ASSERT_OFFSET(phyd_ofdm, ports, 10);
ASSERT_OFFSET(phyd_ofdm, antennas, 11);
ASSERT_OFFSET(phyd_ofdm, subcarriers, 12);
ASSERT_OFFSET(phyd_ofdm, symbols, 14);
ASSERT_OFFSET(phyd_ofdm, weights_id, 16);
ASSERT_OFFSET(phyd_ofdm, carrier_hz, 24);
ASSERT_OFFSET(phyd_ofdm, points, 32);
ASSERT_OFFSET(phyd_ofdm, numerology, 34);
ASSERT_OFFSET(phyd_ofdm, slot, 35);
ASSERT_OFFSET(phyd_ofdm, first_symbol, 36);
ASSERT_OFFSET(phyd_ofdm, subcarrier_offset, 38);
ASSERT_OFFSET(phyd_ofdm, window_advance, 40);
ASSERT_OFFSET(phyd_ofdm, reserved, 42);

ASSERT_SIZE(phyd_signal_result, 64);

ASSERT_SIZE(phyd_cancel, 120);
ASSERT_OFFSET(phyd_cancel, cookie, 0);
ASSERT_SIZE(phyd_cancel_result, 64);
ASSERT_OFFSET(phyd_cancel_result, jobs, 0);

ASSERT_SIZE(phyd_progress, 16);
ASSERT_OFFSET(phyd_progress, done, 0);
ASSERT_OFFSET(phyd_progress, total, 8);

ASSERT_SIZE(phyd_convolve, 120);
ASSERT_OFFSET(phyd_convolve, progress, 0);
ASSERT_OFFSET(phyd_convolve, filter, 16);
ASSERT_OFFSET(phyd_convolve, scratch, 32);
ASSERT_OFFSET(phyd_convolve, signal_shape, 48);
ASSERT_OFFSET(phyd_convolve, filter_shape, 64);
ASSERT_OFFSET(phyd_convolve, gain, 80);
ASSERT_OFFSET(phyd_convolve, rank, 88);
ASSERT_OFFSET(phyd_convolve, mode, 89);
ASSERT_OFFSET(phyd_convolve, signal_type, 90);
ASSERT_OFFSET(phyd_convolve, filter_type, 91);
ASSERT_OFFSET(phyd_convolve, output_type, 92);
ASSERT_OFFSET(phyd_convolve, reserved, 93);

ASSERT_SIZE(phyd_cell, 4);
ASSERT_OFFSET(phyd_cell, row, 0);
ASSERT_OFFSET(phyd_cell, column, 2);

ASSERT_SIZE(phyd_wave, 120);
ASSERT_OFFSET(phyd_wave, progress, 0);
ASSERT_OFFSET(phyd_wave, field, 16);
ASSERT_OFFSET(phyd_wave, source, 32);
ASSERT_OFFSET(phyd_wave, receiver_cells, 48);
ASSERT_OFFSET(phyd_wave, loss, 64);
ASSERT_OFFSET(phyd_wave, rows, 72);
ASSERT_OFFSET(phyd_wave, columns, 76);
ASSERT_OFFSET(phyd_wave, steps, 80);
ASSERT_OFFSET(phyd_wave, source_steps, 84);
ASSERT_OFFSET(phyd_wave, source_cell, 88);
ASSERT_OFFSET(phyd_wave, receivers, 92);
ASSERT_OFFSET(phyd_wave, reserved, 96);

ASSERT_SIZE(phyd_grid, 12);
ASSERT_OFFSET(phyd_grid, antenna_stride, 0);
ASSERT_OFFSET(phyd_grid, symbol_stride, 4);
ASSERT_OFFSET(phyd_grid, format, 8);
ASSERT_OFFSET(phyd_grid, antennas, 9);
ASSERT_OFFSET(phyd_grid, points, 10);

ASSERT_SIZE(phyd_pusch, 120);
ASSERT_OFFSET(phyd_pusch, harq_id, 0);
ASSERT_OFFSET(phyd_pusch, carrier_hz, 8);
ASSERT_OFFSET(phyd_pusch, uci, 16);
ASSERT_OFFSET(phyd_pusch, flags, 32);
ASSERT_OFFSET(phyd_pusch, tbs, 36);
ASSERT_OFFSET(phyd_pusch, tbs_lbrm, 40);
ASSERT_OFFSET(phyd_pusch, harq_generation, 44);
ASSERT_OFFSET(phyd_pusch, grid, 48);
ASSERT_OFFSET(phyd_pusch, rnti, 60);
ASSERT_OFFSET(phyd_pusch, n_id, 62);
ASSERT_OFFSET(phyd_pusch, dmrs_scrambling_id, 64);
ASSERT_OFFSET(phyd_pusch, pusch_identity, 66);
ASSERT_OFFSET(phyd_pusch, carrier_prbs, 68);
ASSERT_OFFSET(phyd_pusch, rb_start, 70);
ASSERT_OFFSET(phyd_pusch, rb_count, 72);
ASSERT_OFFSET(phyd_pusch, hop_rb_start, 74);
ASSERT_OFFSET(phyd_pusch, dmrs_symbol_mask, 76);
ASSERT_OFFSET(phyd_pusch, dmrs_ports, 78);
ASSERT_OFFSET(phyd_pusch, ack_len, 80);
ASSERT_OFFSET(phyd_pusch, csi1_len, 82);
ASSERT_OFFSET(phyd_pusch, csi2_len, 84);
ASSERT_OFFSET(phyd_pusch, window_advance, 86);
ASSERT_OFFSET(phyd_pusch, numerology, 88);
ASSERT_OFFSET(phyd_pusch, slot, 89);
ASSERT_OFFSET(phyd_pusch, start_symbol, 90);
ASSERT_OFFSET(phyd_pusch, symbols, 91);
ASSERT_OFFSET(phyd_pusch, dmrs_type, 92);
ASSERT_OFFSET(phyd_pusch, cdm_groups_no_data, 93);
ASSERT_OFFSET(phyd_pusch, n_scid, 94);
ASSERT_OFFSET(phyd_pusch, qm, 95);
ASSERT_OFFSET(phyd_pusch, layers, 96);
ASSERT_OFFSET(phyd_pusch, base_graph, 97);
ASSERT_OFFSET(phyd_pusch, rv, 98);
ASSERT_OFFSET(phyd_pusch, effort, 99);
ASSERT_OFFSET(phyd_pusch, max_iterations, 100);
ASSERT_OFFSET(phyd_pusch, alpha_index, 101);
ASSERT_OFFSET(phyd_pusch, beta_ack_index, 102);
ASSERT_OFFSET(phyd_pusch, beta_csi1_index, 103);
ASSERT_OFFSET(phyd_pusch, beta_csi2_index, 104);
ASSERT_OFFSET(phyd_pusch, radio_antennas, 105);
ASSERT_OFFSET(phyd_pusch, margin_samples, 106);
ASSERT_OFFSET(phyd_pusch, evidence_bytes, 108);
ASSERT_OFFSET(phyd_pusch, weights_id, 112);

ASSERT_SIZE(phyd_pusch_result, 64);
ASSERT_OFFSET(phyd_pusch_result, blocks, 0);
ASSERT_OFFSET(phyd_pusch_result, blocks_passed, 2);
ASSERT_OFFSET(phyd_pusch_result, reserved_word, 4);
ASSERT_OFFSET(phyd_pusch_result, iterations, 6);
ASSERT_OFFSET(phyd_pusch_result, flags, 7);
ASSERT_OFFSET(phyd_pusch_result, delay_us, 8);
ASSERT_OFFSET(phyd_pusch_result, cfo_hz, 12);
ASSERT_OFFSET(phyd_pusch_result, sinr_db, 16);
ASSERT_OFFSET(phyd_pusch_result, signal_power, 20);
ASSERT_OFFSET(phyd_pusch_result, noise_power, 24);
ASSERT_OFFSET(phyd_pusch_result, timing_advance, 28);
ASSERT_OFFSET(phyd_pusch_result, reserved, 30);

ASSERT_SIZE(phyd_prach, 120);
ASSERT_OFFSET(phyd_prach, grid, 0);
ASSERT_OFFSET(phyd_prach, scs_hz, 12);
ASSERT_OFFSET(phyd_prach, false_alarms, 16);
ASSERT_OFFSET(phyd_prach, root_sequence_index, 20);
ASSERT_OFFSET(phyd_prach, first_subcarrier, 22);
ASSERT_OFFSET(phyd_prach, format, 24);
ASSERT_OFFSET(phyd_prach, zero_correlation_zone, 25);
ASSERT_OFFSET(phyd_prach, restricted_set, 26);
ASSERT_OFFSET(phyd_prach, numerology, 27);
ASSERT_OFFSET(phyd_prach, max_cfo_hz, 28);
ASSERT_OFFSET(phyd_prach, reserved, 32);

ASSERT_SIZE(phyd_preamble, 32);
ASSERT_OFFSET(phyd_preamble, index, 0);
ASSERT_OFFSET(phyd_preamble, reserved, 1);
ASSERT_OFFSET(phyd_preamble, timing_advance, 2);
ASSERT_OFFSET(phyd_preamble, delay_us, 4);
ASSERT_OFFSET(phyd_preamble, power, 8);
ASSERT_OFFSET(phyd_preamble, snr_db, 12);
ASSERT_OFFSET(phyd_preamble, margin_db, 16);
ASSERT_OFFSET(phyd_preamble, reserved_end, 20);

ASSERT_SIZE(phyd_prach_result, 64);
ASSERT_OFFSET(phyd_prach_result, found, 0);
ASSERT_OFFSET(phyd_prach_result, noise_power, 8);
ASSERT_OFFSET(phyd_prach_result, max_delay_us, 12);
ASSERT_OFFSET(phyd_prach_result, tones, 16);
ASSERT_OFFSET(phyd_prach_result, preambles, 17);
ASSERT_OFFSET(phyd_prach_result, reserved, 18);

ASSERT_SIZE(phyd_sizes, 64);
ASSERT_OFFSET(phyd_sizes, input_bytes, 0);
ASSERT_OFFSET(phyd_sizes, output_bytes, 8);
ASSERT_OFFSET(phyd_sizes, blocks, 16);
ASSERT_OFFSET(phyd_sizes, soft_bytes, 20);
ASSERT_OFFSET(phyd_sizes, filter_bytes, 24);
ASSERT_OFFSET(phyd_sizes, scratch_bytes, 32);
ASSERT_OFFSET(phyd_sizes, coded_bits, 40);
ASSERT_OFFSET(phyd_sizes, ack_llrs, 44);
ASSERT_OFFSET(phyd_sizes, csi1_llrs, 48);
ASSERT_OFFSET(phyd_sizes, csi2_llrs, 52);
ASSERT_OFFSET(phyd_sizes, reserved, 56);

ASSERT_SIZE(phyd_nr_grant, 16);
ASSERT_OFFSET(phyd_nr_grant, prbs, 0);
ASSERT_OFFSET(phyd_nr_grant, rate_x2048, 2);
ASSERT_OFFSET(phyd_nr_grant, symbols, 4);
ASSERT_OFFSET(phyd_nr_grant, dmrs_res, 5);
ASSERT_OFFSET(phyd_nr_grant, overhead_res, 6);
ASSERT_OFFSET(phyd_nr_grant, qm, 7);
ASSERT_OFFSET(phyd_nr_grant, layers, 8);
ASSERT_OFFSET(phyd_nr_grant, tb_scaling_log2, 9);
ASSERT_OFFSET(phyd_nr_grant, reserved, 10);

ASSERT_SIZE(phyd_evidence, 184);
ASSERT_OFFSET(phyd_evidence, flags, 0);
ASSERT_OFFSET(phyd_evidence, gnb, 4);
ASSERT_OFFSET(phyd_evidence, round, 5);
ASSERT_OFFSET(phyd_evidence, preamble, 6);
ASSERT_OFFSET(phyd_evidence, timing_advance, 8);
ASSERT_OFFSET(phyd_evidence, prach_frame, 10);
ASSERT_OFFSET(phyd_evidence, prach_slot, 12);
ASSERT_OFFSET(phyd_evidence, power_db, 16);
ASSERT_OFFSET(phyd_evidence, threshold_db, 20);
ASSERT_OFFSET(phyd_evidence, prach, 64);
