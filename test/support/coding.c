#include "test/support/coding.h"

#include <inttypes.h>

#include "kernels/awgn/awgn.h"
#include "kernels/job/run.h"
#include "kernels/ldpc/work.h"
#include "test/support/check.h"
#include "test/support/reference.h"

const struct phyd_ldpc msg3_coding = {
    .tbs = 56, .coded_bits = 864, .base_graph = 2, .qm = 2, .layers = 1};

struct phyd_ldpc qpsk_block(uint32_t tbs, unsigned base_graph, uint32_t coded_bits)
{
    return (struct phyd_ldpc){.tbs = tbs,
                              .coded_bits = coded_bits,
                              .base_graph = (uint8_t)base_graph,
                              .qm = 2,
                              .layers = 1};
}

struct phyd_ldpc harq_round(struct phyd_ldpc coding, unsigned round)
{
    static const uint8_t versions[] = {0, 2, 3, 1};
    coding.flags &= ~(uint32_t)PHYD_LDPC_NEW_DATA;
    coding.flags |= PHYD_LDPC_HARQ | (round == 0 ? PHYD_LDPC_NEW_DATA : 0);
    coding.rv = versions[round % COUNT_OF(versions)];
    return coding;
}

struct phyd_job encode_job_for(struct phyd_ldpc coding)
{
    return (struct phyd_job){
        .kind = coding.tbs ? PHYD_LDPC_ENCODE : PHYD_LDPC_ENCODE_BLOCK,
        .ldpc = {.flags = coding.flags &
                          (PHYD_LDPC_SCRAMBLED | PHYD_LDPC_WITH_CRC | PHYD_LDPC_LSB_FIRST),
                 .tbs = coding.tbs,
                 .coded_bits = coding.coded_bits,
                 .nref = coding.nref,
                 .scrambling_seed = coding.scrambling_seed,
                 .base_graph = coding.base_graph,
                 .qm = coding.qm,
                 .layers = coding.layers,
                 .rv = coding.rv,
                 .crc = coding.crc,
                 .lifting = coding.lifting,
                 .filler_bits = coding.filler_bits,
                 .buffer_bits = coding.buffer_bits}};
}

struct phyd_job decode_job_for(struct phyd_ldpc coding)
{
    return (struct phyd_job){.kind = coding.tbs ? PHYD_LDPC_DECODE : PHYD_LDPC_DECODE_BLOCK,
                             .ldpc = coding};
}

struct phyd_sizes sizes_of(const struct phyd_job *job)
{
    struct phyd_sizes sizes = {0};
    assert_string_equal(phyd_field_name(phyd_job_sizes(job, &sizes)), "none");
    return sizes;
}

struct ldpc_layout layout_of(struct phyd_ldpc coding)
{
    struct phyd_job job = decode_job_for(coding);
    struct ldpc_layout layout = {0};
    assert_string_equal(phyd_field_name(ldpc_layout_of(&job, &layout)), "none");
    return layout;
}

uint8_t *random_payload(uint64_t *random, struct phyd_ldpc coding)
{
    struct nr_code code = layout_of(coding).code;
    unsigned bits = coding.tbs ? coding.tbs : nr_data_bits(&code) - nr_crc_bits(code.crc);
    uint8_t *payload = zeroed(bits / 8 + 4);
    awgn_random_bytes(random, payload, bits / 8 + 1);
    payload[bits / 8] &= (uint8_t)(0xff00 >> bits % 8);
    return payload;
}

uint8_t *segments_of(const uint8_t *payload, struct phyd_ldpc coding, bool damaged)
{
    uint8_t *attached = zeroed(coding.tbs / 8 + 3);
    memcpy(attached, payload, coding.tbs / 8);
    reference_attach_crc(attached, coding.tbs, coding.tbs > 3824 ? PHYD_CRC_24A : PHYD_CRC_16);
    if (damaged)
        flip_bit(attached, coding.tbs);

    struct ldpc_layout layout = layout_of(coding);
    uint8_t *segments = zeroed(layout.blocks * divide_up(nr_data_bits(&layout.code), 8));
    reference_segment(attached, coding.tbs, layout.blocks, segments);
    free(attached);
    return segments;
}

uint8_t *encode_locally(struct phyd_ldpc coding, const uint8_t *input)
{
    struct phyd_job job = encode_job_for(coding);
    struct phyd_sizes sizes = sizes_of(&job);
    job.output = (struct phyd_span){0, sizes.output_bytes};
    job.input = (struct phyd_span){sizes.output_bytes, sizes.input_bytes};
    size_t bytes = sizes.output_bytes + sizes.input_bytes;
    uint8_t *arena = zeroed(bytes);
    memcpy(arena + job.input.offset, input, job.input.bytes);

    static struct ldpc_cpu *cpu;
    if (!cpu)
        cpu = ldpc_cpu_create(ISA_FASTEST);
    assert_non_null(cpu);
    assert_int_equal(job_run_alone(&(struct cpu_workspace){.ldpc = cpu}, &job, arena, bytes).status,
                     PHYD_OK);
    return arena;
}

