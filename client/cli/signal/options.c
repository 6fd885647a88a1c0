#include "client/cli/signal/options.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/report.h"

enum {
    OPTION_SHAPE = FIRST_LONG_OPTION,
    OPTION_IQ,
    OPTION_REAL,
    OPTION_GAIN,
    OPTION_WEIGHTS_SHAPE,
    OPTION_GROUP_SUBCARRIERS,
    OPTION_SKIPPED_SUBCARRIERS,
    OPTION_CONJUGATE,
};

/* The length to be inferred becomes 0. */
static bool parse_shape(char *text, struct shape *shape)
{
    unsigned inferred = 0;
    for (shape->rank = 0; text && shape->rank < SHAPE_MAX_RANK; shape->rank++) {
        const char *word = strsep(&text, ",");
        uint32_t length = 0;
        word += strspn(word, " ");
        if (strcmp(word, "-1") == 0)
            inferred++;
        else if (!parse_unsigned(word, &length) || length == 0)
            return false;
        shape->lengths[shape->rank] = length;
    }
    return !text && inferred <= 1;
}

static struct shape option_shape(const char *name, const char *text)
{
    struct shape shape;
    char *copy = strdup(text);
    if (!copy)
        out_of_memory();
    bool is_shape = parse_shape(copy, &shape);
    free(copy);
    if (!is_shape)
        exit(bad_input("--%s is '%s', but must be lengths with commas between, of which one may be "
                       "-1, as in 4,-1,3276",
                       name, text));
    return shape;
}

static void set_pairing(struct signal_options *options, enum pairing pairing)
{
    if (options->pairing != PAIRING_UNSTATED && options->pairing != pairing)
        exit(bad_input("--iq and --real contradict each other: leave one out"));
    options->pairing = pairing;
}

static error_t parse_files_option(int key, char *text, struct argp_state *state)
{
    struct signal_options *options = state->input;
    switch (key) {
    case 'o':
        options->output = text;
        return 0;
    case OPTION_SHAPE:
        options->shape = option_shape("shape", text);
        return 0;
    case OPTION_IQ:
    case OPTION_REAL:
        set_pairing(options, key == OPTION_IQ ? PAIRING_IQ : PAIRING_REAL);
        return 0;
    case OPTION_GAIN:
        options->gain = option_real("gain", text, 1e-20, 1e20);
        return 0;
    case ARGP_KEY_ARG:
        if (options->input)
            exit(bad_input("there are two inputs, %s and %s: give one (the output goes after -o)",
                           options->input, text));
        options->input = text;
        return 0;
    case ARGP_KEY_NO_ARGS:
        exit(bad_input("the input is missing: name a .npy, .cs16 or .cf32 file"));
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp signal_files_argp = {
    .options =
        (const struct argp_option[]){
            {"output", 'o', "FILE", 0, "Write the result here, in the format of its extension", 0},
            {"shape", OPTION_SHAPE, "N,...", 0,
             "The input's shape, which a raw file lacks; one length may be -1", 0},
            {"iq", OPTION_IQ, NULL, 0, "In a real .npy array, a last axis of 2 is I and Q", 0},
            {"real", OPTION_REAL, NULL, 0, "Such an axis is like any other", 0},
            {"gain", OPTION_GAIN, "X", 0, "Multiply the result by this (default: 1)", 0},
            {0},
        },
    .parser = parse_files_option,
};

static error_t parse_weights_option(int key, char *text, struct argp_state *state)
{
    struct signal_options *options = state->input;
    switch (key) {
    case 'w':
        options->weights = text;
        return 0;
    case OPTION_WEIGHTS_SHAPE:
        options->weights_shape = option_shape("weights-shape", text);
        return 0;
    case OPTION_GROUP_SUBCARRIERS:
        options->group_subcarriers =
            option_number("group-subcarriers", text, 1, PHYD_MAX_SUBCARRIERS);
        return 0;
    case OPTION_SKIPPED_SUBCARRIERS:
        options->skipped_subcarriers =
            option_number("skipped-subcarriers", text, 0, PHYD_MAX_SUBCARRIERS - 1);
        return 0;
    case OPTION_CONJUGATE:
        options->conjugate = true;
        return 0;
    case ARGP_KEY_END:
        if (!options->weights &&
            (options->weights_shape.rank || options->group_subcarriers || options->conjugate))
            exit(bad_input("the weights are missing: add --weights FILE"));
        if (options->skipped_subcarriers &&
            options->skipped_subcarriers >= options->group_subcarriers)
            exit(bad_input("--skipped-subcarriers is %u, so it needs a --group-subcarriers of more "
                           "than that",
                           options->skipped_subcarriers));
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp signal_weights_argp = {
    .options =
        (const struct argp_option[]){
            {"weights", 'w', "FILE", 0,
             "Of shape (antennas, ports) or (antennas, ports, groups); int16 I and Q are Q15", 0},
            {"weights-shape", OPTION_WEIGHTS_SHAPE, "N,...", 0, "As --shape, for the weights", 0},
            {"group-subcarriers", OPTION_GROUP_SUBCARRIERS, "N", 0,
             "The subcarriers of each group, where the shapes leave that open", 0},
            {"skipped-subcarriers", OPTION_SKIPPED_SUBCARRIERS, "N", 0,
             "The first group is shorter by this many (default: 0)", 0},
            {"conjugate", OPTION_CONJUGATE, NULL, 0, "Use the weights' complex conjugates", 0},
            {0},
        },
    .parser = parse_weights_option,
};
