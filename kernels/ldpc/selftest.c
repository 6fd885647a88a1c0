/* Everything here is integer arithmetic, so that the cases are the same on every machine. */
#include "kernels/ldpc/selftest.h"

#include <assert.h>
#include <string.h>

#include "kernels/awgn/awgn.h"
#include "kernels/job/run.h"
#include "kernels/ldpc/selftest_answers.h"
#include "kernels/ldpc/work.h"

enum {
    /* A case's memory: the payload, then its codeword, then the LLRs of a decode, then its output.
     */
    CODEWORD_AT = 2 * 1024,
    LLRS_AT = 8 * 1024,
    DECODED_AT = 92 * 1024,

    MAX_ITERATIONS = 30,
    DEEP_NOISE_SEED = 6, /* one with which each deep case has an answer */
    MIN_BITS_FOR_CRC = 64,
    UNWRITTEN = 0xa5,
    NOISE_DEVIATION = 148, /* of the sum of four random bytes */
};

static_assert(DECODED_AT + NR_MAX_BLOCK_BITS / 8 < LDPC_SELFTEST_CASE_BYTES, "a case fits");

/* A code's parameters cycle with periods that differ, so that they meet in many combinations. An
 * encode sends every row. A decode receives some: by stopping short, or by a limited buffer. */
static struct phyd_ldpc coding_of(unsigned number, bool decodes)
{
    static const uint8_t modulation_orders[] = {2, 4, 6, 8, 10, 1, 2};
    unsigned from_largest = NR_LIFTINGS - 1 - number % NR_LIFTINGS;
    struct nr_code code = {.base_graph = (uint8_t)(1 + number / NR_LIFTINGS),
                           .lifting = nr_liftings[number % NR_LIFTINGS]};
    code.filler_bits = (uint16_t)(number % 3 ? number * 37 % (2U * code.lifting) : 0);
    struct phyd_ldpc ldpc = {.base_graph = code.base_graph,
                             .lifting = code.lifting,
                             .filler_bits = code.filler_bits,
                             .crc = nr_data_bits(&code) < MIN_BITS_FOR_CRC ? 0 : number % 5 % 4,
                             .qm = modulation_orders[number % sizeof modulation_orders],
                             .rv = number % 4};

    unsigned row_counts = nr_rows(code.base_graph) - NR_CORE_ROWS + 1;
    unsigned unused_rows = decodes ? from_largest * 11 % row_counts : 0;
    unsigned positions = nr_full_buffer_bits(&code) - unused_rows * code.lifting;
    unsigned slots = positions - code.filler_bits;
    if (decodes && ldpc.rv == 0) {
        ldpc.coded_bits = slots / ldpc.qm * ldpc.qm;
    } else {
        ldpc.buffer_bits = (uint16_t)positions;
        ldpc.coded_bits = divide_up(slots + number, ldpc.qm) * ldpc.qm;
    }
    return ldpc;
}

static bool is_deep(unsigned index)
{
    return index >= LDPC_SELFTEST_FAST_CASES;
}

/* Small and large blocks of each graph, from the core alone to every row, with and without filler.
 * Together they are within the default limit on deep work. */
static struct phyd_ldpc deep_coding_of(unsigned index)
{
    static const struct {
        uint16_t base_graph, lifting, filler_bits, coded_bits;
    } codes[LDPC_SELFTEST_DEEP_CASES] = {
        {1, 7, 10, 452},  {1, 52, 0, 1820}, {1, 208, 216, 13512}, {1, 384, 0, 9216},
        {2, 12, 48, 864}, {2, 40, 96, 900}, {2, 144, 0, 1728},    {2, 384, 0, 19200},
    };
    unsigned number = index - LDPC_SELFTEST_FAST_CASES;
    return (struct phyd_ldpc){.base_graph = (uint8_t)codes[number].base_graph,
                              .lifting = codes[number].lifting,
                              .filler_bits = codes[number].filler_bits,
                              .coded_bits = codes[number].coded_bits,
                              .crc = PHYD_CRC_16,
                              .qm = 2};
}

static unsigned payload_bits(const struct phyd_ldpc *ldpc)
{
    return nr_info_columns(ldpc->base_graph) * ldpc->lifting - ldpc->filler_bits -
           nr_crc_bits(ldpc->crc);
}

/* Returns its length in bytes. */
static unsigned make_payload(uint8_t *payload, unsigned index, const struct phyd_ldpc *ldpc)
{
    uint64_t random = index;
    unsigned bits = payload_bits(ldpc);
    unsigned bytes = divide_up(bits, 8);
    awgn_random_bytes(&random, payload, bytes);
    payload[bytes - 1] &= (uint8_t)(0xff << (8 * bytes - bits));
    return bytes;
}

/* About 1 dB above what the code's rate needs. */
static int amplitude_for(const struct phyd_ldpc *ldpc)
{
    unsigned rate_x100 = 100 * (payload_bits(ldpc) + nr_crc_bits(ldpc->crc)) / ldpc->coded_bits;
    unsigned deviations_x100 = 78 + rate_x100 * rate_x100 / 50;
    return (int)(NOISE_DEVIATION * deviations_x100 / 100);
}

