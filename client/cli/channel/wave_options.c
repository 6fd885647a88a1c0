#include "client/cli/channel/wave_options.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/options.h"
#include "client/cli/report.h"

#define SPEED_OF_LIGHT 299792458.0
#define USUAL_LOSS 0.1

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
    char *copy = new_text("%s", text), *rest = copy;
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

static void read_source(const struct option_row *row, const char *text)
{
    struct wave_options *options = row->target;
    if (options->has_source)
        exit(bad_input("--source is given twice, but a run has one source (run once for each)"));
    options->source = option_cell("source", text);
    options->has_source = true;
}

static void read_receiver(const struct option_row *row, const char *text)
{
    struct wave_options *options = row->target;
    if (options->receiver_count == PHYD_MAX_WAVE_RECEIVERS)
        exit(bad_input("there are more than %d receivers (split them among several runs)",
                       PHYD_MAX_WAVE_RECEIVERS));
    options->receivers[options->receiver_count++] = option_cell("receiver", text);
}

static void add_options(struct wave_options *options)
{
    options_add((struct option_row[]){
        {"output", "FILE.npy", "Write the responses here", TO_TEXT(options->output), .letter = 'o'},
        {"field", "FILE.png", "Draw the field after the last step", TO_TEXT(options->field)},
        {"cell-size", "METRES", "The side of one pixel", TO_REAL(options->cell_metres, 1e-9, 1e6)},
        {"speed", "M/S", "Of the wave (default: that of light)",
         TO_REAL(options->speed, 1e-3, 1e9)},
        {"loss", "X",
         "At the walls: 0 is rigid, and 0.35 absorbs what meets one head on (default: 0.1)",
         TO_REAL(options->loss, 0, PHYD_MAX_WAVE_LOSS)},
        {"source", "X,Y", "Its pixel, from the top left corner", TO_CALL(read_source, *options)},
        {"receiver", "X,Y", "Likewise; give up to 64", TO_CALL(read_receiver, *options)},
        {"duration", "SECONDS",
         "How long to follow the wave (default: ten crossings of the plan's diagonal)",
         TO_REAL(options->seconds, 1e-15, 1e9)},
        {"steps", "N", "Instead: all of the solver's steps, with those before the pulse is sent",
         TO_NUMBER(options->steps, 1, PHYD_MAX_WAVE_STEPS)},
        {"sample-rate", "HZ",
         "Of the responses: give the signal's (default: a sample for each step)",
         TO_REAL(options->rate_hz, 1e-3, 1e15)},
        {"carrier-hz", "HZ",
         "Give complex responses, for a baseband signal that is sent on this carrier",
         TO_REAL(options->carrier_hz, 0, 1e15)},
        {0}});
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
    static const struct command_help help = {
        .usage = "PLAN.png --cell-size METRES --source X,Y --receiver X,Y -o OUT.npy",
        .text = "Turn a floor plan into impulse responses for phyctl convolve, by solving the wave "
                "equation in two dimensions.\v"
                "Dark pixels are walls, and so is the edge of the image. With no daemon, and no "
                "--socket, the work is done in this process.",
        .has_local = true,
    };
    struct wave_options options = {.speed = SPEED_OF_LIGHT, .loss = USUAL_LOSS};
    add_options(&options);
    struct arguments plans = options_parse(&help, argc, argv);
    if (plans.count > 1)
        exit(bad_input("there are two plans, %s and %s: give one (the output goes after -o)",
                       plans.at[0], plans.at[1]));
    options.plan = plans.count ? plans.at[0] : NULL;
    if (first_problem(&options))
        exit(bad_input("%s", first_problem(&options)));
    return options;
}
