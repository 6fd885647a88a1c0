#include "client/cli/replay/options.h"

#include <stdlib.h>

#include "client/cli/file.h"
#include "client/cli/moment.h"
#include "client/cli/options.h"
#include "client/cli/report.h"
#include "proto/ldpc_layout.h"

static void read_since(const struct option_row *row, const char *text)
{
    if (!moment_parse(text, row->target))
        exit(bad_input("--since is '%s', but must be an age such as 90s, 10m, 2h or 1d, or a "
                       "date and time such as '2026-03-14 09:30'",
                       text));
}

static void add_options(struct replay_options *options)
{
    coding_add_options(&options->arguments.coding);
    options_add((struct option_row[]){
        {"effort", "fast|deep", "LLR files: the effort of the receiver that failed (default: fast)",
         TO_CHOICE(options->job.ldpc.effort, effort_names), .group = CODING_OPTIONS + 1},
        {"iterations", "N", "LLR files: its limit on iterations, 1 to 50 (default: 16)",
         TO_NUMBER(options->job.ldpc.max_iterations, 1, PHYD_MAX_ITERATIONS)},
        {"log", "GNB_LOG",
         "List the random-access attempts in a gNB log, each with the verdict on its Msg3",
         TO_TEXT(options->log), .group = CODING_OPTIONS + 2},
        {"client", "NAME", "Only the captures of this client", TO_TEXT(options->filter.client)},
        {"since", "WHEN", "Only captures from then on: an age (10m) or a time ('2026-03-14 09:30')",
         TO_CALL(read_since, options->filter.since_ns)},
        {"hint-rnti", "X", "The RNTI that the receiver descrambled with, before these LLRs",
         TO_NUMBER(options->search.rnti, 0, UINT16_MAX), .group = CODING_OPTIONS + 3},
        {"hint-nid", "N", "Likewise the scrambling identity: for Msg3, the cell id",
         TO_NUMBER(options->search.nid, 0, NR_MAX_N_ID)},
        {"quick", NULL, "Search less for the cause, to get through many inputs",
         TO_BITS(options->search.depth, DIAGNOSIS_QUICK)},
        {"export", "FILE", "Write one input's LLRs as FILE.npy, or as a bbdev FILE.data",
         TO_TEXT(options->export), .group = CODING_OPTIONS + 4},
        {"pcap", "FILE", "Write the recovered payloads for Wireshark", TO_TEXT(options->pcap)},
        {0}});
}

static const struct command_help help = {
    .usage = "[CAPTURE_OR_FOLDER_OR_BBDEV_FILE...]\n" CODING_USAGE " --rv R[,R...] LLRS...",
    .text =
        "Say why a block failed. Reruns the daemon's captures, or the LLR files of one block, on "
        "the CPU and on the daemon if there is one, and searches for the cause. Also runs LDPC "
        "test vectors of DPDK's test-bbdev.\v"
        "With no input, it takes the running daemon's capture folder. LLR files are those of "
        "phyctl decode. With captures, --rnti and --nid are the same as the hints.\n\n"
        "Examples:\n"
        "  phyctl replay --since 10m\n"
        "  phyctl replay --log gnb.log captures/\n"
        "  phyctl replay --tbs 56 --bg 2 --qm 2 --layers 1 --coded-bits 864 \\\n"
        "      --rv 0,2 first.i16 second.i16\n"
        "  phyctl replay dpdk/app/test-bbdev/test_vectors/ldpc_*.data",
    .has_local = true,
};

static bool has_coding(const struct coding *coding)
{
    for (int option = 0; option < CODING_OPTIONS; option++)
        if (coding->given[option] && option != CODING_RNTI && option != CODING_NID)
            return true;
    return false;
}

static int settle_llr_files(struct replay_options *options)
{
    struct block_arguments *arguments = &options->arguments;
    if (options->log || options->filter.client || options->filter.since_ns)
        return bad_input("--log, --client and --since go with captures, which carry their own "
                         "coding: leave them out, or the coding");
    for (unsigned i = 0; i < arguments->inputs.count; i++)
        if (has_extension(arguments->inputs.at[i], CAPTURE_SUFFIX) ||
            has_extension(arguments->inputs.at[i], ".data"))
            return bad_input("%s carries its own coding, by its name: leave out --tbs and the "
                             "like, or rename it if it is an LLR file",
                             arguments->inputs.at[i]);
    int status = coding_apply(&arguments->coding, &options->job);
    return status == STATUS_OK ? llr_rounds_check(arguments) : status;
}

static int settle_captures(struct replay_options *options)
{
    const char *const *given = options->arguments.coding.given;
    if (options->job.ldpc.effort || options->job.ldpc.max_iterations)
        return bad_input("--effort and --iterations go with LLR files and their coding; captures "
                         "and bbdev files carry their own");
    if (options->log && options->export)
        return bad_input("--export takes one input, so it does not go with --log: name the "
                         "attempt's capture instead");
    struct replay_search *search = &options->search;
    if (given[CODING_RNTI])
        search->rnti = (uint16_t)option_number("rnti", given[CODING_RNTI], 0, UINT16_MAX);
    if (given[CODING_NID])
        search->nid = (uint16_t)option_number("nid", given[CODING_NID], 0, NR_MAX_N_ID);
    search->has_rnti |= given[CODING_RNTI] != NULL;
    search->has_nid |= given[CODING_NID] != NULL;
    return STATUS_OK;
}

void replay_options_parse(int argc, char **argv, struct replay_options *options)
{
    *options =
        (struct replay_options){.job = {.kind = PHYD_LDPC_DECODE, .ldpc.llr_format = PHYD_LLR_I16}};
    add_options(options);
    options->arguments.inputs = options_parse(&help, argc, argv);
    options->search.has_rnti = option_is_given("hint-rnti");
    options->search.has_nid = option_is_given("hint-nid");
    options->has_coding = has_coding(&options->arguments.coding);
    exit_unless_ok(options->has_coding ? settle_llr_files(options) : settle_captures(options));
}
