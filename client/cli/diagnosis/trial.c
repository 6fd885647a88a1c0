#include "client/cli/diagnosis/trial.h"

#include <math.h>
#include <string.h>

#include "client/cli/diagnosis/reading.h"
#include "client/cli/diagnosis/tally.h"
#include "kernels/ldpc/arithmetic_deep.h"
#include "kernels/ldpc/model_bits.h"

enum {
    /* Noise gets any hypothesis accepted with a probability below 2^-this. */
    ACCEPTED_BITS = 20,
    /* The nth hypothesis takes 1/n of a share of that, and the sum of 1/n stays below 2^this. */
    HARMONIC_BITS = 5,
    /* For the receiver's own parameters, which stand unless the evidence is as poor as a CRC16's.
     */
    ACCEPTED_AS_GIVEN_BITS = 16,

    EDGES_A_VECTOR = 16,
    DEEP_WORK_FACTOR = 2,
    LLRS_A_UNIT_OF_WORK = 4,
};

static unsigned coding_changes(const struct phyd_ldpc *a, const struct phyd_ldpc *b)
{
    bool resized = a->tbs != b->tbs || a->filler_bits != b->filler_bits;
    bool limited = a->nref != b->nref || a->buffer_bits != b->buffer_bits;
    bool reseeded = a->flags != b->flags || a->scrambling_seed != b->scrambling_seed;
    return (a->rv != b->rv ? DIAGNOSIS_CHANGED_RV : 0) | (resized ? DIAGNOSIS_CHANGED_TBS : 0) |
           (a->base_graph != b->base_graph ? DIAGNOSIS_CHANGED_BASE_GRAPH : 0) |
           (a->qm != b->qm ? DIAGNOSIS_CHANGED_QM : 0) |
           (a->layers != b->layers ? DIAGNOSIS_CHANGED_LAYERS : 0) |
           (limited ? DIAGNOSIS_CHANGED_BUFFER : 0) | (reseeded ? DIAGNOSIS_CHANGED_SCRAMBLING : 0);
}

unsigned trial_changes(const struct inquiry *inquiry, const struct hypothesis *hypothesis)
{
    const struct hypothesis *given = &inquiry->given;
    bool fewer =
        hypothesis->rounds != given->rounds || hypothesis->with_soft_in != given->with_soft_in;
    unsigned changes =
        (hypothesis->iterations > given->iterations ? DIAGNOSIS_CHANGED_ITERATIONS : 0) |
        (hypothesis->deep && !given->deep ? DIAGNOSIS_CHANGED_EFFORT : 0) |
        (hypothesis->restoration ? DIAGNOSIS_CHANGED_SATURATED : 0) |
        (hypothesis->erases_outliers ? DIAGNOSIS_CHANGED_OUTLIERS : 0) |
        (hypothesis->inverted ? DIAGNOSIS_CHANGED_SIGN : 0) |
        (hypothesis->axes ? DIAGNOSIS_CHANGED_AXES : 0) |
        (hypothesis->leftover_seed ? DIAGNOSIS_CHANGED_SCRAMBLING : 0) |
        (fewer ? DIAGNOSIS_CHANGED_ROUNDS : 0);
    ROUNDS_FOREACH (round, hypothesis->rounds)
        changes |= coding_changes(&hypothesis->codings[round], &given->codings[round]);
    return changes;
}

unsigned trial_blocks(const struct hypothesis *hypothesis)
{
    struct ldpc_layout layout = {0};
    ROUNDS_FOREACH (round, hypothesis->rounds)
        if (!reading_layout(&hypothesis->codings[round], &layout))
            return 0;
    return layout.blocks;
}

/* Decoding */

uint64_t trial_iteration_work(const struct nr_code *code, unsigned soft_count)
{
    uint64_t edges = ldpc_graph_of(code->base_graph)->row_start[nr_rows_reached(code, soft_count)];
    return edges * divide_up(code->lifting, EDGES_A_VECTOR);
}

/* The task that adds a round to inquiry->soft. */
static struct ldpc_decode_task combining_task(struct inquiry *inquiry,
                                              const struct hypothesis *hypothesis, unsigned round,
                                              unsigned block)
{
    struct ldpc_decode_task task = reading_task(inquiry, hypothesis, round, block);
    if (hypothesis->inverted || hypothesis->axes || hypothesis->restoration ||
        hypothesis->erases_outliers || hypothesis->leftover_seed) {
        task.llrs = reading_llrs(inquiry, hypothesis, round, &task);
        task.block.flags = LDPC_LLR_I16;
    }
    task.soft = &inquiry->soft;
    task.soft_in = task.soft->bits;
    task.soft_in_count = (uint16_t)inquiry->soft_count;
    inquiry->soft_count = max_unsigned(inquiry->soft_count, task.soft_count);
    task.soft_count = (uint16_t)inquiry->soft_count;
    task.kept_bits = inquiry->bits;
    inquiry->work += task.block.coded_bits / LLRS_A_UNIT_OF_WORK;
    return task;
}

