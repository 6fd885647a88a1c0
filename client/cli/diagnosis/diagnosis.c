/* The course of a diagnosis: measure the rounds, decode as the receiver did, search, and judge. */
#include "client/cli/diagnosis/diagnosis.h"

#include <errno.h>
#include <string.h>

#include "client/cli/diagnosis/fit.h"
#include "client/cli/diagnosis/reading.h"
#include "client/cli/diagnosis/search.h"
#include "client/cli/diagnosis/statistics.h"
#include "client/cli/diagnosis/trial.h"
#include "client/cli/diagnosis/verdict.h"
#include "client/cli/local.h"

enum {
    /* With this much evidence from the checks, the scrambling is right. */
    PROVED_NATS = 40
};

/* The input */

/* Only what decides the result, so that two codings can be compared. */
static struct phyd_ldpc plain_coding(struct phyd_ldpc coding)
{
    coding.flags &= PHYD_LDPC_SCRAMBLED;
    coding.harq_id = coding.harq_generation = 0;
    coding.block_results = coding.soft_in = coding.soft_out = (struct phyd_span){0};
    return coding;
}

static bool is_valid(const struct diagnosis_input *input)
{
    if (input->round_count > DIAGNOSIS_MAX_ROUNDS || input->depth > DIAGNOSIS_AS_GIVEN)
        return false;
    struct ldpc_layout first = {0};
    uint32_t tbs = 0;
    for (unsigned round = 0; round < input->round_count; round++) {
        if (!input->rounds[round].llrs)
            continue;
        struct phyd_ldpc coding = plain_coding(input->rounds[round].coding);
        struct phyd_job job = reading_job(&coding);
        struct phyd_sizes sizes;
        struct ldpc_layout layout;
        if (phyd_job_sizes(&job, &sizes) != PHYD_FIELD_NONE || !reading_layout(&coding, &layout))
            return false;
        if (first.blocks == 0) {
            first = layout;
            tbs = coding.tbs;
        }
        if (coding.tbs != tbs || memcmp(&layout.code, &first.code, sizeof layout.code) != 0)
            return false;
    }
    return first.blocks > 0 &&
           (!input->soft_in || (!tbs && input->soft_in_count <= first.code.buffer_bits));
}

/* The receiver's decoder as it was in that round. */
static void take_effort(struct hypothesis *hypothesis, unsigned round)
{
    const struct phyd_ldpc *coding = &hypothesis->codings[round];
    hypothesis->iterations =
        coding->max_iterations ? coding->max_iterations : LDPC_DEFAULT_ITERATIONS;
    hypothesis->deep = coding->effort == PHYD_EFFORT_DEEP;
}

/* Sets inquiry->given. Returns the rounds that are not missing. */
static unsigned measure_rounds(struct inquiry *inquiry)
{
    const struct diagnosis_input *input = inquiry->input;
    struct hypothesis *given = &inquiry->given;
    unsigned present = 0;
    for (unsigned round = 0; round < input->round_count; round++) {
        if (!input->rounds[round].llrs)
            continue;
        struct diagnosis_round_report *report = &inquiry->result->rounds[round];
        present |= 1U << round;
        given->codings[round] = plain_coding(input->rounds[round].coding);
        take_effort(given, round);
        report->corrected = input->rounds[round].coding;
        inquiry->saturation[round] = statistics_of_round(&input->rounds[round], report);
        report->snr = snr_unseen(-INFINITY);
        if (report->histogram_limit == 0)
            continue;
        given->rounds |= 1U << round;
        report->snr = snr_of_round(inquiry, round);
        inquiry->outlier_limit[round] = statistics_of_outliers(&input->rounds[round], report);
        if (report->histogram_limit > inquiry->largest_magnitude)
            inquiry->largest_magnitude = report->histogram_limit;
    }
    given->with_soft_in = input->soft_in && input->soft_in_count > 0;
    return present;
}

/* As the receiver did */

static int64_t loudness_of(const struct inquiry *inquiry)
{
    int64_t sum = 0;
    for (unsigned i = 0; i < inquiry->soft_count; i++)
        sum += abs(inquiry->soft.bits[i]);
    return sum << inquiry->soft.halvings;
}

