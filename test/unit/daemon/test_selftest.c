/* Justifies the self-test's stored answers. A word with the right data that satisfies every check
 * of the standard's tables is the codeword, however it was found; it is then rate-matched here. */
#include <stdio.h>
#include <string.h>

#include "kernels/job/run.h"
#include "kernels/ldpc/selftest_answers.h"
#include "kernels/ldpc/work.h"
#include "test/support/check.h"
#include "test/support/reference.h"
#include "test/support/vectors.h"

enum {
    CODES = LDPC_SELFTEST_FAST_CASES / 2,
    SPARE_AT = LDPC_SELFTEST_CASE_BYTES,
    SPARE_BYTES = 4096,
    MIN_ITERATIONS = 3,
    MAX_AMPLITUDE = 500,
};

static _Alignas(64) uint8_t arena[SPARE_AT + SPARE_BYTES];
static struct ldpc_cpu *model;

struct word {
    unsigned lifting, data_bits, block_bits, all_bits;
    uint8_t bits[NR_MAX_COLUMNS * NR_MAX_LIFTING / 8];
};

static struct phyd_completion run(const struct phyd_job *job)
{
    return job_run_alone(&(struct cpu_workspace){.ldpc = model}, job, arena, sizeof arena);
}

/* The data bits are the test's own. Only the parity bits come from the encoder. */
static void build_word(const struct phyd_job *job, struct word *word)
{
    const struct phyd_ldpc *ldpc = &job->ldpc;
    *word = (struct word){.lifting = ldpc->lifting,
                          .block_bits = (ldpc->base_graph == 1 ? 22 : 10) * ldpc->lifting,
                          .all_bits = (ldpc->base_graph == 1 ? 68 : 52) * ldpc->lifting};
    word->data_bits = word->block_bits - ldpc->filler_bits;
    memcpy(word->bits, arena + job->input.offset, job->input.bytes);
    reference_attach_crc(word->bits, word->data_bits - nr_crc_bits(ldpc->crc), ldpc->crc);

    struct phyd_job whole = *job;
    whole.output = (struct phyd_span){SPARE_AT, SPARE_BYTES};
    whole.ldpc.qm = 1;
    whole.ldpc.rv = 0;
    whole.ldpc.coded_bits = word->all_bits - 2 * word->lifting - ldpc->filler_bits;
    assert_int_equal(run(&whole).status, PHYD_OK);
    for (unsigned bit = word->block_bits; bit < word->all_bits; bit++)
        set_bit(word->bits, bit,
                bit_at(arena + SPARE_AT, bit - 2 * word->lifting - ldpc->filler_bits));
}

static unsigned set_index(unsigned lifting)
{
    while (lifting % 2 == 0)
        lifting /= 2;
    return lifting / 2;
}

static void assert_every_check_holds(const struct word *word, unsigned base_graph)
{
    struct graph_entry entries[GRAPH_MAX_ENTRIES];
    unsigned count = read_graph(base_graph, entries);
    assert_int_equal(count, base_graph == 1 ? 316 : 197);

    static const uint8_t zeros[NR_MAX_ROWS][NR_MAX_LIFTING];
    uint8_t syndrome[NR_MAX_ROWS][NR_MAX_LIFTING] = {0};
    for (const struct graph_entry *entry = entries; entry < entries + count; entry++) {
        unsigned shift = entry->shifts[set_index(word->lifting)];
        for (unsigned z = 0; z < word->lifting; z++)
            syndrome[entry->row][z] ^=
                bit_at(word->bits, entry->column * word->lifting + (z + shift) % word->lifting);
    }
    assert_true(memcmp(syndrome, zeros, sizeof zeros) == 0);
}

/* TS 38.212 5.4.2, from the full buffer. */
static uint32_t rate_matched_checksum(const struct word *word, const struct phyd_ldpc *ldpc)
{
    static const unsigned start_columns[2][4] = {{0, 17, 33, 56}, {0, 13, 25, 43}};
    unsigned buffer_bits = word->all_bits - 2 * word->lifting;
    assert_int_equal(ldpc->buffer_bits, buffer_bits);

    uint8_t sent[SPARE_BYTES] = {0};
    unsigned symbols = ldpc->coded_bits / ldpc->qm;
    unsigned position = start_columns[ldpc->base_graph - 1][ldpc->rv] * word->lifting;
    for (unsigned k = 0; k < ldpc->coded_bits; position++) {
        unsigned bit = 2 * word->lifting + position % buffer_bits;
        if (bit < word->data_bits || bit >= word->block_bits) {
            set_bit(sent, k / symbols + k % symbols * ldpc->qm, bit_at(word->bits, bit));
            k++;
        }
    }
    return ldpc_selftest_checksum(sent, (ldpc->coded_bits + 7) / 8);
}

static uint32_t true_checksum(unsigned code)
{
    struct phyd_job job = ldpc_selftest_prepare(2 * code, arena, 0);
    assert_int_equal(job.ldpc.base_graph, 1 + code / NR_LIFTINGS);
    assert_int_equal(job.ldpc.lifting, nr_liftings[code % NR_LIFTINGS]);
    struct word word;
    build_word(&job, &word);
    assert_every_check_holds(&word, job.ldpc.base_graph);
    return rate_matched_checksum(&word, &job.ldpc);
}

