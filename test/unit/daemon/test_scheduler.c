#include "daemon/policy/scheduler.h"
#include "proto/hash.h"
#include "test/support/check.h"

enum {
    CAPACITY = 200,
    CLIENTS = 10,
};

static struct scheduler the_scheduler, *const scheduler = &the_scheduler;
static struct scheduled entries[CAPACITY];
static struct scheduler_share shares[CLIENTS];
static unsigned priorities[CLIENTS];
static uint64_t now, arrivals;

static int set_up(void **state)
{
    (void)state;
    memset(shares, 0, sizeof shares);
    memset(priorities, 0, sizeof priorities);
    now = 0;
    scheduler_init(scheduler);
    return 0;
}

static void tune(enum scheduler_order order, uint64_t lead_bytes, uint64_t patience_ns)
{
    scheduler_tune(scheduler, &(struct scheduler_settings){order, lead_bytes, patience_ns});
}

static void add_for(unsigned client, unsigned index, enum phyd_class job_class,
                    uint64_t deadline_ns, uint64_t cost_bytes)
{
    entries[index] = (struct scheduled){.share = &shares[client],
                                        .job_class = job_class,
                                        .priority = priorities[client],
                                        .deadline_ns = deadline_ns,
                                        .cost_bytes = cost_bytes,
                                        .arrival = arrivals++};
    scheduler_add(scheduler, &entries[index], now);
}

/* Spread over the clients, and at no cost, so that only the order counts. */
static void add(unsigned index, enum phyd_class job_class, uint64_t deadline_ns)
{
    add_for(index % 3, index, job_class, deadline_ns, 0);
}

static void take_next(unsigned index)
{
    assert_ptr_equal(scheduler_next(scheduler), &entries[index]);
    scheduler_take(scheduler, &entries[index], now);
}

static void drop_doomed(unsigned index, uint64_t now_ns)
{
    assert_ptr_equal(scheduler_doomed(scheduler, now_ns), &entries[index]);
    scheduler_drop(scheduler, &entries[index]);
}

static void orders_by_class_then_deadline_then_arrival(void **state)
{
    (void)state;
    add(6, PHYD_CLASS_BACKGROUND, 1);
    add(4, PHYD_CLASS_SLOT, SCHEDULER_NEVER);
    add(5, PHYD_CLASS_SLOT, SCHEDULER_NEVER);
    add(2, PHYD_CLASS_SLOT, 20);
    add(3, PHYD_CLASS_SLOT, 20);
    add(1, PHYD_CLASS_SLOT, 10);
    add(0, PHYD_CLASS_URGENT, SCHEDULER_NEVER);
    for (unsigned i = 0; i <= 6; i++)
        take_next(i);
    assert_null(scheduler_next(scheduler));
}

static void finds_the_overdue_in_any_class(void **state)
{
    (void)state;
    assert_int_equal(scheduler_next_deadline(scheduler), SCHEDULER_NEVER);
    add(0, PHYD_CLASS_URGENT, SCHEDULER_NEVER);
    add(1, PHYD_CLASS_SLOT, 200);
    add(2, PHYD_CLASS_BACKGROUND, 100);
    assert_int_equal(scheduler_next_deadline(scheduler), 100);
    assert_null(scheduler_doomed(scheduler, 100));
    drop_doomed(2, 101);
    assert_null(scheduler_doomed(scheduler, 101));
    drop_doomed(1, UINT64_MAX);
    assert_null(scheduler_doomed(scheduler, UINT64_MAX));
}

static void priorities_count_only_by_configuration_and_within_a_class(void **state)
{
    (void)state;
    priorities[1] = 1;
    priorities[2] = SCHEDULER_MAX_PRIORITY;
    static const unsigned orders[][5] = {
        [SCHEDULER_BY_DEADLINE] = {4, 0, 3, 2, 1}, [SCHEDULER_BY_PRIORITY] = {4, 2, 3, 1, 0}};
    for (unsigned order = 0; order < COUNT_OF(orders); order++) {
        tune(order, UINT64_MAX, 0);
        add_for(0, 0, PHYD_CLASS_SLOT, 10, 1);
        add_for(1, 1, PHYD_CLASS_SLOT, 40, 1);
        add_for(2, 2, PHYD_CLASS_SLOT, 30, 1);
        add_for(2, 3, PHYD_CLASS_SLOT, 20, 1);
        add_for(0, 4, PHYD_CLASS_URGENT, 50, 1);
        assert_ptr_equal(scheduler_doomed(scheduler, 11), &entries[0]);
        for (unsigned i = 0; i < 5; i++)
            take_next(orders[order][i]);
    }
}

/* As the pipeline chooses. */
static unsigned serve_one(void)
{
    struct scheduled *entry = scheduler_starved(scheduler, now, (struct class_set){0});
    entry = entry ? entry : scheduler_next(scheduler);
    assert_non_null(entry);
    scheduler_take(scheduler, entry, now);
    return (unsigned)(entry - entries);
}

static void early_deadlines_buy_only_the_lead(void **state)
{
    (void)state;
    tune(SCHEDULER_BY_DEADLINE, 1000, 0);
    for (unsigned i = 1; i < CAPACITY; i++)
        add_for(0, i, PHYD_CLASS_SLOT, 1, 100);
    for (unsigned i = 1; i <= 50; i++)
        take_next(i);
    add_for(1, 0, PHYD_CLASS_SLOT, SCHEDULER_NEVER, 100);
    for (unsigned i = 51; i <= 61; i++)
        take_next(i);
    take_next(0);
}

