#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/coding.h"
#include "client/cli/commands.h"
#include "client/cli/outcome.h"
#include "client/cli/output.h"
#include "client/cli/signal/weights.h"
#include "client/cli/uplink/grant.h"
#include "client/cli/uplink/iq.h"
#include "kernels/job/uplink_input.h"
#include "proto/pusch_layout.h"

struct request {
    const char *grant_path, *rvs, *slots, *output, *uci_path;
    uint8_t effort, max_iterations;
    struct arguments inputs; /* one for each round */
    struct iq iq[MAX_ROUNDS];
    struct grant grants[MAX_ROUNDS];
    /* With --weights, for all rounds. */
    struct signal_options combining;
    struct samples weights;
    struct phyd_weights upload;
};

static const struct command_help help = {
    .usage = "--grant GRANT.json IQ... -o PAYLOAD",
    .text = "Receive one PUSCH from a slot of IQ. Several files are its HARQ rounds; it stops at "
            "the round that passes.\v"
            "IQ is a grid (antennas, 14, subcarriers), or with fft_points in the grant time "
            "samples (antennas, samples):\n" IQ_FORMATS_HELP "\n"
            "The grant is a JSON object. Keys have their SCF FAPI meaning:\n"
            "  always      numerology slot rb_start rb_count symbols dmrs_symbol_mask\n"
            "              rnti n_id qm, and tbs_bits or target_rate_x1024\n"
            "  CP-OFDM     dmrs_scrambling_id [n_scid]\n"
            "  DFT-s-OFDM  transform_precoding pusch_identity [group_hopping]\n"
            "              [sequence_hopping]\n"
            "  hopping     hop_rb_start [frequency_hopping]\n"
            "  UCI         ack_len csi1_len csi2_len alpha beta_ack beta_csi1 beta_csi2\n"
            "  time        fft_points carrier_hz carrier_prbs [slot_start] [antennas]\n"
            "              [window_advance]\n"
            "  optional    carrier_prbs start_symbol dmrs_type cdm_groups_no_data\n"
            "              dmrs_ports layers base_graph rv tbs_lbrm_bits\n"
            "What differs between rounds is a list, as in \"rv\": [0, 2].\n\n"
            "Example:\n"
            "  phyctl pusch --grant msg3.json --rv 0,2 --slot 19,9 first.npy second.npy \\\n"
            "      -o msg3.payload",
    .has_local = true,
};

static void parse_request(struct request *request, int argc, char **argv)
{
    options_add((struct option_row[]){
        {"grant", "GRANT.json", "The grant, with the keys below", TO_TEXT(request->grant_path)},
        {"rv", "R,...", "Each round's redundancy version, in place of the grant's",
         TO_TEXT(request->rvs)},
        {"slot", "N,...", "Each round's slot in the frame, likewise", TO_TEXT(request->slots)},
        {"effort", "fast|deep",
         "deep (the default) follows a failure with a box-plus pass, and for one code block with "
         "wider searches of delay and frequency",
         TO_CHOICE(request->effort, effort_names)},
        {"iterations", "N", "The fast pass's limit, 1 to 50 (default: the daemon's)",
         TO_NUMBER(request->max_iterations, 1, PHYD_MAX_ITERATIONS)},
        {"uci", "LLRS", "A .i16 or .npy file for the LLRs of HARQ-ACK and both parts of CSI",
         TO_TEXT(request->uci_path)},
        {"output", "PAYLOAD", "The file for the payload, written only if it passes",
         TO_TEXT(request->output), .letter = 'o'},
        {.help = "To combine the time samples of up to 64 antennas into up to 8 ports:"},
        {0}});
    signal_add_weight_options(&request->combining);
    options_add((struct option_row[]){{"iq", NULL, "In real weights, a last axis of 2 is I and Q",
                                       TO_BITS(request->combining.pairing, PAIRING_IQ)},
                                      {"real", NULL, "Such an axis is like any other",
                                       TO_BITS(request->combining.pairing, PAIRING_REAL)},
                                      {0}});
    request->inputs = options_parse(&help, argc, argv);
    signal_check_weight_options(&request->combining);
    if (!request->grant_path)
        exit(bad_input("the grant is missing: add --grant GRANT.json"));
    if (request->inputs.count < 1 || request->inputs.count > MAX_ROUNDS)
        exit(bad_input("%u IQ files are given, but there must be 1 to %d, one for each HARQ round",
                       request->inputs.count, MAX_ROUNDS));
}

/* Inputs */

static struct phyd_sizes sizes_of(const struct phyd_job *job)
{
    struct phyd_sizes sizes = {0};
    phyd_job_sizes(job, &sizes);
    return sizes;
}