static void decode_as_given(struct inquiry *inquiry)
{
    struct diagnosis *result = inquiry->result;
    int64_t loudest = -1;
    for (unsigned block = 0; block < result->blocks; block++) {
        if (trial_decode(inquiry, &inquiry->given, block, NULL)) {
            result->blocks_passed++;
            continue;
        }
        int64_t loudness = loudness_of(inquiry);
        if (loudest < 0)
            result->traced_block = block;
        if (loudness > loudest) {
            loudest = loudness;
            inquiry->screened_block = block;
        }
    }
    result->hypotheses = inquiry->input->earlier_hypotheses + 1;
    result->decodes = 1;
    inquiry->some_block_passes = result->blocks > 1 && result->blocks_passed > 0;
    if (result->blocks_passed < result->blocks || trial_accept(inquiry, &inquiry->given))
        return;
    result->passed_by_luck = result->blocks == 1;
    result->blocks_passed = result->passed_by_luck ? 0 : result->blocks_passed;
}

static bool every_block_passes(struct inquiry *inquiry, const struct hypothesis *hypothesis)
{
    for (unsigned block = 0; block < inquiry->result->blocks; block++)
        if (!trial_decode(inquiry, hypothesis, block, NULL))
            return false;
    return true;
}

static void trace_rounds(struct inquiry *inquiry, unsigned present)
{
    struct diagnosis *result = inquiry->result;
    ROUNDS_FOREACH (round, present) {
        struct diagnosis_round_report *report = &result->rounds[round];
        struct hypothesis so_far = inquiry->given;
        so_far.rounds = present & ((2U << round) - 1);
        take_effort(&so_far, round);
        report->passed = trial_decode(inquiry, &so_far, result->traced_block, report);
        if (report->passed && !result->decoded_after && every_block_passes(inquiry, &so_far))
            result->decoded_after = round + 1;
    }
}

/* The search */

/* Rounds of one version repeat each other whatever the scrambling, so their checks prove nothing.
 */
static bool scrambling_is_proved(const struct inquiry *inquiry, const struct blind_estimate *checks)
{
    unsigned versions = 0;
    ROUNDS_FOREACH (round, inquiry->given.rounds)
        versions |= 1U << inquiry->given.codings[round].rv;
    return inquiry->some_block_passes ||
           (checks->evidence_nats >= PROVED_NATS &&
            count_rounds(versions) == count_rounds(inquiry->given.rounds));
}

/* Small families go first: each hypothesis raises the evidence that later ones need. */
static bool search_coding(struct inquiry *inquiry)
{
    return search_effort(inquiry) || search_sign(inquiry) || search_rv_orders(inquiry) ||
           search_subsets(inquiry) || search_outliers(inquiry) || search_modulation(inquiry) ||
           search_saturation(inquiry) || search_every_rv(inquiry) ||
           (!inquiry->some_block_passes && search_size(inquiry)) || search_buffer(inquiry);
}

/* A round of noise can bury the evidence for a block that the receiver rightly passed. */
static void take_back_luck(struct inquiry *inquiry)
{
    struct diagnosis *result = inquiry->result;
    struct finding *finding = inquiry->finding;
    struct nr_code code = reading_code(&inquiry->given);
    if (!result->passed_by_luck || trial_changes(inquiry, &finding->hypothesis) & SENDING_CHANGES ||
        !trial_decode(inquiry, &inquiry->given, 0, NULL) ||
        memcmp(inquiry->bits, finding->bits, nr_data_bits(&code) / 8) != 0)
        return;
    result->passed_by_luck = false;
    result->blocks_passed = result->blocks;
    finding->hypothesis = inquiry->given;
}

/* Gives a verdict, or else leaves a finding that has been fitted to the rounds. */
static void search(struct inquiry *inquiry)
{
    bool is_found = (inquiry->result->explained || search_coding(inquiry)) && fit_rounds(inquiry);
    if (search_axes(inquiry))
        is_found = fit_rounds(inquiry);
    if (is_found) {
        take_back_luck(inquiry);
        return;
    }
    struct blind_estimate checks = snr_from_checks(inquiry);
    if (scrambling_is_proved(inquiry, &checks) || !search_scrambling(inquiry) ||
        !fit_rounds(inquiry))
        verdict_of_signal(inquiry, &checks);
}

/* The answer */