static struct ldpc_result run_pass(struct inquiry *inquiry, const struct ldpc_decode_task *task,
                                   uint16_t *unsatisfied)
{
    struct ldpc_result result = ldpc_cpu_trace(inquiry->cpu, task, unsatisfied);
    inquiry->transport_crc = result.transport_crc;
    inquiry->work += trial_iteration_work(&task->block.code, task->soft_count) * result.iterations *
                     (task->block.flags & LDPC_DEEP ? DEEP_WORK_FACTOR : 1);
    return result;
}

bool trial_decode(struct inquiry *inquiry, const struct hypothesis *hypothesis, unsigned block,
                  struct diagnosis_round_report *trace)
{
    inquiry->soft_count = hypothesis->with_soft_in ? inquiry->input->soft_in_count : 0;
    inquiry->soft.halvings = 0;
    if (hypothesis->with_soft_in)
        memcpy(inquiry->soft.bits, inquiry->input->soft_in, inquiry->soft_count * sizeof(int16_t));

    unsigned last = last_round(hypothesis->rounds);
    ROUNDS_FOREACH (round, hypothesis->rounds & ~(1U << last)) {
        struct ldpc_decode_task earlier = combining_task(inquiry, hypothesis, round, block);
        ldpc_cpu_combine(inquiry->cpu, &earlier);
    }
    struct ldpc_decode_task task = combining_task(inquiry, hypothesis, last, block);
    struct ldpc_result fast = run_pass(inquiry, &task, trace ? trace->unsatisfied : NULL);

    struct ldpc_result deep = {0};
    if (hypothesis->deep && fast.outcome != LDPC_PASSED && fast.iterations > 0) {
        task.block.flags |= LDPC_DEEP;
        task.soft_in_count = task.soft_count;
        task.soft = NULL;
        task.max_iterations = LDPC_DEEP_ITERATIONS;
        deep = run_pass(inquiry, &task, trace ? trace->unsatisfied + fast.iterations : NULL);
    }
    if (trace) {
        trace->fast_iterations = fast.iterations;
        trace->deep_iterations = deep.iterations;
    }
    return fast.outcome == LDPC_PASSED || deep.outcome == LDPC_PASSED;
}

/* Accepting */

/* Sets the finding's bits and signs from the block that has just passed. */
static void encode_again(struct inquiry *inquiry, struct nr_code code, struct finding *finding)
{
    code.buffer_bits = (uint16_t)nr_full_buffer_bits(&code);
    struct nr_selection all = nr_select(&code, 0);
    uint8_t coded[NR_MAX_BUFFER_BITS / 8];
    /* A task writes whole bytes only. */
    struct ldpc_encode_task task = {.block = {.code = code,
                                              .selection = all,
                                              .coded_bits = 8 * divide_up(all.slots, 8),
                                              .qm = 1},
                                    .input = inquiry->bits,
                                    .output = coded,
                                    .input_bits = (uint16_t)nr_data_bits(&code)};
    ldpc_cpu_encode(inquiry->cpu, &task);

    memset(finding->bits, 0, sizeof finding->bits);
    memcpy(finding->bits, inquiry->bits, divide_up(nr_data_bits(&code), 8));
    for (unsigned slot = 0; slot < all.slots; slot++)
        finding->signs[slot] = model_bit_at(coded, slot) ? -1 : 1;
}

static bool is_zeros(const struct finding *finding)
{
    static const uint8_t zeros[BLOCK_BYTES];
    return memcmp(finding->bits, zeros, sizeof zeros) == 0;
}

static bool is_scrambled(const struct hypothesis *hypothesis)
{
    return coding_of(hypothesis)->flags & PHYD_LDPC_SCRAMBLED || hypothesis->leftover_seed;
}

/* Scrambled bits are as often 1 as 0. LLRs that lean far to one side are no tosses of a coin, and
 * some seed will fit the lean that their rounds share. */
static bool offset_mimics_seed(const struct inquiry *inquiry, const struct hypothesis *hypothesis)
{
    const double far_share = 0.3, deviations = 6;
    bool leans = false;
    ROUNDS_FOREACH (round, hypothesis->rounds) {
        const struct diagnosis_round_report *report = &inquiry->result->rounds[round];
        leans |= fabs(report->mean) >
                 report->rms * fmax(far_share, deviations / sqrt(report->llr_count));
    }
    return leans && is_scrambled(hypothesis);
}

/* Zeros are a codeword of every size and redundancy version, so they can't tell those apart. And
 * sent unscrambled, they are no more than an offset on the LLRs. */
static bool zeros_prove_nothing(const struct finding *finding, unsigned changes)
{
    unsigned unproved = is_scrambled(&finding->hypothesis)
                            ? changes & (SIZE_CHANGES | DIAGNOSIS_CHANGED_RV)
                            : changes;
    return unproved && is_zeros(finding);
}

/* A block that is mostly padding has a codeword of mostly zeros, which a wrong coding can decode to
 * zeros alone. Then far more signs are against them than so clear a signal would have. */
