#include <stdlib.h>

#include "client/cli/coding.h"
#include "client/cli/commands.h"
#include "client/cli/llr/rounds.h"
#include "client/cli/options.h"
#include "client/cli/outcome.h"
#include "client/cli/output.h"
#include "client/cli/report.h"

struct request {
    struct block_arguments arguments;
    struct phyd_job job;
    struct llr_rounds rounds;
};

static const struct command_help help = {
    .usage = CODING_USAGE " --rv R[,R...] LLRS... -o PAYLOAD",
    .text = "Decode one transport block. Several files are its HARQ rounds, with one "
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
    .has_local = true,
};

static void report_round(const struct request *request, unsigned round,
                         const struct timed_completion *done)
{
    const char *path = llr_rounds_path(&request->rounds, round);
    unsigned rv = request->arguments.coding.rv[round];
    if (common_options.json) {
        json_t *object = json_pack("{s:i, s:i, s:o, s:i}", "round", (int)round, "rv", (int)rv,
                                   "file", json_text(path), "scale_log2", request->rounds.exponent);
        outcome_print_json(object, done);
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
    if (status == STATUS_OK && !common_options.json)
        print_line("wrote %u bits to %s", job->ldpc.tbs, request->arguments.output);
    return status;
}

static int decode_rounds(const struct request *request, struct session *session)
{
    unsigned rounds = request->arguments.coding.rounds;
    for (unsigned round = 0; round < rounds; round++) {
        struct phyd_job job = coding_round_job(&request->arguments.coding, request->job, round);
        llr_rounds_quantize(&request->rounds, round,
                            (int16_t *)(session->arena + job.input.offset));

        struct timed_completion done;
        exit_unless_ok(session_run(session, &job, &done));
        report_round(request, round, &done);
        if (done.completion.status == PHYD_OK)
            return write_payload(request, session->arena);
    }
    return check_failed("the block did not decode in %u round%s, so %s was not written (if the "
                        "signal was good, check the coding, the scrambling, and that positive "
                        "LLRs mean bit 0)",
                        rounds, plural(rounds), request->arguments.output);
}

int command_decode(int argc, char **argv)
{
    struct request request = {.job = {.kind = PHYD_LDPC_DECODE, .ldpc.llr_format = PHYD_LLR_I16}};
    struct block_arguments *arguments = &request.arguments;
    coding_add_options(&arguments->coding);
    options_add((struct option_row[]){
        {"effort", "fast|deep",
         "fast (the default) is layered min-sum; deep adds a box-plus pass for the code blocks "
         "that it fails",
         TO_CHOICE(request.job.ldpc.effort, effort_names), .group = CODING_OPTIONS + 1},
        {"iterations", "N", "The fast pass's limit, 1 to 50 (default: the daemon's)",
         TO_NUMBER(request.job.ldpc.max_iterations, 1, PHYD_MAX_ITERATIONS)},
        {"output", "PAYLOAD", "The file for the payload, written only if it passes",
         TO_TEXT(arguments->output), .letter = 'o'},
        {0}});
    arguments->inputs = options_parse(&help, argc, argv);
    exit_unless_ok(coding_apply(&arguments->coding, &request.job));
    exit_unless_ok(llr_rounds_check(arguments));
    exit_unless_ok(output_add_inputs(arguments->inputs));
    exit_unless_ok(output_check_bits(arguments->output, request.job.ldpc.tbs / 8));
    exit_unless_ok(llr_rounds_read(&request.rounds, arguments, request.job.ldpc.coded_bits));

    uint64_t arena_bytes = 0;
    reserve_job(&arena_bytes, &request.job);
    struct session session;
    exit_unless_ok(session_open(&session, arena_bytes, 1));
    int status = decode_rounds(&request, &session);
    session_close(&session);
    free(request.rounds.llrs);
    return status;
}
