#include "test/support/random_jobs.h"

#include <math.h>

#include "kernels/job/run.h"
#include "kernels/ldpc/work.h"

enum {
    MOST_TRIES = 100
};

static bool one_in(struct rig *rig, unsigned times)
{
    return rig_between(rig, 1, times) == 1;
}

static uint8_t random_qm(struct rig *rig)
{
    unsigned half = rig_between(rig, 0, 5);
    return (uint8_t)(half ? 2 * half : 1);
}

/* By stopping within the last row's column, or by wrapping round a buffer that ends there. */
static void select_rows(struct rig *rig, struct phyd_ldpc *coding, unsigned rows)
{
    unsigned columns = nr_info_columns(coding->base_graph) - NR_PUNCTURED_COLUMNS + rows;
    unsigned unsent = one_in(rig, 2) ? 0 : rig_between(rig, 0, coding->lifting - 1U);
    unsigned positions = columns * coding->lifting - unsent;
    unsigned slots = positions - coding->filler_bits;
    if (one_in(rig, 2)) {
        while (slots % coding->qm != 0)
            coding->qm = random_qm(rig);
        coding->coded_bits = slots;
    } else {
        coding->buffer_bits = (uint16_t)positions;
        coding->rv = (uint8_t)rig_between(rig, 0, 3);
        coding->coded_bits =
            divide_up(rig_between(rig, slots, slots * 9 / 8), coding->qm) * coding->qm;
    }
}

static void select_anything(struct rig *rig, struct phyd_ldpc *coding, const struct nr_code *code)
{
    unsigned full_bits = nr_full_buffer_bits(code);
    unsigned shortest = nr_data_bits(code) == 2 * code->lifting ? code->filler_bits + 1U : 1;
    coding->buffer_bits = (uint16_t)(one_in(rig, 2) ? 0 : rig_between(rig, shortest, full_bits));
    coding->rv = (uint8_t)rig_between(rig, 0, 3);
    unsigned most = one_in(rig, 8) ? 4 * coding->qm : full_bits * 5 / 4;
    coding->coded_bits = rig_between(rig, 1, most / coding->qm) * coding->qm;
}

struct phyd_ldpc random_code_block(struct rig *rig, unsigned base_graph, unsigned lifting,
                                   unsigned rows)
{
    struct nr_code code = {.base_graph = (uint8_t)base_graph, .lifting = (uint16_t)lifting};
    unsigned most_filler = nr_block_bits(&code) - NR_PUNCTURED_COLUMNS * lifting;
    if (one_in(rig, 20))
        code.filler_bits = (uint16_t)most_filler;
    else if (!one_in(rig, 4))
        code.filler_bits =
            (uint16_t)rig_between(rig, 1, one_in(rig, 4) ? most_filler : 2 * lifting);
    do
        code.crc = (uint8_t)rig_between(rig, PHYD_CRC_NONE, PHYD_CRC_24B);
    while (nr_crc_bits(code.crc) >= nr_data_bits(&code));

    struct phyd_ldpc coding = {.base_graph = code.base_graph,
                               .lifting = code.lifting,
                               .filler_bits = code.filler_bits,
                               .crc = code.crc,
                               .qm = random_qm(rig)};
    if (rows)
        select_rows(rig, &coding, rows);
    else
        select_anything(rig, &coding, &code);
    return coding;
}

static void vary_symbols(struct rig *rig, struct phyd_ldpc *coding, uint32_t about_bits)
{
    coding->qm = random_qm(rig);
    coding->layers = (uint8_t)(coding->tbs ? rig_between(rig, 1, NR_MAX_LAYERS) : 0);
    unsigned unit = coding->qm * max_unsigned(coding->layers, 1);
    coding->coded_bits = (about_bits / unit + rig_between(rig, 1, 8)) * unit;
}

struct phyd_ldpc random_transport_block(struct rig *rig, unsigned base_graph, uint32_t tbs,
                                        unsigned rate_percent)
{
    struct phyd_ldpc coding = {.base_graph = (uint8_t)base_graph, .tbs = tbs};
    vary_symbols(rig, &coding, (tbs + 24) * 100 / rate_percent);
    if (one_in(rig, 3)) {
        struct nr_code code = layout_of(coding).code;
        coding.nref = rig_between(rig, nr_block_bits(&code) * 5 / 4, code.buffer_bits + 100U);
    }
    if (!one_in(rig, 3)) {
        coding.flags = PHYD_LDPC_SCRAMBLED;
        coding.scrambling_seed = rig_between(rig, 0, INT32_MAX);
    }
    return coding;
}

