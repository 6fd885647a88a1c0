#include "client/cli/signal/options.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/output.h"
#include "client/cli/report.h"

const char *const scaling_names[] = {
    [PHYD_SCALE_INVERSE] = "inverse", [PHYD_SCALE_UNITARY] = "unitary", [PHYD_SCALE_NONE] = "none"};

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

static void read_shape(const struct option_row *row, const char *text)
{
    char *copy = new_text("%s", text);
    bool is_shape = parse_shape(copy, row->target);
    free(copy);
    if (!is_shape)
        exit(bad_input("--%s is '%s', but must be lengths with commas between, of which one may be "
                       "-1, as in 4,-1,3276",
                       row->name, text));
}

static void add_file_options(struct signal_options *options)
{
    options_add((struct option_row[]){
        {"output", "FILE", "Write the result here, in the format of its extension",
         TO_TEXT(options->output), .letter = 'o'},
        {"shape", "N,...", "The input's shape, which a raw file lacks; one length may be -1",
         TO_CALL(read_shape, options->shape)},
        {"iq", NULL, "In a real .npy array, a last axis of 2 is I and Q",
         TO_BITS(options->pairing, PAIRING_IQ)},
        {"real", NULL, "Such an axis is like any other", TO_BITS(options->pairing, PAIRING_REAL)},
        {"gain", "X", "Multiply the result by this (default: 1)",
         TO_REAL(options->gain, 1e-20, 1e20)},
        {0}});
}

void signal_add_weight_options(struct signal_options *options)
{
    options_add((struct option_row[]){
        {"weights", "FILE",
         "Of shape (antennas, ports) or (antennas, ports, groups); int16 I and Q are Q15",
         TO_TEXT(options->weights), .letter = 'w'},
        {"weights-shape", "N,...", "As --shape, for the weights",
         TO_CALL(read_shape, options->weights_shape)},
        {"group-subcarriers", "N",
         "The subcarriers of each group, where the shapes leave that open",
         TO_NUMBER(options->group_subcarriers, 1, PHYD_MAX_SUBCARRIERS)},
        {"skipped-subcarriers", "N", "The first group is shorter by this many (default: 0)",
         TO_NUMBER(options->skipped_subcarriers, 0, PHYD_MAX_SUBCARRIERS - 1)},
        {"conjugate", NULL, "Use the weights' complex conjugates", TO_FLAG(options->conjugate)},
        {0}});
}

void signal_check_weight_options(const struct signal_options *options)
{
    if (!options->weights &&
        (options->weights_shape.rank || options->group_subcarriers || options->conjugate))
        exit(bad_input("the weights are missing: add --weights FILE"));
    if (options->skipped_subcarriers && options->skipped_subcarriers >= options->group_subcarriers)
        exit(bad_input("--skipped-subcarriers is %u, so it needs a --group-subcarriers of more "
                       "than that",
                       options->skipped_subcarriers));
}

struct signal_options signal_options_parse(const struct command_help *help, enum signal_extra extra,
                                           int argc, char **argv)
{
    struct signal_options options = {0};
    add_file_options(&options);
    if (extra == SIGNAL_WITH_WEIGHTS)
        signal_add_weight_options(&options);
    struct arguments inputs = options_parse(help, argc, argv);

    if (option_is_given("iq") && option_is_given("real"))
        exit(bad_input("--iq and --real contradict each other: leave one out"));
    if (inputs.count == 0)
        exit(bad_input("the input is missing: name a .npy, .cs16 or .cf32 file"));
    if (inputs.count > 1 && extra != SIGNAL_WITH_FILTER)
        exit(bad_input("there are two inputs, %s and %s: give one (the output goes after -o)",
                       inputs.at[0], inputs.at[1]));
    if (inputs.count > 2)
        exit(bad_input("%s is a third input: give a signal and a filter (the output goes after -o)",
                       inputs.at[2]));
    signal_check_weight_options(&options);
    options.input = inputs.at[0];
    options.filter = inputs.count > 1 ? inputs.at[1] : NULL;
    return options;
}

void signal_check_output(const struct signal_options *options)
{
    const char *path = options->output;
    exit_unless_ok(output_add_input(options->input));
    exit_unless_ok(output_add_input(options->filter ? options->filter : options->weights));
    exit_unless_ok(
        output_check("-o", path, path && has_extension(path, ".npy") ? FILE_NPY : FILE_SAMPLES));
    exit_unless_ok(samples_check_name(path, "output"));
}

void signal_open_input(const struct signal_options *options, unsigned most_rank,
                       struct samples *input)
{
    struct samples_source source = {.path = options->input,
                                    .shape = options->shape,
                                    .shape_option = "--shape",
                                    .pairing = options->pairing,
                                    .most_rank = most_rank};
    exit_unless_ok(samples_open(&source, input));
}
