/* The [realtime] settings, granted and denied, as /proc shows a real daemon's threads. */
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "test/support/rig.h"

static cpu_set_t allowed;

static unsigned last_allowed_cpu(void)
{
    unsigned cpu = CPU_SETSIZE - 1;
    while (!CPU_ISSET(cpu, &allowed))
        cpu--;
    return cpu;
}

static void start(unsigned cpu, const char *more, void (*before_exec)(void))
{
    char ini[256];
    snprintf(ini, sizeof ini, "[realtime]\ndispatcher_cpu = %u\nworker_cpus = %u\n%s", cpu, cpu,
             more);
    phyd = test_daemon_start_with(ini, before_exec);
    struct rig *rig = rig_open_small(phyd, "cell", 1);
    for (unsigned i = 0; i < 200; i++)
        rig_check_service(rig);
    rig_close(rig);
}

static void assert_thread(pid_t thread, const cpu_set_t *cpus, int priority)
{
    cpu_set_t actual;
    struct sched_param parameters;
    assert_int_equal(sched_getaffinity(thread, sizeof actual, &actual), 0);
    assert_true(CPU_EQUAL(&actual, cpus));
    assert_int_equal(sched_getparam(thread, &parameters), 0);
    assert_int_equal(parameters.sched_priority, priority);
    assert_int_equal(sched_getscheduler(thread), priority ? SCHED_FIFO : SCHED_OTHER);
}

static void assert_placed(unsigned cpu, int priority)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    assert_thread(thread_named(phyd->pid, "phyd-dispatch"), &one, priority);
    assert_thread(thread_named(phyd->pid, "phyd-worker"), &one, priority ? priority - 1 : 0);
    cpu_set_t others = allowed;
    if (CPU_COUNT(&others) > 1)
        CPU_CLR(cpu, &others);
    assert_thread(phyd->pid, &others, 0);
    assert_thread(thread_named(phyd->pid, "phyd-arenas"), &others, 0);
    assert_int_equal(log_count(phyd, "WARNING"), 0);
}

static void pins_the_job_path_and_keeps_other_threads_off_the_dispatchers_processor(void **state)
{
    (void)state;
    start(last_allowed_cpu(), "", NULL);
    assert_placed(last_allowed_cpu(), 0);
    assert_int_equal(log_count(phyd, ", 1 worker)"), 1);
    test_daemon_stop(phyd);
}

/* Both share one processor, where a dispatcher that spun for its worker would spin forever. */
static void gives_it_real_time_priority(void **state)
{
    (void)state;
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 10}) < 0) {
        print_message("this user may not use SCHED_FIFO\n");
        skip();
    }
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    start(last_allowed_cpu(), "priority = 10\n", NULL);
    assert_placed(last_allowed_cpu(), 10);
    test_daemon_stop(phyd);
}

static void locks_memory_without_filling_it(void **state)
{
    (void)state;
    if (SANITIZED) {
        print_message("a sanitizer ignores mlockall()\n");
        skip();
    }
    start(last_allowed_cpu(), "lock_memory = on\n", NULL);
    bool was_denied = log_count(phyd, "can't lock memory") > 0;
    assert_true(was_denied != (proc_status(phyd->pid, "VmLck:", 10) > 0));
    assert_true(resident_bytes(phyd->pid) < 128 << 20);
    test_daemon_stop(phyd);
}

static void renounce_real_time(void)
{
    prctl(PR_CAPBSET_DROP, CAP_SYS_NICE);
    prctl(PR_CAPBSET_DROP, CAP_IPC_LOCK);
    setrlimit(RLIMIT_RTPRIO, &(struct rlimit){0});
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0});
}

static void warns_of_each_denial_and_serves(void **state)
{
    (void)state;
    start(CPU_SETSIZE - 1, "priority = 10\nlock_memory = on\n", renounce_real_time);
    assert_int_equal(log_count(phyd, "can't pin the dispatcher to processor 1023"), 1);
    assert_int_equal(log_count(phyd, "can't pin a worker to processor 1023"), 1);
    assert_int_equal(log_count(phyd, "LimitRTPRIO=10"), 1);
    assert_int_equal(log_count(phyd, "LimitMEMLOCK=infinity"), !SANITIZED);
    assert_thread(thread_named(phyd->pid, "phyd-dispatch"), &allowed, 0);
    test_daemon_stop(phyd);
}

static void warns_that_any_among_processors_pins_no_worker(void **state)
{
    (void)state;
    static const struct {
        const char *ini;
        unsigned warnings;
    } cases[] = {
        {"[realtime]\nworker_cpus = 1,any\n", 1},
        {"[realtime]\nworker_cpus = any 0 1\n", 1},
        {"[realtime]\nworker_cpus = any\n", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        phyd = test_daemon_start(cases[i].ini);
        rig_close(rig_open_small(phyd, "cell", 1));
        assert_int_equal(log_count(phyd, "so no worker is pinned"), cases[i].warnings);
        test_daemon_stop(phyd);
    }
}

int main(void)
{
    sched_getaffinity(0, sizeof allowed, &allowed);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pins_the_job_path_and_keeps_other_threads_off_the_dispatchers_processor),
        cmocka_unit_test(gives_it_real_time_priority),
        cmocka_unit_test(locks_memory_without_filling_it),
        cmocka_unit_test(warns_of_each_denial_and_serves),
        cmocka_unit_test(warns_that_any_among_processors_pins_no_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
