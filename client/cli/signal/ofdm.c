#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "client/cli/commands.h"
#include "client/cli/report.h"
#include "client/cli/signal/run.h"
#include "proto/signal_layout.h"

enum {
    GRID_RANK = 3,
    SIGNAL_RANK = 2,
    LEAST_POINTS = 128,
    MOST_OCCUPANCY_PERCENT = 85,
    MAX_NUMEROLOGY = 3,
    MAX_WINDOW_ADVANCE = PHYD_MAX_OFDM_POINTS / 4,
    FRAME_SUBFRAMES = 10,
};

static void read_offset(const struct option_row *row, const char *text)
{
    uint32_t size;
    if (!parse_unsigned(text + (*text == '-'), &size) || size > PHYD_MAX_OFDM_POINTS / 2)
        exit(bad_input("--subcarrier-offset is '%s', but must be a whole number from -%d to %d",
                       text, PHYD_MAX_OFDM_POINTS / 2, PHYD_MAX_OFDM_POINTS / 2));
    *(int16_t *)row->target = (int16_t)(*text == '-' ? -(int)size : (int)size);
}

static void read_carrier(const struct option_row *row, const char *text)
{
    *(uint64_t *)row->target = (uint64_t)llround(option_real(row->name, text, 0, 1e12));
}

static void add_options(struct phyd_ofdm *ofdm, bool *demodulates)
{
    options_add((struct option_row[]){
        {"demodulate", NULL, "From a signal to a grid", TO_FLAG(*demodulates)},
        {"numerology", "MU", "0 to 3, for subcarriers of 15 to 120 kHz",
         TO_NUMBER(ofdm->numerology, 0, MAX_NUMEROLOGY)},
        {"subcarriers", "N", "Of the grid, 12 a PRB; needed to demodulate",
         TO_NUMBER(ofdm->subcarriers, 2, PHYD_MAX_SUBCARRIERS)},
        {"points", "N",
         "Of the transform (default: the least power of two that the subcarriers fill to at most "
         "85%)",
         TO_NUMBER(ofdm->points, LEAST_POINTS, PHYD_MAX_OFDM_POINTS)},
        {"slot", "N", "The slot in the frame at which the file starts (default: 0)",
         TO_NUMBER(ofdm->slot, 0, (FRAME_SUBFRAMES << MAX_NUMEROLOGY) - 1)},
        {"first-symbol", "N", "The symbol in that slot (default: 0)",
         TO_NUMBER(ofdm->first_symbol, 0, NR_SLOT_SYMBOLS - 1)},
        {"extended-prefix", NULL, "12 symbols a slot, at numerology 2",
         TO_BITS(ofdm->flags, PHYD_OFDM_EXTENDED_PREFIX)},
        {"carrier-hz", "F0", "Compensate the phase, as TS 38.211 5.4 has it",
         TO_CALL(read_carrier, ofdm->carrier_hz)},
        {"subcarrier-offset", "K0", "Move the grid up by this many subcarriers (default: 0)",
         TO_CALL(read_offset, ofdm->subcarrier_offset)},
        {"window-advance", "N",
         "Demodulate from this many samples before each prefix ends (default: 0)",
         TO_NUMBER(ofdm->window_advance, 0, MAX_WINDOW_ADVANCE)},
        {0}});
}

static struct phyd_job job_from(const struct signal_work *work, uint64_t row)
{
    struct phyd_job job = work->job;
    struct phyd_ofdm *ofdm = &job.ofdm;
    unsigned symbols =
        ofdm->flags & PHYD_OFDM_EXTENDED_PREFIX ? NR_EXTENDED_SLOT_SYMBOLS : NR_SLOT_SYMBOLS;
    uint64_t symbol = ofdm->first_symbol + row;
    ofdm->slot = (uint8_t)((ofdm->slot + symbol / symbols) % (FRAME_SUBFRAMES << ofdm->numerology));
    ofdm->first_symbol = (uint8_t)(symbol % symbols);
    ofdm->symbols = (uint16_t)MIN(work->rows - row, symbols - ofdm->first_symbol);
    return job;
}

