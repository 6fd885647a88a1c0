/* What a client gets back does not depend on another's data. */
#include "kernels/awgn/awgn.h"
#include "test/integration/faults/course.h"
#include "test/support/raw_client.h"
#include "test/support/recording.h"

enum {
    COURSES = 6,
    ID = 0, /* of both clients' soft bits and weights */
    BLOCKS = 2,
    SUBCARRIERS = 256,
    MOST_SOILING_JOBS = 8,
    WAITING_JOBS = 16,
};

enum secret {
    SECRET_NOISE,
    SECRET_ONES, /* as floats they are not numbers, and spoil any sum that they enter */
    SECRETS,
};

/* With one worker, both clients' jobs have the same workspace. Both stores hand out first what was
 * freed last, or lies first. The recorder runs small jobs on copies in its own memory. */
static const char settings[] = COURSE_SETTINGS "[cpu]\nworkers = 1\n[recorder]\nmode = failures\n"
                                               "[weights]\nmemory_mib = 1\n";

static const struct phyd_weights weights = {.id = ID,
                                            .format = PHYD_CF32,
                                            .ports = 4,
                                            .antennas = 8,
                                            .groups = 128,
                                            .group_subcarriers = 2};

static struct rig *other;
static struct rig *reader;

static void write_secret(void *memory, size_t bytes, enum secret secret)
{
    memset(memory, UINT8_MAX, bytes);
    if (secret == SECRET_NOISE)
        awgn_random_bytes(&other->random, memory, bytes);
}

/* Jobs that are at least as large as a course's, and so write all of the memory that it will use.
 */
struct soiling {
    unsigned count;
    struct phyd_job jobs[MOST_SOILING_JOBS];
};

/* The decode passes, and so leaves both its soft bits and its payload in the pages that it frees.
 */
static struct soiling soiling_for_ldpc(enum secret secret)
{
    struct phyd_ldpc coding = harq_round(
        qpsk_block(BLOCKS * (NR_MAX_BLOCK_BITS - 24) - 24, 1, BLOCKS * NR_MAX_BUFFER_BITS), 0);
    coding.harq_id = ID;
    uint8_t payload[BLOCKS * NR_MAX_BLOCK_BITS / 8];
    write_secret(payload, sizeof payload, secret);
    struct soiling soiling = {0};
    soiling.jobs[soiling.count++] = rig_encode(other, coding, payload);
    soiling.jobs[soiling.count++] = rig_decode_clean(other, coding, payload);
    return soiling;
}

static struct soiling soiling_for_signals(enum secret secret)
{
    const struct phyd_beamform beamform = {.flags = PHYD_BEAMFORM_COMBINE,
                                           .input_format = PHYD_CF32,
                                           .output_format = PHYD_CF32,
                                           .ports = weights.ports,
                                           .antennas = weights.antennas,
                                           .subcarriers = SUBCARRIERS,
                                           .symbols = 1,
                                           .weights_id = ID};
    const struct phyd_fft fft = {
        .input_format = PHYD_CF32, .output_format = PHYD_CF32, .points = 2048, .transforms = 2};
    struct soiling soiling = {4,
                              {{.kind = PHYD_WEIGHTS_UPLOAD, .weights = weights},
                               {.kind = PHYD_BEAMFORM, .beamform = beamform},
                               {.kind = PHYD_WEIGHTS_RELEASE, .weights.id = ID},
                               {.kind = PHYD_FFT, .fft = fft}}};
    for (struct phyd_job *job = soiling.jobs; job < soiling.jobs + soiling.count; job++) {
        *job = rig_signal(other, *job);
        write_secret(rig_at(other, job->input), job->input.bytes, secret);
    }
    return soiling;
}

/* A filter of one tap leaves all of a worker's window to the signal. */
static struct soiling soiling_for_long_jobs(enum secret secret)
{
    struct phyd_job job = rig_convolve(other, row_convolution(16384, 1, PHYD_ELEMENT_F64));
    write_secret(rig_at(other, job.input), job.input.bytes, secret);
    return (struct soiling){1, {job}};
}

/* In the reader's class, which on a GPU decides the streams and their buffers. */
static void soil(struct soiling *soiling, enum phyd_class job_class)
{
    for (struct phyd_job *job = soiling->jobs; job < soiling->jobs + soiling->count; job++) {
        job->job_class = (uint8_t)job_class;
        assert_int_equal(rig_call(other, *job).status, PHYD_OK);
    }
}

