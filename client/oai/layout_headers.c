/* The slot interface of libldpc_phydlocal.so, which is compiled with the headers and the flags of
 * the user's own OAI. scripts/oai_flags.py sets each OAI_HAS_ macro to 0 or 1. */
#include "PHY/CODING/nrLDPC_coding/nrLDPC_coding_interface.h"

#include "client/oai/layout.h"

/* A member that has kept its name and changed its type must stop the build. */
#pragma GCC diagnostic error "-Wincompatible-pointer-types"
#pragma GCC diagnostic error "-Wint-conversion"

typedef nrLDPC_slot_decoding_parameters_t decode_slot;
typedef nrLDPC_slot_encoding_parameters_t encode_slot;
typedef nrLDPC_TB_decoding_parameters_t decode_block;
typedef nrLDPC_TB_encoding_parameters_t encode_block;

_Static_assert(__builtin_types_compatible_p(nrLDPC_coding_decoder_t, int32_t(decode_slot *)),
               "the decoder must take just a slot");
_Static_assert(__builtin_types_compatible_p(nrLDPC_coding_encoder_t, int32_t(encode_slot *)),
               "the encoder must take just a slot");

/* The members that both directions name alike. */
#define SLOT_OF(oai) ((struct layout_slot){(oai)->frame, (oai)->slot, (oai)->nb_TBs})
#define BLOCK_MEMBERS(oai)                                                                         \
    .source = (oai), .prbs = (oai)->nb_rb, .qm = (oai)->Qm, .mcs = (oai)->mcs,                     \
    .layers = (oai)->nb_layers, .rv = (oai)->rv_index, .coded_bits = (oai)->G,                     \
    .lbrm_bits = (oai)->tbslbrm, .block_bits = (oai)->K, .lifting = (oai)->Z,                      \
    .filler_bits = (oai)->F, .segment_count = (oai)->C

struct layout_slot layout_decode_slot(void *call)
{
    return SLOT_OF((decode_slot *)call);
}

struct layout_slot layout_encode_slot(void *call)
{
    return SLOT_OF((encode_slot *)call);
}

struct layout_block layout_decode_block(void *call, unsigned index)
{
    const decode_slot *slot = call;
    if (!slot->TBs)
        return (struct layout_block){0};
    decode_block *oai = &slot->TBs[index];
    return (struct layout_block){
        BLOCK_MEMBERS(oai), .tbs = oai->A, .harq_process = oai->harq_unique_pid,
        .max_iterations = oai->max_ldpc_iterations, .segments_passed = oai->processedSegments};
}

struct layout_block layout_encode_block(void *call, unsigned index)
{
    const encode_slot *slot = call;
    if (!slot->TBs)
        return (struct layout_block){0};
    encode_block *oai = &slot->TBs[index];
    return (struct layout_block){BLOCK_MEMBERS(oai), .output = oai->output};
}

struct layout_segment layout_decode_segment(const struct layout_block *block, unsigned index)
{
    decode_block *oai = block->source;
#if OAI_HAS_DECODE_SEGMENTS
    /* If OAI has been updated and this has not, a code rate may be here, and all of those are odd.
     */
    if (!oai->segments || (uintptr_t)oai->segments % 2)
        return (struct layout_segment){0};
    return (struct layout_segment){.coded_bits = oai->segments[index].E,
                                   .data = oai->segments[index].c,
                                   .llrs = oai->segments[index].llr,
                                   .soft_buffer = oai->segments[index].d,
                                   .new_data = oai->segments[index].d_to_be_cleared,
                                   .passed = &oai->segments[index].decodeSuccess};
#else
    struct layout_segment first = {.coded_bits = oai->E,
                                   .data = oai->c,
                                   .llrs = oai->llr,
                                   .soft_buffer = oai->d,
                                   .new_data = &oai->d_to_be_cleared,
                                   .passed = oai->decodeSuccess};
    return layout_flat_segment(block, first, oai->first_rE2, oai->E2, index);
#endif
}

struct layout_segment layout_encode_segment(const struct layout_block *block, unsigned index)
{
    const encode_block *oai = block->source;
    if (!oai->segments)
        return (struct layout_segment){0};
    return (struct layout_segment){.coded_bits = oai->segments[index].E,
                                   .data = oai->segments[index].c};
}

void layout_end_decode(void *call)
{
#if OAI_HAS_DONE
    const decode_slot *oai = call;
    if (oai->done)
        oai->done(oai->done_arg);
#else
    (void)call;
#endif
}

const char *layout_other_release(void *call, bool decodes)
{
    (void)call;
    (void)decodes;
    return NULL;
}
