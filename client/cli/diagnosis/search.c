/* What the searches share, and the hypotheses that leave the coding as it is. */
#include "client/cli/diagnosis/search.h"

#include "client/cli/diagnosis/reading.h"
#include "client/cli/diagnosis/trial.h"

/* Below this, weighing the saturated LLRs changes too little to be the remedy. */
static const double restorable_share = 0.2;

struct allowance search_allowance(const struct inquiry *inquiry)
{
    /* A million of work is a few milliseconds. Large blocks get a number of fast passes instead. */
    static const struct {
        uint64_t work, passes;
    } depths[] = {[DIAGNOSIS_THOROUGH] = {32000000, 1024}, [DIAGNOSIS_QUICK] = {2400000, 96}};

    uint64_t pass = 0;
    ROUNDS_FOREACH (round, inquiry->given.rounds) {
        struct ldpc_decode_task task = reading_task(inquiry, &inquiry->given, round, 0);
        uint64_t work =
            LDPC_DEFAULT_ITERATIONS * trial_iteration_work(&task.block.code, task.soft_count);
        pass = work > pass ? work : pass;
    }
    uint64_t work = depths[inquiry->input->depth].passes * pass;
    if (work < depths[inquiry->input->depth].work)
        work = depths[inquiry->input->depth].work;
    return (struct allowance){.deep_until = inquiry->work + work / 3,
                              .fast_until = inquiry->work + work,
                              .about_hypotheses = (unsigned)(work / (pass + 1)) + 1};
}

bool search_try_counted(struct inquiry *inquiry, const struct allowance *allowance,
                        struct hypothesis *hypothesis)
{
    if (allowance && !search_may_go_on(inquiry, allowance))
        return false;
    hypothesis->iterations =
        (uint8_t)max_unsigned(inquiry->given.iterations, LDPC_DEFAULT_ITERATIONS);
    hypothesis->deep = !allowance || inquiry->work < allowance->deep_until;
    inquiry->result->decodes++;
    return trial_accept(inquiry, hypothesis);
}

bool search_try(struct inquiry *inquiry, const struct allowance *allowance,
                struct hypothesis *hypothesis)
{
    if ((allowance && !search_may_go_on(inquiry, allowance)) ||
        !(trial_changes(inquiry, hypothesis) & ~DECODER_CHANGES) || trial_blocks(hypothesis) == 0)
        return false;
    inquiry->result->hypotheses++;
    return search_try_counted(inquiry, allowance, hypothesis);
}

static bool try_effort(struct inquiry *inquiry, unsigned iterations, bool deep)
{
    struct hypothesis hypothesis = inquiry->given;
    hypothesis.iterations = (uint8_t)max_unsigned(hypothesis.iterations, iterations);
    hypothesis.deep = deep;
    if (!trial_changes(inquiry, &hypothesis))
        return false;
    inquiry->result->hypotheses++;
    inquiry->result->decodes++;
    return trial_accept(inquiry, &hypothesis);
}

bool search_effort(struct inquiry *inquiry)
{
    bool deep = inquiry->given.deep;
    return try_effort(inquiry, LDPC_DEFAULT_ITERATIONS, deep) ||
           try_effort(inquiry, PHYD_MAX_ITERATIONS, deep) || try_effort(inquiry, 0, true);
}

bool search_sign(struct inquiry *inquiry)
{
    struct hypothesis hypothesis = inquiry->given;
    hypothesis.inverted = hypothesis.rounds;
    return search_try(inquiry, NULL, &hypothesis);
}

bool search_saturation(struct inquiry *inquiry)
{
    struct hypothesis hypothesis = inquiry->given;
    if (hypothesis.with_soft_in)
        return false;
    bool restorable = false;
    ROUNDS_FOREACH (round, hypothesis.rounds)
        restorable |= inquiry->result->rounds[round].saturated_share >= restorable_share;
    while (restorable && ++hypothesis.restoration <= RESTORATIONS)
        if (search_try(inquiry, NULL, &hypothesis))
            return true;
    return false;
}

bool search_outliers(struct inquiry *inquiry)
{
    struct hypothesis hypothesis = inquiry->given;
    ROUNDS_FOREACH (round, hypothesis.rounds)
        hypothesis.erases_outliers |= inquiry->outlier_limit[round] != 0;
    return search_try(inquiry, NULL, &hypothesis);
}