static void run_each_job_after_the_other(struct course_run *run, enum secret secret)
{
    rig_reset(other);
    struct soiling ldpc = soiling_for_ldpc(secret), signals = soiling_for_signals(secret);
    struct soiling long_jobs = soiling_for_long_jobs(secret);
    for (const struct phyd_job *job = run->jobs; job < run->jobs + run->course->count; job++) {
        struct soiling *soiling = job->kind <= PHYD_HARQ_RELEASE ? &ldpc : &signals;
        soil(job_is_long(job) ? &long_jobs : soiling, job->job_class);
        struct phyd_completion done = rig_call(reader, *job);
        course_collect(run, &done);
    }
}

/* The same jobs, ids and generations, on other data. A GPU pairs blocks of one size. */
static void run_beside_a_twin(struct course_run *run, enum secret secret)
{
    const struct course *course = run->course;
    write_secret(other->arena, course->bytes, secret);
    for (const struct phyd_job *job = run->jobs; job < run->jobs + course->count; job++) {
        rig_send(other, *job);
        rig_send(reader, *job);
    }
    for (unsigned i = 0; i < course->count; i++) {
        struct phyd_completion done = rig_wait(reader);
        course_collect(run, &done);
        done = rig_wait(other);
        assert_in_range(done.status, PHYD_OK, PHYD_INVALID); /* as a wave's receivers are */
    }
}

/* Each run is checked against fresh CPU kernels, but signals only to a tolerance, in which a few of
 * another's bits could hide. Between the runs, not one bit may differ. */
static void compare_secrets(void (*run_course)(struct course_run *run, enum secret secret))
{
    for (unsigned i = 0; i < COURSES; i++) {
        struct course *course = course_make(
            (struct course_plan){.seed = awgn_random(&other->random), .scale = 1, .id = ID});
        uint8_t *first = zeroed(course->bytes);
        for (unsigned secret = 0; secret < SECRETS; secret++) {
            struct course_run run;
            course_begin(&run, course, reader->arena);
            run_course(&run, secret);
            assert_int_equal(run.collected, course->count);
            if (secret == 0)
                memcpy(first, reader->arena, course->bytes);
        }
        assert_int_equal(first_difference(first, reader->arena, course->bytes), course->bytes);
        free(first);
        course_free(course);
    }
}

static void results_do_not_depend_on_what_ran_before(void **state)
{
    (void)state;
    compare_secrets(run_each_job_after_the_other);
}

static void results_do_not_depend_on_what_runs_beside(void **state)
{
    (void)state;
    compare_secrets(run_beside_a_twin);
}

static void assert_zeros(const void *memory, size_t bytes)
{
    uint8_t *zeros = zeroed(bytes);
    size_t at = first_difference(memory, zeros, bytes);
    free(zeros);
    assert_int_equal(at, bytes);
}

/* With a signal of zeros, any sum that is not zero is of another's data. */
static void partial_sums_in_the_arena_hold_nothing_of_another(void **state)
{
    (void)state;
    struct rig *rig = rig_open(phyd);
    rig_reset(other);
    struct soiling theirs = soiling_for_long_jobs(SECRET_ONES);
    for (uint32_t elements = 2400; elements < 2900; elements += 101) {
        rig_reset(rig);
        struct phyd_job job = rig_convolve(rig, row_convolution(elements, 5944, PHYD_ELEMENT_F64));
        struct phyd_span scratch = job.convolve.scratch;
        memset(rig_at(rig, job.input), 0, job.input.bytes);
        memset(rig_at(rig, scratch), 0, scratch.bytes);
        soil(&theirs, PHYD_CLASS_BACKGROUND);
        assert_int_equal(rig_call(rig, job).status, PHYD_OK);
        assert_zeros(rig_at(rig, scratch), scratch.bytes);
    }
    rig_close(rig);
}

