#include "client/cli/bler/options.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/local.h"
#include "client/cli/options.h"
#include "client/cli/output.h"
#include "client/cli/report.h"

enum {
    OPTION_ESN0 = FIRST_LONG_OPTION,
    OPTION_FADING,
    OPTION_WRONG_LLRS,
    OPTION_NOISE_ONLY,
    OPTION_LLR,
    OPTION_MAGNITUDE,
    OPTION_SEED,
    OPTION_EFFORT,
    OPTION_ITERATIONS,
    OPTION_ERRORS,
    OPTION_BLOCKS,
    OPTION_DOWN_TO,
    OPTION_THREADS,
};

enum {
    DEFAULT_ERRORS = 100,
    DEFAULT_BLOCKS = 100000,
    DEFAULT_I8_MAGNITUDE = 32,
    DEFAULT_I16_MAGNITUDE = 256,
};

static const double default_down_to = 0.01;

const char *bler_effort_name(enum phyd_effort effort)
{
    return effort == PHYD_EFFORT_DEEP ? "deep" : "fast";
}

const char *bler_format_name(enum phyd_llr_format format)
{
    return format == PHYD_LLR_I8 ? "i8" : "i16";
}

static void parse_efforts(struct bler_request *request, const char *text)
{
    bool both = strcmp(text, "fast,deep") == 0 || strcmp(text, "deep,fast") == 0;
    if (!both && strcmp(text, "fast") != 0 && strcmp(text, "deep") != 0)
        exit(bad_input("--effort is '%s', but must be fast, deep or fast,deep", text));
    request->effort_count = both ? 2 : 1;
    request->efforts[0] = text[0] == 'f' ? PHYD_EFFORT_FAST : PHYD_EFFORT_DEEP;
    request->efforts[1] = text[0] == 'f' ? PHYD_EFFORT_DEEP : PHYD_EFFORT_FAST;
}

static enum phyd_llr_format format_named(const char *text)
{
    for (enum phyd_llr_format format = PHYD_LLR_I8; format <= PHYD_LLR_I16; format++)
        if (strcmp(text, bler_format_name(format)) == 0)
            return format;
    exit(bad_input("--llr is '%s', but must be i8 or i16", text));
}

static bool parse_measuring_option(struct bler_request *request, int key, const char *text)
{
    struct bler_link *link = &request->link;
    switch (key) {
    case OPTION_ESN0:
        bler_sweep_parse(&request->sweep, text);
        return true;
    case OPTION_FADING:
        link->channel.fade_symbols = option_number("fading", text, 1, PHYD_MAX_CODED_BITS);
        return true;
    case OPTION_WRONG_LLRS:
        link->channel.wrong_llrs = option_number("wrong-llrs", text, 0, PHYD_MAX_CODED_BITS);
        return true;
    case OPTION_NOISE_ONLY:
        link->channel.silent = true;
        return true;
    case OPTION_LLR:
        link->job.ldpc.llr_format = format_named(text);
        request->has_llr_options = true;
        return true;
    case OPTION_MAGNITUDE:
        link->magnitude = option_real("magnitude", text, 0.1, INT16_MAX);
        request->has_llr_options = true;
        return true;
    case OPTION_SEED:
        link->channel.random = option_number("seed", text, 0, UINT32_MAX);
        return true;
    case OPTION_EFFORT:
        parse_efforts(request, text);
        return true;
    case OPTION_ITERATIONS:
        link->job.ldpc.max_iterations =
            (uint8_t)option_number("iterations", text, 1, PHYD_MAX_ITERATIONS);
        return true;
    case OPTION_ERRORS:
        request->limit.errors = option_number("errors", text, 1, UINT32_MAX);
        return true;
    case OPTION_BLOCKS:
        request->limit.blocks = option_number("blocks", text, 1, UINT32_MAX);
        return true;
    case OPTION_DOWN_TO:
        request->down_to = option_real("down-to", text, 1e-9, 1);
        return true;
    case OPTION_THREADS:
        request->threads = option_number("threads", text, 1, BLER_MAX_THREADS);
        return true;
    default:
        return false;
    }
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct bler_request *request = state->input;
    if (!parse_measuring_option(request, key, text))
        return parse_block_argument(&request->arguments, key, text, state);
    request->has_measuring_options = true;
    return 0;
}

