#include "kernels/ldpc/work_piece.h"

#include <string.h>

#include "kernels/ldpc/model_bits.h"
#include "kernels/ldpc/work_blocks.h"

static struct phyd_span bytes_around(struct phyd_span span, struct bit_range bits)
{
    return (struct phyd_span){span.offset + bits.first / 8,
                              divide_up(bits.first % 8 + bits.count, 8)};
}

bool ldpc_piece_pick(const struct phyd_job *job, uint32_t random, struct job_piece *piece)
{
    struct ldpc_work work;
    ldpc_work_init(&work, job, NULL, 1);
    if (!is_segmented(&work))
        return false;
    /* A bare payload lacks the transport block's CRC, which is a part of the last block. */
    unsigned block = random % (work.layout.blocks - !has_flag(&work, PHYD_LDPC_WITH_CRC));
    struct bit_range coded = coded_range(&work.layout, block);
    struct bit_range uncoded = uncoded_range(&work, block);
    unsigned llr_bits = job->ldpc.llr_format == PHYD_LLR_I16 ? 16 : 8;
    struct bit_range llrs = {coded.first * llr_bits, coded.count * llr_bits};
    bool decodes = ldpc_work_decodes(&work);

    *piece = (struct job_piece){.number = block};
    piece->spans.of[JOB_INPUT] = bytes_around(job->input, decodes ? llrs : uncoded);
    piece->spans.of[JOB_OUTPUT] = bytes_around(job->output, decodes ? uncoded : coded);
    return true;
}

void ldpc_piece_complete(const struct ldpc_work *work, unsigned block,
                         struct phyd_completion *completion)
{
    const struct ldpc_result *result = &work->results[block];
    completion->ldpc = (struct phyd_ldpc_result){.blocks = 1};
    completion->kind = ldpc_work_decodes(work) ? PHYD_LDPC_DECODE_BLOCK : PHYD_LDPC_ENCODE_BLOCK;
    if (!ldpc_work_decodes(work))
        return;
    completion->status = status_of_block(result);
    completion->ldpc.blocks_passed = result->outcome == LDPC_PASSED;
    completion->ldpc.iterations = result->iterations;
    /* What the job has left for its next round is not in the piece. */
    completion->ldpc.soft_count = (uint16_t)nr_selection_reach(
        &work->layout.selection, coded_range(&work->layout, block).count);
    if (!is_deep_block(work, block))
        completion->flags &= ~PHYD_DONE_DEEP;
    if (!is_due_deep(work, block))
        completion->flags &= ~PHYD_DONE_DEEP_SKIPPED;
}

static struct phyd_job block_job(const struct phyd_job *whole, const struct ldpc_block *block)
{
    struct phyd_job job = *whole;
    struct phyd_ldpc *ldpc = &job.ldpc;
    job.kind = ldpc_is_decode(whole) ? PHYD_LDPC_DECODE_BLOCK : PHYD_LDPC_ENCODE_BLOCK;
    ldpc->flags &= ~(uint32_t)(PHYD_LDPC_SCRAMBLED | PHYD_LDPC_HARQ | PHYD_LDPC_NEW_DATA);
    ldpc->tbs = ldpc->nref = ldpc->scrambling_seed = ldpc->harq_generation = 0;
    ldpc->harq_id = ldpc->layers = 0;
    ldpc->block_results = (struct phyd_span){0};
    ldpc->coded_bits = block->coded_bits;
    ldpc->crc = block->code.crc;
    ldpc->lifting = block->code.lifting;
    ldpc->filler_bits = block->code.filler_bits;
    ldpc->buffer_bits = block->code.buffer_bits;
    if (ldpc_is_decode(whole) && block->flags & LDPC_SCRAMBLED)
        ldpc->llr_format = PHYD_LLR_I16; /* an int8 can't hold a negated -128 */
    return job;
}

