#include "test/integration/library/chain.h"

#include <complex.h>

#include "test/support/check.h"
#include "test/support/coding.h"

enum {
    PAYLOADS = 5,
    PAYLOAD_BYTES = 125,
    ROUND_BITS = 900, /* fewer than the payload's */
    SUBCARRIERS = 48,
    ANTENNAS = 2,
    POISON = 0xa5,
};

static const struct phyd_ldpc coding = {
    .tbs = 8 * PAYLOAD_BYTES, .coded_bits = 2 * ROUND_BITS, .base_graph = 2, .qm = 1, .layers = 1};

static struct block {
    uint8_t payload[PAYLOAD_BYTES];
    int8_t llrs[2 * ROUND_BITS];
} blocks[PAYLOADS];

static void make_blocks(void)
{
    uint64_t random = 1;
    for (struct block *block = blocks; block < blocks + PAYLOADS; block++) {
        uint8_t *payload = random_payload(&random, coding);
        uint8_t *codeword = encode_locally(coding, payload);
        memcpy(block->payload, payload, PAYLOAD_BYTES);
        write_clean_llrs(&coding, codeword, block->llrs);
        free(codeword);
        free(payload);
    }
}

static void poison_output(const struct chain *chain)
{
    memset(chain->arena + chain->output.offset, POISON, chain->output.bytes);
}

void chain_init(struct chain *chain, struct phyd *connection, uint64_t id)
{
    if (blocks[0].llrs[0] == 0)
        make_blocks();
    *chain = (struct chain){.arena = phyd_arena(connection), .id = id};
    assert_non_null(phyd_arena_take(connection, CHAIN_ARENA_BYTES / 2, &chain->input));
    assert_non_null(phyd_arena_take(connection, CHAIN_ARENA_BYTES / 2, &chain->output));
    poison_output(chain);
}

bool chain_is_untouched(const struct chain *chain)
{
    const uint8_t *output = chain->arena + chain->output.offset;
    return output[0] == POISON && memcmp(output, output + 1, chain->output.bytes - 1) == 0;
}

static const struct block *block_of(const struct chain *chain)
{
    return &blocks[(chain->id + chain->pairs) % PAYLOADS];
}

/* Small whole numbers, whose products are exact on every backend. */
static float complex weight_of(const struct chain *chain, unsigned antenna)
{
    return (float)((chain->id + chain->pairs) % 13 + 1) + (float)antenna * I;
}

static struct phyd_job half_round(const struct chain *chain)
{
    int8_t *llrs = memset(chain->arena + chain->input.offset, 0, coding.coded_bits);
    unsigned start = chain->at_second_job ? ROUND_BITS : 0;
    memcpy(llrs + start, block_of(chain)->llrs + start, ROUND_BITS);
    struct phyd_job job = decode_job_for(coding);
    job.ldpc.flags = PHYD_LDPC_HARQ | (chain->at_second_job ? 0 : PHYD_LDPC_NEW_DATA);
    job.ldpc.harq_id = chain->id;
    job.ldpc.harq_generation = chain->pairs;
    job.output = chain->output;
    return job;
}

static struct phyd_job upload(const struct chain *chain)
{
    float complex *weights = (void *)(chain->arena + chain->input.offset);
    for (unsigned antenna = 0; antenna < ANTENNAS; antenna++)
        weights[antenna] = weight_of(chain, antenna);
    return (struct phyd_job){
        .kind = PHYD_WEIGHTS_UPLOAD,
        .weights = {
            .id = chain->id, .format = PHYD_CF32, .ports = 1, .antennas = ANTENNAS, .groups = 1}};
}

static struct phyd_job precoding(const struct chain *chain)
{
    float complex *grid = (void *)(chain->arena + chain->input.offset);
    for (unsigned k = 0; k < SUBCARRIERS; k++)
        grid[k] = (float)k;
    return (struct phyd_job){.kind = PHYD_BEAMFORM,
                             .output = chain->output,
                             .beamform = {.input_format = PHYD_CF32,
                                          .output_format = PHYD_CF32,
                                          .ports = 1,
                                          .antennas = ANTENNAS,
                                          .subcarriers = SUBCARRIERS,
                                          .symbols = 1,
                                          .weights_id = chain->id}};
}

static bool is_harq(const struct chain *chain)
{
    return chain->id % 2 == 0;
}

struct phyd_job chain_job(const struct chain *chain)
{
    struct phyd_job job = is_harq(chain)         ? half_round(chain)
                          : chain->at_second_job ? precoding(chain)
                                                 : upload(chain);
    job.input = chain->input;
    return job;
}

static const char *judge_round(const struct chain *chain, const struct phyd_completion *done)
{
    bool lost = chain->at_second_job && !chain->daemon_has_state;
    if (lost != !!(done->flags & PHYD_DONE_HARQ_LOST))
        return lost ? "soft bits outlived a reported loss" : "soft bits went with no report";
    if (lost || !chain->at_second_job)
        return done->status == PHYD_CRC_FAILED ? NULL : "half a block did not fail its CRC";
    bool right = done->status == PHYD_OK && memcmp(chain->arena + chain->output.offset,
                                                   block_of(chain)->payload, PAYLOAD_BYTES) == 0;
    return right ? NULL : "two rounds did not give the payload";
}

static const char *judge_precoding(const struct chain *chain, const struct phyd_completion *done)
{
    if (!chain->daemon_has_state)
        return done->field == PHYD_FIELD_WEIGHTS_ID ? NULL : "weights outlived a reported loss";
    if (done->status != PHYD_OK)
        return "weights went with no report";
    const float complex *signal = (void *)(chain->arena + chain->output.offset);
    for (unsigned i = 0; i < ANTENNAS * SUBCARRIERS; i++)
        if (signal[i] != weight_of(chain, i / SUBCARRIERS) * (float)(i % SUBCARRIERS))
            return "a precoded sample is wrong";
    return NULL;
}

static const char *judge(const struct chain *chain, const struct phyd_completion *done)
{
    if (is_harq(chain))
        return judge_round(chain, done);
    if (chain->at_second_job)
        return judge_precoding(chain, done);
    return done->status == PHYD_OK ? NULL : "an upload failed";
}

const char *chain_settle(struct chain *chain, const struct phyd_completion *done)
{
    const char *flaw = NULL;
    if (done->status != PHYD_DISCONNECTED && done->status != PHYD_CANCELLED) {
        flaw = judge(chain, done);
        chain->pairs += chain->at_second_job;
        chain->at_second_job = !chain->at_second_job;
        chain->daemon_has_state = true;
    }
    poison_output(chain);
    return flaw;
}
