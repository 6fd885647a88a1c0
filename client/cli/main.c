#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/commands.h"
#include "client/cli/options.h"
#include "client/cli/report.h"
#include "proto/descriptors.h"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"demo", command_demo, "Decode a noisy Msg3 and a full 100 MHz slot"},
    {"status", command_status, "Show the daemon's backend, counters and clients"},
    {"top", command_top, "Watch rates, latency and failures, by class and client"},
    {"metrics", command_metrics, "Give the daemon's counters to Prometheus"},
    {"record", command_record, "Show, switch or flush the flight recorder"},
    {"selftest", command_selftest, "Check the daemon against known answers"},
    {"encode", command_encode, "Encode a transport block"},
    {"decode", command_decode, "Decode a transport block from LLR files"},
    {"pusch", command_pusch, "Receive a transport block from a slot of IQ"},
    {"prach", command_prach, "Find the preambles in a PRACH occasion"},
    {"fft", command_fft, "Transform an array along its last axis"},
    {"beamform", command_beamform, "Precode or combine a resource grid"},
    {"ofdm", command_ofdm, "Modulate a resource grid, or demodulate a signal"},
    {"convolve", command_convolve, "Convolve signals with filters"},
    {"wave", command_wave, "Turn a floor plan into impulse responses"},
    {"replay", command_replay, "Say why a captured block failed, or run bbdev vectors"},
    {"bench", command_bench, "Measure latency and throughput from a client"},
    {"bler", command_bler, "Measure the block error rate against Es/N0 or SNR"},
};

enum {
    COMMAND_COUNT = sizeof commands / sizeof commands[0]
};

struct selection {
    const struct command *command;
    int first_argument;
};

static const struct command *command_named(const char *name)
{
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    exit(bad_input("there is no command '%s' (phyctl --help lists them)", name));
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct selection *selection = state->input;
    switch (key) {
    case ARGP_KEY_ARG:
        *selection = (struct selection){command_named(text), state->next - 1};
        state->next = state->argc;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_state_help(state, stderr, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK);
        exit(STATUS_BAD_INPUT);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static struct selection select_command(int argc, char **argv)
{
    struct argp_option options[COMMAND_COUNT + 3] = {{.doc = "Commands:"}};
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        options[i + 1] = (struct argp_option){.name = commands[i].name,
                                              .flags = OPTION_DOC | OPTION_NO_USAGE,
                                              .doc = commands[i].summary};
    options[COMMAND_COUNT + 1] = (struct argp_option){.doc = "Options:", .group = -1};

    const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "COMMAND [ARGUMENT...]",
        .doc = "Use, check and measure a phyd daemon.\v"
               "'phyctl COMMAND --help' describes a command.\n\n"
               "Exit status: 0 for success, 1 when a block did not decode or a check failed, 2 for "
               "bad usage or input, 3 when the daemon can't be reached.",
        .children = (const struct argp_child[]){{.argp = &common_argp}, {0}},
    };
    struct selection selection = {0};
    if (argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &selection) || !selection.command)
        exit(STATUS_BAD_INPUT);
    return selection;
}

int main(int argc, char **argv)
{
    descriptors_occupy_standard();
    /* Only the character set follows the locale: numbers always have a decimal point. */
    setlocale(LC_CTYPE, "");
    argp_program_version = "phyctl " PHYD_VERSION;
    argp_err_exit_status = STATUS_BAD_INPUT;

    struct selection selection = select_command(argc, argv);
    char program[32];
    snprintf(program, sizeof program, "phyctl %s", selection.command->name);
    argv[selection.first_argument] = program;
    return finish_output(
        selection.command->run(argc - selection.first_argument, argv + selection.first_argument));
}
