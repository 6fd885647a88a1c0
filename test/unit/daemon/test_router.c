/* The cost model and the choice of processor, on made-up timings. */
#include <math.h>

#include "daemon/policy/router.h"
#include "daemon/tuning.h"
#include "test/support/check.h"

/* About a Sapphire Rapids core and an H100. */
static const struct route_costs known = {
    .cpu = {[LOAD_DECODE] = {{1500, 0, 0.3F, 2.5F, 0.15F}},
            [LOAD_ENCODE] = {{1200, 0, 0.1F, 1, 0.03F}}},
    .gpu =
        {[LOAD_DECODE] = {{11000, 0.02F, 0, 9, 0.05F}}, [LOAD_ENCODE] = {{13000, 0.02F, 0, 0, 0}}},
};

static struct phyd_job decode(uint32_t tbs, uint32_t coded_bits, unsigned iterations)
{
    return (struct phyd_job){.kind = PHYD_LDPC_DECODE,
                             .ldpc = {.tbs = tbs,
                                      .coded_bits = coded_bits,
                                      .base_graph = tbs > NR_MAX_SMALL_TBS ? 1 : 2,
                                      .qm = 2,
                                      .layers = 1,
                                      .llr_format = PHYD_LLR_I16,
                                      .max_iterations = iterations}};
}

static struct job_load load_of(struct phyd_job job)
{
    return job_kind_of(job.kind)->load(&job, 10);
}

static bool prefers_cpu(const struct router *router, struct phyd_job job, unsigned workers)
{
    struct job_load load = load_of(job);
    return router_prefers_cpu(router, &load, workers);
}

static void a_load_counts_the_rows_and_iterations_that_a_job_can_use(void **state)
{
    (void)state;
    struct phyd_job job = decode(56, 864, 0);
    job.job_class = PHYD_CLASS_URGENT;
    struct job_load msg3 = load_of(job);
    assert_memory_equal(&msg3,
                        (&(struct job_load){LOAD_DECODE, 2 * 864 + 9, 1, 864, 197, 12, 4, 10, 50}),
                        sizeof msg3);

    job = decode(67368, 8 * 9000, 6);
    job.ldpc.flags = PHYD_LDPC_NO_EARLY_STOP;
    struct job_load large = load_of(job);
    assert_memory_equal(
        &large, (&(struct job_load){LOAD_DECODE, 2 * 72000 + 8448, 8, 9000, 76, 384, 6, 6, 0}),
        sizeof large);
    job.ldpc.rv = 3;
    assert_int_equal(load_of(job).edges, 316);
    job.kind = PHYD_LDPC_ENCODE;
    assert_int_equal(load_of(job).sort, LOAD_ENCODE);
    assert_int_equal(load_of(job).bytes, 72000 / 8 + 8448);
}

/* Fits timings that are off by `noise`, in turn up and down, and predicts other jobs. */
static void check_fit(const struct costs *truth, unsigned width, float noise, float tolerance)
{
    const struct phyd_job timed[] = {decode(56, 864, 1),      decode(56, 864, 8),
                                     decode(1480, 2496, 4),   decode(3824, 12800, 4),
                                     decode(8424, 9504, 1),   decode(8424, 9504, 8),
                                     decode(67368, 112320, 1)};
    struct timing timings[COUNT_OF(timed)];
    for (unsigned i = 0; i < COUNT_OF(timed); i++) {
        struct job_load load = load_of(timed[i]);
        float ns = costs_time_ns(truth, &load, load.most_iterations, width);
        timings[i] = (struct timing){load, (uint64_t)(ns * (i % 2 ? 1 + noise : 1 - noise))};
    }
    struct costs fitted = costs_fit(timings, COUNT_OF(timings), width);
    for (enum cost_term term = 0; term < COST_TERMS; term++)
        assert_true(fitted.ns[term] >= 0);

    const struct phyd_job others[] = {decode(288, 1920, 8), decode(2216, 7488, 8),
                                      decode(16824, 28000, 8), decode(202152, 340704, 8)};
    for (unsigned i = 0; i < COUNT_OF(others); i++) {
        struct job_load load = load_of(others[i]);
        float ratio =
            costs_time_ns(&fitted, &load, 4, width) / costs_time_ns(truth, &load, 4, width);
        assert_true(fabsf(ratio - 1) < tolerance);
    }
}

static void a_fit_predicts_jobs_that_were_not_timed(void **state)
{
    (void)state;
    check_fit(&known.cpu[LOAD_DECODE], 2, 0, 0.01F);
    check_fit(&known.gpu[LOAD_DECODE], ROUTER_GPU_WIDTH, 0, 0.01F);
    check_fit(&known.cpu[LOAD_DECODE], 2, 0.1F, 0.2F);
    check_fit(&known.gpu[LOAD_DECODE], ROUTER_GPU_WIDTH, 0.1F, 0.2F);
}

