#include "test/support/uplink_slot.h"

#include <phyd/nr.h>

#include "kernels/awgn/awgn.h"
#include "kernels/pusch/transmit.h"

#define TOTAL_AMPLITUDE 1000.0F

#define CELL                                                                                       \
    .numerology = 1, .slot = 3, .symbols = NR_SLOT_SYMBOLS, .rnti = 0x4601, .n_id = 5,             \
    .dmrs_type = 1, .cdm_groups_no_data = 2

struct phyd_job slot_msg3(unsigned carrier_prbs, unsigned antennas)
{
    return (struct phyd_job){
        .kind = PHYD_PUSCH,
        .job_class = PHYD_CLASS_URGENT,
        .pusch = {CELL, .grid.antennas = (uint8_t)antennas, .carrier_prbs = (uint16_t)carrier_prbs,
                  .rb_count = 3, .dmrs_symbol_mask = 1 << 2 | 1 << 7 | 1 << 11, .dmrs_ports = 1,
                  .layers = 1, .qm = 2, .tbs = 56, .base_graph = 2}};
}

struct phyd_job slot_of_data(unsigned prbs, unsigned antennas)
{
    struct phyd_nr_grant grant = {.prbs = (uint16_t)prbs,
                                  .rate_x2048 = 1024,
                                  .symbols = NR_SLOT_SYMBOLS,
                                  .dmrs_res = 2 * NR_PRB_SUBCARRIERS,
                                  .qm = 4,
                                  .layers = 2};
    struct phyd_ldpc coding;
    assert_int_equal(phyd_nr_grant_coding(&grant, &coding), 0);
    return (struct phyd_job){.kind = PHYD_PUSCH,
                             .pusch = {CELL, .grid.antennas = (uint8_t)antennas,
                                       .carrier_prbs = grant.prbs, .rb_count = grant.prbs,
                                       .dmrs_symbol_mask = 1 << 2 | 1 << 11, .dmrs_ports = 3,
                                       .layers = grant.layers, .qm = grant.qm, .tbs = coding.tbs,
                                       .base_graph = coding.base_graph, .ack_len = 4,
                                       .alpha_index = 3, .beta_ack_index = 9}};
}

struct phyd_job slot_in_round(struct phyd_job job, uint64_t harq_id, unsigned round)
{
    job.pusch.flags |= PHYD_PUSCH_HARQ | (round ? 0 : PHYD_PUSCH_NEW_DATA);
    job.pusch.harq_id = harq_id;
    job.pusch.rv = (uint8_t[]){0, 2, 3, 1}[round % 4];
    return job;
}

struct phyd_job slot_combined(struct phyd_job job, const struct phyd_weights *weights,
                              unsigned points)
{
    job.pusch.flags |= PHYD_PUSCH_TIME_SAMPLES | PHYD_PUSCH_COMBINE;
    job.pusch.grid.points = (uint16_t)points;
    job.pusch.grid.antennas = weights->ports;
    job.pusch.radio_antennas = weights->antennas;
    job.pusch.weights_id = weights->id;
    return job;
}

uint64_t slot_lay_out(struct phyd_job *job, uint64_t offset)
{
    job->pusch.uci.bytes = pusch_has_uci(&job->pusch);
    struct phyd_sizes sizes;
    assert_string_equal(phyd_field_name(phyd_job_sizes(job, &sizes)), phyd_field_name(0));
    struct job_spans spans = job_spans_of(job);
    offset = job_spans_pack(&spans, offset);
    job_set_spans(job, &spans);
    return offset;
}

static uint8_t *new_payload(const struct phyd_job *job)
{
    uint64_t random = job->pusch.tbs;
    uint8_t *payload = zeroed(job->pusch.tbs / 8);
    awgn_random_bytes(&random, payload, job->pusch.tbs / 8);
    return payload;
}

bool slot_has_payload(const struct phyd_job *job, const uint8_t *arena)
{
    uint8_t *payload = new_payload(job);
    bool is_there = memcmp(arena + job->output.offset, payload, job->pusch.tbs / 8) == 0;
    free(payload);
    return is_there;
}

static const struct cpu_workspace *workspace(void)
{
    static struct cpu_workspace cpu;
    if (!cpu.ldpc)
        assert_int_equal(cpu_workspace_open(&cpu, ISA_FASTEST, true, NULL), 0);
    return &cpu;
}

static void modulate(const struct phyd_job *pusch, const struct sample *grid, uint8_t *input)
{
    struct phyd_job job = pusch_demodulation(&pusch->pusch);
    job.kind = PHYD_OFDM_MODULATE;
    job.ofdm.input_format = PHYD_CF32;
    job.ofdm.output_format = pusch->pusch.grid.format;
    job.ofdm.window_advance = 0;
    job.ofdm.flags = job.ofdm.weights_id = job.ofdm.ports = 0;
    struct job_spans spans = job_spans_of(&job);
    uint64_t bytes = job_spans_pack(&spans, 0);
    job_set_spans(&job, &spans);
    uint8_t *arena = zeroed(bytes);
    memcpy(arena, grid, job.input.bytes);
    assert_int_equal(job_run_alone(workspace(), &job, arena, bytes).status, PHYD_OK);
    memcpy(input, arena + job.output.offset, job.output.bytes);
    free(arena);
}

static void store(const struct phyd_job *job, const struct sample *grid, size_t count,
                  uint8_t *input)
{
    if (job->pusch.flags & PHYD_PUSCH_TIME_SAMPLES) {
        modulate(job, grid, input);
    } else if (job->pusch.grid.format == PHYD_CF32) {
        memcpy(input, grid, count * sizeof *grid);
    } else {
        for (size_t n = 0; n < count; n++) {
            int16_t pair[] = {(int16_t)lrintf(grid[n].i), (int16_t)lrintf(grid[n].q)};
            memcpy(input + n * sizeof pair, pair, sizeof pair);
        }
    }
}

void slot_receive(const struct phyd_job *job, struct fading air, float snr_db, uint8_t *arena)
{
    const struct phyd_pusch *pusch = &job->pusch;
    size_t each = pusch_grid_samples(pusch);
    air.spacing_hz = (float)(15000 << pusch->numerology);
    air.layers = pusch->layers;
    air.antennas = pusch_demodulation(pusch).ofdm.antennas;
    air.subcarriers = pusch->carrier_prbs * NR_PRB_SUBCARRIERS;
    struct sample *layers = zeroed(each * air.layers * sizeof *layers);
    struct sample *antennas = zeroed(each * air.antennas * sizeof *antennas);
    uint8_t *payload = new_payload(job);
    assert_true(pusch_transmit(workspace(), job, payload, NULL, layers));
    float ratio = powf(10, snr_db / 20), noise = TOTAL_AMPLITUDE / hypotf(1, ratio);
    fading_add(&air, layers, noise * ratio, antennas);
    fading_add_noise(&air, noise, antennas, each * air.antennas);
    store(job, antennas, each * air.antennas, arena + job->input.offset);
    free(payload);
    free(antennas);
    free(layers);
}

struct phyd_job rig_slot(struct rig *rig, struct phyd_job job, float snr_db)
{
    slot_lay_out(&job, rig_take(rig, slot_lay_out(&job, 0), sizeof(struct sample)).offset);
    slot_receive(&job, (struct fading){.random = awgn_random(&rig->random)}, snr_db, rig->arena);
    return job;
}
