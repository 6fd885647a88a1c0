#include "test/support/reception.h"

#include <math.h>

#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/work.h"
#include "test/support/check.h"
#include "test/support/coding.h"
#include "test/support/reference.h"

void add_round(struct diagnosis_input *input, struct awgn *channel, const uint8_t *payload,
               struct phyd_ldpc sent, struct phyd_ldpc taken)
{
    void *llrs = zeroed(sent.coded_bits * sizeof(int16_t));
    sent.llr_format = taken.llr_format;
    write_noisy_llrs(sent, payload, channel, llrs);
    input->rounds[input->round_count++] = (struct diagnosis_round){taken, llrs};
}

void free_rounds(struct diagnosis_input *input)
{
    for (unsigned round = 0; round < input->round_count; round++)
        free((void *)input->rounds[round].llrs);
    *input = (struct diagnosis_input){0};
}

void scale_round(struct diagnosis_round *round, double factor, int limit)
{
    for (uint32_t i = 0; i < round->coding.coded_bits; i++) {
        double llr = llr_at(&round->coding, round->llrs, i) * factor;
        set_llr(&round->coding, (void *)round->llrs, i, (int)lrint(fmax(fmin(llr, limit), -limit)));
    }
}

void descramble_round(struct diagnosis_round *round, uint32_t seed)
{
    /* Scrambled zeros are the sequence itself. */
    struct phyd_ldpc coding = round->coding;
    coding.flags = PHYD_LDPC_SCRAMBLED;
    coding.scrambling_seed = seed;
    uint8_t *zeros = zeroed(coding.tbs / 8);
    uint8_t *sequence = encode_locally(coding, zeros);
    for (uint32_t i = 0; i < coding.coded_bits; i++)
        if (bit_at(sequence, i))
            set_llr(&coding, (void *)round->llrs, i, -llr_at(&coding, round->llrs, i));
    free(sequence);
    free(zeros);
}

static bool decode_round(const struct diagnosis_round *round, struct ldpc_kept_block *kept,
                         struct ldpc_cpu *cpu)
{
    struct phyd_job job = decode_job_for(round->coding);
    struct phyd_sizes sizes = sizes_of(&job);
    job.input = (struct phyd_span){0, sizes.input_bytes};
    job.output = (struct phyd_span){sizes.input_bytes, sizes.output_bytes};
    uint8_t *arena = zeroed(sizes.input_bytes + sizes.output_bytes);
    memcpy(arena, round->llrs, sizes.input_bytes);

    struct ldpc_work work;
    ldpc_work_init(&work, &job, arena, LDPC_DEFAULT_ITERATIONS);
    work.kept = kept;
    for (unsigned block = 0; block < sizes.blocks; block++)
        kept[block].passed = false;
    struct phyd_completion completion = run_passes(&work, cpu);
    free(arena);
    return completion.status == PHYD_OK;
}

bool rounds_decode(const struct diagnosis_input *input)
{
    struct ldpc_cpu *cpu = ldpc_cpu_create(ISA_FASTEST);
    assert_non_null(cpu);
    struct soft_bits soft = {0};
    soft_bits_start(&soft, layout_of(input->rounds[0].coding).blocks);
    bool decodes = false;
    for (unsigned round = 0; round < input->round_count; round++)
        if (input->rounds[round].llrs)
            decodes = decode_round(&input->rounds[round], soft.blocks, cpu);
    soft_bits_end(&soft);
    ldpc_cpu_destroy(cpu);
    return decodes;
}