/* At one antenna. */
static uint64_t slot_samples(struct phyd_job job)
{
    job.pusch.grid.antennas = PHYD_MAX_UPLINK_ANTENNAS;
    struct uplink_input input = uplink_input_of(&job);
    return (uint64_t)input.symbols * input.count;
}

static int fit_time(struct iq *iq, const struct grant *grant)
{
    const struct phyd_pusch *pusch = &grant->job.pusch;
    double rate_hz = (15000 << pusch->numerology) * (double)pusch->grid.points;
    if (iq->sigmf.sample_rate_hz && fabs(iq->sigmf.sample_rate_hz / rate_hz - 1) > 1e-4)
        return bad_input("%s has %.0f samples a second, but fft_points and numerology make %.0f",
                         iq->samples.path, iq->sigmf.sample_rate_hz, rate_hz);
    int status = iq_as_time(iq, grant->antennas ? grant->antennas : 1);
    uint64_t needed = slot_samples(grant->job);
    if (status == STATUS_OK && grant->slot_start + needed > iq->antenna_samples)
        return bad_input("%s has %" PRIu64 " samples for each antenna, but the slot takes %" PRIu64
                         " from slot_start, which is %u",
                         iq->samples.path, iq->antenna_samples, needed, grant->slot_start);
    return status;
}

static int fit_grid(struct iq *iq, const struct grant *grant)
{
    unsigned prbs = grant->job.pusch.carrier_prbs;
    char reason[64];
    snprintf(reason, sizeof reason, "carrier_prbs is %u and the grant has no fft_points", prbs);
    return iq_as_grid(iq, NR_SLOT_SYMBOLS, prbs * NR_PRB_SUBCARRIERS, reason);
}

/* Leaves them alone if the file has no shape of its own. */
static int find_grid_prbs(const struct iq *iq, unsigned *prbs)
{
    const struct shape *shape = &iq->samples.shape;
    if (shape->rank == 1 || iq->sigmf.channels)
        return STATUS_OK;
    uint64_t subcarriers = shape_from_end(shape, 0);
    if (shape_from_end(shape, 1) != NR_SLOT_SYMBOLS || subcarriers % NR_PRB_SUBCARRIERS ||
        subcarriers / NR_PRB_SUBCARRIERS > PHYD_MAX_PRBS)
        return wrong_shape(&iq->samples,
                           "a grid must be (antennas, 14, subcarriers), with 12 subcarriers for "
                           "each of up to %d PRBs (for time samples, add fft_points to the grant)",
                           PHYD_MAX_PRBS);
    *prbs = (unsigned)(subcarriers / NR_PRB_SUBCARRIERS);
    return STATUS_OK;
}

static int open_weights(struct request *request)
{
    const struct phyd_pusch *pusch = &request->grants->job.pusch;
    if (!pusch->grid.points)
        return bad_input("--weights combines time samples, but %s has no fft_points (for a grid, "
                         "run phyctl beamform --combine first)",
                         request->grant_path);
    exit_unless_ok(output_add_input(request->combining.weights));
    exit_unless_ok(signal_weights_open(&request->combining, &request->weights, &request->upload));
    if (request->upload.ports > PHYD_MAX_UPLINK_ANTENNAS)
        return wrong_shape(&request->weights,
                           "that makes %u ports, and the receiver takes up to %d",
                           request->upload.ports, PHYD_MAX_UPLINK_ANTENNAS);
    for (unsigned round = 0; round < request->inputs.count; round++)
        request->grants[round].antennas = request->upload.antennas;
    return signal_weights_spread(&request->combining, &request->weights,
                                 pusch->carrier_prbs * NR_PRB_SUBCARRIERS, &request->upload);
}

static int take_antennas(const struct request *request, const struct key_file *file,
                         const struct iq *iq, struct grant *grant)
{
    const struct phyd_weights *upload = &request->upload;
    if (!request->combining.weights)
        return iq->antennas > PHYD_MAX_UPLINK_ANTENNAS
                   ? wrong_shape(&iq->samples,
                                 "that makes %u antennas, and the limit is %d without --weights",
                                 iq->antennas, PHYD_MAX_UPLINK_ANTENNAS)
                   : grant_set_antennas(file, grant, iq->antennas, iq->samples.path);
    if (iq->antennas != upload->antennas)
        return wrong_shape(&iq->samples, "%s is for %u antenna%s", request->weights.path,
                           upload->antennas, plural(upload->antennas));
    struct phyd_pusch *pusch = &grant->job.pusch;
    pusch->flags |= PHYD_PUSCH_COMBINE | (request->combining.conjugate ? PHYD_PUSCH_CONJUGATE : 0);
    pusch->radio_antennas = upload->antennas;
    pusch->weights_id = upload->id;
    return grant_set_antennas(file, grant, upload->ports, request->weights.path);
}

