#include "client/cli/llr/rounds.h"

#include "client/cli/llr/llr.h"
#include "client/cli/llr/quantize.h"
#include "client/cli/report.h"

static bool is_matrix(const struct block_arguments *arguments)
{
    return arguments->coding.rounds > 1 && arguments->inputs.count == 1 &&
           has_extension(arguments->inputs.at[0], ".npy");
}

int llr_rounds_check(const struct block_arguments *arguments)
{
    unsigned rounds = arguments->coding.rounds;
    if (arguments->inputs.count == rounds || is_matrix(arguments))
        return STATUS_OK;
    return bad_input("--rv lists %u round%s, but the number of LLR files is %u (give one "
                     "redundancy version for each file, as in --rv 0,2 first.i16 second.i16)",
                     rounds, plural(rounds), arguments->inputs.count);
}

int llr_rounds_read(struct llr_rounds *rounds, const struct block_arguments *arguments,
                    uint32_t count)
{
    unsigned total = arguments->coding.rounds;
    *rounds = (struct llr_rounds){.arguments = arguments,
                                  .count = count,
                                  .llrs = allocate((size_t)count * total, sizeof(double))};
    int status = STATUS_OK;
    if (is_matrix(arguments))
        status = llr_read_rows(arguments->inputs.at[0], total, count, rounds->llrs);
    else
        for (size_t round = 0; status == STATUS_OK && round < total; round++)
            status = llr_read(arguments->inputs.at[round], count, rounds->llrs + round * count);
    if (status == STATUS_OK)
        rounds->exponent = quantize_exponent(rounds->llrs, count, total);
    return status;
}

const char *llr_rounds_path(const struct llr_rounds *rounds, unsigned round)
{
    return rounds->arguments->inputs.at[is_matrix(rounds->arguments) ? 0 : round];
}

void llr_rounds_quantize(const struct llr_rounds *rounds, unsigned round, int16_t *result)
{
    const char *path = llr_rounds_path(rounds, round);
    uint32_t count = rounds->count;
    struct quantize_loss loss =
        quantize(rounds->llrs + (size_t)round * count, count, rounds->exponent, result);
    if (loss.saturated > 0)
        complain("warning: %s: %u LLR%s far above the rest saturated at 16 bits", path,
                 loss.saturated, plural(loss.saturated));
    /* A few values close to zero are in every noisy round. */
    if (loss.zeroed > count / 10)
        complain("warning: %s: %u of %u LLRs rounded to zero (are all rounds on one scale?)", path,
                 loss.zeroed, count);
}