uint32_t random_tbs(struct rig *rig, unsigned base_graph, unsigned blocks)
{
    unsigned most = nr_info_columns(base_graph) * NR_MAX_LIFTING - 24;
    if (blocks == 1)
        return 8 * rig_between(rig, 1, one_in(rig, 2) ? 100 : most / 8);
    unsigned segment_bits;
    do
        segment_bits = rig_between(rig, most * (blocks - 1) / blocks + 25, most);
    while (segment_bits * blocks % 8 != 0);
    return segment_bits * blocks - 24;
}

struct phyd_ldpc with_random_decoding(struct rig *rig, struct phyd_ldpc coding)
{
    coding.llr_format = one_in(rig, 2) ? PHYD_LLR_I16 : PHYD_LLR_I8;
    coding.max_iterations = (uint8_t)(one_in(rig, 6) ? 0 : rig_between(rig, 1, 12));
    if (coding.lifting && coding.lifting < 64 && one_in(rig, 10))
        coding.max_iterations = PHYD_MAX_ITERATIONS;
    coding.gain = (uint16_t)(one_in(rig, 4) ? rig_between(rig, 1, 4 * PHYD_GAIN_ONE) : 0);
    coding.flags &= ~(uint32_t)(PHYD_LDPC_WITH_CRC | PHYD_LDPC_NO_EARLY_STOP);
    coding.flags |= one_in(rig, 3) ? PHYD_LDPC_WITH_CRC : 0;
    coding.flags |= one_in(rig, 5) ? PHYD_LDPC_NO_EARLY_STOP : 0;
    return coding;
}

/* Shannon's limit and a gap, give or take: short blocks need a wider range to both pass and fail.
 */
static double near_threshold_db(struct rig *rig, struct phyd_ldpc coding)
{
    struct ldpc_layout layout = layout_of(coding);
    double data_bits = nr_data_bits(&layout.code);
    double rate = fmin(data_bits / layout.short_bits, 1);
    double limit = coding.qm == 1 ? (exp2(2 * rate) - 1) / 2 : exp2(coding.qm * rate) - 1;
    double range_db = 2 + 20 / sqrt(data_bits);
    return 10 * log10(limit) + 1 + rate + coding.qm / 8.0 +
           range_db * rig_between(rig, 0, 100) / 100;
}

static uint8_t random_class(struct rig *rig)
{
    return (uint8_t)(one_in(rig, 4) ? rig_between(rig, 0, PHYD_CLASS_BACKGROUND) : PHYD_CLASS_SLOT);
}

struct phyd_job random_decode(struct rig *rig, struct phyd_ldpc coding)
{
    const uint8_t *payload = rig_payload(rig, coding);
    struct phyd_job job = rig_decode_noisy(rig, coding, payload, near_threshold_db(rig, coding));
    job.job_class = random_class(rig);
    return job;
}

/* The input is random throughout: CRCs that the caller supplies, and padding, are taken as they
 * are. */
struct phyd_job random_encode(struct rig *rig, struct phyd_ldpc coding)
{
    coding.flags |= one_in(rig, 3) ? PHYD_LDPC_WITH_CRC : 0;
    coding.flags |= one_in(rig, 3) ? PHYD_LDPC_LSB_FIRST : 0;
    struct phyd_job job = encode_job_for(coding);
    size_t bytes = sizes_of(&job).input_bytes;
    uint8_t *input = zeroed(bytes);
    for (size_t i = 0; i < bytes; i++)
        input[i] = (uint8_t)rig_between(rig, 0, UINT8_MAX);
    job = rig_encode(rig, coding, input);
    free(input);
    job.job_class = random_class(rig);
    return job;
}