static void read_inputs(struct request *request)
{
    struct grant_use use = {.rounds = request->inputs.count};
    struct key_file file;
    exit_unless_ok(keys_load(request->grant_path, &file));
    exit_unless_ok(keys_override(&file, "rv", request->rvs, use.rounds));
    exit_unless_ok(keys_override(&file, "slot", request->slots, use.rounds));
    for (unsigned round = 0; round < use.rounds; round++)
        exit_unless_ok(iq_open(request->inputs.at[round], &request->iq[round]));
    if (!keys_has(&file, "carrier_prbs") && !keys_has(&file, "fft_points"))
        exit_unless_ok(find_grid_prbs(&request->iq[0], &use.carrier_prbs));
    exit_unless_ok(grant_read(&file, use, request->grants));
    if (request->combining.weights)
        exit_unless_ok(open_weights(request));

    for (unsigned round = 0; round < use.rounds; round++) {
        struct iq *iq = &request->iq[round];
        struct grant *grant = &request->grants[round];
        grant->job.pusch.grid.format = (uint8_t)iq->samples.format;
        exit_unless_ok((grant->job.pusch.grid.points ? fit_time : fit_grid)(iq, grant));
        exit_unless_ok(take_antennas(request, &file, iq, grant));
    }
    json_decref(file.object);
}

/* The rounds' UCI comes first in the arena, with no gaps, as it does in its file. */
static uint64_t lay_out_jobs(struct request *request)
{
    uint64_t uci_bytes = 0, arena_bytes = 0;
    for (unsigned round = 0; round < request->inputs.count; round++) {
        struct phyd_job *job = &request->grants[round].job;
        uint64_t bytes = sizes_of(job).soft_bytes;
        if (bytes)
            job->pusch.uci = (struct phyd_span){uci_bytes, bytes};
        uci_bytes += bytes;
    }
    if (request->uci_path && !uci_bytes)
        exit(bad_input("--uci is given, but %s has no ack_len or csi1_len", request->grant_path));
    reserve_span(&arena_bytes, uci_bytes);
    for (unsigned round = 0; round < request->inputs.count; round++) {
        struct phyd_job *job = &request->grants[round].job;
        job->flags = PHYD_JOB_HAS_RNTI;
        job->rnti = job->pusch.rnti;
        job->pusch.effort = request->effort;
        job->pusch.max_iterations = request->max_iterations;
        reserve_job(&arena_bytes, job);
    }
    return arena_bytes;
}

/* Results */

static double snr_db(const struct phyd_pusch_result *result)
{
    return 10 * log10((double)result->signal_power / result->noise_power);
}

static void report_json(const struct request *request, unsigned round,
                        const struct timed_completion *done)
{
    const struct phyd_job *job = &request->grants[round].job;
    const struct phyd_pusch_result *result = &done->completion.pusch;
    struct phyd_sizes sizes = sizes_of(job);
    json_t *object =
        json_pack("{s:i, s:i, s:i, s:o, s:i, s:i}", "round", (int)round, "rv", job->pusch.rv,
                  "slot", job->pusch.slot, "file", json_text(request->inputs.at[round]), "antennas",
                  job->pusch.grid.antennas, "tbs_bits", (int)job->pusch.tbs);
    json_object_update_new(object, outcome_measurements_json(result));
    json_add(object, "{s:o, s:i, s:i, s:i}", "snr_db", json_finite(snr_db(result)), "ack_llrs",
             (int)sizes.ack_llrs, "csi1_llrs", (int)sizes.csi1_llrs, "csi2_llrs",
             (int)sizes.csi2_llrs);
    outcome_print_json(object, done);
}

static void report_text(const struct request *request, unsigned round,
                        const struct timed_completion *done)
{
    const struct phyd_job *job = &request->grants[round].job;
    const struct phyd_pusch_result *result = &done->completion.pusch;
    printf("round %u, rv %u, ", round, job->pusch.rv);
    print_text(request->inputs.at[round]);
    printf(": ");
    outcome_print(done);
    if (result->flags & PHYD_PUSCH_DTX) {
        puts("  no DM-RS was found (DTX)");
        return;
    }
    printf("  SINR %.1f dB, delay %.2f us (timing advance %u)", result->sinr_db, result->delay_us,
           result->timing_advance);
    if (result->flags & PHYD_PUSCH_HAS_CFO)
        printf(", frequency offset %+.0f Hz", result->cfo_hz);
    puts(result->flags & PHYD_PUSCH_RETRIED ? ", from a wider search" : "");
    struct phyd_sizes sizes = sizes_of(job);
    if (sizes.soft_bytes)
        printf("  UCI: %u LLRs of HARQ-ACK, %u of CSI part 1, %u of part 2\n", sizes.ack_llrs,
               sizes.csi1_llrs, sizes.csi2_llrs);
}