int llr_at(const struct phyd_ldpc *coding, const void *llrs, uint32_t index)
{
    if (coding->llr_format == PHYD_LLR_I16)
        return ((const int16_t *)llrs)[index];
    return ((const int8_t *)llrs)[index];
}

void set_llr(const struct phyd_ldpc *coding, void *llrs, uint32_t index, int value)
{
    if (coding->llr_format == PHYD_LLR_I16)
        ((int16_t *)llrs)[index] = (int16_t)value;
    else
        ((int8_t *)llrs)[index] = (int8_t)value;
}

void write_noisy_llrs(struct phyd_ldpc coding, const uint8_t *input, struct awgn *channel,
                      void *llrs)
{
    uint8_t *codeword = encode_locally(coding, input);
    if (coding.llr_format == PHYD_LLR_I16)
        awgn_send_i16(channel, codeword, coding.coded_bits, llrs);
    else
        awgn_send_i8(channel, codeword, coding.coded_bits, llrs);
    free(codeword);
}

void write_clean_llrs(const struct phyd_ldpc *coding, const uint8_t *codeword, void *llrs)
{
    for (uint32_t i = 0; i < coding->coded_bits; i++)
        set_llr(coding, llrs, i, CLEAN_LLR - 2 * CLEAN_LLR * (int)bit_at(codeword, i));
}

const char *describe_job(const struct phyd_job *job, char text[DESCRIPTION_BYTES])
{
    const struct phyd_ldpc *ldpc = &job->ldpc;
    if (job->kind == PHYD_HARQ_RELEASE)
        return "a release";
    struct ldpc_layout layout = layout_of(*ldpc);
    unsigned reach = nr_selection_reach(&layout.selection, layout.long_bits);
    snprintf(text, DESCRIPTION_BYTES,
             "%s: bg %u, Zc %u, filler %u, Ncb %u, crc %u, tbs %u in %u blocks, G %u (E %u to %u, "
             "reaching %u rows), qm %u, layers %u, rv %u, flags %#x, seed %#x, int%u, gain %u, "
             "effort %u, iteration limit %u, HARQ id %" PRIu64 ", class %u, input at %" PRIu64
             ", output at %" PRIu64 ", %" PRIu64 " soft bits in",
             ldpc_is_decode(job) ? "decode" : "encode", ldpc->base_graph, layout.code.lifting,
             layout.code.filler_bits, layout.code.buffer_bits, layout.code.crc, ldpc->tbs,
             layout.blocks, ldpc->coded_bits, layout.short_bits, layout.long_bits,
             nr_rows_reached(&layout.code, reach), ldpc->qm, ldpc->layers, ldpc->rv, ldpc->flags,
             ldpc->scrambling_seed, 8U << ldpc->llr_format, ldpc->gain, ldpc->effort,
             ldpc->max_iterations, ldpc->harq_id, job->job_class, job->input.offset,
             job->output.offset, ldpc->soft_in.bytes / 2);
    return text;
}

void soft_bits_start(struct soft_bits *soft, unsigned blocks)
{
    soft_bits_end(soft);
    soft->pages = aligned_alloc(64, (size_t)blocks * LDPC_PAGE_BYTES);
    assert_non_null(soft->pages);
    for (size_t i = 0; i < blocks; i++)
        soft->blocks[i] = (struct ldpc_kept_block){.page = soft->pages + i * LDPC_PAGE_BYTES};
}

void soft_bits_end(struct soft_bits *soft)
{
    free(soft->pages);
    soft->pages = NULL;
}

struct phyd_completion run_passes(struct ldpc_work *work, struct ldpc_cpu *cpu)
{
    for (unsigned part = 0; part < work->layout.blocks; part++)
        ldpc_work_run_part(work, part, cpu);
    unsigned deep_parts = ldpc_work_deep_bits(work) ? ldpc_work_begin_deep(work) : 0;
    for (unsigned part = 0; part < deep_parts; part++)
        ldpc_work_run_part(work, part, cpu);
    struct phyd_completion done = {0};
    ldpc_work_finish(work, &done);
    return done;
}

struct phyd_completion run_round(struct ldpc_work *work, struct ldpc_cpu *cpu,
                                 struct soft_bits *soft)
{
    bool new_data = work->job->ldpc.flags & PHYD_LDPC_NEW_DATA;
    bool is_lost = !new_data && !soft->pages;
    if (new_data || is_lost)
        soft_bits_start(soft, work->layout.blocks);
    work->kept = soft->blocks;
    struct phyd_completion done = run_passes(work, cpu);
    done.flags |= is_lost ? PHYD_DONE_HARQ_LOST : 0;
    if (done.status == PHYD_OK)
        soft_bits_end(soft);
    return done;
}
