#include <stdlib.h>
#include <string.h>

#include "client/cli/commands.h"
#include "client/cli/demo_fault.h"
#include "client/cli/local.h"
#include "client/cli/options.h"
#include "client/cli/outcome.h"
#include "client/cli/report.h"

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
    struct awgn channel;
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
     .channel = {.random = 586, .esn0_db = -9, .scale = 16, .qm = 2},
     .rounds = ROUNDS},
    /* 2 dB above where 1% of such slots fail. */
    {.name = "slot",
     .title = "A full 100 MHz slot",
     .grant =
         {.prbs = 273, .rate_x2048 = 2 * 948, .symbols = 14, .dmrs_res = 12, .qm = 8, .layers = 4},
     .job_class = PHYD_CLASS_SLOT,
     .channel = {.random = 1, .esn0_db = 28, .scale = 4, .qm = 8},
     .rounds = 1},
};

enum {
    SCENES = sizeof scenes / sizeof scenes[0]
};

struct block {
    const struct scene *scene;
    struct phyd_job jobs[ROUNDS];
    struct timed_completion done[ROUNDS];
    unsigned rounds_run;
    bool verified;
};

static int plan(struct block *block, uint64_t harq_id, uint64_t *arena_bytes)
{
    const struct scene *scene = block->scene;
    for (unsigned round = 0; round < scene->rounds; round++) {
        struct phyd_job *job = &block->jobs[round];
        *job = (struct phyd_job){.kind = PHYD_LDPC_DECODE,
                                 .job_class = scene->job_class,
                                 .ldpc = {.flags = PHYD_LDPC_SCRAMBLED | PHYD_LDPC_HARQ |
                                                   (round == 0 ? PHYD_LDPC_NEW_DATA : 0),
                                          .scrambling_seed = phyd_nr_scrambling_seed(RNTI, CELL_ID),
                                          .harq_id = harq_id,
                                          .rv = rv_sequence[round]}};
        if (phyd_nr_grant_coding(&scene->grant, &job->ldpc) < 0)
            return check_failed("the grant of the %s was refused", scene->name);
        reserve_job(arena_bytes, job);
    }
    return STATUS_OK;
}

/* Every round is made first and reported afterwards, so that the jobs follow each other closely. */
static int run(struct block *block, struct session *session)
{
    struct awgn channel = block->scene->channel;
    size_t payload_bytes = block->jobs[0].output.bytes;
    uint8_t *payload = allocate(payload_bytes, 1);
    awgn_random_bytes(&channel.random, payload, payload_bytes);
    for (unsigned round = 0; round < block->scene->rounds; round++)
        local_transmit(&block->jobs[round], payload, &channel, session->arena);

    int status = STATUS_OK;
    for (unsigned round = 0; round < block->scene->rounds; round++) {
        const struct phyd_job *job = &block->jobs[round];
        status = session_run(session, job, &block->done[round]);
        if (status != STATUS_OK)
            break;
        block->rounds_run++;
        if (block->done[round].completion.status == PHYD_OK) {
            block->verified =
                memcmp(session->arena + job->output.offset, payload, payload_bytes) == 0;
            break;
        }
    }
    free(payload);
    return status;
}

static void report_json(const struct block *block)
{
    for (unsigned round = 0; round < block->rounds_run; round++) {
        const struct phyd_ldpc *ldpc = &block->jobs[round].ldpc;
        json_t *object = json_pack("{s:s, s:i, s:i, s:i, s:i, s:b}", "case", block->scene->name,
                                   "tbs", (int)ldpc->tbs, "coded_bits", (int)ldpc->coded_bits,
                                   "round", (int)round, "rv", ldpc->rv, "verified",
                                   block->verified && round + 1 == block->rounds_run);
        json_object_update_new(object, outcome_json(&block->done[round]));
        print_json(object);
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
    printf(", Es/N0 %g dB\n", scene->channel.esn0_db);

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
    int status = run(block, session);
    if (status != STATUS_OK)
        return status;
    (common_options.json ? report_json : print_block)(block);
    if (!block->verified)
        return check_failed("the %s did not give the payload that was sent (run phyctl selftest)",
                            block->scene->name);
    return STATUS_OK;
}

static int show_scenes(void)
{
    struct block blocks[SCENES] = {0};
    struct session session = {0};
    uint64_t arena_bytes = 0;
    int status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < SCENES; i++) {
        blocks[i].scene = &scenes[i];
        status = plan(&blocks[i], i, &arena_bytes);
    }
    if (status == STATUS_OK)
        status = session_open(&session, arena_bytes, 1);
    if (status == STATUS_OK && !common_options.json)
        printf("phyd is decoding on the %s. Times are from submit to completion.\n",
               phyd_daemon_backend(session.connection) == PHYD_BACKEND_CUDA ? "GPU" : "CPU");
    for (size_t i = 0; status == STATUS_OK && i < SCENES; i++)
        status = show(&blocks[i], &session);
    session_close(&session);
    return status;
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
         "The daemon must run with --inject-fault " DEMO_FAULT_CLIENT,
         TO_FLAG(failing_msg3)},
        {0}});
    options_parse(&help, argc, argv);
    return failing_msg3 ? demo_fault() : show_scenes();
}
