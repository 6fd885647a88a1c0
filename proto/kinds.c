#include "proto/kinds.h"

#include <string.h>

#include "proto/channel_check.h"
#include "proto/ldpc_check.h"
#include "proto/prach_check.h"
#include "proto/pusch_check.h"
#include "proto/signal_check.h"
#include "proto/span.h"

static enum phyd_field cancel_check_parameters(const struct phyd_job *job, struct phyd_sizes *sizes)
{
    static const struct phyd_cancel zero;
    if (memcmp(job->cancel.reserved, zero.reserved, sizeof zero.reserved) != 0)
        return PHYD_FIELD_RESERVED;
    *sizes = (struct phyd_sizes){0};
    return PHYD_FIELD_NONE;
}

static enum phyd_field cancel_check_spans(const struct phyd_job *job,
                                          const struct phyd_sizes *sizes, uint64_t arena_bytes)
{
    (void)sizes, (void)arena_bytes;
    if (!span_is_unset(job->input))
        return PHYD_FIELD_INPUT;
    return span_is_unset(job->output) ? PHYD_FIELD_NONE : PHYD_FIELD_OUTPUT;
}

#define CHECKS(parameters, spans) .check_parameters = (parameters), .check_spans = (spans)
#define LDPC_CODING                                                                                \
    FAMILY_LDPC, CHECKS(ldpc_check_parameters, ldpc_check_spans), .is_recorded = true,             \
                                                                  .has_chains = true
#define LDPC_DECODING LDPC_CODING, .get_spans = ldpc_get_spans, .set_spans = ldpc_set_spans
#define SIGNAL                                                                                     \
    FAMILY_SIGNAL, CHECKS(signal_check_parameters, signal_check_spans), .is_recorded = true
#define WEIGHTS FAMILY_WEIGHTS, CHECKS(weights_check_parameters, signal_check_spans)

const struct kind_row kind_rows[KIND_LIMIT] = {
    [PHYD_LDPC_ENCODE] = {"ldpc-encode", LDPC_CODING},
    [PHYD_LDPC_DECODE] = {"ldpc-decode", LDPC_DECODING},
    [PHYD_LDPC_ENCODE_BLOCK] = {"ldpc-encode-block", LDPC_CODING},
    [PHYD_LDPC_DECODE_BLOCK] = {"ldpc-decode-block", LDPC_DECODING},
    [PHYD_HARQ_RELEASE] = {"harq-release", FAMILY_LDPC,
                           CHECKS(harq_release_check_parameters, harq_release_check_spans)},
    [PHYD_FFT] = {"fft", SIGNAL},
    [PHYD_BEAMFORM] = {"beamform", SIGNAL},
    [PHYD_OFDM_MODULATE] = {"ofdm-modulate", SIGNAL},
    [PHYD_OFDM_DEMODULATE] = {"ofdm-demodulate", SIGNAL},
    [PHYD_WEIGHTS_UPLOAD] = {"weights-upload", WEIGHTS},
    [PHYD_WEIGHTS_RELEASE] = {"weights-release", WEIGHTS},
    [PHYD_CANCEL] = {"cancel", FAMILY_NONE, CHECKS(cancel_check_parameters, cancel_check_spans)},
    [PHYD_CONVOLVE] = {"convolve", FAMILY_CHANNEL,
                       CHECKS(convolve_check_parameters, convolve_check_spans)},
    [PHYD_WAVE] = {"wave", FAMILY_CHANNEL, CHECKS(wave_check_parameters, wave_check_spans)},
    [PHYD_PUSCH] = {"pusch", FAMILY_PUSCH, CHECKS(pusch_check_parameters, pusch_check_spans),
                    .is_recorded = true, .has_chains = true, .get_spans = pusch_get_spans,
                    .set_spans = pusch_set_spans},
    [PHYD_PRACH] = {"prach", FAMILY_PRACH, CHECKS(prach_check_parameters, prach_check_spans),
                    .is_recorded = true},
};