/* The first symbols of the file, and their samples on one antenna. */
struct extent {
    uint64_t symbols, samples;
};

/* The longest within both limits. */
static struct extent extent_within(struct signal_work work, struct extent limit)
{
    struct extent extent = {0};
    work.rows = limit.symbols;
    while (extent.symbols < limit.symbols) {
        struct phyd_job job = job_from(&work, extent.symbols);
        struct signal_layout layout;
        signal_layout_of(&job, &layout);
        for (unsigned i = 0; i < layout.rows; i++) {
            uint64_t samples = extent.samples + layout.symbols[i].prefix_samples + layout.points;
            if (samples > limit.samples)
                return extent;
            extent = (struct extent){extent.symbols + 1, samples};
        }
    }
    return extent;
}

static uint64_t samples_of(const struct signal_work *work, uint64_t symbols)
{
    return extent_within(*work, (struct extent){symbols, UINT64_MAX}).samples;
}

static uint16_t default_points(unsigned subcarriers)
{
    unsigned points = LEAST_POINTS;
    while (points * MOST_OCCUPANCY_PERCENT < subcarriers * 100)
        points *= 2;
    return (uint16_t)points;
}

static int check_parameters(const struct phyd_job *job)
{
    const struct phyd_ofdm *ofdm = &job->ofdm;
    struct signal_layout layout;
    enum phyd_field field = signal_layout_of(job, &layout);
    if (field == PHYD_FIELD_NONE)
        return STATUS_OK;
    return bad_input("%s %s (there are %u subcarriers and %u points, at numerology %u, from symbol "
                     "%u of slot %u)",
                     phyd_field_name(field), phyd_field_rule(field), ofdm->subcarriers,
                     ofdm->points, ofdm->numerology, ofdm->first_symbol, ofdm->slot);
}

/* Completes the job, once its subcarriers are set, for an input of so many ports or antennas. */
static int complete_job(struct signal_work *work, uint64_t streams)
{
    struct phyd_ofdm *ofdm = &work->job.ofdm;
    bool has_weights = work->options->weights;
    ofdm->flags |= work->options->conjugate ? PHYD_WEIGHTS_CONJUGATE : 0;
    ofdm->gain = work->options->gain;
    ofdm->input_format = (uint8_t)work->input.format;
    ofdm->output_format = (uint8_t)work->output_format;
    ofdm->ports = work->upload.ports;
    ofdm->antennas = has_weights ? work->upload.antennas : (uint8_t)streams;
    ofdm->weights_id = work->upload.id;
    ofdm->symbols = 1;
    if (ofdm->points == 0)
        ofdm->points = default_points(ofdm->subcarriers);
    work->points = ofdm->points;

    exit_unless_ok(check_parameters(&work->job));
    if (!has_weights)
        return STATUS_OK;
    return signal_take_weights(work, work->job.kind == PHYD_OFDM_DEMODULATE, streams,
                               ofdm->subcarriers);
}

/* The output has an axis of ports or antennas if the input has, or if there are weights. */
static struct shape streams_axis(const struct signal_work *work, unsigned full_rank,
                                 unsigned length)
{
    return (struct shape){work->options->weights || work->input.shape.rank == full_rank, {length}};
}

