/* The per-segment interfaces of 2025.w36 and 2023.w08b, through the daemon and without one. The
 * answers come from the parity checks of bg1.tsv and bg2.tsv. */
#include "kernels/awgn/awgn.h"
#include "test/support/oai_plugin.h"
#include "test/support/reference.h"
#include "test/support/rig.h"

enum {
    SEGMENTS = 10, /* a full group of eight, and a part of one */
    GROUP = 8,
    ITERATIONS = 5,
    LLR = 30,
    FILLER_LLR = 127,
    CODEWORD_BITS = NR_MAX_COLUMNS * NR_MAX_LIFTING,
};

struct shape {
    unsigned base_graph, lifting;
    unsigned info_columns, data_bits; /* Kb and K' */
    enum phyd_crc crc;
    uint8_t rate; /* OAI's name for the part of the graph that has LLRs */
    unsigned columns;
};

static const struct shape shapes[] = {
    {2, 7, 6, 40, PHYD_CRC_16, 15, 52},       {2, 40, 8, 304, PHYD_CRC_16, 13, 32},
    {2, 208, 10, 2056, PHYD_CRC_24B, 23, 17}, {1, 208, 22, 4376, PHYD_CRC_24A, 23, 35},
    {1, 384, 22, 8448, PHYD_CRC_24B, 13, 68}, {1, 384, 22, 8400, PHYD_CRC_24B, 89, 27},
};

struct subject {
    bool is_2023, has_daemon;
    void *library;
    char cell[32];
};

static struct rig *observer;

static uint8_t data[SEGMENTS][NR_MAX_BLOCK_BITS / 8];
static uint8_t codewords[SEGMENTS][CODEWORD_BITS]; /* a bit a byte, punctured columns included */
static int8_t silence[CODEWORD_BITS];

static unsigned block_bits(const struct shape *shape)
{
    return nr_info_columns(shape->base_graph) * shape->lifting;
}

static unsigned sent_bits(const struct shape *shape)
{
    return (shape->base_graph == 1 ? 66 : 50) * shape->lifting;
}

static int32_t encode_2023(void *library, const struct shape *shape, unsigned group,
                           uint8_t **inputs, uint8_t **outputs)
{
    int (*encode)(uint8_t **, uint8_t **, int, int, short, short, void *);
    oai_find(library, "nrLDPC_encod", &encode);
    uint32_t parameters[] = {SEGMENTS, group};
    return encode(inputs, outputs, (int)shape->lifting, (int)shape->info_columns,
                  (short)block_bits(shape), (short)shape->base_graph, parameters);
}

static int32_t encode_2025(void *library, const struct shape *shape, unsigned group,
                           uint8_t **inputs, uint8_t **outputs)
{
    int32_t (*encode)(uint8_t **, uint8_t *, void *);
    oai_find(library, "LDPCencoder", &encode);
    uint64_t parameters[11] = {0};
    OAI_PUT(parameters, 0, uint32_t, SEGMENTS);
    OAI_PUT(parameters, 4, uint32_t, GROUP * group);
    OAI_PUT(parameters, 48, uint32_t, block_bits(shape));
    OAI_PUT(parameters, 52, uint32_t, shape->info_columns);
    OAI_PUT(parameters, 56, uint32_t, shape->lifting);
    OAI_PUT(parameters, 64, uint8_t, (uint8_t)shape->base_graph);
    uint8_t *joined = zeroed(sent_bits(shape));
    int32_t result = encode(inputs, joined, parameters);
    for (unsigned i = GROUP * group; i < min_unsigned(SEGMENTS, GROUP * group + GROUP); i++)
        for (unsigned bit = 0; bit < sent_bits(shape); bit++)
            outputs[i][bit] = joined[bit] >> i % GROUP & 1;
    free(joined);
    return result;
}

static int32_t encode(const struct subject *subject, const struct shape *shape, unsigned group)
{
    uint8_t *inputs[SEGMENTS], *outputs[SEGMENTS];
    for (unsigned i = 0; i < SEGMENTS; i++) {
        inputs[i] = data[i];
        outputs[i] = codewords[i] + NR_PUNCTURED_COLUMNS * shape->lifting;
    }
    return (subject->is_2023 ? encode_2023 : encode_2025)(subject->library, shape, group, inputs,
                                                          outputs);
}

static int32_t decode(const struct subject *subject, const struct shape *shape, int8_t *llrs,
                      uint8_t *output)
{
    uint64_t parameters[4] = {0};
    OAI_PUT(parameters, 0, uint8_t, (uint8_t)shape->base_graph);
    OAI_PUT(parameters, 2, uint16_t, (uint16_t)shape->lifting);
    OAI_PUT(parameters, 4, uint8_t, shape->rate);
    OAI_PUT(parameters, 5, uint8_t, ITERATIONS);
    OAI_PUT(parameters, 8, uint32_t, shape->data_bits);
    if (subject->is_2023) {
        int32_t (*decoder)(void *, int8_t *, uint8_t *, void *);
        oai_find(subject->library, "nrLDPC_decod", &decoder);
        return decoder(parameters, llrs, output, NULL);
    }
    static const int32_t crc_types[] = {[PHYD_CRC_24A] = 0, [PHYD_CRC_24B] = 1, [PHYD_CRC_16] = 2};
    OAI_PUT(parameters, 16, int32_t, crc_types[shape->crc]);
    /* Only its presence counts. */
    OAI_PUT(parameters, 24, void *, parameters);
    int32_t (*decoder)(void *, int8_t *, uint8_t *, void *, void *);
    oai_find(subject->library, "LDPCdecoder", &decoder);
    return decoder(parameters, llrs, output, NULL, NULL);
}