static void add_noise(const struct phyd_job *job, unsigned noise, const uint8_t *codeword,
                      void *llrs)
{
    bool deep = is_deep((unsigned)job->cookie);
    uint64_t random = ~(job->cookie << 8 | (deep ? DEEP_NOISE_SEED : noise));
    int amplitude = deep ? (int)noise : amplitude_for(&job->ldpc);
    for (uint32_t i = 0; i < job->ldpc.coded_bits; i++) {
        uint64_t bytes = awgn_random(&random);
        int llr = (uint8_t)bytes - (uint8_t)(bytes >> 8) + (uint8_t)(bytes >> 16) -
                  (uint8_t)(bytes >> 24);
        llr += codeword[i / 8] >> (7 - i % 8) & 1 ? -amplitude : amplitude;
        if (job->ldpc.llr_format == PHYD_LLR_I16)
            ((int16_t *)llrs)[i] = (int16_t)(llr * 16);
        else
            ((int8_t *)llrs)[i] = (int8_t)(llr / 8);
    }
}

/* From the encode of a case's coding to its decode. Should the encoder lack memory, the codeword
 * stays unwritten and the case fails. */
static struct phyd_job make_decode(struct phyd_job job, unsigned noise, uint8_t *arena,
                                   uint64_t offset)
{
    struct ldpc_cpu *cpu = ldpc_cpu_create(ISA_FASTEST);
    if (cpu) {
        job_run_alone(&(struct cpu_workspace){.ldpc = cpu}, &job, arena,
                      offset + LDPC_SELFTEST_CASE_BYTES);
        ldpc_cpu_destroy(cpu);
    }

    bool wide = job.cookie / 6 % 2;
    job.kind = PHYD_LDPC_DECODE_BLOCK;
    job.ldpc.llr_format = wide ? PHYD_LLR_I16 : PHYD_LLR_I8;
    job.ldpc.effort = is_deep((unsigned)job.cookie) ? PHYD_EFFORT_DEEP : PHYD_EFFORT_FAST;
    job.ldpc.max_iterations = MAX_ITERATIONS;
    job.output = (struct phyd_span){offset + DECODED_AT, job.input.bytes};
    job.input = (struct phyd_span){offset + LLRS_AT, (uint64_t)job.ldpc.coded_bits << wide};
    add_noise(&job, noise, arena + offset + CODEWORD_AT, arena + job.input.offset);
    memset(arena + job.output.offset, UNWRITTEN, job.output.bytes + 1);
    return job;
}

struct phyd_job ldpc_selftest_prepare_with(unsigned index, unsigned noise, uint8_t *arena,
                                           uint64_t offset)
{
    bool decodes = is_deep(index) || index % 2;
    struct phyd_job job = {.cookie = index,
                           .kind = PHYD_LDPC_ENCODE_BLOCK,
                           .ldpc = is_deep(index) ? deep_coding_of(index)
                                                  : coding_of(index / 2, decodes)};
    job.input = (struct phyd_span){offset, make_payload(arena + offset, index, &job.ldpc)};
    job.output = (struct phyd_span){offset + CODEWORD_AT, divide_up(job.ldpc.coded_bits, 8)};
    memset(arena + job.output.offset, UNWRITTEN, job.output.bytes + 1);
    return decodes ? make_decode(job, noise, arena, offset) : job;
}

struct phyd_job ldpc_selftest_prepare(unsigned index, uint8_t *arena, uint64_t offset)
{
    unsigned noise = is_deep(index)
                         ? ldpc_selftest_deep_answers[index - LDPC_SELFTEST_FAST_CASES].amplitude
                         : ldpc_selftest_answers[index / 2].noise_seed;
    return ldpc_selftest_prepare_with(index, noise, arena, offset);
}

/* FNV-1a */
uint32_t ldpc_selftest_checksum(const uint8_t *bytes, size_t count)
{
    uint32_t hash = UINT32_C(0x811c9dc5);
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ bytes[i]) * UINT32_C(0x01000193);
    return hash;
}

static unsigned known_iterations(unsigned index)
{
    return is_deep(index) ? ldpc_selftest_deep_answers[index - LDPC_SELFTEST_FAST_CASES].iterations
                          : ldpc_selftest_answers[index / 2].iterations;
}

const char *ldpc_selftest_check(const struct phyd_job *job, const uint8_t *arena,
                                const struct phyd_completion *completion)
{
    unsigned index = (unsigned)job->cookie;
    const uint8_t *output = arena + job->output.offset;
    if (completion->status != PHYD_OK)
        return phyd_status_name(completion->status);
    if (output[job->output.bytes] != UNWRITTEN)
        return "the byte after the output was written";
    if (job->kind == PHYD_LDPC_ENCODE_BLOCK) {
        uint32_t checksum = ldpc_selftest_checksum(output, job->output.bytes);
        return checksum == ldpc_selftest_answers[index / 2].checksum ? NULL
                                                                     : "the coded bits differ";
    }

    uint8_t payload[NR_MAX_BLOCK_BITS / 8];
    if (memcmp(output, payload, make_payload(payload, index, &job->ldpc)) != 0)
        return "the payload differs";
    return completion->ldpc.iterations == known_iterations(index) ? NULL
                                                                  : "the iteration count differs";
}
