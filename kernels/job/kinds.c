#include "kernels/job/kind.h"

static const struct job_kind *const kinds[KIND_LIMIT] = {
    [PHYD_LDPC_ENCODE] = &ldpc_encode_kind,
    [PHYD_LDPC_DECODE] = &ldpc_decode_kind,
    [PHYD_LDPC_ENCODE_BLOCK] = &ldpc_encode_kind,
    [PHYD_LDPC_DECODE_BLOCK] = &ldpc_decode_kind,
    [PHYD_HARQ_RELEASE] = &harq_release_kind,
    [PHYD_FFT] = &signal_kind,
    [PHYD_BEAMFORM] = &signal_kind,
    [PHYD_OFDM_MODULATE] = &signal_kind,
    [PHYD_OFDM_DEMODULATE] = &signal_kind,
    [PHYD_WEIGHTS_UPLOAD] = &weights_upload_kind,
    [PHYD_WEIGHTS_RELEASE] = &weights_release_kind,
    [PHYD_CONVOLVE] = &channel_kind,
    [PHYD_WAVE] = &channel_kind,
    [PHYD_PUSCH] = &pusch_kind,
    [PHYD_PRACH] = &prach_kind,
};

const struct job_kind *job_kind_of(unsigned kind)
{
    return kinds[kind];
}

void job_admit(struct job *job, struct job_services *services)
{
    const struct job_kind *kind = job_kind_of(job->request.kind);
    job->kind = kind;
    job->place =
        kind->place ? kind->place(&job->request) : (struct job_place){.step = JOB_STANDS_ALONE};
    job->parts = 0;
    job->second_pass = false;
    job->gang.brief = NULL;
    if (kind->bind)
        kind->bind(job, services);
}