static void make_data(const struct shape *shape, uint64_t *random)
{
    memset(data, 0, sizeof data);
    memset(codewords, OAI_POISON, sizeof codewords);
    for (unsigned i = 0; i < SEGMENTS; i++) {
        unsigned payload_bits = shape->data_bits - nr_crc_bits(shape->crc);
        awgn_random_bytes(random, data[i], payload_bits / 8);
        reference_attach_crc(data[i], payload_bits, shape->crc);
        for (unsigned bit = 0; bit < NR_PUNCTURED_COLUMNS * shape->lifting; bit++)
            codewords[i][bit] = (uint8_t)bit_at(data[i], bit);
    }
}

static void check_codeword(const struct shape *shape, unsigned segment)
{
    static struct graph_entry entries[GRAPH_MAX_ENTRIES];
    uint8_t checks[NR_MAX_ROWS][NR_MAX_LIFTING] = {0};
    const uint8_t *codeword = codewords[segment];
    unsigned count = read_graph(shape->base_graph, entries), lifting = shape->lifting;
    for (const struct graph_entry *entry = entries; entry < entries + count; entry++) {
        unsigned shift = entry->shifts[nr_lifting_set(lifting)];
        for (unsigned i = 0; i < lifting; i++)
            checks[entry->row][i] ^= codeword[entry->column * lifting + (i + shift) % lifting];
    }
    static const uint8_t zeros[sizeof checks];
    assert_true(memcmp(checks, zeros, sizeof checks) == 0);
    for (unsigned bit = 0; bit < block_bits(shape); bit++)
        assert_int_equal(codeword[bit], bit_at(data[segment], bit));
    unsigned end = NR_PUNCTURED_COLUMNS * lifting + sent_bits(shape);
    assert_true(end == CODEWORD_BITS || codeword[end] == OAI_POISON);
}

/* As OAI prepares them, with one bit received wrongly. The caller frees them. */
static int8_t *receive(const struct shape *shape, unsigned segment)
{
    unsigned count = shape->columns * shape->lifting;
    int8_t *llrs = zeroed(count);
    for (unsigned bit = NR_PUNCTURED_COLUMNS * shape->lifting; bit < count; bit++) {
        bool is_filler = bit >= shape->data_bits && bit < block_bits(shape);
        llrs[bit] = is_filler ? FILLER_LLR : LLR - 2 * LLR * codewords[segment][bit];
    }
    llrs[shape->data_bits - 1] /= -2;
    return llrs;
}

static void segments_make_the_round_trip(void **state)
{
    const struct subject *subject = *state;
    uint64_t random = 1;
    for (const struct shape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
        make_data(shape, &random);
        /* The UE of 2023 also asks for a group past the last. */
        for (unsigned group = 0; group < 3; group++)
            assert_int_equal(encode(subject, shape, group), 0);
        for (unsigned i = 0; i < SEGMENTS; i++) {
            check_codeword(shape, i);
            int8_t *llrs = receive(shape, i);
            uint8_t *output = zeroed(shape->data_bits / 8);
            assert_in_range(decode(subject, shape, llrs, output), 1, ITERATIONS);
            assert_memory_equal(output, data[i], shape->data_bits / 8);
            free(output);
            free(llrs);
        }
    }
    if (subject->has_daemon)
        assert_int_equal(rig_jobs_named(observer, subject->cell), 2 * SEGMENTS * COUNT_OF(shapes));
}

/* OAI tests the output's CRC whatever the result is, and zeros would pass. */
static void silence_gives_a_failure_and_no_zeros(void **state)
{
    static const uint8_t zeros[NR_MAX_BLOCK_BITS / 8];
    for (const struct shape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
        uint8_t output[sizeof zeros] = {0};
        assert_int_equal(decode(*state, shape, silence, output), ITERATIONS + 1);
        assert_memory_not_equal(output, zeros, shape->data_bits / 8);
    }
}

static const struct shape bad_shapes[] = {{3, 40, 8, 304, PHYD_CRC_16, 13, 32},
                                          {2, 17, 8, 104, PHYD_CRC_16, 13, 32},
                                          {2, 40, 11, 440, PHYD_CRC_16, 13, 32}};

struct attempt {
    const struct subject *subject;
    const struct shape *shape;
};

static void try_decode(void *argument)
{
    const struct attempt *attempt = argument;
    decode(attempt->subject, attempt->shape, silence, data[0]);
}

static void try_encode(void *argument)
{
    const struct attempt *attempt = argument;
    encode(attempt->subject, attempt->shape, 0);
}

