#include "proto/signal_layout.h"

#include <float.h>

#include "proto/pusch_layout.h"

enum {
    EXTENDED_NUMEROLOGY = 2,
    /* Every prefix is a whole number of this part of a symbol. */
    PREFIX_UNITS = 128,
    NORMAL_PREFIX_UNITS = 9,
};

/* libphyd links no libm. Newton's method halves the guess until it is near, and then converges. */
static double inverse_root(uint32_t value)
{
    double root = value;
    for (int step = 0; step < 16; step++)
        root = (root + value / root) / 2;
    return 1 / root;
}

static enum phyd_field take_samples(float gain, unsigned input_format, unsigned output_format,
                                    struct signal_layout *layout)
{
    if (input_format > PHYD_CF32 || output_format > PHYD_CF32)
        return PHYD_FIELD_SAMPLE_FORMAT;
    if (!(gain >= -FLT_MAX && gain <= FLT_MAX))
        return PHYD_FIELD_SIGNAL_GAIN;
    layout->input_format = (uint8_t)input_format;
    layout->output_format = (uint8_t)output_format;
    layout->scale = gain == 0 ? 1 : gain;
    return PHYD_FIELD_NONE;
}

static enum phyd_field lay_out_fft(const struct phyd_fft *fft, struct signal_layout *layout)
{
    enum phyd_field field = take_samples(fft->gain, fft->input_format, fft->output_format, layout);
    if (field)
        return field;
    if (fft->flags & ~PHYD_FFT_INVERSE)
        return PHYD_FIELD_SIGNAL_FLAGS;
    if (fft->scaling > PHYD_SCALE_NONE)
        return PHYD_FIELD_SCALING;
    if (fft->points < 1 || fft->points > PHYD_MAX_FFT_POINTS)
        return PHYD_FIELD_POINTS;
    if (fft->transforms < 1 || fft->transforms > PHYD_MAX_FFT_SAMPLES / fft->points)
        return PHYD_FIELD_TRANSFORMS;

    layout->inverse = fft->flags & PHYD_FFT_INVERSE;
    layout->inputs = layout->outputs = 1;
    layout->rows = fft->transforms;
    layout->points = fft->points;
    layout->input_samples = layout->output_samples = fft->transforms * fft->points;
    if (fft->scaling == PHYD_SCALE_UNITARY)
        layout->scale = (float)(layout->scale * inverse_root(fft->points));
    else if (fft->scaling == PHYD_SCALE_INVERSE && layout->inverse)
        layout->scale /= (float)fft->points;
    return PHYD_FIELD_NONE;
}

/* With `ports` 0 there are no weights. */
static enum phyd_field take_streams(unsigned ports, unsigned antennas, unsigned subcarriers,
                                    struct signal_layout *layout)
{
    if (ports > PHYD_MAX_PORTS)
        return PHYD_FIELD_PORTS;
    if (antennas < 1 || antennas > PHYD_MAX_ANTENNAS)
        return PHYD_FIELD_ANTENNAS;
    if (subcarriers < 1 || subcarriers > PHYD_MAX_SUBCARRIERS)
        return PHYD_FIELD_SUBCARRIERS;
    uint8_t grids = (uint8_t)(ports ? ports : antennas);
    layout->weighted = ports != 0;
    layout->inputs = layout->combines ? (uint8_t)antennas : grids;
    layout->outputs = layout->combines ? grids : (uint8_t)antennas;
    layout->subcarriers = subcarriers;
    return PHYD_FIELD_NONE;
}

static enum phyd_field lay_out_beamform(const struct phyd_beamform *job,
                                        struct signal_layout *layout)
{
    layout->combines = job->flags & PHYD_BEAMFORM_COMBINE;
    layout->conjugates = job->flags & PHYD_WEIGHTS_CONJUGATE;
    layout->rows = job->symbols;
    layout->input_samples = layout->output_samples = (uint32_t)job->symbols * job->subcarriers;
    if (job->flags & ~(PHYD_BEAMFORM_COMBINE | PHYD_WEIGHTS_CONJUGATE))
        return PHYD_FIELD_SIGNAL_FLAGS;
    if (job->ports == 0)
        return PHYD_FIELD_PORTS;
    if (job->symbols < 1 || job->symbols > PHYD_MAX_BEAMFORM_SYMBOLS)
        return PHYD_FIELD_SYMBOLS;
    enum phyd_field field = take_samples(job->gain, job->input_format, job->output_format, layout);
    return field ? field : take_streams(job->ports, job->antennas, job->subcarriers, layout);
}

static unsigned slot_symbols(const struct phyd_ofdm *ofdm)
{
    return ofdm->flags & PHYD_OFDM_EXTENDED_PREFIX ? NR_EXTENDED_SLOT_SYMBOLS : NR_SLOT_SYMBOLS;
}

/* N_CP of TS 38.211 5.3.1, for a symbol counted from the start of its subframe. The first of each
 * half millisecond is longer, by the same time at every numerology. */
static unsigned prefix_samples(const struct phyd_ofdm *ofdm, unsigned symbol)
{
    if (ofdm->flags & PHYD_OFDM_EXTENDED_PREFIX)
        return ofdm->points / 4;
    bool is_long = symbol % (NR_SLOT_SYMBOLS / 2U << ofdm->numerology) == 0;
    return ofdm->points / PREFIX_UNITS *
           (NORMAL_PREFIX_UNITS + (is_long ? 1U << ofdm->numerology : 0));
}