static void small_jobs_go_to_workers_that_are_awake(void **state)
{
    (void)state;
    struct router router = {.costs = known};
    assert_true(prefers_cpu(&router, decode(56, 864, 8), 1));
    assert_false(prefers_cpu(&router, decode(56, 864, 8), 0));
    assert_false(prefers_cpu(&router, decode(67368, 112320, 8), 2));

    struct phyd_job encode = decode(67368, 112320, 0);
    encode.kind = PHYD_LDPC_ENCODE;
    assert_false(prefers_cpu(&router, encode, 1));
    assert_true(prefers_cpu(&router, encode, 4));
}

static void a_job_whose_deep_pass_would_be_slow_on_the_cpu_goes_to_the_gpu(void **state)
{
    (void)state;
    struct router router = {.costs = known};
    struct phyd_job msg3 = decode(56, 864, 8), larger = decode(3824, 4400, 8);
    assert_true(prefers_cpu(&router, larger, 2));
    msg3.ldpc.effort = larger.ldpc.effort = PHYD_EFFORT_DEEP;
    assert_true(prefers_cpu(&router, msg3, 2));
    assert_false(prefers_cpu(&router, larger, 2));
}

static void the_workers_get_only_what_they_end_first_even_if_all_before_it_fail(void **state)
{
    (void)state;
    struct router router = {.costs = known};
    struct job_load load = load_of(decode(56, 864, 8));
    struct booking bookings[16];
    unsigned count = 0;
    for (; count < COUNT_OF(bookings) && router_prefers_cpu(&router, &load, 2); count++)
        bookings[count] = router_book(&router, &load);
    /* Each takes 5.2 us, or 8.5 if it fails, and 18.6 on the GPU. A fourth would take 18. */
    assert_int_equal(count, 3);

    router_release(&router, &bookings[0]);
    assert_true(router_prefers_cpu(&router, &load, 2));
    for (unsigned i = 0; i < count; i++)
        router_release(&router, &bookings[i]);
    assert_memory_equal(&router.booked, &(struct booking){0}, sizeof router.booked);
}

static void a_free_worker_is_used_beside_a_long_pass_but_not_an_unknown_one(void **state)
{
    (void)state;
    struct router router = {.costs = known};
    struct job_load slow = load_of(decode(8424, 25344, 50));
    router_book(&router, &slow);
    assert_true(prefers_cpu(&router, decode(56, 864, 8), 2));
    assert_false(prefers_cpu(&router, decode(56, 864, 8), 1));
    struct booking unknown = router_book(&router, NULL);
    assert_false(prefers_cpu(&router, decode(56, 864, 8), 8));
    router_release(&router, &unknown);
    assert_true(prefers_cpu(&router, decode(56, 864, 8), 8));
    struct job_load occasion = load_of(
        (struct phyd_job){.kind = PHYD_PRACH, .prach = {.grid.antennas = 1, .scs_hz = 1250}});
    router_book(&router, &occasion);
    assert_false(prefers_cpu(&router, decode(56, 864, 8), 8));
}

static void only_auto_routes_and_only_with_processors_to_poll_on(void **state)
{
    (void)state;
    const struct config usual = {.backend = PHYD_BACKEND_NONE,
                                 .poll_us = CONFIG_AUTO,
                                 .cpu_workers = CONFIG_AUTO,
                                 .dispatcher_cpu = CONFIG_ANY,
                                 .worker_cpus = {1, {CONFIG_ANY}}};
    assert_true(tuning_routes(&usual, 6));
    assert_false(tuning_routes(&usual, 5));

    struct config config = usual;
    config.backend = PHYD_BACKEND_CUDA;
    assert_false(tuning_routes(&config, 64));
    config = usual;
    config.poll_us = 0;
    assert_false(tuning_routes(&config, 64));

    config = usual;
    config.cpu_workers = 1;
    assert_true(tuning_routes(&config, 3));
    assert_false(tuning_routes(&config, 2));
    config.poll_us = 1000;
    assert_true(tuning_routes(&config, 2));
    config.dispatcher_cpu = config.worker_cpus.items[0] = 1;
    assert_false(tuning_routes(&config, 64));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_load_counts_the_rows_and_iterations_that_a_job_can_use),
        cmocka_unit_test(a_fit_predicts_jobs_that_were_not_timed),
        cmocka_unit_test(small_jobs_go_to_workers_that_are_awake),
        cmocka_unit_test(a_job_whose_deep_pass_would_be_slow_on_the_cpu_goes_to_the_gpu),
        cmocka_unit_test(the_workers_get_only_what_they_end_first_even_if_all_before_it_fail),
        cmocka_unit_test(a_free_worker_is_used_beside_a_long_pass_but_not_an_unknown_one),
        cmocka_unit_test(only_auto_routes_and_only_with_processors_to_poll_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
