#include <stdlib.h>
#include <string.h>

#include "client/cli/commands.h"
#include "client/cli/local.h"
#include "client/cli/options.h"
#include "client/cli/outcome.h"
#include "client/cli/report.h"

#define FAULTY_CLIENT "demo-gnb"

enum {
    ROUNDS = 4,
    RNTI = 0x4601,
    CELL_ID = 1,
};

static const uint8_t rv_sequence[ROUNDS] = {0, 2, 3, 1};

struct scene {
    const char *name;
    const char *title;
    struct phyd_nr_grant grant;
    enum phyd_class job_class;
    struct awgn awgn;
    unsigned rounds;
};

static const struct scene scenes[] = {
    /* One round is over 5 dB too weak. With this seed the fourth is the first to pass, and it still
     * is at 0.75 dB more or less. */
    {.name = "msg3",
     .title = "A weak Msg3",
     .grant =
         {.prbs = 2, .rate_x2048 = 2 * 120, .symbols = 14, .dmrs_res = 36, .qm = 2, .layers = 1},
     .job_class = PHYD_CLASS_URGENT,
     .awgn = {.random = 586, .esn0_db = -9, .scale = 16, .qm = 2},
     .rounds = ROUNDS},
    /* 2 dB above where 1% of such slots fail. */
    {.name = "slot",
     .title = "A full 100 MHz slot",
     .grant =
         {.prbs = 273, .rate_x2048 = 2 * 948, .symbols = 14, .dmrs_res = 12, .qm = 8, .layers = 4},
     .job_class = PHYD_CLASS_SLOT,
     .awgn = {.random = 1, .esn0_db = 28, .scale = 4, .qm = 8},
     .rounds = 1},
};

enum {
    SCENES = sizeof scenes / sizeof scenes[0]
};

struct block {
    const struct scene *scene; /* NULL for the Msg3 that fails */
    struct phyd_job jobs[ROUNDS];
    struct timed_completion done[ROUNDS];
    unsigned rounds, rounds_run;
    bool passed, verified;
};

/* `job` is what its rounds have in common. */
static void plan(struct block *block, struct phyd_job job, unsigned rounds, uint64_t *arena_bytes)
{
    job.kind = PHYD_LDPC_DECODE;
    block->rounds = rounds;
    for (unsigned round = 0; round < rounds; round++) {
        block->jobs[round] = job;
        block->jobs[round].ldpc.flags |= PHYD_LDPC_HARQ | (round == 0 ? PHYD_LDPC_NEW_DATA : 0);
        block->jobs[round].ldpc.rv = rv_sequence[round];
        reserve_job(arena_bytes, &block->jobs[round]);
    }
}

/* Every round is made first and reported afterwards, so that the jobs follow each other closely. */
static void run(struct block *block, const uint8_t *payload, struct awgn awgn,
                struct session *session)
{
    for (unsigned round = 0; round < block->rounds; round++)
        local_transmit(&block->jobs[round], payload, &awgn, session->arena);
    while (!block->passed && block->rounds_run < block->rounds) {
        const struct phyd_job *job = &block->jobs[block->rounds_run];
        struct timed_completion *done = &block->done[block->rounds_run++];
        exit_unless_ok(session_run(session, job, done));
        block->passed = done->completion.status == PHYD_OK;
        block->verified = block->passed && memcmp(session->arena + job->output.offset, payload,
                                                  job->output.bytes) == 0;
    }
}

/* Blocks that decode */

static void report_json(const struct block *block)
{
    for (unsigned round = 0; round < block->rounds_run; round++) {
        const struct phyd_ldpc *ldpc = &block->jobs[round].ldpc;
        json_t *object = json_pack("{s:s, s:i, s:i, s:i, s:i, s:b}", "case", block->scene->name,
                                   "tbs", (int)ldpc->tbs, "coded_bits", (int)ldpc->coded_bits,
                                   "round", (int)round, "rv", ldpc->rv, "verified",
                                   block->verified && round + 1 == block->rounds_run);
        outcome_print_json(object, &block->done[round]);
    }
}

static void print_block(const struct block *block)
{
    const struct scene *scene = block->scene;
    const struct phyd_ldpc *ldpc = &block->jobs[0].ldpc;
    printf("\n%s: %u bits in %u coded bits, ", scene->title, ldpc->tbs, ldpc->coded_bits);
    if (ldpc->qm == 2)
        printf("QPSK");
    else
        printf("%uQAM on %u layers", 1U << ldpc->qm, ldpc->layers);
    printf(", Es/N0 %g dB\n", scene->awgn.esn0_db);

    for (unsigned round = 0; round < block->rounds_run; round++) {
        printf("  round %u, rv %u: ", round, rv_sequence[round]);
        outcome_print(&block->done[round]);
    }
    if (block->verified && block->rounds_run > 1)
        printf("  HARQ combined %u rounds, and the payload is the one sent.\n", block->rounds_run);
    else if (block->verified)
        printf("  The payload is the one sent.\n");
}

