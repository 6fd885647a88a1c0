#include "client/cli/coding.h"
#include "client/cli/commands.h"
#include "client/cli/llr/rounds.h"
#include "client/cli/options.h"
#include "client/cli/outcome.h"
#include "client/cli/output.h"
#include "client/cli/report.h"

enum {
    OPTION_EFFORT = FIRST_LONG_OPTION,
    OPTION_ITERATIONS,
};

struct request {
    struct block_arguments arguments;
    struct phyd_job job;
    struct llr_rounds rounds;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case OPTION_EFFORT:
        request->job.ldpc.effort = coding_effort(text);
        return 0;
    case OPTION_ITERATIONS:
        request->job.ldpc.max_iterations = coding_iterations(text);
        return 0;
    default:
        return parse_block_argument(&request->arguments, key, text, state);
    }
}

static const struct argp argp = {
    .options =
        (const struct argp_option[]){
            {"effort", OPTION_EFFORT, "fast|deep", 0,
             "fast (the default) is layered min-sum; deep adds a box-plus pass for the code blocks "
             "that it fails",
             CODING_OPTIONS + 1},
            {"iterations", OPTION_ITERATIONS, "N", 0,
             "The fast pass's limit, 1 to 50 (default: the daemon's)", 0},
            {"output", 'o', "PAYLOAD", 0, "The file for the payload, written only if it passes", 0},
            {0},
        },
    .parser = parse_option,
    .args_doc = CODING_USAGE " --rv R[,R...] LLRS... -o PAYLOAD",
    .doc = "Decode one transport block. Several files are its HARQ rounds, with one "
           "redundancy version each; decoding stops at the round that passes.\v"
           "Each file holds --coded-bits LLRs in the order received, positive for bit 0:\n"
           "  .i8, .i16   raw integers, little-endian\n"
           "  .npy        a NumPy array of signed integers or floats, or one for all\n"
           "              rounds with a row for each\n"
           "  any other   text: numbers between spaces, commas, semicolons or lines\n"
           "Values that are not 16-bit integers are scaled by one factor for all rounds.\n\n"
           "Example:\n"
           "  phyctl decode --tbs 56 --bg 2 --qm 2 --layers 1 --coded-bits 864 \\\n"
           "      --rv 0,2 first.i16 second.i16 -o msg3.payload",
    .children = (const struct argp_child[]){{.argp = &coding_argp}, {.argp = &local_argp}, {0}},
};

static void report_round(const struct request *request, unsigned round,
                         const struct timed_completion *done)
{
    const char *path = llr_rounds_path(&request->rounds, round);
    unsigned rv = request->arguments.coding.rv[round];
    if (common_options.json) {
        json_t *object = json_pack("{s:i, s:i, s:o, s:i}", "round", (int)round, "rv", (int)rv,
                                   "file", json_text(path), "scale_log2", request->rounds.exponent);
        json_object_update_new(object, outcome_json(done));
        print_json(object);
        return;
    }
    if (round == 0 && request->rounds.exponent != 0)
        printf("LLRs scaled by 2^%d\n", request->rounds.exponent);
    printf("round %u, rv %u, ", round, rv);
    print_text(path);
    printf(": ");
    outcome_print(done);
}

static int write_payload(const struct request *request, const uint8_t *arena)
{
    const struct phyd_job *job = &request->job;
    int status =
        output_write(request->arguments.output, arena + job->output.offset, job->output.bytes);
    if (status == STATUS_OK && !common_options.json) {
        printf("wrote %u bits to ", job->ldpc.tbs);
        print_text(request->arguments.output);
        putchar('\n');
    }
    return status;
}

static int decode_rounds(const struct request *request, struct session *session)
{
    unsigned rounds = request->arguments.coding.rounds;
    for (unsigned round = 0; round < rounds; round++) {
        struct phyd_job job = request->job;
        job.ldpc.rv = request->arguments.coding.rv[round];
        if (rounds > 1)
            job.ldpc.flags |= PHYD_LDPC_HARQ | (round == 0 ? PHYD_LDPC_NEW_DATA : 0);
        llr_rounds_quantize(&request->rounds, round,
                            (int16_t *)(session->arena + job.input.offset));

        struct timed_completion done;
        int status = session_run(session, &job, &done);
        if (status != STATUS_OK)
            return status;
        report_round(request, round, &done);
        if (done.completion.status == PHYD_OK)
            return write_payload(request, session->arena);
    }
    return check_failed("the block did not decode in %u round%s, so %s was not written (if the "
                        "signal was good, check the coding, the scrambling, and that positive "
                        "LLRs mean bit 0)",
                        rounds, plural(rounds), request->arguments.output);
}

static int decode(struct request *request)
{
    uint64_t arena_bytes = 0;
    reserve_job(&arena_bytes, &request->job);
    struct session session;
    int status = session_open(&session, arena_bytes, 1);
    if (status == STATUS_OK)
        status = decode_rounds(request, &session);
    session_close(&session);
    return status;
}

int command_decode(int argc, char **argv)
{
    struct request request = {.job = {.kind = PHYD_LDPC_DECODE, .ldpc.llr_format = PHYD_LLR_I16}};
    parse_arguments(&argp, argc, argv, &request);

    struct block_arguments *arguments = &request.arguments;
    int status = coding_apply(&arguments->coding, &request.job);
    if (status == STATUS_OK)
        status = llr_rounds_check(arguments);
    if (status == STATUS_OK)
        status = output_add_inputs(arguments->inputs, arguments->input_count);
    if (status == STATUS_OK)
        status = output_check_bits(arguments->output, request.job.ldpc.tbs / 8);
    if (status == STATUS_OK)
        status = llr_rounds_read(&request.rounds, arguments, request.job.ldpc.coded_bits);
    if (status == STATUS_OK)
        status = decode(&request);
    llr_rounds_free(&request.rounds);
    return status;
}
