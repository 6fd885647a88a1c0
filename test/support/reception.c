#include "test/support/reception.h"

#include <math.h>

#include "kernels/ldpc/arithmetic.h"
#include "kernels/ldpc/work.h"
#include "test/support/check.h"
#include "test/support/coding.h"

void add_round(struct diagnosis_input *input, struct awgn *channel, const uint8_t *payload,
               struct phyd_ldpc sent, struct phyd_ldpc taken)
{
    uint8_t *coded = encode_locally(sent, payload);
    void *llrs = zeroed(sent.coded_bits * sizeof(int16_t));
    if (taken.llr_format == PHYD_LLR_I16)
        awgn_send_i16(channel, coded, sent.coded_bits, llrs);
    else
        awgn_send_i8(channel, coded, sent.coded_bits, llrs);
    free(coded);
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
        if (sequence[i / 8] >> (7 - i % 8) & 1)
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
    struct phyd_completion completion = {0};
    ldpc_work_init(&work, &job, arena, LDPC_DEFAULT_ITERATIONS);
    work.kept = kept;
    for (unsigned block = 0; block < sizes.blocks; block++)
        kept[block].passed = false;
    run_passes(&work, cpu, &completion);
    free(arena);
    return completion.status == PHYD_OK;
}

bool rounds_decode(const struct diagnosis_input *input)
{
    size_t blocks = layout_of(input->rounds[0].coding).blocks;
    struct ldpc_cpu *cpu = ldpc_cpu_create(ISA_FASTEST);
    uint8_t *pages = aligned_alloc(64, blocks * LDPC_PAGE_BYTES);
    assert_true(cpu && pages);
    struct ldpc_kept_block kept[NR_MAX_BLOCKS] = {0};
    for (size_t block = 0; block < blocks; block++)
        kept[block].page = pages + block * LDPC_PAGE_BYTES;

    bool decodes = false;
    for (unsigned round = 0; round < input->round_count; round++)
        if (input->rounds[round].llrs)
            decodes = decode_round(&input->rounds[round], kept, cpu);
    free(pages);
    ldpc_cpu_destroy(cpu);
    return decodes;
}