static bool zeros_are_padding(const struct inquiry *inquiry, const struct finding *finding,
                              const struct tally *tally)
{
    const double clear_db = 3, many_errors = 0.15;
    const struct hypothesis *hypothesis = &finding->hypothesis;
    bool is_clear = coding_of(hypothesis)->qm <= 2;
    ROUNDS_FOREACH (round, hypothesis->rounds & inquiry->given.rounds)
        is_clear &= inquiry->shapes[round].snr.low_db >= clear_db;
    return is_clear && tally->errors > many_errors * tally->heard && is_zeros(finding);
}

/* By Markov's inequality, noise gives one codeword 2^b of evidence with a probability of at most
 * 2^-b. The decoder had every payload to choose from, and the search every hypothesis so far. */
bool trial_explains(struct inquiry *inquiry, const struct hypothesis *hypothesis)
{
    struct finding *finding = inquiry->spare;
    struct ldpc_layout layout;
    reading_layout(coding_of(hypothesis), &layout);
    finding->hypothesis = *hypothesis;
    encode_again(inquiry, layout.code, finding);

    struct tally tally = {0};
    for (unsigned slot = 0; slot < layout.selection.slots; slot++) {
        unsigned position = nr_slot_position(&layout.selection, slot);
        if (position < inquiry->soft_count)
            tally_add(&tally, inquiry->soft.bits[position] * finding->signs[slot]);
    }
    if (zeros_are_padding(inquiry, finding, &tally))
        return false;
    double payload_bits = nr_data_bits(&layout.code) - nr_crc_bits(layout.code.crc);
    finding->evidence_bits = tally_evidence_bits(&tally) - payload_bits;

    unsigned changes = trial_changes(inquiry, hypothesis);
    if (zeros_prove_nothing(finding, changes) ||
        (changes & DIAGNOSIS_CHANGED_SCRAMBLING && offset_mimics_seed(inquiry, hypothesis)))
        return false;
    if (changes & ~DECODER_CHANGES || inquiry->input->earlier_hypotheses) {
        finding->evidence_bits -= log2((double)inquiry->result->hypotheses) + HARMONIC_BITS;
        inquiry->has_suspect |= changes & DIAGNOSIS_CHANGED_SCRAMBLING &&
                                finding->evidence_bits > 0 &&
                                finding->evidence_bits < ACCEPTED_BITS;
        return finding->evidence_bits >= ACCEPTED_BITS;
    }
    /* No block has more evidence than it has redundancy. */
    return finding->evidence_bits >= fmin(ACCEPTED_AS_GIVEN_BITS, (tally.heard - payload_bits) / 3);
}

/* Decodes every block into the finding's payload, and checks the transport block's CRC. */
static bool decode_whole(struct inquiry *inquiry, struct finding *finding)
{
    const struct phyd_ldpc *coding = coding_of(&finding->hypothesis);
    struct ldpc_layout layout;
    reading_layout(coding, &layout);
    unsigned segment_bits = nr_data_bits(&layout.code) - nr_crc_bits(layout.code.crc);
    finding->payload_bytes = divide_up(coding->tbs ? coding->tbs : segment_bits, 8);
    memset(finding->payload, 0, divide_up(layout.blocks * segment_bits, 8));

    struct transport_crc_shift shift;
    transport_crc_shift_init(&shift, segment_bits);
    uint32_t crc = 0;
    for (size_t block = 0, at = 0; block < layout.blocks; block++) {
        if (layout.blocks > 1 && !trial_decode(inquiry, &finding->hypothesis, block, NULL))
            return false;
        crc = transport_crc_append(&shift, crc, inquiry->transport_crc);
        for (size_t bit = 0; bit < segment_bits; bit++, at++)
            finding->payload[at / 8] |= model_bit_at(inquiry->bits, bit) << (7 - at % 8);
    }
    return crc == 0;
}

/* One block proves that the bits were sent otherwise than given, unless some block passes as they
 * are. Any other change might have helped that block by chance. */
static bool one_block_proves(struct inquiry *inquiry, const struct hypothesis *hypothesis)
{
    unsigned changes = trial_changes(inquiry, hypothesis);
    inquiry->some_block_passes |= !(changes & (SENDING_CHANGES | DIAGNOSIS_CHANGED_ROUNDS));
    bool has_payload = inquiry->result->explained && inquiry->finding->whole;
    return changes & SENDING_CHANGES && !inquiry->some_block_passes && !has_payload;
}

bool trial_accept(struct inquiry *inquiry, const struct hypothesis *hypothesis)
{
    unsigned blocks = trial_blocks(hypothesis);
    if (blocks == 0)
        return false;
    struct finding *finding = inquiry->spare;
    finding->block = inquiry->screened_block * blocks / inquiry->result->blocks;
    if (!trial_decode(inquiry, hypothesis, finding->block, NULL) ||
        !trial_explains(inquiry, hypothesis))
        return false;
    finding->whole = decode_whole(inquiry, finding);
    if (!finding->whole && !one_block_proves(inquiry, hypothesis))
        return false;

    inquiry->spare = inquiry->finding;
    inquiry->finding = finding;
    inquiry->result->explained = true;
    return true;
}