static void parameters_that_never_made_sense_stop_the_program(void **state)
{
    for (size_t i = 0; i < COUNT_OF(bad_shapes); i++) {
        struct attempt attempt = {*state, &bad_shapes[i]};
        oai_expect_stop(try_decode, &attempt, "the decoder's parameters disagree");
        oai_expect_stop(try_encode, &attempt, "the encoder's parameters disagree");
    }
}

/* OAI tests the output's CRC whatever the result is. */
static void a_refused_segment_does_not_keep_the_last_payload(void **state)
{
    const struct shape *good = &shapes[1];
    uint64_t random = 1;
    uint8_t output[sizeof data[0]];
    make_data(good, &random);
    decode(*state, good, silence, output);
    for (size_t i = 0; i < COUNT_OF(bad_shapes); i++) {
        memcpy(output, data[0], sizeof output);
        assert_true(decode(*state, &bad_shapes[i], silence, output) > ITERATIONS);
        memcpy(data[1], output, sizeof output);
        reference_attach_crc(data[1], good->data_bits - nr_crc_bits(good->crc), good->crc);
        assert_memory_not_equal(output, data[1], good->data_bits / 8);
    }
    assert_int_equal(oai_log_count("can't decode a segment with BG 3"), 1);
}

/* OAI sends the output whatever the result is, and zeros are a good block. */
static void an_encode_that_nothing_does_gives_no_codeword(void **state)
{
    const struct subject *subject = *state;
    const struct shape *shape = &shapes[1];
    assert_int_equal(oai_invoke(subject->library, "LDPCshutdown"), 0);
    assert_int_equal(encode(subject, shape, 0), -1);
    assert_int_equal(oai_invoke(subject->library, "LDPCinit"), 0);
    oai_log_clear();

    int8_t *llrs = receive(shape, 0);
    assert_true(decode(subject, shape, llrs, data[0]) > ITERATIONS);
    free(llrs);
}

/* Up to v2.3.0, the block's three ids came before the buffers. */
static void decode_as_earlier(void *library)
{
    int32_t (*decoder)(void *, uintptr_t, uintptr_t, uintptr_t, void *, void *, void *, void *);
    oai_find(library, "LDPCdecoder", &decoder);
    uint64_t parameters[8] = {0};
    decoder(parameters, 0, 1, 2, codewords, data, NULL, NULL);
}

static void an_earlier_decoders_arguments_are_refused(void **state)
{
    const struct subject *subject = *state;
    oai_expect_stop(decode_as_earlier, subject->library, "ldpctest of 2025.w36 to 2026.w11");
}

static int start(void **state)
{
    static unsigned cells;
    struct subject *subject = *state;
    char settings[128];
    snprintf(subject->cell, sizeof subject->cell, "cell %u", cells++);
    snprintf(settings, sizeof settings, "[plugin]\ncell = %s\nthreads = 1\nharq_mib = 1\n",
             subject->cell);
    oai_configure(subject->has_daemon ? phyd->socket : OAI_NO_SOCKET, settings);
    oai_log_clear();
    subject->library = oai_open_library(subject->is_2023 ? "_phyd2023" : "_phyd");
    if (subject->is_2023) {
        int (*autoinit)(void *);
        oai_find(subject->library, "ldpc_autoinit", &autoinit);
        return autoinit(NULL);
    }
    /* ldpctest calls it for every segment. */
    int32_t result = oai_invoke(subject->library, "LDPCinit");
    return result ? result : oai_invoke(subject->library, "LDPCinit");
}

/* The interface of 2023 has no shutdown. */
static int stop(void **state)
{
    const struct subject *subject = *state;
    if (subject->is_2023)
        return 0;
    return oai_invoke(subject->library, "LDPCshutdown") == 0 && oai_log_count("blocks: ") == 1 ? 0
                                                                                               : -1;
}

// clang-format off
#define ON(test, year, daemon) \
    {#test " in " #year ", daemon " #daemon, test, start, stop, \
     &(struct subject){.is_2023 = (year) == 2023, .has_daemon = (daemon)}}
// clang-format on
#define EVERY_WAY(test)                                                                            \
    ON(test, 2025, true), ON(test, 2025, false), ON(test, 2023, true), ON(test, 2023, false)

int main(void)
{
    const struct CMUnitTest tests[] = {
        EVERY_WAY(segments_make_the_round_trip),
        EVERY_WAY(silence_gives_a_failure_and_no_zeros),
        ON(parameters_that_never_made_sense_stop_the_program, 2025, false),
        ON(parameters_that_never_made_sense_stop_the_program, 2023, false),
        ON(a_refused_segment_does_not_keep_the_last_payload, 2025, false),
        ON(a_refused_segment_does_not_keep_the_last_payload, 2023, false),
        ON(an_encode_that_nothing_does_gives_no_codeword, 2025, false),
        ON(an_earlier_decoders_arguments_are_refused, 2025, false),
    };
    phyd = test_daemon_start(NULL);
    observer = rig_open_small(phyd, "probe", 1);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rig_close(observer);
    test_daemon_stop(phyd);
    return failures;
}
