#include "client/cli/replay/options.h"

#include <stdlib.h>

#include "client/cli/file.h"
#include "client/cli/moment.h"
#include "client/cli/options.h"
#include "client/cli/report.h"

enum {
    OPTION_LOG = FIRST_LONG_OPTION,
    OPTION_CLIENT,
    OPTION_SINCE,
    OPTION_HINT_RNTI,
    OPTION_HINT_NID,
    OPTION_QUICK,
    OPTION_EXPORT,
    OPTION_PCAP,
    OPTION_EFFORT,
    OPTION_ITERATIONS,
};

static void hint_rnti(struct replay_search *search, const char *option, const char *text)
{
    search->rnti = (uint16_t)option_number(option, text, 0, UINT16_MAX);
    search->has_rnti = true;
}

static void hint_nid(struct replay_search *search, const char *option, const char *text)
{
    search->nid = (uint16_t)option_number(option, text, 0, MAX_NID);
    search->has_nid = true;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct replay_options *options = state->input;
    switch (key) {
    case OPTION_LOG:
        options->log = text;
        return 0;
    case OPTION_CLIENT:
        options->filter.client = text;
        return 0;
    case OPTION_SINCE:
        if (!moment_parse(text, &options->filter.since_ns))
            exit(bad_input("--since is '%s', but must be an age such as 90s, 10m, 2h or 1d, or a "
                           "date and time such as '2026-03-14 09:30'",
                           text));
        return 0;
    case OPTION_HINT_RNTI:
        hint_rnti(&options->search, "hint-rnti", text);
        return 0;
    case OPTION_HINT_NID:
        hint_nid(&options->search, "hint-nid", text);
        return 0;
    case OPTION_QUICK:
        options->search.depth = DIAGNOSIS_QUICK;
        return 0;
    case OPTION_EXPORT:
        options->export = text;
        return 0;
    case OPTION_PCAP:
        options->pcap = text;
        return 0;
    case OPTION_EFFORT:
        options->job.ldpc.effort = coding_effort(text);
        return 0;
    case OPTION_ITERATIONS:
        options->job.ldpc.max_iterations = coding_iterations(text);
        return 0;
    default:
        return parse_block_argument(&options->arguments, key, text, state);
    }
}

static const struct argp argp = {
    .options =
        (const struct argp_option[]){
            {"effort", OPTION_EFFORT, "fast|deep", 0,
             "LLR files: the effort of the receiver that failed (default: fast)",
             CODING_OPTIONS + 1},
            {"iterations", OPTION_ITERATIONS, "N", 0,
             "LLR files: its limit on iterations, 1 to 50 (default: 16)", 0},
            {"log", OPTION_LOG, "GNB_LOG", 0,
             "List the random-access attempts in a gNB log, each with the verdict on its Msg3",
             CODING_OPTIONS + 2},
            {"client", OPTION_CLIENT, "NAME", 0, "Only the captures of this client", 0},
            {"since", OPTION_SINCE, "WHEN", 0,
             "Only captures from then on: an age (10m) or a time ('2026-03-14 09:30')", 0},
            {"hint-rnti", OPTION_HINT_RNTI, "X", 0,
             "The RNTI that the receiver descrambled with, before these LLRs", CODING_OPTIONS + 3},
            {"hint-nid", OPTION_HINT_NID, "N", 0,
             "Likewise the scrambling identity: for Msg3, the cell id", 0},
            {"quick", OPTION_QUICK, NULL, 0,
             "Search less for the cause, to get through many inputs", 0},
            {"export", OPTION_EXPORT, "FILE", 0,
             "Write one input's LLRs as FILE.npy, or as a bbdev FILE.data", CODING_OPTIONS + 4},
            {"pcap", OPTION_PCAP, "FILE", 0, "Write the recovered payloads for Wireshark", 0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "[CAPTURE_OR_FOLDER_OR_BBDEV_FILE...]\n" CODING_USAGE " --rv R[,R...] LLRS...",
    .doc =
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
    .children = (const struct argp_child[]){{.argp = &coding_argp}, {.argp = &local_argp}, {0}},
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
    for (unsigned i = 0; i < arguments->input_count; i++)
        if (has_extension(arguments->inputs[i], CAPTURE_SUFFIX) ||
            has_extension(arguments->inputs[i], ".data"))
            return bad_input("%s carries its own coding, by its name: leave out --tbs and the "
                             "like, or rename it if it is an LLR file",
                             arguments->inputs[i]);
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
    if (given[CODING_RNTI])
        hint_rnti(&options->search, "rnti", given[CODING_RNTI]);
    if (given[CODING_NID])
        hint_nid(&options->search, "nid", given[CODING_NID]);
    return STATUS_OK;
}

int replay_options_parse(int argc, char **argv, struct replay_options *options)
{
    *options =
        (struct replay_options){.job = {.kind = PHYD_LDPC_DECODE, .ldpc.llr_format = PHYD_LLR_I16}};
    parse_arguments(&argp, argc, argv, options);
    options->has_coding = has_coding(&options->arguments.coding);
    return options->has_coding ? settle_llr_files(options) : settle_captures(options);
}
