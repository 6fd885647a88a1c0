/* What a captured job on complex samples was asked to do. */
#include "client/cli/replay/signal.h"
#include "client/cli/signal/options.h"
#include "proto/kinds.h"
#include "proto/ldpc_layout.h"

const char *replay_job_name(const struct phyd_job *job)
{
    if (job_family_of(job) != FAMILY_LDPC)
        return kind_row_of(job->kind)->name;
    return ldpc_is_decode(job) ? "decode" : "encode";
}

static json_t *gain_json(float gain)
{
    return json_real(gain == 0 ? 1 : gain);
}

static json_t *fft_json(const struct phyd_fft *fft)
{
    return json_pack("{s:i, s:b, s:s, s:o}", "points", (int)fft->points, "inverse",
                     fft->flags & PHYD_FFT_INVERSE, "scaling", scaling_names[fft->scaling], "gain",
                     gain_json(fft->gain));
}

static json_t *beamform_json(const struct phyd_beamform *beamform)
{
    return json_pack("{s:b, s:b, s:o}", "combine", beamform->flags & PHYD_BEAMFORM_COMBINE,
                     "conjugate", beamform->flags & PHYD_WEIGHTS_CONJUGATE, "gain",
                     gain_json(beamform->gain));
}

static json_t *ofdm_json(const struct phyd_ofdm *ofdm)
{
    return json_pack("{s:i, s:i, s:i, s:i, s:i, s:i, s:I, s:b, s:b, s:o}", "points", ofdm->points,
                     "numerology", ofdm->numerology, "slot", ofdm->slot, "first_symbol",
                     ofdm->first_symbol, "subcarrier_offset", ofdm->subcarrier_offset,
                     "window_advance", ofdm->window_advance, "carrier_hz",
                     (json_int_t)ofdm->carrier_hz, "extended_prefix",
                     ofdm->flags & PHYD_OFDM_EXTENDED_PREFIX, "conjugate",
                     ofdm->flags & PHYD_WEIGHTS_CONJUGATE, "gain", gain_json(ofdm->gain));
}

json_t *replay_signal_parameters(const struct phyd_job *job)
{
    if (job->kind == PHYD_FFT)
        return fft_json(&job->fft);
    return job->kind == PHYD_BEAMFORM ? beamform_json(&job->beamform) : ofdm_json(&job->ofdm);
}

json_t *replay_signal_weights(const struct capture_round *round)
{
    struct phyd_weights upload = capture_round_upload(round);
    return json_pack("{s:i, s:i}", "group_subcarriers", upload.group_subcarriers,
                     "skipped_subcarriers", upload.skipped_subcarriers);
}

static struct signal_array side_of(const struct signal_layout *layout, bool is_output)
{
    if (layout->kind == PHYD_FFT)
        return (struct signal_array){.shape = {2, {layout->rows, layout->points}},
                                     .dimensions = {"transform", "point"}};
    unsigned streams = is_output ? layout->outputs : layout->inputs;
    unsigned samples = is_output ? layout->output_samples : layout->input_samples;
    bool faces_radio = is_output != layout->combines;
    if (faces_radio && layout->points)
        return (struct signal_array){.shape = {2, {streams, samples}},
                                     .dimensions = {"antenna", "sample"}};
    return (struct signal_array){
        .shape = {3, {streams, layout->rows, layout->subcarriers}},
        .dimensions = {faces_radio || !layout->weighted ? "antenna" : "port", "symbol",
                       "subcarrier"}};
}

struct signal_array replay_weights_array(const struct capture_round *round)
{
    struct phyd_weights upload = capture_round_upload(round);
    return (struct signal_array){.name = "weights",
                                 .section = round->sections[JOB_WEIGHTS],
                                 .format = upload.format,
                                 .shape = {3, {upload.antennas, upload.ports, upload.groups}},
                                 .dimensions = {"antenna", "port", "group"}};
}

unsigned replay_signal_arrays(const struct capture_round *round,
                              struct signal_array arrays[SIGNAL_ARRAYS])
{
    struct signal_layout layout;
    signal_layout_of(&round->job, &layout);
    for (unsigned side = SIGNAL_INPUT; side <= SIGNAL_OUTPUT; side++) {
        bool is_output = side == SIGNAL_OUTPUT;
        arrays[side] = side_of(&layout, is_output);
        arrays[side].name = is_output ? "output" : "input";
        arrays[side].section = round->sections[is_output ? JOB_OUTPUT : JOB_INPUT];
        arrays[side].format = is_output ? layout.output_format : layout.input_format;
    }
    if (!capture_round_has_weights(round))
        return SIGNAL_WEIGHTS;
    arrays[SIGNAL_WEIGHTS] = replay_weights_array(round);
    return SIGNAL_ARRAYS;
}