static int plan_modulation(struct signal_work *work)
{
    struct phyd_ofdm *ofdm = &work->job.ofdm;
    const struct shape *shape = &work->input.shape;
    uint64_t subcarriers = shape_from_end(shape, 0), streams = shape_from_end(shape, 2);
    if (shape->rank < 2 || shape->rank > GRID_RANK || subcarriers > PHYD_MAX_SUBCARRIERS ||
        streams > PHYD_MAX_ANTENNAS)
        return wrong_shape(&work->input,
                           "a grid must be (ports, symbols, subcarriers) or (symbols, "
                           "subcarriers), with up to %d ports and %d subcarriers (see --shape)",
                           PHYD_MAX_ANTENNAS, PHYD_MAX_SUBCARRIERS);
    if (ofdm->subcarriers && ofdm->subcarriers != subcarriers)
        return wrong_shape(&work->input, "--subcarriers makes its last axis %u", ofdm->subcarriers);
    ofdm->subcarriers = (uint16_t)subcarriers;
    exit_unless_ok(complete_job(work, streams));

    work->rows = shape_from_end(shape, 1);
    struct shape *output = &work->output_shape;
    *output = streams_axis(work, GRID_RANK, ofdm->antennas);
    output->lengths[output->rank++] = samples_of(work, work->rows);
    return STATUS_OK;
}

static int plan_demodulation(struct signal_work *work)
{
    const struct phyd_ofdm *ofdm = &work->job.ofdm;
    const struct shape *shape = &work->input.shape;
    uint64_t samples = shape_from_end(shape, 0), antennas = shape_from_end(shape, 1);
    if (shape->rank > SIGNAL_RANK || antennas > PHYD_MAX_ANTENNAS)
        return wrong_shape(&work->input,
                           "a signal must be (antennas, samples) or (samples,), with up to %d "
                           "antennas",
                           PHYD_MAX_ANTENNAS);
    exit_unless_ok(complete_job(work, antennas));

    struct extent whole = extent_within(*work, (struct extent){UINT64_MAX, samples});
    if (whole.samples != samples)
        return wrong_shape(&work->input,
                           "its samples must be whole symbols: at %u points, %" PRIu64
                           " take %" PRIu64 " and %" PRIu64 " take %" PRIu64 " (check --points, "
                           "--numerology, --slot and --first-symbol)",
                           ofdm->points, whole.symbols, whole.samples, whole.symbols + 1,
                           samples_of(work, whole.symbols + 1));
    work->rows = whole.symbols;
    struct shape *output = &work->output_shape;
    *output = streams_axis(work, SIGNAL_RANK, ofdm->ports ? ofdm->ports : ofdm->antennas);
    output->lengths[output->rank++] = work->rows;
    output->lengths[output->rank++] = ofdm->subcarriers;
    return STATUS_OK;
}

int command_ofdm(int argc, char **argv)
{
    static const struct signal_command modulation = {GRID_RANK, plan_modulation, job_from};
    static const struct signal_command demodulation = {SIGNAL_RANK, plan_demodulation, job_from};
    static const struct command_help help = {
        .usage = "--numerology MU GRID -o SIGNAL\n"
                 "--demodulate --numerology MU --subcarriers N SIGNAL -o GRID",
        .text = "Modulate a grid of shape (ports, symbols, subcarriers) into a signal of shape "
                "(antennas, samples) as in TS 38.211 5.3.1, or demodulate one.\v"
                "The symbols may run over any number of slots. Both directions scale by "
                "1/sqrt(points). With weights, the ports are precoded first or the antennas are "
                "combined last; without, each port is an antenna. " SIGNAL_FILES_HELP,
        .has_local = true,
    };
    struct phyd_job job = {0};
    bool demodulates = false;
    add_options(&job.ofdm, &demodulates);
    struct signal_options options = signal_options_parse(&help, SIGNAL_WITH_WEIGHTS, argc, argv);
    job.kind = demodulates ? PHYD_OFDM_DEMODULATE : PHYD_OFDM_MODULATE;
    if (!option_is_given("numerology"))
        return bad_input("the numerology is missing: add --numerology, which is 0 to 3 for "
                         "subcarriers of 15, 30, 60 and 120 kHz");
    if (demodulates && job.ofdm.subcarriers == 0)
        return bad_input(
            "the grid's width is missing: add --subcarriers, which is 12 for each PRB");
    return signal_run(demodulates ? &demodulation : &modulation, &options, &job);
}
