#include "client/cli/diagnosis/reading.h"

#include <math.h>

#include "kernels/ldpc/work.h"

enum {
    RESTORED_LIMIT = 256 /* what the largest magnitude becomes, before any is raised */
};

struct phyd_job reading_job(const struct phyd_ldpc *coding)
{
    return (struct phyd_job){.kind = coding->tbs ? PHYD_LDPC_DECODE : PHYD_LDPC_DECODE_BLOCK,
                             .ldpc = *coding};
}

bool reading_layout(const struct phyd_ldpc *coding, struct ldpc_layout *layout)
{
    struct phyd_job job = reading_job(coding);
    return ldpc_layout_of(&job, layout) == PHYD_FIELD_NONE;
}

struct nr_code reading_code(const struct hypothesis *hypothesis)
{
    struct ldpc_layout layout;
    reading_layout(coding_of(hypothesis), &layout);
    return layout.code;
}

struct ldpc_decode_task reading_task(const struct inquiry *inquiry,
                                     const struct hypothesis *hypothesis, unsigned round,
                                     unsigned block)
{
    struct phyd_job job = reading_job(&hypothesis->codings[round]);
    job.ldpc.max_iterations = hypothesis->iterations;
    struct ldpc_work work;
    ldpc_work_init(&work, &job, (uint8_t *)inquiry->input->rounds[round].llrs, 0);
    struct ldpc_decode_task task = ldpc_work_decode_task(&work, block);
    task.output = NULL;
    task.output_first_bit = task.output_bits = 0;
    return task;
}

static void copy_llrs(int16_t *llrs, const struct diagnosis_round *round, size_t first,
                      size_t count, int sign)
{
    for (size_t i = 0; i < count; i++) {
        int llr = reading_raw(round, first + i);
        llrs[i] = (int16_t)(sign * (llr < -INT16_MAX ? -INT16_MAX : llr));
    }
}

/* A saturated LLR stands for a larger one, and the more so the stronger its level of the
 * constellation is. */
static void restore(const struct inquiry *inquiry, unsigned restoration, int saturation,
                    const struct ldpc_block *block)
{
    static const struct {
        float weakest, each_stronger;
    } factors[RESTORATIONS] = {{1.5F, 1}, {2.5F, 1}, {1.2F, 1.4F}, {2, 1.4F}, {1.2F, 2}, {2, 2}};

    float unit = (float)RESTORED_LIMIT / (float)inquiry->largest_magnitude;
    for (unsigned bit = 0; bit < block->qm; bit++) {
        unsigned weaker_levels = capacity_levels(block->qm) - 1 - bit / 2;
        float raised = unit * factors[restoration - 1].weakest *
                       powf(factors[restoration - 1].each_stronger, (float)weaker_levels);
        for (size_t i = bit; i < block->coded_bits; i += block->qm) {
            int llr = inquiry->llrs[i];
            bool saturated = saturation && abs(llr) >= saturation;
            inquiry->llrs[i] = (int16_t)lrintf((float)llr * (saturated ? raised : unit));
        }
    }
}

/* TS 38.211 5.1: even bits are of I and odd ones of Q, and the first two are their signs. */
static void change_axes(int16_t *llrs, const struct ldpc_block *block, unsigned axes)
{
    for (size_t i = 0; block->qm > 1 && i < block->coded_bits; i += 2) {
        bool exchanges = axes & DIAGNOSIS_EXCHANGES_I_AND_Q, are_signs = i % block->qm == 0;
        int of_i = llrs[i + exchanges], of_q = llrs[i + !exchanges];
        llrs[i] = (int16_t)(are_signs && axes & DIAGNOSIS_NEGATES_I ? -of_i : of_i);
        llrs[i + 1] = (int16_t)(are_signs && axes & DIAGNOSIS_NEGATES_Q ? -of_q : of_q);
    }
}

static void descramble(int16_t *llrs, unsigned count, struct scrambler scrambler)
{
    uint8_t sequence[BITS_ROOM(SEQUENCE_PIECE_BITS)];
    for (unsigned first = 0; first < count; first += SEQUENCE_PIECE_BITS) {
        unsigned piece = min_unsigned(count - first, SEQUENCE_PIECE_BITS);
        scrambling_generate(&scrambler, sequence, piece);
        for (unsigned i = 0; i < piece; i++)
            llrs[first + i] *= 1 - 2 * (sequence[i / 8] >> i % 8 & 1);
    }
}

const int16_t *reading_llrs(struct inquiry *inquiry, const struct hypothesis *hypothesis,
                            unsigned round, const struct ldpc_decode_task *task)
{
    const struct ldpc_block *block = &task->block;
    copy_llrs(inquiry->llrs, &inquiry->input->rounds[round], block->first_coded_bit,
              block->coded_bits, hypothesis->inverted >> round & 1 ? -1 : 1);
    if (hypothesis->axes)
        change_axes(inquiry->llrs, block, hypothesis->axes);
    int limit = hypothesis->erases_outliers ? inquiry->outlier_limit[round] : 0;
    for (size_t i = 0; limit && i < block->coded_bits; i++)
        if (abs(inquiry->llrs[i]) >= limit)
            inquiry->llrs[i] = 0;
    if (hypothesis->restoration)
        restore(inquiry, hypothesis->restoration, inquiry->saturation[round], block);

    bool scrambled = block->flags & LDPC_SCRAMBLED;
    if (scrambled || hypothesis->leftover_seed) {
        uint32_t seed = scrambled ? block->scrambling_seed : hypothesis->leftover_seed;
        struct scrambler scrambler =
            scrambling_start(&inquiry->jumps, seed, block->first_coded_bit);
        /* x1 is the same for every seed, so scrambling twice cancels it. */
        if (!scrambled)
            scrambler.x1 = 0;
        descramble(inquiry->llrs, block->coded_bits, scrambler);
    }
    return inquiry->llrs;
}

const int16_t *reading_selected(struct inquiry *inquiry, const struct hypothesis *hypothesis,
                                unsigned round, const struct ldpc_decode_task *task)
{
    const int16_t *llrs = reading_llrs(inquiry, hypothesis, round, task);
    size_t qm = task->block.qm;
    size_t symbols = task->block.coded_bits / qm;
    for (size_t bit = 0; bit < qm; bit++)
        for (size_t symbol = 0; symbol < symbols; symbol++)
            inquiry->selected[bit * symbols + symbol] = llrs[symbol * qm + bit];
    return inquiry->selected;
}

struct agreement reading_agreement(struct inquiry *inquiry, unsigned round)
{
    const struct finding *finding = inquiry->finding;
    struct hypothesis hypothesis = finding->hypothesis;
    hypothesis.restoration = 0;
    struct ldpc_decode_task task = reading_task(inquiry, &hypothesis, round, finding->block);
    const struct nr_selection *selection = &task.block.selection;
    struct agreement agreement = {.llrs = reading_selected(inquiry, &hypothesis, round, &task),
                                  .count = task.block.coded_bits};
    for (unsigned i = 0; i < agreement.count; i++) {
        inquiry->selected[i] *= finding->signs[(selection->first_slot + i) % selection->slots];
        tally_add(&agreement.tally, agreement.llrs[i]);
    }
    return agreement;
}