static int show(struct block *block, struct session *session)
{
    struct awgn awgn = block->scene->awgn;
    uint8_t *payload = allocate(block->jobs[0].output.bytes, 1);
    awgn_random_bytes(&awgn.random, payload, block->jobs[0].output.bytes);
    run(block, payload, awgn, session);
    free(payload);
    (common_options.json ? report_json : print_block)(block);
    if (!block->verified)
        return check_failed("the %s did not give the payload that was sent (run phyctl selftest)",
                            block->scene->name);
    return STATUS_OK;
}

static int show_scenes(void)
{
    struct block blocks[SCENES] = {0};
    uint64_t arena_bytes = 0;
    for (size_t i = 0; i < SCENES; i++) {
        struct phyd_job job = {.job_class = scenes[i].job_class,
                               .ldpc = {.flags = PHYD_LDPC_SCRAMBLED,
                                        .scrambling_seed = phyd_nr_scrambling_seed(RNTI, CELL_ID),
                                        .harq_id = i}};
        if (phyd_nr_grant_coding(&scenes[i].grant, &job.ldpc) < 0)
            return check_failed("the grant of the %s was refused", scenes[i].name);
        blocks[i].scene = &scenes[i];
        plan(&blocks[i], job, scenes[i].rounds, &arena_bytes);
    }
    struct session session;
    exit_unless_ok(session_open(&session, arena_bytes, 1));
    if (!common_options.json)
        printf("phyd is serving on the %s. Times are from submit to completion.\n",
               phyd_daemon_backend(session.connection) == PHYD_BACKEND_CUDA ? "GPU" : "CPU");
    for (size_t i = 0; i < SCENES; i++)
        exit_unless_ok(show(&blocks[i], &session));
    session_close(&session);
    return STATUS_OK;
}

/* A good Msg3 that a faulty decoder fails in all four rounds */

/* A MAC PDU (TS 38.321 6.1.2): LCID 52 and its 48-bit CCCH message, then LCID 63, padding. The
 * message is an RRCSetupRequest with a random identity and the cause mo-Signalling. */
static const uint8_t msg3_payload[36] = {0x34, 0x17, 0x4b, 0x2e, 0x91, 0xc8, 0xa6, 0x3f};

/* As OAI's gNB hands over a Msg3: descrambled, in int16, for 8 iterations. */
static const struct phyd_job oai_msg3 = {.job_class = PHYD_CLASS_URGENT,
                                         .flags = PHYD_JOB_HAS_RNTI | PHYD_JOB_HAS_SLOT,
                                         .rnti = 0x43f7,
                                         .frame = 256,
                                         .slot = 17,
                                         .ldpc = {.tbs = 8 * sizeof msg3_payload,
                                                  .coded_bits = 1920,
                                                  .base_graph = 2,
                                                  .qm = 2,
                                                  .layers = 1,
                                                  .llr_format = PHYD_LLR_I16,
                                                  .max_iterations = 8}};

static void report_failed_round(const struct block *block, unsigned round, const char *sent)
{
    const struct phyd_job *job = &block->jobs[round];
    if (common_options.json) {
        json_t *object = json_pack("{s:s, s:i, s:i, s:s}", "case", "failing-msg3", "round",
                                   (int)round, "rv", job->ldpc.rv, "sent", sent);
        outcome_print_json(object, &block->done[round]);
        return;
    }
    printf("  slot %u.%u, rv %u: ", job->frame, job->slot, job->ldpc.rv);
    outcome_print(&block->done[round]);
}

static int show_fault(void)
{
    struct block block = {0};
    uint64_t arena_bytes = 0;
    plan(&block, oai_msg3, ROUNDS, &arena_bytes);
    for (unsigned round = 0; round < ROUNDS; round++)
        block.jobs[round].frame += round;
    struct awgn awgn = {.random = 1, .esn0_db = 6, .qm = 2};
    awgn_set_magnitude(&awgn, 12);

    struct session session;
    exit_unless_ok(session_open_as(&session, FAULTY_CLIENT, arena_bytes, 1));
    if (!common_options.json)
        printf("A good Msg3 (RNTI 0x%04x, Es/N0 %g dB) meets a decoder with an injected fault\n",
               oai_msg3.rnti, awgn.esn0_db);
    run(&block, msg3_payload, awgn, &session);
    session_close(&session);

    char *sent = hex_text(msg3_payload, sizeof msg3_payload);
    for (unsigned round = 0; round < block.rounds_run; round++)
        report_failed_round(&block, round, sent);
    if (!block.passed && !common_options.json)
        printf("  Random access failed. The payload sent: %s\n", sent);
    free(sent);
    if (block.passed)
        return check_failed("the Msg3 decoded, so the daemon has no fault to explain (start it "
                            "with --inject-fault " FAULTY_CLIENT ")");
    return STATUS_OK;
}

static const struct command_help help = {
    .text =
        "Decode two scrambled, noisy blocks on the daemon and verify their payloads: a Msg3 too "
        "weak for one HARQ round, and a full 100 MHz slot.",
};

int command_demo(int argc, char **argv)
{
    bool failing_msg3 = false;
    options_add((struct option_row[]){
        {"failing-msg3", NULL,
         "Instead, send a good Msg3 that fails all four rounds, for phyctl replay to explain. "
         "The daemon must run with --inject-fault " FAULTY_CLIENT,
         TO_FLAG(failing_msg3)},
        {0}});
    options_parse(&help, argc, argv);
    return failing_msg3 ? show_fault() : show_scenes();
}
