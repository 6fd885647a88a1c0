/* The ring of failed rounds, against a list of what each HARQ process was sent. */
#include <pthread.h>

#include "client/offload/chains.h"
#include "test/support/check.h"
#include "test/support/coding.h"
#include "test/unit/kernels/random_task.h"

enum {
    PROCESSES = 12,
    MAX_LLRS = 2000,
    SMALL_RING_BYTES = 10 * MAX_LLRS + 2,
    LARGE_RING_BYTES = 16 << 20,
    STEPS = 6000,
    THREADS = 4,
    FRAMES_A_STEP = 10, /* so that some chains are abandoned, and some are not */
};

/* A round's LLRs are its serial number plus their index, and its job has that number as cookie. */
struct process {
    struct request request;
    int16_t llrs[MAX_LLRS];
    uint64_t first_serial; /* of the block under way */
    unsigned failed_rounds;
};

struct run {
    struct chains *chains;
    uint64_t random;
    uint64_t serial;
    unsigned first_number;
    unsigned kept, lost, faults;
    struct process processes[PROCESSES];
};

static void prepare(struct request *request, uint32_t number, uint32_t coded_bits, bool new_data)
{
    request->job = decode_job_for((struct phyd_ldpc){.tbs = 56,
                                                     .coded_bits = coded_bits,
                                                     .base_graph = 2,
                                                     .qm = 1,
                                                     .layers = 1,
                                                     .llr_format = PHYD_LLR_I16});
    request->process.number = number;
    request->new_data = new_data;
    request->passed = false;
    if (request_prepare(request))
        abort();
}

static bool is_intact(const struct round *round)
{
    const int16_t *llrs = round->llrs;
    for (uint32_t i = 0; i < round->job.ldpc.coded_bits; i++)
        if (llrs[i] != (int16_t)(round->job.cookie + i))
            return false;
    return true;
}

/* Whatever a chain offers is an unharmed round of this block and process, in the order sent. */
static bool is_sound(const struct process *process)
{
    const struct chain *chain = process->request.chain;
    uint64_t least_serial = process->first_serial;
    for (const struct round *round = chain->rounds; round < chain->rounds + chain->round_count;
         round++) {
        if (!is_intact(round) || round->job.cookie < least_serial ||
            round->job.rnti != process->request.process.number)
            return false;
        least_serial = round->job.cookie + 1;
    }
    return true;
}

static void begin_round(struct run *run, struct process *process)
{
    struct request *request = &process->request;
    uint32_t number = run->first_number + (uint32_t)(process - run->processes);
    prepare(request, number, 1 + random_below(&run->random, MAX_LLRS), one_in(&run->random, 8));
    request->job.cookie = ++run->serial;
    request->job.rnti = (uint16_t)number;
    request->job.frame = (uint16_t)(run->serial * FRAMES_A_STEP % 1024);
    request->coded = process->llrs;
    for (uint32_t i = 0; i < request->job.ldpc.coded_bits; i++)
        process->llrs[i] = (int16_t)(run->serial + i);
    if (request->new_data)
        process->failed_rounds = 0;
    if (process->failed_rounds == 0)
        process->first_serial = run->serial;

    request->chain = chains_claim(run->chains, request);
    if (!request->chain)
        abort();
    run->faults += !is_sound(process);
    run->kept += request->chain->round_count;
    run->lost +=
        min_unsigned(process->failed_rounds, MAX_KEPT_ROUNDS) - request->chain->round_count;
}

static void end_round(struct run *run, struct process *process)
{
    run->faults += !is_sound(process);
    process->request.passed = one_in(&run->random, 8);
    process->failed_rounds = process->request.passed ? 0 : process->failed_rounds + 1;
    chains_release(run->chains, &process->request);
    process->request.chain = NULL;
}

