/* Whose slice goes to the GPU next, on a clock of the test's own. */
#include "daemon/cuda/slice_order.h"
#include "test/support/check.h"

static struct slice_order order;
static struct job jobs[2 * SLICED_CLASS_JOBS];
static unsigned job_count;
static uint64_t now_ns;

static int reset(void **state)
{
    (void)state;
    now_ns = NS_PER_SECOND;
    order = (struct slice_order){.background_launched_ns = now_ns};
    job_count = 0;
    return 0;
}

static struct job *make(enum phyd_class served, uint64_t deadline_ns, unsigned parts)
{
    struct job *job = &jobs[job_count++];
    *job = (struct job){.served_class = served, .request.deadline_ns = deadline_ns, .parts = parts};
    return job;
}

static struct job *start(struct job *job)
{
    slice_order_add(&order, job);
    slice_order_job_starts(&order, job);
    return job;
}

static void expect_slice(struct job *job)
{
    assert_ptr_equal(slice_order_next(&order, true, now_ns), job);
    unsigned slice = job->run.parts_done;
    assert_int_equal(slice_order_take(&order, job, now_ns), slice);
    assert_int_equal(slice_order_finish(&order, job), slice + 1 == job->parts);
    if (slice + 1 == job->parts)
        slice_order_job_ends(&order, job, now_ns);
}

static void classes_go_in_order_and_then_deadlines(void **state)
{
    (void)state;
    struct job *background = start(make(PHYD_CLASS_BACKGROUND, 1, 1));
    struct job *timeless = start(make(PHYD_CLASS_SLOT, 0, 1));
    struct job *later = start(make(PHYD_CLASS_SLOT, 9, 2));
    expect_slice(later);
    struct job *sooner = start(make(PHYD_CLASS_SLOT, 8, 1));
    struct job *urgent = start(make(PHYD_CLASS_URGENT, 0, 1));
    expect_slice(urgent);
    expect_slice(sooner);
    expect_slice(later);
    expect_slice(timeless);
    expect_slice(background);
    assert_null(slice_order_next(&order, true, now_ns));
}

static void background_slices_keep_to_gaps_but_are_not_starved(void **state)
{
    (void)state;
    struct job *background = start(make(PHYD_CLASS_BACKGROUND, 0, 9));
    expect_slice(background);
    expect_slice(background);
    assert_false(slice_order_expects_traffic(&order, now_ns));

    struct job *in_a_batch = make(PHYD_CLASS_SLOT, 0, 1);
    slice_order_job_starts(&order, in_a_batch);
    assert_null(slice_order_next(&order, true, now_ns + SLICE_PATIENCE_NS - 1));
    now_ns += SLICE_PATIENCE_NS;
    expect_slice(background);
    assert_null(slice_order_next(&order, true, now_ns));

    slice_order_job_ends(&order, in_a_batch, now_ns);
    expect_slice(background);
    assert_true(slice_order_expects_traffic(&order, now_ns + TRAFFIC_MEMORY_NS - 1));
    assert_false(slice_order_expects_traffic(&order, now_ns + TRAFFIC_MEMORY_NS));
}

static void out_of_patience_they_pass_slot_slices_but_no_urgent_one(void **state)
{
    (void)state;
    struct job *background = start(make(PHYD_CLASS_BACKGROUND, 0, 1));
    struct job *slot = start(make(PHYD_CLASS_SLOT, 0, 9));
    expect_slice(slot);
    now_ns += SLICE_PATIENCE_NS;
    expect_slice(start(make(PHYD_CLASS_URGENT, 0, 1)));
    assert_ptr_equal(slice_order_next(&order, false, now_ns), slot);
    expect_slice(background);
    expect_slice(slot);
}

static bool batch(struct job *job)
{
    if (!slice_order_lets_queue(&order, job, now_ns))
        return false;
    slice_order_queued(&order, job, now_ns);
    slice_order_job_starts(&order, job);
    return true;
}

static void unbatch(struct job *job)
{
    slice_order_dequeued(&order, job);
    slice_order_job_ends(&order, job, now_ns);
}