static const struct argp_option options[] = {
    {.doc = "The channel:", .group = CODING_OPTIONS + 1},
    {"esn0", OPTION_ESN0, "DB,...", 0,
     "Rising values, and ranges as FIRST:STEP:LAST (default: find the curve and follow it)", 0},
    {"fading", OPTION_FADING, "SYMBOLS", 0,
     "Rayleigh block fading, with a new gain after this many symbols and in each round", 0},
    {"wrong-llrs", OPTION_WRONG_LLRS, "N", 0,
     "In each round, give this many LLRs the wrong sign and the format's largest magnitude", 0},
    {"noise-only", OPTION_NOISE_ONLY, NULL, 0, "Send nothing, and count the blocks that pass", 0},
    {"llr", OPTION_LLR, "i8|i16", 0, "The format of the LLRs (default: i16)", 0},
    {"magnitude", OPTION_MAGNITUDE, "M", 0, "Their mean magnitude (default: 256, or 32 for i8)", 0},
    {"seed", OPTION_SEED, "N", 0, "Of the payloads and the noise (default: 1)", 0},
    {.doc = "The decoder:"},
    {"effort", OPTION_EFFORT, "fast|deep", 0, "Or fast,deep for a curve of each (default: fast)",
     0},
    {"iterations", OPTION_ITERATIONS, "N", 0,
     "The fast pass's limit, 1 to 50 (default: the daemon's)", 0},
    {.doc = "The run:"},
    {"errors", OPTION_ERRORS, "N", 0, "End a point at this many errors (default: 100)", 0},
    {"blocks", OPTION_BLOCKS, "N", 0, "End a point at this many blocks (default: 100000)", 0},
    {"down-to", OPTION_DOWN_TO, "RATE", 0,
     "End a curve with its first point below this (default: 0.01, or none with --esn0)", 0},
    {"threads", OPTION_THREADS, "N", 0, "1 to 64 (default: one a processor, up to 16)", 0},
    {"output", 'o', "SVG", 0, "Draw the curves in this file", 0},
    {0},
};

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = CODING_USAGE " [--rv R[,R...]] [-o SVG]\nJSON_FILE... -o SVG",
    .doc = "Measure the error rate of transport blocks against Es/N0, with 95% intervals. Or draw "
           "what earlier runs printed with --json, in one panel a code.\v"
           "Several redundancy versions are HARQ rounds. A wrong payload that passes is an error, "
           "and is also counted apart. The same seed gives the same counts on any backend and "
           "with any number of threads. Blocks are decoded on the daemon if one can be reached, "
           "and otherwise, unless --socket is given, in this process.\n\n"
           "Example:\n"
           "  phyctl bler --tbs 56 --bg 2 --qm 2 --layers 1 --coded-bits 864 \\\n"
           "      --effort fast,deep -o msg3.svg",
    .children = (const struct argp_child[]){{.argp = &coding_argp}, {.argp = &local_argp}, {0}},
};

static void fill_defaults(struct bler_request *request)
{
    struct bler_link *link = &request->link;
    if (link->magnitude == 0)
        link->magnitude =
            link->job.ldpc.llr_format == PHYD_LLR_I8 ? DEFAULT_I8_MAGNITUDE : DEFAULT_I16_MAGNITUDE;
    if (request->limit.errors == 0)
        request->limit.errors = link->channel.silent ? UINT64_MAX : DEFAULT_ERRORS;
    if (request->sweep.count == 0 && link->channel.silent)
        request->sweep = (struct bler_sweep){.count = 1, .esn0_db = {0}};
    if (request->sweep.count == 0 && request->down_to == 0)
        request->down_to = default_down_to;
}

static int finish_measuring(struct bler_request *request)
{
    struct bler_link *link = &request->link;
    if (link->channel.silent && request->arguments.output)
        return bad_input("--noise-only gives a count and no curve: leave out -o");
    if (link->channel.silent && link->channel.wrong_llrs)
        return bad_input("--noise-only sends no bits, so no LLR is wrong: leave out --wrong-llrs");

    link->coding = request->arguments.coding;
    if (!link->coding.given[CODING_RV])
        link->coding.given[CODING_RV] = "0";
    int status = coding_apply(&link->coding, &link->job);
    if (status == STATUS_OK && link->channel.wrong_llrs > link->job.ldpc.coded_bits)
        return bad_input("--wrong-llrs is %u, but a round has only %u LLRs",
                         link->channel.wrong_llrs, link->job.ldpc.coded_bits);
    link->channel.qm = link->job.ldpc.qm;
    fill_defaults(request);
    return status;
}

static int check_plotting(const struct bler_request *request)
{
    const struct block_arguments *arguments = &request->arguments;
    bool measures = request->has_measuring_options;
    for (int i = 0; i < CODING_OPTIONS; i++)
        measures |= arguments->coding.given[i] != NULL;
    if (measures)
        return bad_input("'%s' is taken as a file of curves to draw, which goes with no option but "
                         "-o (to measure, leave it out; lists have commas and no spaces)",
                         arguments->inputs[0]);
    if (!arguments->output)
        return bad_input("add -o SVG, the file to draw the curves of %s in", arguments->inputs[0]);
    return STATUS_OK;
}

int bler_parse(int argc, char **argv, struct bler_request *request)
{
    *request = (struct bler_request){.link = {.job = {.kind = PHYD_LDPC_DECODE,
                                                      .flags = PHYD_JOB_UNRECORDED,
                                                      .job_class = PHYD_CLASS_BACKGROUND,
                                                      .ldpc = {.llr_format = PHYD_LLR_I16}},
                                              .channel = {.random = 1}},
                                     .limit = {.blocks = DEFAULT_BLOCKS},
                                     .efforts = {PHYD_EFFORT_FAST},
                                     .effort_count = 1,
                                     .threads = local_threads()};
    parse_arguments(&argp, argc, argv, request);

    const struct block_arguments *arguments = &request->arguments;
    int status = arguments->input_count > 0 ? check_plotting(request) : finish_measuring(request);
    if (status == STATUS_OK)
        status = output_add_inputs(arguments->inputs, arguments->input_count);
    if (status == STATUS_OK && arguments->output)
        status = output_check("-o", arguments->output, FILE_PLOT);
    return status;
}