/* The first noise from which the model recovers the payload with some effort. */
static void find_noise(unsigned code, struct ldpc_selftest_answer *answer)
{
    for (unsigned seed = 0; seed <= UINT8_MAX; seed++) {
        struct phyd_job job = ldpc_selftest_prepare_with(2 * code + 1, seed, arena, 0);
        struct phyd_completion done = run(&job);
        answer->noise_seed = (uint8_t)seed;
        answer->iterations = done.ldpc.iterations;
        done.ldpc.iterations = ldpc_selftest_answers[code].iterations;
        if (!ldpc_selftest_check(&job, arena, &done) && answer->iterations >= MIN_ITERATIONS)
            return;
    }
    fail_msg("no seed suits code %u: change the amplitude in selftest.c", code);
}

static void print_answers(const struct ldpc_selftest_answer *answers)
{
    for (unsigned code = 0; code < CODES; code++) {
        unsigned place = code % NR_LIFTINGS;
        if (place == 0)
            printf("    /* Base graph %u */\n", 1 + code / NR_LIFTINGS);
        printf("%s{0x%08x, %2u, %2u},%s", place % 4 ? " " : "    ", answers[code].checksum,
               answers[code].noise_seed, answers[code].iterations,
               place % 4 == 3 || place == NR_LIFTINGS - 1 ? "\n" : "");
    }
    fflush(stdout);
}

static void stored_answers_are_the_true_ones(void **state)
{
    (void)state;
    struct ldpc_selftest_answer answers[CODES];
    unsigned wrong = 0;
    for (unsigned code = 0; code < CODES; code++) {
        answers[code].checksum = true_checksum(code);
        find_noise(code, &answers[code]);
        wrong += answers[code].checksum != ldpc_selftest_answers[code].checksum ||
                 answers[code].noise_seed != ldpc_selftest_answers[code].noise_seed ||
                 answers[code].iterations != ldpc_selftest_answers[code].iterations;
    }
    if (wrong) {
        print_answers(answers);
        fail_msg("%u answers differ: put the table above in selftest_answers.c", wrong);
    }
}

/* Whether a deep case's payload comes out at this amplitude, and by the deep pass. */
static bool is_rescued(unsigned number, struct ldpc_selftest_deep_answer *answer,
                       struct ldpc_cpu *cpu)
{
    struct phyd_job job =
        ldpc_selftest_prepare_with(LDPC_SELFTEST_FAST_CASES + number, answer->amplitude, arena, 0);
    struct phyd_completion done =
        job_run_alone(&(struct cpu_workspace){.ldpc = cpu}, &job, arena, sizeof arena);
    answer->iterations = done.ldpc.iterations;
    done.ldpc.iterations = ldpc_selftest_deep_answers[number].iterations;
    return done.flags == PHYD_DONE_DEEP && !ldpc_selftest_check(&job, arena, &done);
}

/* The weakest signal that is rescued, as that takes the most iterations. */
static void print_deep_answers(void)
{
    struct ldpc_cpu *cpu = ldpc_cpu_create(ISA_FASTEST);
    assert_non_null(cpu);
    for (unsigned number = 0; number < LDPC_SELFTEST_DEEP_CASES; number++) {
        struct ldpc_selftest_deep_answer answer = {.amplitude = 1};
        while (!is_rescued(number, &answer, cpu))
            if (++answer.amplitude > MAX_AMPLITUDE)
                fail_msg("no amplitude suits deep case %u: change its code in selftest.c", number);
        printf(" {%u, %u},", answer.amplitude, answer.iterations);
    }
    putchar('\n');
    fflush(stdout);
    ldpc_cpu_destroy(cpu);
}

static void stored_deep_answers_are_the_models(void **state)
{
    (void)state;
    for (unsigned number = 0; number < LDPC_SELFTEST_DEEP_CASES; number++) {
        struct ldpc_selftest_deep_answer answer = ldpc_selftest_deep_answers[number];
        if (!is_rescued(number, &answer, model) ||
            answer.iterations != ldpc_selftest_deep_answers[number].iterations) {
            print_deep_answers();
            fail_msg("deep case %u differs: put the line above in selftest_answers.c", number);
        }
    }
}

static void wrong_results_are_noticed(void **state)
{
    (void)state;
    for (unsigned index = 20; index < 22; index++) {
        struct phyd_job job = ldpc_selftest_prepare(index, arena, 0);
        struct phyd_completion done = {.status = PHYD_OK};
        assert_non_null(ldpc_selftest_check(&job, arena, &done)); /* nothing ran */

        done = run(&job);
        assert_null(ldpc_selftest_check(&job, arena, &done));
        for (size_t bit = 0; bit < 8 * (job.output.bytes + 1); bit++) {
            flip_bit(arena + job.output.offset, bit);
            assert_non_null(ldpc_selftest_check(&job, arena, &done));
            flip_bit(arena + job.output.offset, bit);
        }
        if (job.kind == PHYD_LDPC_DECODE_BLOCK) {
            done.ldpc.iterations++;
            assert_string_equal(ldpc_selftest_check(&job, arena, &done),
                                "the iteration count differs");
        }
        done.status = PHYD_DEVICE_FAULT;
        assert_string_equal(ldpc_selftest_check(&job, arena, &done), "device-fault");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stored_answers_are_the_true_ones),
        cmocka_unit_test(stored_deep_answers_are_the_models),
        cmocka_unit_test(wrong_results_are_noticed),
    };
    model = ldpc_cpu_create(ISA_MODEL);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    ldpc_cpu_destroy(model);
    return failures;
}