static enum file_kind uci_kind(const char *path)
{
    if (!has_extension(path, ".npy") && !has_extension(path, ".i16"))
        exit(bad_input("--uci is %s, but must end in .i16 or .npy", path));
    return file_kind_by_name(path);
}

/* UCI is written whether or not the block passed, since it has its own code. */
static int write_outputs(const struct request *request, const uint8_t *arena, unsigned rounds,
                         bool passed)
{
    const struct phyd_job *last = &request->grants[rounds - 1].job;
    struct output_file files[2];
    size_t count = 0, llrs = 0;
    if (passed)
        files[count++] =
            (struct output_file){request->output, arena + last->output.offset, last->output.bytes};
    struct array_file uci = {0};
    if (request->uci_path) {
        for (unsigned round = 0; round < rounds; round++)
            llrs += request->grants[round].job.pusch.uci.bytes / sizeof(int16_t);
        uci = array_file_new(uci_kind(request->uci_path) == FILE_NPY ? "<i2" : NULL,
                             &(struct shape){1, {llrs}}, sizeof(int16_t));
        memcpy(uci.values, arena, llrs * sizeof(int16_t));
        files[count++] = (struct output_file){request->uci_path, uci.bytes, uci.size};
    }
    int status = count ? output_write_all(files, count) : STATUS_OK;
    free(uci.bytes);
    if (status == STATUS_OK && !common_options.json && passed)
        print_line("wrote %u bits to %s", last->pusch.tbs, request->output);
    if (status == STATUS_OK && !common_options.json && request->uci_path)
        print_line("wrote %zu LLRs to %s", llrs, request->uci_path);
    return status;
}

static const char *advice(const struct phyd_completion *last)
{
    if (last->pusch.flags & PHYD_PUSCH_DTX)
        return "if the UE sent, check slot, rb_start and the DM-RS keys";
    if (!(last->pusch.flags & PHYD_PUSCH_HAS_CFO))
        return "the frequency offset could not be measured, since no hop has two DM-RS positions; "
               "if the SINR is enough, check that offset, rnti, n_id, the allocation, the coding "
               "and the UCI";
    return "if the SINR is enough, check rnti, n_id, the allocation, the coding and the UCI";
}

static int receive_rounds(const struct request *request, struct session *session)
{
    unsigned rounds = 0;
    struct timed_completion done;
    do {
        exit_unless_ok(session_run(session, &request->grants[rounds].job, &done));
        (common_options.json ? report_json : report_text)(request, rounds++, &done);
    } while (done.completion.status != PHYD_OK && rounds < request->inputs.count);

    bool passed = done.completion.status == PHYD_OK;
    int status = write_outputs(request, session->arena, rounds, passed);
    if (status != STATUS_OK || passed)
        return status;
    return check_failed("the block did not decode in %u round%s, so %s was not written (%s)",
                        rounds, plural(rounds), request->output, advice(&done.completion));
}

int command_pusch(int argc, char **argv)
{
    static struct request request = {.effort = PHYD_EFFORT_DEEP};
    parse_request(&request, argc, argv);
    read_inputs(&request);
    uint64_t arena_bytes = lay_out_jobs(&request);
    struct phyd_span weights_span =
        reserve_span(&arena_bytes, signal_weights_bytes(&request.upload));
    exit_unless_ok(output_check_bits(request.output, request.grants[0].job.output.bytes));
    if (request.uci_path)
        exit_unless_ok(output_check("--uci", request.uci_path, uci_kind(request.uci_path)));

    struct session session;
    exit_unless_ok(session_open_either(&session, arena_bytes, 1));
    if (request.combining.weights) {
        exit_unless_ok(
            signal_weights_upload(&session, &request.weights, &request.upload, weights_span));
        samples_close(&request.weights);
    }
    for (unsigned round = 0; round < request.inputs.count; round++) {
        const struct grant *grant = &request.grants[round];
        exit_unless_ok(iq_copy(&request.iq[round], grant->slot_start, slot_samples(grant->job),
                               session.arena + grant->job.input.offset));
        if (!common_options.json)
            iq_print_antennas(&request.iq[round]);
        iq_close(&request.iq[round]);
    }
    int status = receive_rounds(&request, &session);
    session_close(&session);
    return status;
}
