/* Slots of PUSCH and a PRACH occasion, from the transmitters and a channel that every receiver must
 * cope with. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/awgn/awgn.h"
#include "kernels/awgn/fading.h"
#include "kernels/prach/transmit.h"
#include "kernels/pusch/transmit.h"
#include "kernels/selftest/families.h"

#define AMPLITUDE 1000.0F
#define NOISE_AMPLITUDE 20.0F
#define DELAY_US 0.5F
#define DELAY_TOLERANCE_US 0.2F
#define SPACING_HZ 30e3F

enum {
    CARRIER_PRBS = 9,
    PREAMBLE = 37,
};

#define CELL                                                                                       \
    .carrier_prbs = CARRIER_PRBS, .numerology = 1, .slot = 7, .symbols = NR_SLOT_SYMBOLS,          \
    .rnti = 0x4601, .n_id = 77, .dmrs_type = 1, .cdm_groups_no_data = 2, .max_iterations = 10

static const struct phyd_pusch msg3 = {
    CELL,
    .flags = PHYD_PUSCH_TRANSFORM_PRECODING | PHYD_PUSCH_FREQUENCY_HOPPING,
    .grid = {.format = PHYD_CS16, .antennas = 2},
    .rb_count = 3,
    .hop_rb_start = 6,
    .pusch_identity = 77,
    .dmrs_symbol_mask = 1 << 2 | 1 << 7 | 1 << 11,
    .dmrs_ports = 1,
    .layers = 1,
    .qm = 2,
    .tbs = 56,
    .base_graph = 2,
};

/* Of two code blocks and two windows, with UCI among them. */
static const struct phyd_pusch two_layers = {
    CELL,
    .grid = {.format = PHYD_CS16, .antennas = 4},
    .rb_count = CARRIER_PRBS,
    .dmrs_scrambling_id = 77,
    .dmrs_symbol_mask = 1 << 2 | 1 << 11,
    .dmrs_ports = 3,
    .layers = 2,
    .qm = 6,
    .tbs = 8712,
    .base_graph = 1,
    .ack_len = 4,
    .alpha_index = 3,
    .beta_ack_index = 9,
};

static_assert(sizeof(int16_t[2]) * 4 * NR_SLOT_SYMBOLS * CARRIER_PRBS * NR_PRB_SUBCARRIERS <=
                  SELFTEST_CASE_BYTES - SELFTEST_INPUT_AT,
              "the largest grid fits its case");

static bool transmit(const struct phyd_job *job, const uint8_t *payload, struct sample *layers)
{
    struct cpu_workspace cpu;
    bool was_sent = cpu_workspace_open(&cpu, ISA_FASTEST, true, NULL) == 0 &&
                    pusch_transmit(&cpu, job, payload, NULL, layers);
    cpu_workspace_close(&cpu);
    return was_sent;
}

/* Should memory be short, the input is zeros and the case fails. */
static void receive(const struct phyd_job *job, const uint8_t *payload, int16_t *input)
{
    const struct phyd_pusch *pusch = &job->pusch;
    size_t each = pusch_grid_samples(pusch), count = each * pusch->grid.antennas;
    struct fading air = {.random = job->cookie,
                         .delay_us = DELAY_US,
                         .spacing_hz = SPACING_HZ,
                         .layers = pusch->layers,
                         .antennas = pusch->grid.antennas,
                         .subcarriers = CARRIER_PRBS * NR_PRB_SUBCARRIERS};
    memset(input, 0, count * sizeof(int16_t[2]));
    struct sample *antennas = calloc(count + each * pusch->layers, sizeof *antennas);
    if (!antennas)
        return;
    if (job->cookie != SELFTEST_NO_PUSCH && transmit(job, payload, antennas + count))
        fading_add(&air, antennas + count, AMPLITUDE, antennas);
    fading_add_noise(&air, NOISE_AMPLITUDE, antennas, count);
    for (size_t n = 0; n < count; n++) {
        input[2 * n] = (int16_t)lrintf(antennas[n].i);
        input[2 * n + 1] = (int16_t)lrintf(antennas[n].q);
    }
    free(antennas);
}

static void make_occasion(struct phyd_job *job, struct sample *input)
{
    job->kind = PHYD_PRACH;
    job->prach = (struct phyd_prach){.grid = {.format = PHYD_CF32, .antennas = 2},
                                     .scs_hz = (uint32_t)SPACING_HZ,
                                     .false_alarms = 1e-6F,
                                     .root_sequence_index = 22,
                                     .format = PHYD_PRACH_A2,
                                     .zero_correlation_zone = 12};
    struct fading air = {.random = job->cookie, .delay_us = DELAY_US};
    memset(input, 0, prach_samples(&job->prach) * sizeof *input);
    prach_add_preamble(&job->prach, PREAMBLE, AMPLITUDE, &air, input);
    fading_add_noise(&air, AMPLITUDE / 2, input, prach_samples(&job->prach));
}

static const char *check_delay(float delay_us)
{
    return fabsf(delay_us - DELAY_US) < DELAY_TOLERANCE_US ? NULL : "the delay differs";
}

static const char *check_occasion(const uint8_t *output, const struct phyd_prach_result *result)
{
    struct phyd_preamble first;
    memcpy(&first, output, sizeof first);
    if (result->found != UINT64_C(1) << PREAMBLE || first.index != PREAMBLE)
        return "the preambles differ";
    return check_delay(first.delay_us);
}

void selftest_make_uplink(struct phyd_job *job, uint8_t *memory)
{
    if (job->cookie == SELFTEST_PRACH) {
        make_occasion(job, (struct sample *)(memory + SELFTEST_INPUT_AT));
        return;
    }
    job->kind = PHYD_PUSCH;
    job->pusch = job->cookie == SELFTEST_TWO_LAYERS ? two_layers : msg3;
    uint64_t random = job->cookie;
    awgn_random_bytes(&random, memory + SELFTEST_ANSWER_AT, job->pusch.tbs / 8);
    receive(job, memory + SELFTEST_ANSWER_AT, (int16_t *)(memory + SELFTEST_INPUT_AT));
}

const char *selftest_check_uplink(const struct phyd_job *job, const uint8_t *memory,
                                  const struct phyd_completion *completion)
{
    if (!job_has_result(completion))
        return phyd_status_name(completion->status);
    if (job->cookie == SELFTEST_NO_PUSCH)
        return completion->pusch.flags & PHYD_PUSCH_DTX ? NULL : "it was taken for a signal";
    if (completion->status != PHYD_OK)
        return phyd_status_name(completion->status);
    if (job->cookie == SELFTEST_PRACH)
        return check_occasion(memory, &completion->prach);
    if (memcmp(memory, memory + SELFTEST_ANSWER_AT, job->output.bytes) != 0)
        return "the payload differs";
    return check_delay(completion->pusch.delay_us);
}
