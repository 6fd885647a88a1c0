#include "test/support/made_capture.h"

#include "kernels/job/rerun.h"
#include "kernels/ldpc/arithmetic.h"
#include "test/support/phyctl.h"

static struct made_capture *begin(struct phyd_ldpc coding, uint64_t *random)
{
    struct made_capture *made = zeroed(sizeof *made);
    made->capture.header = (struct capture_header){.arithmetic_version = LDPC_ARITHMETIC_VERSION,
                                                   .backend = PHYD_BACKEND_CUDA,
                                                   .end = CAPTURE_END_TIMEOUT,
                                                   .client = "gnb",
                                                   .device = "made up"};
    made->payload = random_payload(random, coding);
    struct phyd_job encode = encode_job_for(coding);
    size_t bytes = sizes_of(&encode).input_bytes;
    made->payload_hex = zeroed(2 * bytes + 1);
    for (size_t i = 0; i < bytes; i++)
        sprintf(made->payload_hex + 2 * i, "%02x", made->payload[i]);
    return made;
}

/* Returns room for its input. */
static void *add_round(struct made_capture *made, struct phyd_job job)
{
    unsigned number = made->capture.round_count++;
    size_t bytes = sizes_of(&job).input_bytes;
    made->inputs[number] = zeroed(bytes);
    made->capture.rounds[number] =
        (struct capture_round){.job = job,
                               .completion = {.kind = job.kind},
                               .accepted.wall_ns = MADE_CAPTURE_WALL_NS,
                               .number = number,
                               .default_iterations = LDPC_DEFAULT_ITERATIONS,
                               .sections[JOB_INPUT] = {made->inputs[number], bytes}};
    return made->inputs[number];
}

struct made_capture *made_capture_send(struct phyd_ldpc coding, unsigned rounds,
                                       struct awgn *channel)
{
    struct made_capture *made = begin(coding, &channel->random);
    coding.llr_format = PHYD_LLR_I16;
    for (unsigned i = 0; i < rounds; i++) {
        struct phyd_job job = decode_job_for(harq_round(coding, i));
        job.job_class = PHYD_CLASS_URGENT;
        write_noisy_llrs(job.ldpc, made->payload, channel, add_round(made, job));
    }
    made_capture_rerun(made);
    return made;
}

struct made_capture *made_capture_noisy(struct phyd_ldpc coding, unsigned rounds, uint64_t seed,
                                        double esn0_db, double magnitude)
{
    struct awgn channel = {.random = seed, .esn0_db = esn0_db, .qm = coding.qm};
    awgn_set_magnitude(&channel, magnitude);
    return made_capture_send(coding, rounds, &channel);
}

struct made_capture *made_capture_encode(struct phyd_ldpc coding, uint64_t *random)
{
    struct made_capture *made = begin(coding, random);
    struct phyd_job job = encode_job_for(coding);
    memcpy(add_round(made, job), made->payload, sizes_of(&job).input_bytes);
    made_capture_rerun(made);
    return made;
}

void made_capture_rerun(struct made_capture *made)
{
    struct capture *capture = &made->capture;
    for (unsigned i = 0; i < capture->round_count; i++)
        capture->rounds[i].completion.status = PHYD_CRC_FAILED;
    struct rerun_round rerun[CAPTURE_MAX_ROUNDS];
    void *results = job_rerun_alone(capture, rerun);
    assert_non_null(results);
    for (unsigned i = 0; i < capture->round_count; i++)
        capture->rounds[i] = rerun[i].cpu;
    free(made->results);
    made->results = results;
}

void made_capture_abort(struct capture_round *round, enum phyd_status status)
{
    round->completion = (struct phyd_completion){.kind = round->job.kind, .status = status};
    for (unsigned role = 0; role < JOB_SPAN_ROLES; role++)
        if (job_span_is_written(role))
            round->sections[role] = (struct capture_section){0};
}

uint8_t *made_capture_data(const struct capture_round *round, enum job_span_role role)
{
    assert_non_null(round->sections[role].data);
    return (uint8_t *)round->sections[role].data;
}

void put_capture(const struct capture *capture, const char *name)
{
    size_t size = capture_file_bytes(capture);
    void *bytes = zeroed(size);
    capture_serialise(capture, bytes);
    put_file(name, bytes, size);
    free(bytes);
}

void put_and_free(struct made_capture *made, const char *name)
{
    put_capture(&made->capture, name);
    made_capture_free(made);
}

void made_capture_free(struct made_capture *made)
{
    for (unsigned i = 0; i < CAPTURE_MAX_ROUNDS; i++)
        free(made->inputs[i]);
    free(made->payload);
    free(made->payload_hex);
    free(made->results);
    free(made);
}