/* An erased retransmission hands back the soft bits that it finds, as its guess. */
static void read_soft_bits(struct rig *rig, bool should_find)
{
    struct phyd_job job = msg3_round(rig, ID, 1, MSG3_NOISE);
    memset(rig_at(rig, job.input), 0, job.input.bytes);
    struct phyd_completion done = rig_expect(rig, &job, PHYD_NO_SIGNAL);
    assert_int_equal(done.flags & PHYD_DONE_HARQ_LOST, should_find ? 0 : PHYD_DONE_HARQ_LOST);
    assert_int_equal(done.ldpc.iterations > 0, should_find);
    if (!should_find)
        assert_zeros(rig_at(rig, job.output), job.output.bytes);
}

static void soft_bits_are_private_also_once_their_client_has_gone(void **state)
{
    (void)state;
    const struct phyd_job release = {.kind = PHYD_HARQ_RELEASE, .ldpc.harq_id = ID};
    struct rig *owner = rig_open(phyd);
    rig_reset(other);
    run_msg3_round(owner, ID, 0, MSG3_NOISE);
    read_soft_bits(other, false);
    rig_expect(other, &release, PHYD_OK);
    read_soft_bits(owner, true);

    /* The successor has the owner's process, name and place, and then its page. */
    rig_close(owner);
    assert_eventually(rig_count(reader, "harq/bytes") == 0);
    struct rig *successor = rig_open(phyd);
    read_soft_bits(successor, false);
    rig_expect(successor, &release, PHYD_OK);
    rig_close(successor);
}

/* The job's completion, and its client's arena, must hold nothing but the refusal. */
static void expect_no_result(struct phyd_job job, enum phyd_status status, enum phyd_field field)
{
    uint64_t bytes = phyd_arena_bytes(reader->connection);
    memset(reader->arena, 0, bytes);
    struct phyd_completion done = rig_call(reader, job);
    struct phyd_completion bare = {.cookie = job.cookie,
                                   .status = (uint16_t)status,
                                   .field = (uint16_t)field,
                                   .kind = job.kind,
                                   .submitted_ns = done.submitted_ns,
                                   .accepted_ns = done.accepted_ns,
                                   .completed_ns = done.completed_ns};
    assert_memory_equal(&done, &bare, sizeof done);
    assert_zeros(reader->arena, bytes);
}

static void no_weights_are_used_but_those_that_a_client_uploaded_whole(void **state)
{
    (void)state;
    rig_reset(other);
    struct soiling theirs = soiling_for_signals(SECRET_NOISE);
    struct phyd_job upload = theirs.jobs[0], beamform = theirs.jobs[1], release = theirs.jobs[2];
    rig_expect(other, &upload, PHYD_OK);
    expect_no_result(beamform, PHYD_INVALID, PHYD_FIELD_WEIGHTS_ID);
    assert_int_equal(rig_call(reader, release).status, PHYD_OK);
    soil(&(struct soiling){2, {beamform, release}}, PHYD_CLASS_SLOT);

    /* This upload gets the memory that was theirs, and never writes it. The job that is submitted
     * with it has taken its version by then. */
    struct phyd_job expired[] = {upload, beamform};
    expired[0].deadline_ns = 1;
    assert_int_equal(phyd_submit(reader->queue, expired, 2), 0);
    assert_int_equal(rig_wait(reader).status, PHYD_EXPIRED);
    assert_int_equal(rig_wait(reader).field, PHYD_FIELD_WEIGHTS_ID);
    expect_no_result(beamform, PHYD_INVALID, PHYD_FIELD_WEIGHTS_ID);

    /* These write only its start. */
    struct phyd_job small[] = {upload, upload, upload};
    small[0].weights.groups--;
    small[1].weights.ports--;
    small[2].weights.antennas--;
    for (size_t i = 0; i < COUNT_OF(small); i++) {
        assert_int_equal(rig_call(reader, small[i]).status, PHYD_OK);
        expect_no_result(beamform, PHYD_INVALID, PHYD_FIELD_WEIGHTS_ID);
    }
    assert_int_equal(rig_call(reader, release).status, PHYD_OK);
}