void add_soft_buffers(struct rig *rig, struct phyd_job *job, unsigned count, bool in_place)
{
    struct phyd_ldpc *ldpc = &job->ldpc;
    ldpc->soft_out = rig_take(rig, sizes_of(job).soft_bytes, sizeof(int16_t));
    ldpc->soft_in = (struct phyd_span){ldpc->soft_out.offset, count * sizeof(int16_t)};
    if (!in_place)
        ldpc->soft_in = rig_take(rig, ldpc->soft_in.bytes, sizeof(int16_t));

    /* Mostly too weak to spoil the block; else anything, -32768 included. */
    int reach = one_in(rig, 4) ? 1 << 15 : 2;
    int16_t *soft = rig_at(rig, ldpc->soft_in);
    for (unsigned i = 0; i < count; i++)
        soft[i] =
            (int16_t)(one_in(rig, 16) ? -reach : (int)rig_between(rig, 1, 2 * reach - 1) - reach);
}

/* Whether the fast kernels give a job that end, in a copy of the arena. */
static bool ends_deep(const struct rig *rig, const struct phyd_job *job, bool passes)
{
    uint8_t *arena = zeroed(rig->used);
    memcpy(arena + job->input.offset, rig_at(rig, job->input), job->input.bytes);
    struct ldpc_cpu *cpu = ldpc_cpu_create(ISA_FASTEST);
    assert_non_null(cpu);
    struct phyd_completion done =
        job_run_alone(&(struct cpu_workspace){.ldpc = cpu}, job, arena, rig->used);
    ldpc_cpu_destroy(cpu);
    free(arena);
    return done.flags == PHYD_DONE_DEEP && (done.status == PHYD_OK) == passes;
}

void add_deep_outcome(struct exact_batch *batch, unsigned base_graph, unsigned lifting,
                      unsigned rows, bool passes)
{
    struct rig *rig = batch->rig;
    unsigned columns = nr_info_columns(base_graph) - NR_PUNCTURED_COLUMNS + rows;
    struct phyd_ldpc coding = {.base_graph = (uint8_t)base_graph,
                               .lifting = (uint16_t)lifting,
                               .qm = 1,
                               .crc = PHYD_CRC_16,
                               .coded_bits = columns * lifting,
                               .llr_format = PHYD_LLR_I16,
                               .effort = PHYD_EFFORT_DEEP,
                               .max_iterations = 1};
    const uint8_t *payload = rig_payload(rig, coding);
    struct phyd_job job;
    unsigned tries = 0;
    do {
        assert_in_range(++tries, 1, MOST_TRIES);
        job = rig_decode_noisy(rig, coding, payload, passes ? near_threshold_db(rig, coding) : -6);
    } while (!ends_deep(rig, &job, passes));
    exact_add(batch, job);
}

/* Erases the whole of some blocks, and most of others. */
static void fade_blocks(struct rig *rig, const struct phyd_job *job)
{
    struct ldpc_layout layout = layout_of(job->ldpc);
    uint32_t first = 0;
    for (unsigned block = 0; block < layout.blocks; block++) {
        uint32_t bits = block < layout.short_blocks ? layout.short_bits : layout.long_bits;
        uint32_t erased = one_in(rig, 4) ? bits : bits * 2 / 3;
        if (one_in(rig, 2))
            erased = 0;
        for (uint32_t i = 0; i < erased; i++)
            set_llr(&job->ldpc, rig_at(rig, job->input), first + i, 0);
        first += bits;
    }
}

void add_harq_rounds(struct exact_batch *batch, struct phyd_ldpc coding, uint64_t harq_id)
{
    struct rig *rig = batch->rig;
    const uint8_t *payload = rig_payload(rig, coding);
    uint32_t first_bits = coding.coded_bits;
    coding.harq_id = harq_id;
    coding.harq_generation = rig_between(rig, 0, UINT32_MAX);

    for (unsigned round = 0; round < 4; round++) {
        struct phyd_ldpc sent = harq_round(with_random_decoding(rig, coding), round);
        if (one_in(rig, 4))
            sent.rv = (uint8_t)rig_between(rig, 0, 3);
        if (round > 0)
            vary_symbols(rig, &sent, rig_between(rig, first_bits / 3, first_bits));
        struct phyd_job job =
            rig_decode_noisy(rig, sent, payload, near_threshold_db(rig, sent) + 1);
        job.job_class = random_class(rig);
        fade_blocks(rig, &job);
        exact_add(batch, job);
    }
}