/* Claims overlap, as those of a slot's blocks do. */
static void *take_steps(void *argument)
{
    struct run *run = argument;
    for (unsigned step = 0; step < STEPS; step++) {
        struct process *process = &run->processes[random_below(&run->random, PROCESSES)];
        if (!process->request.chain)
            begin_round(run, process);
        if (!one_in(&run->random, 4))
            end_round(run, process);
    }
    return NULL;
}

static struct run *new_run(struct chains *chains, unsigned index)
{
    assert_non_null(chains);
    struct run *run = zeroed(sizeof *run);
    run->chains = chains;
    run->random = index + 1;
    run->first_number = index * PROCESSES;
    return run;
}

static void with_room_every_round_is_kept(void **state)
{
    (void)state;
    struct run *run = new_run(chains_create(LARGE_RING_BYTES), 0);
    take_steps(run);
    assert_int_equal(run->faults, 0);
    assert_int_equal(run->lost, 0);
    assert_true(run->kept > STEPS);
    chains_destroy(run->chains);
    free(run);
}

static void a_small_ring_loses_rounds_but_spoils_none(void **state)
{
    (void)state;
    struct run *run = new_run(chains_create(SMALL_RING_BYTES), 0);
    take_steps(run);
    assert_int_equal(run->faults, 0);
    assert_true(run->lost > STEPS / 4 && run->kept > STEPS / 4);
    chains_destroy(run->chains);
    free(run);
}

static void threads_spoil_none_of_each_others_rounds(void **state)
{
    (void)state;
    struct chains *chains = chains_create(THREADS * SMALL_RING_BYTES);
    struct run *runs[THREADS];
    pthread_t threads[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        runs[i] = new_run(chains, i);
        assert_int_equal(pthread_create(&threads[i], NULL, take_steps, runs[i]), 0);
    }
    unsigned kept = 0, faults = 0;
    for (unsigned i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        kept += runs[i]->kept;
        faults += runs[i]->faults;
        free(runs[i]);
    }
    assert_int_equal(faults, 0);
    assert_true(kept > 0);
    chains_destroy(chains);
}

static int16_t silence[MAX_LLRS];

/* Fails a round, and returns how many came before it. */
static unsigned fail_round(struct chains *chains, struct request *request)
{
    request->coded = silence;
    request->chain = chains_claim(chains, request);
    assert_non_null(request->chain);
    unsigned earlier = request->chain->round_count;
    chains_release(chains, request);
    return earlier;
}

static uint16_t frame;

static struct request retransmission(uint32_t number, uint32_t coded_bits)
{
    struct request request = {.coded = silence};
    prepare(&request, number, coded_bits, false);
    request.job.frame = frame;
    return request;
}

static unsigned retransmit(struct chains *chains, uint32_t number, uint32_t coded_bits)
{
    struct request request = retransmission(number, coded_bits);
    return fail_round(chains, &request);
}

static void another_block_or_instance_has_another_chain(void **state)
{
    (void)state;
    struct chains *chains = chains_create(SMALL_RING_BYTES);
    for (unsigned change = 0; change < 4; change++) {
        struct request request = {0};
        prepare(&request, change, 10, true);
        assert_int_equal(fail_round(chains, &request), 0);
        request.new_data = false;
        assert_int_equal(fail_round(chains, &request), 1);
        uint32_t generation = request.chain->generation;

        request.job.ldpc.tbs += change == 0 ? 8 : 0;
        request.job.ldpc.base_graph = change == 1 ? 1 : 2;
        request.job.ldpc.nref = change == 2 ? 300 : 0;
        request.process.soft_buffer = change == 3 ? silence : NULL;
        assert_int_equal(request_prepare(&request), PHYD_FIELD_NONE);
        assert_int_equal(fail_round(chains, &request), 0);
        assert_int_not_equal(request.chain->generation, generation);
    }
    chains_destroy(chains);
}