/* Returns the samples of the whole run. */
static uint32_t place_symbols(const struct phyd_ofdm *ofdm, struct signal_layout *layout)
{
    unsigned first =
        ofdm->slot % (1U << ofdm->numerology) * slot_symbols(ofdm) + ofdm->first_symbol;
    for (unsigned symbol = 0; symbol < first; symbol++)
        layout->subframe_sample += prefix_samples(ofdm, symbol) + ofdm->points;
    uint32_t samples = 0;
    for (unsigned i = 0; i < ofdm->symbols; i++) {
        layout->symbols[i] = (struct ofdm_symbol){samples, prefix_samples(ofdm, first + i)};
        samples += layout->symbols[i].prefix_samples + ofdm->points;
    }
    return samples;
}

static enum phyd_field check_timing(const struct phyd_ofdm *ofdm, bool demodulates)
{
    if (ofdm->points < PREFIX_UNITS || ofdm->points > PHYD_MAX_OFDM_POINTS ||
        ofdm->points % PREFIX_UNITS)
        return PHYD_FIELD_POINTS;
    if (ofdm->numerology > NR_MAX_NUMEROLOGY ||
        (ofdm->flags & PHYD_OFDM_EXTENDED_PREFIX && ofdm->numerology != EXTENDED_NUMEROLOGY))
        return PHYD_FIELD_NUMEROLOGY;
    if (ofdm->slot >= NR_FRAME_SUBFRAMES << ofdm->numerology)
        return PHYD_FIELD_OFDM_SLOT;
    if (ofdm->symbols < 1 || ofdm->first_symbol + (unsigned)ofdm->symbols > slot_symbols(ofdm))
        return PHYD_FIELD_SYMBOLS;
    /* Symbol 1 is never a long one. */
    if (ofdm->window_advance > (demodulates ? prefix_samples(ofdm, 1) : 0))
        return PHYD_FIELD_WINDOW_ADVANCE;
    return ofdm->carrier_hz > OFDM_MAX_CARRIER_HZ ? PHYD_FIELD_CARRIER_HZ : PHYD_FIELD_NONE;
}

static enum phyd_field map_subcarriers(const struct phyd_ofdm *ofdm, struct signal_layout *layout)
{
    int lowest = ofdm->subcarrier_offset - ofdm->subcarriers / 2;
    if (ofdm->subcarriers % 2 || ofdm->subcarriers > ofdm->points)
        return PHYD_FIELD_SUBCARRIERS;
    if (lowest < -ofdm->points / 2 || lowest + ofdm->subcarriers > ofdm->points / 2)
        return PHYD_FIELD_SUBCARRIER_OFFSET;
    layout->first_bin = (uint32_t)(lowest + ofdm->points) % ofdm->points;
    return PHYD_FIELD_NONE;
}

static enum phyd_field lay_out_ofdm(const struct phyd_ofdm *ofdm, struct signal_layout *layout)
{
    bool demodulates = layout->kind == PHYD_OFDM_DEMODULATE;
    layout->combines = demodulates;
    layout->inverse = !demodulates;
    layout->conjugates = ofdm->flags & PHYD_WEIGHTS_CONJUGATE;
    if (ofdm->flags & ~(PHYD_OFDM_EXTENDED_PREFIX | (ofdm->ports ? PHYD_WEIGHTS_CONJUGATE : 0)))
        return PHYD_FIELD_SIGNAL_FLAGS;
    if (ofdm->weights_id && !ofdm->ports)
        return PHYD_FIELD_PORTS;
    enum phyd_field field =
        take_samples(ofdm->gain, ofdm->input_format, ofdm->output_format, layout);
    field = field ? field : take_streams(ofdm->ports, ofdm->antennas, ofdm->subcarriers, layout);
    field = field ? field : check_timing(ofdm, demodulates);
    field = field ? field : map_subcarriers(ofdm, layout);
    if (field)
        return field;

    layout->rows = ofdm->symbols;
    layout->points = ofdm->points;
    layout->window_advance = ofdm->window_advance;
    layout->scale = (float)(layout->scale * inverse_root(ofdm->points));
    uint32_t signal_samples = place_symbols(ofdm, layout);
    uint32_t grid_samples = layout->rows * layout->subcarriers;
    layout->input_samples = demodulates ? signal_samples : grid_samples;
    layout->output_samples = demodulates ? grid_samples : signal_samples;
    return PHYD_FIELD_NONE;
}

enum phyd_field signal_layout_of(const struct phyd_job *job, struct signal_layout *layout)
{
    *layout = (struct signal_layout){.kind = job->kind};
    if (job->kind == PHYD_FFT)
        return lay_out_fft(&job->fft, layout);
    if (job->kind == PHYD_BEAMFORM)
        return lay_out_beamform(&job->beamform, layout);
    return lay_out_ofdm(&job->ofdm, layout);
}

bool signal_needs_weights(const struct phyd_job *job, uint64_t *id)
{
    if (job->kind == PHYD_PUSCH) {
        *id = job->pusch.weights_id;
        return pusch_combines(&job->pusch);
    }
    bool is_ofdm = job->kind == PHYD_OFDM_MODULATE || job->kind == PHYD_OFDM_DEMODULATE;
    *id = is_ofdm ? job->ofdm.weights_id : job->beamform.weights_id;
    return job->kind == PHYD_BEAMFORM || (is_ofdm && job->ofdm.ports);
}

bool signal_weights_suit(const struct phyd_weights *weights, const struct phyd_job *job)
{
    struct phyd_job signal = job->kind == PHYD_PUSCH ? pusch_demodulation(&job->pusch) : *job;
    struct signal_layout layout;
    signal_layout_of(&signal, &layout);
    unsigned ports = layout.combines ? layout.outputs : layout.inputs;
    unsigned antennas = layout.combines ? layout.inputs : layout.outputs;
    return weights->ports == ports && weights->antennas == antennas &&
           (weights->group_subcarriers == 0 ||
            layout.subcarriers + weights->skipped_subcarriers <=
                (uint32_t)weights->groups * weights->group_subcarriers);
}
