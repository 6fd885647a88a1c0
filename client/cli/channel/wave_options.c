#include "client/cli/channel/wave_options.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/options.h"
#include "client/cli/report.h"

#define SPEED_OF_LIGHT 299792458.0
#define USUAL_LOSS 0.1

enum {
    OPTION_CELL_SIZE = FIRST_LONG_OPTION,
    OPTION_SPEED,
    OPTION_LOSS,
    OPTION_SOURCE,
    OPTION_RECEIVER,
    OPTION_DURATION,
    OPTION_STEPS,
    OPTION_SAMPLE_RATE,
    OPTION_CARRIER_HZ,
    OPTION_FIELD,
};

static bool parse_coordinate(const char *text, uint16_t *coordinate)
{
    uint32_t value;
    if (!text || !parse_unsigned(text + strspn(text, " "), &value) || value >= PHYD_MAX_WAVE_SIDE)
        return false;
    *coordinate = (uint16_t)value;
    return true;
}

static struct phyd_cell option_cell(const char *name, const char *text)
{
    char *copy = strdup(text), *rest = copy;
    if (!copy)
        out_of_memory();
    struct phyd_cell cell;
    bool is_cell =
        parse_coordinate(strsep(&rest, ","), &cell.column) && parse_coordinate(rest, &cell.row);
    free(copy);
    if (!is_cell)
        exit(bad_input("--%s is '%s', but must be X,Y in whole pixels from the plan's top left "
                       "corner, each below %d",
                       name, text, PHYD_MAX_WAVE_SIDE));
    return cell;
}

static void take_source(struct wave_options *options, const char *text)
{
    if (options->has_source)
        exit(bad_input("--source is given twice, but a run has one source (run once for each)"));
    options->source = option_cell("source", text);
    options->has_source = true;
}

static void take_receiver(struct wave_options *options, const char *text)
{
    if (options->receiver_count == PHYD_MAX_WAVE_RECEIVERS)
        exit(bad_input("there are more than %d receivers (split them among several runs)",
                       PHYD_MAX_WAVE_RECEIVERS));
    options->receivers[options->receiver_count++] = option_cell("receiver", text);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct wave_options *options = state->input;
    switch (key) {
    case 'o':
        options->output = text;
        return 0;
    case OPTION_FIELD:
        options->field = text;
        return 0;
    case OPTION_CELL_SIZE:
        options->cell_metres = option_real("cell-size", text, 1e-9, 1e6);
        return 0;
    case OPTION_SPEED:
        options->speed = option_real("speed", text, 1e-3, 1e9);
        return 0;
    case OPTION_LOSS:
        options->loss = option_real("loss", text, 0, PHYD_MAX_WAVE_LOSS);
        return 0;
    case OPTION_SOURCE:
        take_source(options, text);
        return 0;
    case OPTION_RECEIVER:
        take_receiver(options, text);
        return 0;
    case OPTION_DURATION:
        options->seconds = option_real("duration", text, 1e-15, 1e9);
        return 0;
    case OPTION_STEPS:
        options->steps = option_number("steps", text, 1, PHYD_MAX_WAVE_STEPS);
        return 0;
    case OPTION_SAMPLE_RATE:
        options->rate_hz = option_real("sample-rate", text, 1e-3, 1e15);
        return 0;
    case OPTION_CARRIER_HZ:
        options->carrier_hz = option_real("carrier-hz", text, 0, 1e15);
        return 0;
    case ARGP_KEY_ARG:
        if (options->plan)
            exit(bad_input("there are two plans, %s and %s: give one (the output goes after -o)",
                           options->plan, text));
        options->plan = text;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const char *first_problem(const struct wave_options *options)
{
    if (!options->plan)
        return "the plan is missing: name a PNG image with dark walls";
    if (options->cell_metres == 0)
        return "--cell-size is missing: give the side of one pixel in metres";
    if (!options->has_source)
        return "--source is missing: give its pixel as X,Y";
    if (options->receiver_count == 0)
        return "--receiver is missing: give its pixel as X,Y";
    if (options->seconds > 0 && options->steps > 0)
        return "--duration and --steps both give the length of the run: leave one out";
    if (options->carrier_hz > 0 && options->rate_hz == 0)
        return "--carrier-hz needs --sample-rate: give that of the signal";
    return NULL;
}

struct wave_options wave_options_parse(int argc, char **argv)
{
    const struct argp argp = {
        .options =
            (const struct argp_option[]){
                {"output", 'o', "FILE.npy", 0, "Write the responses here", 0},
                {"field", OPTION_FIELD, "FILE.png", 0, "Draw the field after the last step", 0},
                {"cell-size", OPTION_CELL_SIZE, "METRES", 0, "The side of one pixel", 0},
                {"speed", OPTION_SPEED, "M/S", 0, "Of the wave (default: that of light)", 0},
                {"loss", OPTION_LOSS, "X", 0,
                 "At the walls: 0 is rigid, and 0.35 absorbs what meets one head on (default: 0.1)",
                 0},
                {"source", OPTION_SOURCE, "X,Y", 0, "Its pixel, from the top left corner", 0},
                {"receiver", OPTION_RECEIVER, "X,Y", 0, "Likewise; give up to 64", 0},
                {"duration", OPTION_DURATION, "SECONDS", 0,
                 "How long to follow the wave (default: ten crossings of the plan's diagonal)", 0},
                {"steps", OPTION_STEPS, "N", 0,
                 "Instead: all of the solver's steps, with those before the pulse is sent", 0},
                {"sample-rate", OPTION_SAMPLE_RATE, "HZ", 0,
                 "Of the responses: give the signal's (default: a sample for each step)", 0},
                {"carrier-hz", OPTION_CARRIER_HZ, "HZ", 0,
                 "Give complex responses, for a baseband signal that is sent on this carrier", 0},
                {0},
            },
        .parser = parse_option,
        .args_doc = "PLAN.png --cell-size METRES --source X,Y --receiver X,Y -o OUT.npy",
        .doc = "Turn a floor plan into impulse responses for phyctl convolve, by solving the wave "
               "equation in two dimensions.\v"
               "Dark pixels are walls, and so is the edge of the image. With no daemon, and no "
               "--socket, the work is done in this process.",
        .children = (const struct argp_child[]){{.argp = &local_argp}, {0}},
    };
    struct wave_options options = {.speed = SPEED_OF_LIGHT, .loss = USUAL_LOSS};
    parse_arguments(&argp, argc, argv, &options);
    if (first_problem(&options))
        exit(bad_input("%s", first_problem(&options)));
    return options;
}