static void expect_slices(struct job *job, unsigned count)
{
    while (count--)
        expect_slice(job);
}

static void an_urgent_flood_yields_a_slice_now_and_then(void **state)
{
    (void)state;
    struct job *background = start(make(PHYD_CLASS_BACKGROUND, 0, 9));
    struct job *slot = start(make(PHYD_CLASS_SLOT, 0, 1));
    struct job *flood = start(make(PHYD_CLASS_URGENT, 0, 256 + 15 + 15 + 100));
    now_ns += SLICE_PATIENCE_NS;
    expect_slices(flood, 256);
    expect_slice(background);
    expect_slices(flood, 15);
    expect_slice(slot);
    expect_slices(flood, 15 + 100);

    now_ns += SLICE_PATIENCE_NS;
    expect_slices(start(make(PHYD_CLASS_URGENT, 0, 100)), 100);
    expect_slice(background);
}

static void background_jobs_in_batches_keep_to_gaps_too(void **state)
{
    (void)state;
    struct job *large = make(PHYD_CLASS_BACKGROUND, 0, GAP_QUEUED_PARTS + 1);
    struct job *half = make(PHYD_CLASS_BACKGROUND, 0, GAP_QUEUED_PARTS / 2);
    struct job *slot = make(PHYD_CLASS_SLOT, 0, GAP_QUEUED_PARTS + 1);
    assert_true(batch(large) && batch(large) && batch(slot));
    unbatch(large);
    unbatch(large);
    assert_false(batch(half));
    now_ns += SLICE_PATIENCE_NS;
    assert_true(batch(half));
    assert_false(batch(half));

    unbatch(slot);
    assert_true(batch(half));
    assert_false(batch(half));
    unbatch(half);
    assert_false(batch(large));
    unbatch(half);
    assert_true(batch(large));
    assert_false(batch(half));
    now_ns += TRAFFIC_MEMORY_NS;
    assert_true(batch(large));
}

static void a_deadline_lets_no_long_job_keep_the_device(void **state)
{
    (void)state;
    struct job *due = start(make(PHYD_CLASS_BACKGROUND, 5, 1));
    struct job *timeless = start(make(PHYD_CLASS_BACKGROUND, 0, 1));
    expect_slice(due);
    start(due);
    expect_slice(timeless);
}

static void a_full_class_still_has_a_place_for_a_newcomer(void **state)
{
    (void)state;
    struct job *newcomer = make(PHYD_CLASS_BACKGROUND, 0, 1);
    while (slice_order_has_place(&order, newcomer, false))
        start(make(PHYD_CLASS_BACKGROUND, 0, 1));
    assert_int_equal(job_count, 1 + SLICED_CLASS_JOBS);
    assert_true(slice_order_has_place(&order, newcomer, true));
    start(newcomer);
    assert_false(slice_order_has_place(&order, newcomer, true));
    assert_true(slice_order_has_place(&order, make(PHYD_CLASS_SLOT, 0, 1), false));

    /* It keeps none of the others out when they come back for their next slices. */
    expect_slice(&jobs[1]);
    assert_true(slice_order_has_place(&order, &jobs[1], false));
    start(&jobs[1]);
    for (unsigned i = 2; i <= SLICED_CLASS_JOBS; i++) {
        expect_slice(&jobs[i]);
        start(&jobs[i]);
    }
    expect_slice(newcomer);
    assert_false(slice_order_has_place(&order, newcomer, false));
    assert_true(slice_order_has_place(&order, newcomer, true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(classes_go_in_order_and_then_deadlines, reset),
        cmocka_unit_test_setup(background_slices_keep_to_gaps_but_are_not_starved, reset),
        cmocka_unit_test_setup(out_of_patience_they_pass_slot_slices_but_no_urgent_one, reset),
        cmocka_unit_test_setup(an_urgent_flood_yields_a_slice_now_and_then, reset),
        cmocka_unit_test_setup(background_jobs_in_batches_keep_to_gaps_too, reset),
        cmocka_unit_test_setup(a_deadline_lets_no_long_job_keep_the_device, reset),
        cmocka_unit_test_setup(a_full_class_still_has_a_place_for_a_newcomer, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