/* Each takes the place in the daemon that a finished job of the other's has just left. */
static void a_job_with_no_result_brings_nothing_back(void **state)
{
    (void)state;
    rig_reset(other);
    struct soiling theirs = soiling_for_ldpc(SECRET_NOISE);
    struct phyd_job expired = theirs.jobs[1], invalid = theirs.jobs[1];
    struct phyd_job too_large = {.kind = PHYD_WEIGHTS_UPLOAD, .weights = weights};
    expired.deadline_ns = 1;
    invalid.ldpc.rv = 4;
    too_large.weights.groups = PHYD_MAX_SUBCARRIERS;
    too_large.weights.antennas++;
    too_large.input.bytes = sizes_of(&too_large).input_bytes;

    soil(&theirs, PHYD_CLASS_SLOT);
    expect_no_result(expired, PHYD_EXPIRED, PHYD_FIELD_NONE);
    soil(&theirs, PHYD_CLASS_SLOT);
    expect_no_result(invalid, PHYD_INVALID, PHYD_FIELD_RV);
    soil(&theirs, PHYD_CLASS_SLOT);
    expect_no_result(too_large, PHYD_OUT_OF_RESOURCES, PHYD_FIELD_NONE);
}

static void a_client_cancels_none_of_anothers_jobs(void **state)
{
    (void)state;
    struct raw_client owner = raw_client_open(phyd->socket, WORKLOAD_BYTES, WAITING_JOBS);
    const struct phyd_job slow = workload_slow_noise(7, ID);
    const struct phyd_job cancel = {.kind = PHYD_CANCEL, .cancel.cookie = slow.cookie};
    workload_fill(owner.arena);
    for (bool was_in_time = false; !was_in_time;) {
        for (unsigned i = 0; i < WAITING_JOBS; i++)
            raw_submit(&owner.queue, &slow);
        assert_eventually(raw_jobs_read(&owner.queue) == owner.queue.submission_ring.tail);
        assert_int_equal(rig_call(reader, cancel).cancel.jobs, 0);
        was_in_time = raw_jobs_answered(&owner.queue) + 1 < owner.queue.submission_ring.tail;
        for (unsigned i = 0; i < WAITING_JOBS; i++)
            assert_int_equal(raw_wait(&owner.queue).status, PHYD_CRC_FAILED);
    }
    raw_client_close(&owner);
}

static void queues_are_private_and_new_ones_are_empty(void **state)
{
    (void)state;
    struct raw_client owner = raw_client_open(phyd->socket, WORKLOAD_BYTES, 1);
    struct raw_client stranger = raw_client_open(phyd->socket, WORKLOAD_BYTES, 1);
    struct control_request closing = raw_request(CONTROL_CLOSE_QUEUE);
    struct control_fds none = {0};
    closing.queue = owner.queue.id;
    assert_int_equal(raw_exchange(stranger.socket_fd, &closing, &none).error, ENOENT);

    workload_fill(owner.arena);
    struct phyd_completion done = raw_call(&owner, workload_encode(1));
    assert_true(workload_verify(owner.arena, &done));
    assert_int_equal(raw_exchange(owner.socket_fd, &closing, &none).error, 0);
    raw_client_close(&owner);

    struct raw_queue queue;
    assert_int_equal(raw_queue_open(stranger.socket_fd, 1, &queue).error, 0);
    /* To the end of its last page. */
    size_t page_bytes = (size_t)getpagesize();
    size_t bytes = divide_up(queue_memory_bytes(queue.view.capacity), page_bytes) * page_bytes;
    assert_zeros(queue.view.memory->submissions, bytes - sizeof *queue.view.memory);
    raw_queue_unmap(&queue);
    raw_client_close(&stranger);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_do_not_depend_on_what_ran_before),
        cmocka_unit_test(results_do_not_depend_on_what_runs_beside),
        cmocka_unit_test(partial_sums_in_the_arena_hold_nothing_of_another),
        cmocka_unit_test(soft_bits_are_private_also_once_their_client_has_gone),
        cmocka_unit_test(no_weights_are_used_but_those_that_a_client_uploaded_whole),
        cmocka_unit_test(a_job_with_no_result_brings_nothing_back),
        cmocka_unit_test(a_client_cancels_none_of_anothers_jobs),
        cmocka_unit_test(queues_are_private_and_new_ones_are_empty),
    };
    phyd = test_daemon_start(settings);
    other = rig_open(phyd);
    reader = rig_connect(phyd->socket, "reader", 2 * COURSE_SMALL_BYTES, COURSE_DEPTH);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rig_close(reader);
    rig_close(other);
    test_daemon_stop(phyd);
    return failures;
}