static void a_large_job_is_forgotten_if_nobody_waited(void **state)
{
    (void)state;
    tune(SCHEDULER_BY_DEADLINE, 1000, 0);
    add_for(0, 0, PHYD_CLASS_SLOT, 1, 1000000);
    take_next(0);
    add_for(1, 1, PHYD_CLASS_SLOT, 2, 1);
    add_for(0, 0, PHYD_CLASS_SLOT, 1, 1);
    take_next(0);
}

/* Each client keeps one job waiting, and so runs dry each time that it is served. */
static void clients_that_always_wait_get_equal_bytes(void **state)
{
    (void)state;
    const uint64_t lead = 5000, most_cost = 3000;
    for (unsigned order = SCHEDULER_BY_DEADLINE; order <= SCHEDULER_BY_PRIORITY; order++) {
        tune(order, lead, 0);
        uint64_t served[CLIENTS] = {0};
        for (unsigned client = 0; client < CLIENTS; client++)
            add_for(client, client, PHYD_CLASS_SLOT, client, 1);
        for (unsigned step = 0; step < 20000; step++) {
            unsigned client = serve_one();
            served[client] += entries[client].cost_bytes;
            for (unsigned other = 0; other < CLIENTS; other++)
                assert_true(served[client] <= served[other] + lead + most_cost);
            uint64_t cost = 1 + hash_pair(step, order) % (most_cost / (client + 1));
            add_for(client, client, PHYD_CLASS_SLOT, client, cost);
        }
        for (unsigned client = 0; client < CLIENTS; client++)
            serve_one();
    }
}

static void patience_gives_lesser_flows_a_turn_but_not_before_a_new_urgent_job(void **state)
{
    (void)state;
    const uint64_t patience = 100;
    static const enum phyd_class classes[] = {PHYD_CLASS_SLOT, PHYD_CLASS_SLOT,
                                              PHYD_CLASS_BACKGROUND};
    priorities[0] = 1;
    tune(SCHEDULER_BY_PRIORITY, 0, patience);
    uint64_t turns[3] = {0}, last[3] = {0};
    for (unsigned client = 0; client < 3; client++)
        add_for(client, client, classes[client], SCHEDULER_NEVER, 1);
    for (; now < 100 * patience; now++) {
        unsigned client = serve_one();
        assert_true(now - last[client] <= patience + 2);
        last[client] = now;
        turns[client]++;
        add_for(client, client, classes[client], SCHEDULER_NEVER, 1);
    }
    assert_in_range(turns[1], 98, 100);
    assert_in_range(turns[2], 98, 100);

    now += 10 * patience;
    add_for(3, 3, PHYD_CLASS_URGENT, SCHEDULER_NEVER, 1);
    assert_int_equal(serve_one(), 3);
}

static void an_urgent_flood_yields_one_job_in_each_patience(void **state)
{
    (void)state;
    const uint64_t patience = 100;
    tune(SCHEDULER_BY_DEADLINE, 0, patience);
    add_for(0, 0, PHYD_CLASS_BACKGROUND, SCHEDULER_NEVER, 1);
    now = 10 * patience;
    add_for(0, 1, PHYD_CLASS_URGENT, SCHEDULER_NEVER, 1);
    add_for(0, 2, PHYD_CLASS_URGENT, SCHEDULER_NEVER, 1);
    for (uint64_t step = 0; step < 10 * patience; step++, now++) {
        unsigned index = serve_one();
        assert_int_equal(index == 0, step > 0 && step % (patience + 1) == 0);
        add_for(0, index, entries[index].job_class, SCHEDULER_NEVER, 1);
    }
}

static bool comes_first(const struct scheduled *a, const struct scheduled *b)
{
    unsigned rank_a = a->job_class == PHYD_CLASS_URGENT ? 0 : a->job_class + 1;
    unsigned rank_b = b->job_class == PHYD_CLASS_URGENT ? 0 : b->job_class + 1;
    if (rank_a != rank_b)
        return rank_a < rank_b;
    return a->deadline_ns != b->deadline_ns ? a->deadline_ns < b->deadline_ns
                                            : a->arrival < b->arrival;
}

static void agrees_with_a_search_of_all_entries(void **state)
{
    (void)state;
    bool waits[CAPACITY] = {0};
    for (unsigned step = 0; step < 30000; step++) {
        uint64_t random = hash_pair(step, 1);
        unsigned index = random % CAPACITY;
        if (!waits[index]) {
            add(index, (random >> 16) % 3,
                random >> 20 & 7 ? 1 + (random >> 24) % 500 : SCHEDULER_NEVER);
        } else if (random >> 16 & 1) {
            scheduler_cancel(scheduler, &entries[index]);
            drop_doomed(index, 0);
        } else {
            index = serve_one();
        }
        waits[index] = !waits[index];

        const struct scheduled *next = NULL;
        uint64_t due = SCHEDULER_NEVER;
        for (const struct scheduled *entry = entries; entry < entries + CAPACITY; entry++) {
            if (waits[entry - entries] && (!next || comes_first(entry, next)))
                next = entry;
            if (waits[entry - entries] && entry->deadline_ns < due)
                due = entry->deadline_ns;
        }
        assert_ptr_equal(scheduler_next(scheduler), next);
        assert_int_equal(scheduler_next_deadline(scheduler), due);
    }
}

#define TEST(name) cmocka_unit_test_setup(name, set_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(orders_by_class_then_deadline_then_arrival),
        TEST(finds_the_overdue_in_any_class),
        TEST(priorities_count_only_by_configuration_and_within_a_class),
        TEST(early_deadlines_buy_only_the_lead),
        TEST(a_large_job_is_forgotten_if_nobody_waited),
        TEST(clients_that_always_wait_get_equal_bytes),
        TEST(patience_gives_lesser_flows_a_turn_but_not_before_a_new_urgent_job),
        TEST(an_urgent_flood_yields_one_job_in_each_patience),
        TEST(agrees_with_a_search_of_all_entries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
