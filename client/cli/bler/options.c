#include "client/cli/bler/options.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/local.h"
#include "client/cli/options.h"
#include "client/cli/output.h"
#include "client/cli/report.h"

enum {
    DEFAULT_ERRORS = 100,
    DEFAULT_BLOCKS = 100000,
    DEFAULT_I8_MAGNITUDE = 32,
    DEFAULT_I16_MAGNITUDE = 256,
};

static const double default_down_to = 0.01;

const char *const bler_format_names[] = {[PHYD_LLR_I8] = "i8", [PHYD_LLR_I16] = "i16"};

static void read_efforts(const struct option_row *row, const char *text)
{
    struct bler_request *request = row->target;
    bool both = strcmp(text, "fast,deep") == 0 || strcmp(text, "deep,fast") == 0;
    if (!both && strcmp(text, "fast") != 0 && strcmp(text, "deep") != 0)
        exit(bad_input("--effort is '%s', but must be fast, deep or fast,deep", text));
    request->effort_count = both ? 2 : 1;
    request->efforts[0] = text[0] == 'f' ? PHYD_EFFORT_FAST : PHYD_EFFORT_DEEP;
    request->efforts[1] = text[0] == 'f' ? PHYD_EFFORT_DEEP : PHYD_EFFORT_FAST;
}

static void add_options(struct bler_request *request)
{
    struct bler_link *link = &request->link;
    coding_add_options(&request->arguments.coding);
    options_add((struct option_row[]){
        {.help = "The channel:", .group = CODING_OPTIONS + 1},
        {"esn0", "DB,...",
         "Rising values, and ranges as FIRST:STEP:LAST (default: find the curve and follow it)",
         TO_CALL(bler_sweep_read, request->sweep)},
        {"snr", "DB,...", "With --grant or --occasion, the same for the SNR at one antenna",
         TO_CALL(bler_sweep_read, request->sweep)},
        {"fading", "SYMBOLS",
         "Rayleigh block fading, with a new gain after this many symbols and in each round",
         TO_NUMBER(link->awgn.fade_symbols, 1, PHYD_MAX_CODED_BITS)},
        {"wrong-llrs", "N",
         "In each round, give this many LLRs the wrong sign and the format's largest magnitude",
         TO_NUMBER(link->awgn.wrong_llrs, 0, PHYD_MAX_CODED_BITS)},
        {"noise-only", NULL,
         "Send nothing, and count the blocks that pass, and a PUSCH's or a PRACH's false alarms",
         TO_FLAG(link->awgn.silent)},
        {"llr", "i8|i16", "The format of the LLRs (default: i16)",
         TO_CHOICE(link->job.ldpc.llr_format, bler_format_names)},
        {"magnitude", "M", "Their mean magnitude (default: 256, or 32 for i8)",
         TO_REAL(link->magnitude, 0.1, INT16_MAX)},
        {"seed", "N", "Of the payloads and the noise (default: 1)",
         TO_NUMBER(link->awgn.random, 0, UINT32_MAX)},
        {0}});
    radio_add_options(&request->radio, link);
    options_add((struct option_row[]){
        {.help = "The decoder:"},
        {"effort", "fast|deep", "Or fast,deep for a curve of each (default: fast)",
         TO_CALL(read_efforts, *request)},
        {"iterations", "N", "The fast pass's limit, 1 to 50 (default: the daemon's)",
         TO_NUMBER(link->max_iterations, 1, PHYD_MAX_ITERATIONS)},
        {.help = "The run:"},
        {"errors", "N", "End a point at this many errors (default: 100)",
         TO_NUMBER(request->limit.errors, 1, UINT32_MAX)},
        {"blocks", "N", "End a point at this many blocks (default: 100000)",
         TO_NUMBER(request->limit.blocks, 1, UINT32_MAX)},
        {"down-to", "RATE",
         "End a curve with its first point below this (default: 0.01, or none with --esn0)",
         TO_REAL(request->down_to, 1e-9, 1)},
        {"threads", "N", "1 to 64 (default: one a processor, up to 16)",
         TO_NUMBER(request->threads, 1, BLER_MAX_THREADS)},
        {"output", "SVG", "Draw the curves in this file", TO_TEXT(request->arguments.output),
         .letter = 'o'},
        {0}});
}