static void only_an_abandoned_chain_makes_way(void **state)
{
    (void)state;
    struct chains *chains = chains_create(SMALL_RING_BYTES);
    frame = 1023;
    for (uint32_t number = 0; number < MAX_CHAINS; number++)
        retransmit(chains, number, 1);

    frame = ABANDONED_FRAMES - 2;
    struct request excess = retransmission(MAX_CHAINS, 1);
    assert_null(chains_claim(chains, &excess));
    for (uint32_t number = 1; number < MAX_CHAINS; number++)
        assert_int_equal(retransmit(chains, number, 1), 1);

    frame++;
    assert_int_equal(retransmit(chains, MAX_CHAINS, 1), 0);
    for (uint32_t number = 1; number <= MAX_CHAINS; number++)
        assert_int_equal(retransmit(chains, number, 1), number < MAX_CHAINS ? 2 : 1);
    chains_destroy(chains);
}

/* The ring holds one round, and process 0 has it. */
static void a_round_makes_way_if_it_is_abandoned_or_the_daemon_has_it(void **state)
{
    (void)state;
    static const struct {
        uint32_t held_by;
        uint16_t waited_frames;
        bool makes_way;
    } cases[] = {{0, ABANDONED_FRAMES - 1, false}, {0, ABANDONED_FRAMES, true}, {1, 0, true}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct chains *chains = chains_create(200);
        frame = 0;
        struct request first = retransmission(0, 100);
        first.chain = chains_claim(chains, &first);
        assert_non_null(first.chain);
        first.chain->held_by = cases[i].held_by;
        chains_release(chains, &first);

        frame = cases[i].waited_frames;
        retransmit(chains, 1, 100);
        assert_int_equal(retransmit(chains, 1, 100), cases[i].makes_way);
        assert_int_equal(retransmit(chains, 0, 100), !cases[i].makes_way);
        chains_destroy(chains);
    }
}

static void one_chain_that_never_returns_holds_up_no_other(void **state)
{
    (void)state;
    struct chains *chains = chains_create(2000);
    frame = 0;
    retransmit(chains, 9, 100);
    for (unsigned block = 0; block < 50; block++) {
        assert_int_equal(retransmit(chains, 0, 100), 0);
        struct request second = retransmission(0, 100);
        second.chain = chains_claim(chains, &second);
        assert_non_null(second.chain);
        assert_int_equal(second.chain->round_count, 1);
        second.passed = true;
        chains_release(chains, &second);
    }
    chains_destroy(chains);
}

static void a_claimed_chain_is_nobody_elses(void **state)
{
    (void)state;
    struct chains *chains = chains_create(SMALL_RING_BYTES);
    struct request request = {0};
    for (uint32_t number = 0; number <= MAX_CHAINS; number++) {
        prepare(&request, number, 1, true);
        assert_int_equal(chains_claim(chains, &request) != NULL, number < MAX_CHAINS);
        assert_null(chains_claim(chains, &request));
    }
    chains_destroy(chains);
}

static void a_round_must_fit_the_ring(void **state)
{
    (void)state;
    struct chains *chains = chains_create(200);
    retransmit(chains, 0, 101);
    assert_int_equal(retransmit(chains, 0, 100), 0);
    assert_int_equal(retransmit(chains, 0, 1), 1);
    chains_destroy(chains);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_room_every_round_is_kept),
        cmocka_unit_test(a_small_ring_loses_rounds_but_spoils_none),
        cmocka_unit_test(threads_spoil_none_of_each_others_rounds),
        cmocka_unit_test(another_block_or_instance_has_another_chain),
        cmocka_unit_test(only_an_abandoned_chain_makes_way),
        cmocka_unit_test(a_round_makes_way_if_it_is_abandoned_or_the_daemon_has_it),
        cmocka_unit_test(one_chain_that_never_returns_holds_up_no_other),
        cmocka_unit_test(a_claimed_chain_is_nobody_elses),
        cmocka_unit_test(a_round_must_fit_the_ring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