static void report_corrections(struct inquiry *inquiry, unsigned present)
{
    struct diagnosis *result = inquiry->result;
    const struct hypothesis *found = &inquiry->finding->hypothesis;
    ROUNDS_FOREACH (round, present) {
        struct diagnosis_round_report *report = &result->rounds[round];
        bool heard = inquiry->given.rounds >> round & 1;
        const struct phyd_ldpc *own = heard ? &found->codings[round] : coding_of(found);
        struct phyd_ldpc *corrected = &report->corrected;
        corrected->tbs = own->tbs;
        corrected->base_graph = own->base_graph;
        corrected->filler_bits = own->filler_bits;
        corrected->nref = own->nref;
        corrected->buffer_bits = own->buffer_bits;
        corrected->flags = (corrected->flags & ~PHYD_LDPC_SCRAMBLED) | own->flags;
        corrected->scrambling_seed = own->scrambling_seed;
        if (heard) {
            corrected->qm = own->qm;
            corrected->layers = own->layers;
            corrected->rv = own->rv;
        }
        if (result->changes & DIAGNOSIS_CHANGED_ITERATIONS)
            corrected->max_iterations = found->iterations;
        if (result->changes & DIAGNOSIS_CHANGED_EFFORT)
            corrected->effort = PHYD_EFFORT_DEEP;
        report->inverted = found->inverted >> round & 1;
        report->left_out = heard && !(found->rounds >> round & 1);
    }
    result->axes = found->axes;
    result->soft_in_left_out = inquiry->given.with_soft_in && !found->with_soft_in;
    if (result->changes & DIAGNOSIS_CHANGED_SCRAMBLING)
        result->scrambling = search_scrambling_fault(inquiry);
}

static void report_finding(struct inquiry *inquiry, unsigned present)
{
    struct diagnosis *result = inquiry->result;
    const struct finding *finding = inquiry->finding;
    if (trial_changes(inquiry, &finding->hypothesis) & ~DECODER_CHANGES)
        result->needed_db = snr_needed_db(inquiry, &finding->hypothesis);
    verdict_of_finding(inquiry);
    if (result->verdict == DIAGNOSIS_DECODES)
        result->changes = 0;
    else
        report_corrections(inquiry, present);

    result->evidence_bits = finding->evidence_bits;
    if (finding->whole) {
        result->payload = allocate(finding->payload_bytes, 1);
        result->payload_bytes = finding->payload_bytes;
        memcpy(result->payload, finding->payload, finding->payload_bytes);
    }
}

static void inquire(struct inquiry *inquiry)
{
    struct diagnosis *result = inquiry->result;
    unsigned present = measure_rounds(inquiry);
    bool silent = inquiry->given.rounds == 0;
    if (silent)
        inquiry->given.rounds = present;

    struct ldpc_layout layout;
    reading_layout(coding_of(&inquiry->given), &layout);
    result->blocks = layout.blocks;
    result->core_checks = NR_CORE_ROWS * layout.code.lifting;
    result->needed_db = snr_needed_db(inquiry, &inquiry->given);
    decode_as_given(inquiry);
    trace_rounds(inquiry, present);

    if (!result->explained && silent) {
        result->verdict = DIAGNOSIS_NO_SIGNAL;
        result->snr = snr_unseen(-INFINITY);
    } else if (inquiry->input->depth == DIAGNOSIS_AS_GIVEN) {
        result->verdict = DIAGNOSIS_UNDETERMINED;
        result->snr = snr_unseen(INFINITY);
    } else {
        search(inquiry);
    }
    if (result->explained)
        report_finding(inquiry, present);
    else
        result->rvs_that_decode_alone = snr_rvs_that_decode_alone(inquiry, first_round(present));
    if (result->verdict != DIAGNOSIS_DECODES)
        result->decoded_after = 0;
}

static struct inquiry *create(const struct diagnosis_input *input, struct diagnosis *result)
{
    struct inquiry *inquiry = aligned_alloc(_Alignof(struct inquiry), sizeof *inquiry);
    if (!inquiry)
        out_of_memory();
    memset(inquiry, 0, sizeof *inquiry);
    inquiry->input = input;
    inquiry->result = result;
    inquiry->finding = &inquiry->findings[0];
    inquiry->spare = &inquiry->findings[1];
    scrambling_init(&inquiry->jumps);

    size_t longest = 1;
    for (unsigned round = 0; round < input->round_count; round++)
        if (input->rounds[round].llrs)
            longest = max_unsigned(longest, input->rounds[round].coding.coded_bits);
    inquiry->cpu = local_cpu();
    inquiry->llrs = allocate(2 * longest, sizeof *inquiry->llrs);
    inquiry->selected = inquiry->llrs + longest;
    return inquiry;
}

int diagnose(const struct diagnosis_input *input, struct diagnosis *result)
{
    if (!is_valid(input))
        return -EINVAL;
    *result = (struct diagnosis){0};
    struct inquiry *inquiry = create(input, result);
    inquire(inquiry);
    ldpc_cpu_destroy(inquiry->cpu);
    free(inquiry->llrs);
    free(inquiry);
    return 0;
}

void diagnosis_release(struct diagnosis *result)
{
    free(result->payload);
    result->payload = NULL;
    result->payload_bytes = 0;
}