static const struct command_help help = {
    .usage = CODING_USAGE " [--rv R[,R...]] [-o SVG]\n--grant GRANT.json [--antennas N] [--channel "
                          "NAME] [-o SVG]\n--occasion OCCASION.json [--antennas N] [--channel "
                          "NAME] [-o SVG]\nJSON_FILE... -o SVG",
    .text = "Measure the error rate of transport blocks against Es/N0, or of a whole PUSCH or the "
            "PRACH detector against the SNR, with 95% intervals. Or draw what earlier runs printed "
            "with --json, in one panel a code.\v"
            "Several redundancy versions are HARQ rounds. A wrong payload that passes is an error, "
            "and is also counted apart. The same seed gives the same counts on any backend (for a "
            "PUSCH, nearly) and "
            "with any number of threads. Blocks are decoded on the daemon if one can be reached, "
            "and otherwise, unless --socket is given, in this process.\n\n"
            "Examples:\n"
            "  phyctl bler --tbs 56 --bg 2 --qm 2 --layers 1 --coded-bits 864 \\\n"
            "      --effort fast,deep -o msg3.svg\n"
            "  phyctl bler --grant msg3.json --antennas 2 --channel TDLC300-100\n"
            "  phyctl bler --occasion b4.json --delay-us 4 -o b4.svg",
    .has_local = true,
};

static void fill_defaults(struct bler_request *request)
{
    struct bler_link *link = &request->link;
    if (link->magnitude == 0)
        link->magnitude =
            link->job.ldpc.llr_format == PHYD_LLR_I8 ? DEFAULT_I8_MAGNITUDE : DEFAULT_I16_MAGNITUDE;
    if (request->limit.errors == 0)
        request->limit.errors = link->awgn.silent ? UINT64_MAX : DEFAULT_ERRORS;
    if (request->sweep.count == 0 && link->awgn.silent)
        request->sweep = (struct bler_sweep){.count = 1, .esn0_db = {0}};
    if (request->sweep.count == 0 && request->down_to == 0)
        request->down_to = default_down_to;
}

static int finish_measuring(struct bler_request *request)
{
    struct bler_link *link = &request->link;
    if (link->awgn.silent && request->arguments.output)
        return bad_input("--noise-only gives a count and no curve: leave out -o");
    if (link->awgn.silent && link->awgn.wrong_llrs)
        return bad_input("--noise-only sends no bits, so no LLR is wrong: leave out --wrong-llrs");

    link->coding = request->arguments.coding;
    int status = radio_apply(&request->radio, link);
    fill_defaults(request);
    if (status != STATUS_OK || bler_is_from_iq(link))
        return status;
    if (!link->coding.given[CODING_RV])
        link->coding.given[CODING_RV] = "0";
    status = coding_apply(&link->coding, &link->job);
    if (status == STATUS_OK && link->awgn.wrong_llrs > link->job.ldpc.coded_bits)
        return bad_input("--wrong-llrs is %u, but a round has only %u LLRs", link->awgn.wrong_llrs,
                         link->job.ldpc.coded_bits);
    link->awgn.qm = link->job.ldpc.qm;
    return status;
}

static int check_plotting(const struct bler_request *request)
{
    const struct block_arguments *arguments = &request->arguments;
    if (options_given() > (unsigned)option_is_given("output") + common_options.local)
        return bad_input("'%s' is taken as a file of curves to draw, which goes with no option but "
                         "-o (to measure, leave it out; lists have commas and no spaces)",
                         arguments->inputs.at[0]);
    if (!arguments->output)
        return bad_input("add -o SVG, the file to draw the curves of %s in",
                         arguments->inputs.at[0]);
    return STATUS_OK;
}

void bler_parse(int argc, char **argv, struct bler_request *request)
{
    *request = (struct bler_request){.link = {.job = {.kind = PHYD_LDPC_DECODE,
                                                      .flags = PHYD_JOB_UNRECORDED,
                                                      .job_class = PHYD_CLASS_BACKGROUND,
                                                      .ldpc = {.llr_format = PHYD_LLR_I16}},
                                              .awgn = {.random = 1}},
                                     .limit = {.blocks = DEFAULT_BLOCKS},
                                     .efforts = {PHYD_EFFORT_FAST},
                                     .effort_count = 1,
                                     .threads = local_threads()};
    add_options(request);
    request->arguments.inputs = options_parse(&help, argc, argv);
    request->has_llr_options = option_is_given("llr") || option_is_given("magnitude");

    const struct block_arguments *arguments = &request->arguments;
    exit_unless_ok(arguments->inputs.count > 0 ? check_plotting(request)
                                               : finish_measuring(request));
    exit_unless_ok(output_add_inputs(arguments->inputs));
    if (arguments->output)
        exit_unless_ok(output_check("-o", arguments->output, FILE_PLOT));
}
