#include "kernels/job/uplink_input.h"

#include "kernels/signal/planes.h"
#include "proto/prach_check.h"
#include "proto/pusch_layout.h"

enum {
    RUN_SAMPLES = 256
};

struct uplink_input uplink_input_of(const struct phyd_job *job)
{
    if (job->kind == PHYD_PRACH) {
        struct grid_layout layout;
        prach_layout_of(&job->prach, &layout);
        const struct nr_prach_format *format = &nr_prach_formats[job->prach.format];
        return (struct uplink_input){layout, format->symbols, job->prach.first_subcarrier,
                                     format->length};
    }
    struct pusch_layout layout;
    pusch_layout_of(job, &layout);
    if (job->pusch.flags & PHYD_PUSCH_TIME_SAMPLES)
        return (struct uplink_input){layout.input, 1, 0, layout.input.bins};
    return (struct uplink_input){layout.input, NR_SLOT_SYMBOLS, 0,
                                 job->pusch.carrier_prbs * NR_PRB_SUBCARRIERS};
}

void uplink_input_unpack(const struct uplink_input *input, const uint8_t *bytes,
                         struct sample *samples)
{
    float i[RUN_SAMPLES + VECTOR_SAMPLES], q[RUN_SAMPLES + VECTOR_SAMPLES];
    for (unsigned row = 0; row < input->layout.antennas * input->symbols; row++) {
        for (unsigned done = 0; done < input->count; done += RUN_SAMPLES) {
            unsigned count = min_unsigned(RUN_SAMPLES, input->count - done);
            planes_read_grid((struct planes){i, q}, bytes, &input->layout, row / input->symbols,
                             row % input->symbols, input->first + done, count);
            for (unsigned k = 0; k < count; k++)
                *samples++ = sample_of(i[k], q[k]);
        }
    }
}
