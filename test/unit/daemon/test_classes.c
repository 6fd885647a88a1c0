#include "daemon/policy/classes.h"
#include "test/support/check.h"

enum {
    MOST_JOBS = 4,
    MOST_BYTES = 1000,
    PERCENT = 25,
};

static struct classes classes;
static struct class_account cell, other;
static uint64_t now_ns;

static int set_up(void **state)
{
    (void)state;
    classes = (struct classes){.settings = {.urgent_jobs = MOST_JOBS,
                                            .urgent_job_bytes = MOST_BYTES,
                                            .urgent_percent = PERCENT}};
    cell = other = (struct class_account){0};
    now_ns = 1000 * NS_PER_SECOND;
    classes_open_queue(&classes, &cell);
    classes_open_queue(&classes, &other);
    return 0;
}

static enum phyd_class admit(struct class_account *account, enum phyd_class asked, uint64_t bytes)
{
    return classes_admit(&classes, account, asked, bytes, now_ns);
}

/* One job at a time for ten seconds. Returns the thousandths of them that stayed urgent. */
static uint64_t send_urgent_jobs(uint64_t busy_us, uint64_t idle_us)
{
    uint64_t jobs = 0, urgent = 0;
    uint64_t end_ns = now_ns + 10 * NS_PER_SECOND;
    do {
        jobs++;
        enum phyd_class served = admit(&cell, PHYD_CLASS_URGENT, 1);
        urgent += served == PHYD_CLASS_URGENT;
        now_ns += busy_us * NS_PER_US;
        classes_release(&classes, &cell, served, now_ns);
        now_ns += idle_us * NS_PER_US;
    } while (now_ns < end_ns);
    return 1000 * urgent / jobs;
}

static void too_many_or_too_large_jobs_are_demoted(void **state)
{
    (void)state;
    assert_int_equal(admit(&cell, PHYD_CLASS_URGENT, MOST_BYTES + 1), PHYD_CLASS_SLOT);
    for (unsigned i = 0; i < MOST_JOBS; i++)
        assert_int_equal(admit(&cell, PHYD_CLASS_URGENT, MOST_BYTES), PHYD_CLASS_URGENT);
    assert_int_equal(admit(&cell, PHYD_CLASS_URGENT, 1), PHYD_CLASS_SLOT);
    assert_int_equal(admit(&other, PHYD_CLASS_URGENT, 1), PHYD_CLASS_URGENT);
    classes_release(&classes, &cell, PHYD_CLASS_URGENT, now_ns);
    assert_int_equal(admit(&cell, PHYD_CLASS_URGENT, 1), PHYD_CLASS_URGENT);
}

static void a_client_that_is_alone_has_no_limits(void **state)
{
    (void)state;
    classes_close_queue(&classes, &other);
    for (unsigned i = 0; i < 2 * MOST_JOBS; i++)
        assert_int_equal(admit(&cell, PHYD_CLASS_URGENT, UINT64_MAX), PHYD_CLASS_URGENT);
}

static void time_counts_only_ahead_of_another_clients_lesser_job(void **state)
{
    (void)state;
    admit(&cell, PHYD_CLASS_SLOT, 1);
    admit(&other, PHYD_CLASS_URGENT, 1);
    assert_int_equal(send_urgent_jobs(100, 0), 1000);
    assert_int_equal(admit(&other, PHYD_CLASS_BACKGROUND, 1), PHYD_CLASS_BACKGROUND);
    assert_in_range(send_urgent_jobs(100, 0), 10 * PERCENT, 10 * PERCENT + 2);
    classes.settings.urgent_percent = 100;
    now_ns += NS_PER_SECOND;
    assert_int_equal(send_urgent_jobs(100, 0), 1000);
}

static void a_cell_within_its_share_is_never_demoted(void **state)
{
    (void)state;
    admit(&other, PHYD_CLASS_SLOT, 1);
    assert_int_equal(send_urgent_jobs(120, 380), 1000);
    assert_int_equal(send_urgent_jobs(10000, 40000), 1000);
}

static void a_stall_is_not_held_against_a_client_for_long(void **state)
{
    (void)state;
    admit(&other, PHYD_CLASS_SLOT, 1);
    admit(&cell, PHYD_CLASS_URGENT, 1);
    now_ns += 3600 * NS_PER_SECOND;
    classes_release(&classes, &cell, PHYD_CLASS_URGENT, now_ns);
    now_ns += CLASSES_MOST_DEBT_NS * 100 / PERCENT;
    assert_int_equal(admit(&cell, PHYD_CLASS_URGENT, 1), PHYD_CLASS_URGENT);
}

static void with_classes_off_every_job_is_a_slot_job(void **state)
{
    (void)state;
    classes.settings.are_off = true;
    assert_int_equal(admit(&cell, PHYD_CLASS_URGENT, 1), PHYD_CLASS_SLOT);
    assert_int_equal(admit(&cell, PHYD_CLASS_BACKGROUND, 1), PHYD_CLASS_SLOT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(too_many_or_too_large_jobs_are_demoted, set_up),
        cmocka_unit_test_setup(a_client_that_is_alone_has_no_limits, set_up),
        cmocka_unit_test_setup(time_counts_only_ahead_of_another_clients_lesser_job, set_up),
        cmocka_unit_test_setup(a_cell_within_its_share_is_never_demoted, set_up),
        cmocka_unit_test_setup(a_stall_is_not_held_against_a_client_for_long, set_up),
        cmocka_unit_test_setup(with_classes_off_every_job_is_a_slot_job, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
