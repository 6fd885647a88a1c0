#include "client/cli/demo_fault.h"

#include <stdlib.h>

#include "client/cli/local.h"
#include "client/cli/options.h"
#include "client/cli/outcome.h"
#include "client/cli/report.h"

enum {
    ROUNDS = 4,
    RNTI = 0x43f7,
    FIRST_FRAME = 256,
    SLOT = 17,
    PAYLOAD_BYTES = 36,
};

static const uint8_t rv_sequence[ROUNDS] = {0, 2, 3, 1};

/* A MAC PDU (TS 38.321 6.1.2): LCID 52 and its 48-bit CCCH message, then LCID 63, padding. The
 * message is an RRCSetupRequest with a random identity and the cause mo-Signalling. */
static const uint8_t payload[PAYLOAD_BYTES] = {0x34, 0x17, 0x4b, 0x2e, 0x91, 0xc8, 0xa6, 0x3f};

/* As OAI's gNB hands over a Msg3: descrambled, in int16, for 8 iterations. */
static struct phyd_job first_round(void)
{
    return (struct phyd_job){.kind = PHYD_LDPC_DECODE,
                             .job_class = PHYD_CLASS_URGENT,
                             .flags = PHYD_JOB_HAS_RNTI | PHYD_JOB_HAS_SLOT,
                             .rnti = RNTI,
                             .frame = FIRST_FRAME,
                             .slot = SLOT,
                             .ldpc = {.flags = PHYD_LDPC_HARQ | PHYD_LDPC_NEW_DATA,
                                      .tbs = 8 * PAYLOAD_BYTES,
                                      .coded_bits = 1920,
                                      .base_graph = 2,
                                      .qm = 2,
                                      .layers = 1,
                                      .llr_format = PHYD_LLR_I16,
                                      .max_iterations = 8}};
}

static void report_round(const struct phyd_job *job, unsigned round, const char *sent,
                         const struct timed_completion *done)
{
    if (!common_options.json) {
        printf("  slot %u.%u, rv %u: ", job->frame, job->slot, job->ldpc.rv);
        outcome_print(done);
        return;
    }
    json_t *object = json_pack("{s:s, s:i, s:i, s:s}", "case", "failing-msg3", "round", (int)round,
                               "rv", job->ldpc.rv, "sent", sent);
    json_object_update_new(object, outcome_json(done));
    print_json(object);
}

static int fail_every_round(struct session *session, struct phyd_job job, const char *sent)
{
    struct awgn channel = {.random = 1, .esn0_db = 6, .qm = 2};
    awgn_set_magnitude(&channel, 12);
    if (!common_options.json)
        printf("A good Msg3 (RNTI 0x%04x, Es/N0 %g dB) meets a decoder with an injected fault\n",
               RNTI, channel.esn0_db);
    for (unsigned round = 0; round < ROUNDS; round++) {
        job.ldpc.rv = rv_sequence[round];
        local_transmit(&job, payload, &channel, session->arena);
        struct timed_completion done;
        int status = session_run(session, &job, &done);
        if (status != STATUS_OK)
            return status;
        report_round(&job, round, sent, &done);
        if (done.completion.status == PHYD_OK)
            return check_failed("the Msg3 decoded, so the daemon has no fault to explain (start it "
                                "with --inject-fault " DEMO_FAULT_CLIENT ")");
        job.ldpc.flags &= ~PHYD_LDPC_NEW_DATA;
        job.frame++;
    }
    if (!common_options.json)
        printf("  Random access failed. The payload sent: %s\n", sent);
    return STATUS_OK;
}

int demo_fault(void)
{
    struct phyd_job job = first_round();
    uint64_t arena_bytes = 0;
    reserve_job(&arena_bytes, &job);
    struct session session;
    int status = session_open_as(&session, DEMO_FAULT_CLIENT, arena_bytes, 1);
    if (status != STATUS_OK)
        return status;
    char *sent = hex_text(payload, sizeof payload);
    status = fail_every_round(&session, job, sent);
    free(sent);
    session_close(&session);
    return status;
}
