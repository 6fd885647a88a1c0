/* Clients whose jobs take all of what the daemon has for everyone's. */
#include "kernels/job/harq_store.h"
#include "test/integration/faults/misbehaviours.h"
#include "test/integration/faults/stage.h"

enum {
    HOARDERS = 3, /* their quotas add up to all that there is, or more */
    SHARED_PLACES = 4096,
    UPLOAD_BYTES = 64 << 10,
};

void jobs_are_too_large(void **state)
{
    (void)state;
    const uint64_t most_bytes = STAGE_JOB_MIB * MIB;
    struct raw_client client = raw_client_open(phyd->socket, 2 * most_bytes, 1);
    struct phyd_job job = {.kind = PHYD_FFT,
                           .input = {0, most_bytes},
                           .output = {most_bytes, most_bytes},
                           .fft.points = 128};
    job.fft.transforms = (uint32_t)(most_bytes / 2 / (job.fft.points * sizeof(int16_t[2])));
    assert_int_equal(raw_call(&client, job).status, PHYD_OK);
    job.fft.transforms++;
    struct phyd_completion done = raw_call(&client, job);
    assert_int_equal(done.status, PHYD_INVALID);
    assert_int_equal(done.field, PHYD_FIELD_SIZE);
    raw_client_close(&client);
}

/* Of its jobs in the daemon's pool. Never too many, though the daemon goes on meanwhile. */
static int32_t places_held(const struct raw_client *client)
{
    uint32_t read = raw_jobs_read(&client->queue);
    return (int32_t)(read - raw_jobs_answered(&client->queue));
}

/* Each flood gets about half of the places that the earlier ones have left. */
void places_for_jobs_are_exhausted(void **state)
{
    (void)state;
    struct raw_client floods[HOARDERS];
    for (unsigned i = 0; i < HOARDERS; i++) {
        floods[i] = stage_enter(QUEUE_MAX_DEPTH);
        stage_submit_backlog(&floods[i].queue, QUEUE_MAX_DEPTH);
        assert_eventually(raw_jobs_read(&floods[i].queue) >= SHARED_PLACES / 2U >> i);
    }
    witness_await_course(stage.witness);

    for (unsigned i = 0; i < HOARDERS; i++) {
        assert_true(places_held(&floods[i]) < SHARED_PLACES * 3 / 4);
        /* Those that never left the ring are answered too. */
        close(floods[i].socket_fd);
        floods[i].socket_fd = -1;
        assert_eventually(raw_jobs_answered(&floods[i].queue) == QUEUE_MAX_DEPTH);
        raw_client_close(&floods[i]);
    }
}

struct store {
    const char *used; /* the path of its bytes in the status */
    struct phyd_job (*take)(uint64_t id);
    enum phyd_status status; /* of such a job that finds room */
    struct phyd_job release; /* of id 0 */
    int64_t job_bytes, client_bytes, all_bytes;
    int64_t slack_bytes; /* that the witness may have, or that only urgent jobs may */
};

/* Returns the bytes that the client got before the first refusal. */
static int64_t hoard(struct raw_client *client, const struct store *store)
{
    int64_t jobs = 0;
    enum phyd_status status;
    while ((status = raw_call(client, store->take((uint64_t)jobs)).status) == store->status)
        assert_in_range(++jobs * store->job_bytes, 0, store->client_bytes);
    assert_int_equal(status, PHYD_OUT_OF_RESOURCES);
    return jobs * store->job_bytes;
}

static void exhaust(const struct store *store)
{
    struct raw_client clients[HOARDERS];
    int64_t bytes[HOARDERS], all_bytes = 0;
    for (unsigned i = 0; i < HOARDERS; i++) {
        clients[i] = stage_enter(1);
        all_bytes += bytes[i] = hoard(&clients[i], store);
    }
    /* The first met its quota, and the last the store's end. */
    assert_in_range(bytes[0], store->client_bytes - store->slack_bytes, store->client_bytes);
    assert_true(bytes[HOARDERS - 1] < bytes[0]);
    assert_in_range(all_bytes, store->all_bytes - store->slack_bytes, store->all_bytes);
    assert_in_range(rig_count(stage.observer, store->used), all_bytes, store->all_bytes);
    witness_await_course(stage.witness);

    /* The witness's urgent jobs would use up a page that came free. */
    witness_rest(stage.witness);
    assert_int_equal(raw_call(&clients[0], store->release).status, PHYD_OK);
    assert_int_equal(raw_call(&clients[HOARDERS - 1], store->take(UINT64_MAX)).status,
                     store->status);
    witness_resume(stage.witness);
    for (unsigned i = 0; i < HOARDERS; i++)
        raw_client_close(&clients[i]);
}

static struct phyd_job take_soft_bits(uint64_t id)
{
    struct phyd_job job = workload_noise(0, id);
    job.ldpc.max_iterations = 1;
    return job;
}

void soft_bits_are_exhausted(void **state)
{
    (void)state;
    exhaust(&(struct store){
        .used = "harq/bytes",
        .take = take_soft_bits,
        .status = PHYD_CRC_FAILED,
        .release = {.kind = PHYD_HARQ_RELEASE},
        .job_bytes = LDPC_PAGE_BYTES,
        .client_bytes = STAGE_CLIENT_HARQ_MIB * MIB,
        .all_bytes = STAGE_HARQ_MIB * MIB,
        .slack_bytes = 2 * MIB * STAGE_HARQ_MIB / HARQ_URGENT_SHARE,
    });
}

static struct phyd_job take_weights(uint64_t id)
{
    return (struct phyd_job){.kind = PHYD_WEIGHTS_UPLOAD,
                             .input = {0, UPLOAD_BYTES},
                             .weights = {.id = id,
                                         .ports = 4,
                                         .antennas = 64,
                                         .groups = UPLOAD_BYTES / (4 * 64 * 2 * sizeof(int16_t)),
                                         .group_subcarriers = 12}};
}

void weights_are_exhausted(void **state)
{
    (void)state;
    exhaust(&(struct store){
        .used = "weights/bytes",
        .take = take_weights,
        .status = PHYD_OK,
        .release = {.kind = PHYD_WEIGHTS_RELEASE},
        .job_bytes = UPLOAD_BYTES,
        .client_bytes = STAGE_CLIENT_WEIGHTS_MIB * MIB,
        .all_bytes = STAGE_WEIGHTS_MIB * MIB,
        .slack_bytes = 2 * UPLOAD_BYTES,
    });
}
