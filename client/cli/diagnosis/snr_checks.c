/* The likelihood of the signs under the code, by the chain rule: each copy of a bit, and then each
 * check, is scored against what came before it and then learnt from. That is one pass of belief
 * propagation, and it sees a signal several dB too weak to decode. */
#include <string.h>

#include "client/cli/diagnosis/checks.h"
#include "client/cli/diagnosis/reading.h"
#include "client/cli/diagnosis/snr.h"

enum {
    SCALE_POINTS = 8
};

/* An LLR that is not zero, weighed by its round's gain. */
struct sample {
    uint16_t bit;
    uint8_t bin;
    int8_t sign;
};

struct block_samples {
    struct nr_code code;
    unsigned reach, count;
    struct tally tally;
    float beliefs[MAX_CODEWORD_BITS]; /* each bit's mean as +1 or -1 */
    struct sample samples[];
};

/* A product of many factors near one, with few logarithms. */
struct log_product {
    double logs, pending;
};

static void multiply(struct log_product *product, float factor)
{
    const double far_from_one = 1e100;
    product->pending *= factor;
    if (product->pending > far_from_one || product->pending < 1 / far_from_one) {
        product->logs += log(product->pending);
        product->pending = 1;
    }
}

/* Two independent beliefs as one. It stays short of certainty, so that no check is impossible. */
static float joined(float a, float b)
{
    const float surest = 0.9999F;
    float both = (a + b) / (1 + a * b);
    both = both < surest ? both : surest;
    return both > -surest ? both : -surest;
}

/* Returns the check's probability over that of a toss of a coin. */
static float learn_from(float *beliefs, const struct check_walk *check)
{
    /* Below this a product changes nothing, and would soon be a slow denormal. */
    const float negligible = 1e-12F;
    float before[LDPC_MAX_DEGREE];
    float all = 1;
    for (unsigned i = 0; i < check->degree; i++) {
        before[i] = all;
        all *= beliefs[check->bits[i]];
        all = fabsf(all) < negligible ? 0 : all;
    }
    float after = 1;
    for (unsigned i = check->degree; i-- > 0 && fabsf(after) >= negligible;) {
        float own = beliefs[check->bits[i]];
        beliefs[check->bits[i]] = joined(own, before[i] * after);
        after *= own;
    }
    return 1 + all;
}

static double likelihood_at(void *context, double scale)
{
    struct block_samples *block = context;
    float certainties[TALLY_BINS];
    tally_certainties(scale, certainties);
    memset(block->beliefs, 0, NR_MAX_COLUMNS * sizeof(float) * block->code.lifting);

    struct log_product likelihood = {.pending = 1};
    for (unsigned i = 0; i < block->count; i++) {
        struct sample sample = block->samples[i];
        float belief = certainties[sample.bin] * (float)sample.sign;
        multiply(&likelihood, 1 + belief * block->beliefs[sample.bit]);
        block->beliefs[sample.bit] = joined(block->beliefs[sample.bit], belief);
    }
    for (struct check_walk walk = check_walk_of(&block->code, block->reach);
         check_walk_next(&walk);)
        multiply(&likelihood, learn_from(block->beliefs, &walk));
    return likelihood.logs + log(likelihood.pending);
}

static unsigned gain_of(const struct phyd_ldpc *coding)
{
    return coding->gain ? coding->gain : PHYD_GAIN_ONE;
}

/* `unit` takes a round's LLRs, times their gain, to within an int16. */
static void add_round(struct inquiry *inquiry, struct block_samples *block, unsigned round,
                      double unit)
{
    const struct hypothesis *given = &inquiry->given;
    struct ldpc_decode_task task =
        reading_task(inquiry, given, round, inquiry->result->traced_block);
    const int16_t *llrs = reading_llrs(inquiry, given, round, &task);
    const struct ldpc_block *sent = &task.block;
    block->code = sent->code;
    block->reach = max_unsigned(block->reach, task.soft_count);

    for (unsigned i = 0; i < min_unsigned(sent->coded_bits, SAMPLE_LLRS); i++) {
        int llr = (int)lrint(llrs[i] * unit * task.gain);
        tally_add(&block->tally, llr);
        if (llr)
            block->samples[block->count++] = (struct sample){.bit = (uint16_t)codeword_bit(sent, i),
                                                             .bin = (uint8_t)tally_bin(llr),
                                                             .sign = llr < 0 ? -1 : 1};
    }
}

static struct blind_estimate estimate_from(struct inquiry *inquiry, struct block_samples *block)
{
    struct scale_range range = tally_scales(&block->tally);
    struct peak scale =
        likelihood_peak((struct curve){likelihood_at, block}, range.from, range.to, SCALE_POINTS);
    unsigned qm = coding_of(&inquiry->given)->qm;
    bool clipped = snr_is_clipped(inquiry, inquiry->given.rounds);
    struct blind_estimate estimate = {
        .snr = snr_from_scale(inquiry, qm, &block->tally, scale, clipped),
        .evidence_nats = fmax(scale.height, 0),
        .clipping_loss_db = clipped ? snr_clipping_loss_db(inquiry, qm, &block->tally) : 0};
    estimate.snr.source = DIAGNOSIS_SNR_CHECKS;
    return estimate;
}

struct blind_estimate snr_from_checks(struct inquiry *inquiry)
{
    unsigned rounds = inquiry->given.rounds;
    struct blind_estimate estimate = {.snr = snr_unseen(-INFINITY)};
    struct block_samples *block =
        allocate(1, sizeof *block + sizeof(struct sample) * SAMPLE_LLRS * count_rounds(rounds));

    double largest = 0;
    ROUNDS_FOREACH (round, rounds)
        largest = fmax(largest, (double)inquiry->result->rounds[round].histogram_limit *
                                    gain_of(&inquiry->given.codings[round]));
    ROUNDS_FOREACH (round, rounds)
        add_round(inquiry, block, round, INT16_MAX / largest);
    if (block->count)
        estimate = estimate_from(inquiry, block);
    free(block);
    return estimate;
}