/* To the start of zeroed bytes, from those that bytes_around() gave. */
static void move_bits(uint8_t *to, const uint8_t *from, struct bit_range bits, bool lsb_first,
                      struct model_scrambler scrambler)
{
    unsigned order = lsb_first ? 0 : 7;
    for (uint32_t i = 0, at = bits.first % 8; i < bits.count; i++, at++) {
        unsigned bit = (from[at / 8] >> (at % 8 ^ order) ^ model_scrambler_next(&scrambler)) & 1;
        to[i / 8] |= (uint8_t)(bit << (i % 8 ^ order));
    }
}

/* A negated -32768 is 32767 in `llrs` and 1 in `soft`, whose sum the decoder takes. Returns how
 * many there are. */
static uint32_t descramble(int16_t *llrs, int16_t *soft, const void *from,
                           const struct ldpc_block *block)
{
    struct model_scrambler scrambler = model_scrambler_of(block);
    uint32_t carries = 0;
    for (uint32_t i = 0; i < block->coded_bits; i++) {
        int llr = block->flags & LDPC_LLR_I16 ? ((const int16_t *)from)[i]
                                              : (int)((const int8_t *)from)[i];
        llr = model_scrambler_next(&scrambler) ? -llr : llr;
        if (llr > INT16_MAX) {
            soft[model_position_sent(block, i)]++;
            carries++;
            llr--;
        }
        llrs[i] = (int16_t)llr;
    }
    return carries;
}

size_t ldpc_piece_isolate(struct capture_round *round, unsigned block, void *scratch,
                          size_t scratch_bytes)
{
    struct ldpc_work work;
    ldpc_work_init(&work, &round->job, NULL, 1);
    struct ldpc_block sent = block_of(&work, block);
    struct phyd_job job = block_job(&round->job, &sent);
    bool descrambles = ldpc_is_decode(&job) && sent.flags & LDPC_SCRAMBLED;
    if (descrambles)
        job.ldpc.soft_in.bytes =
            nr_selection_reach(&sent.selection, sent.coded_bits) * sizeof(int16_t);
    struct job_spans spans = job_spans_of(&job);
    size_t bytes = job_spans_pack(&spans, 0);
    if (bytes > scratch_bytes)
        return 0;

    uint8_t *base = memset(scratch, 0, bytes);
    uint8_t *input = base + spans.of[JOB_INPUT].offset;
    uint8_t *output = base + spans.of[JOB_OUTPUT].offset;
    const uint8_t *read = round->sections[JOB_INPUT].data;
    const uint8_t *written = round->sections[JOB_OUTPUT].data;
    struct bit_range uncoded = uncoded_range(&work, block);
    struct model_scrambler none = {0};
    uint32_t carries = 0;
    if (ldpc_is_decode(&job)) {
        move_bits(output, written, uncoded, false, none);
        if (descrambles)
            carries = descramble((int16_t *)input, (int16_t *)(base + spans.of[JOB_SOFT_IN].offset),
                                 read, &sent);
        else
            memcpy(input, read, spans.of[JOB_INPUT].bytes);
    } else {
        move_bits(input, read, uncoded, false, none);
        move_bits(output, written, coded_range(&work.layout, block), sent.flags & LDPC_LSB_FIRST,
                  model_scrambler_of(&sent));
    }
    /* A gain weighs the LLRs and not the soft bits, which are int16 too. */
    if (carries > INT16_MAX || (carries && job.ldpc.gain && job.ldpc.gain != PHYD_GAIN_ONE))
        return 0;
    if (!carries)
        spans.of[JOB_SOFT_IN] = job.ldpc.soft_in = (struct phyd_span){0};

    job_set_spans(&job, &spans);
    round->job = job;
    for (unsigned role = 0; role < JOB_SPAN_ROLES; role++)
        round->sections[role] = (struct capture_section){
            spans.of[role].bytes ? base + spans.of[role].offset : NULL, spans.of[role].bytes};
    return bytes;
}
