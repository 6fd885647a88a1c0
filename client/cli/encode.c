#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/coding.h"
#include "client/cli/commands.h"
#include "client/cli/file.h"
#include "client/cli/options.h"
#include "client/cli/outcome.h"
#include "client/cli/output.h"
#include "client/cli/report.h"
#include "proto/portable.h"

static const struct command_help help = {
    .usage = CODING_USAGE " --rv R PAYLOAD -o BITS",
    .text =
        "Encode one transport block (TS 38.212 CRC, segmentation, LDPC and rate "
        "matching).\v"
        "PAYLOAD holds exactly --tbs bits. Both files are packed, most significant bit first.\n\n"
        "Example:\n"
        "  phyctl encode --tbs 56 --bg 2 --qm 2 --layers 1 --coded-bits 864 \\\n"
        "      --rv 0 msg3.payload -o msg3.bits",
    .has_local = true,
};

static void check_files(const struct block_arguments *arguments, uint32_t coded_bits)
{
    if (arguments->coding.rounds != 1)
        exit(bad_input("--rv is %s, but encode makes one redundancy version at a time",
                       arguments->coding.given[CODING_RV]));
    if (arguments->inputs.count != 1)
        exit(bad_input("encode takes one payload file, but got %u", arguments->inputs.count));
    exit_unless_ok(output_add_inputs(arguments->inputs));
    exit_unless_ok(output_check_bits(arguments->output, divide_up(coded_bits, 8)));
}

static int read_payload(const char *path, const struct phyd_job *job, struct file *payload)
{
    int status = file_read(path, job->input.bytes, payload);
    if (status == STATUS_OK && (!payload->bytes || payload->size != job->input.bytes))
        return bad_input("%s holds %" PRIu64 " byte%s, but --tbs %u needs %" PRIu64
                         " (a payload is binary, eight bits a byte)",
                         path, payload->size, plural(payload->size), job->ldpc.tbs,
                         job->input.bytes);
    return status;
}

static void report(const struct block_arguments *arguments, const struct phyd_job *job,
                   const struct timed_completion *done)
{
    if (common_options.json) {
        json_t *object = json_pack("{s:o, s:i, s:i}", "output", json_text(arguments->output),
                                   "coded_bits", (int)job->ldpc.coded_bits, "rv", job->ldpc.rv);
        outcome_print_json(object, done);
        return;
    }
    printf("rv %u: ", job->ldpc.rv);
    outcome_print(done);
    print_line("wrote %u coded bits to %s", job->ldpc.coded_bits, arguments->output);
}

int command_encode(int argc, char **argv)
{
    struct block_arguments arguments = {0};
    coding_add_options(&arguments.coding);
    options_add((struct option_row[]){{"output", "BITS", "The file for the coded bits",
                                       TO_TEXT(arguments.output), .letter = 'o',
                                       .group = CODING_OPTIONS + 1},
                                      {0}});
    arguments.inputs = options_parse(&help, argc, argv);

    struct phyd_job job = {.kind = PHYD_LDPC_ENCODE};
    exit_unless_ok(coding_apply(&arguments.coding, &job));
    check_files(&arguments, job.ldpc.coded_bits);
    uint64_t arena_bytes = 0;
    reserve_job(&arena_bytes, &job);
    struct file payload;
    exit_unless_ok(read_payload(arguments.inputs.at[0], &job, &payload));

    struct session session;
    struct timed_completion done;
    exit_unless_ok(session_open(&session, arena_bytes, 1));
    memcpy(session.arena + job.input.offset, payload.bytes, payload.size);
    exit_unless_ok(session_run(&session, &job, &done));
    exit_unless_ok(
        output_write(arguments.output, session.arena + job.output.offset, job.output.bytes));
    report(&arguments, &job, &done);
    session_close(&session);
    free(payload.bytes);
    return STATUS_OK;
}
