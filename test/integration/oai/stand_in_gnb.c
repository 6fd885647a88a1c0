#include "test/integration/oai/stand_in_gnb.h"

#include <math.h>

#include "kernels/prach/transmit.h"

struct stand_in oai;
const struct cell cell = {3619200000, PREFIX / 8, PRBS, POINTS, 1};
const struct cell_samples samples = {(void *const[]){oai.samples[0], oai.samples[1]}, ANTENNAS,
                                     TIMING_OFFSET};
const struct cell_grid grid = {(void *const[]){oai.grid[0], oai.grid[1]}, ANTENNAS,
                               (size_t)14 * POINTS, true};

static uint64_t seed = 1;

static void count_line(void *context, const char *line)
{
    (void)context;
    fprintf(stderr, "%s\n", line);
    oai.returns += strstr(line, "phyd is back") != NULL;
    oai.losses += strstr(line, "was not captured") != NULL;
}

struct options stand_in_options(void)
{
    struct options options = {.cell = "cell",
                              .timeout_us = TEST_PATIENCE_MS * 1000,
                              .fallback = true,
                              .threads = 2,
                              .harq_mib = 1,
                              .capture = true,
                              .receive_fft = true,
                              .transmit_fft = true,
                              .pusch = true,
                              .prach = true,
                              .captures_per_minute = 60};
    snprintf(options.socket, sizeof options.socket, "%s", phyd->socket);
    return options;
}

void stand_in_start(struct options options)
{
    memset(&oai, 0, sizeof oai);
    oai.offload.log.write = count_line;
    assert_true(offload_start(&oai.offload, &options));
    assert_true(gnb_start(&oai.gnb, &oai.offload, true));
}

int stand_in_stop(void **state)
{
    (void)state;
    gnb_log_counts(&oai.gnb);
    gnb_stop(&oai.gnb);
    offload_stop(&oai.offload);
    return 0;
}

void stand_in_lose_daemon(void)
{
    test_daemon_kill(phyd);
    assert_eventually(!keeper_generation(&oai.offload.keeper));
}

void stand_in_regain_daemon(void)
{
    unsigned returns = oai.returns;
    test_daemon_restart(phyd);
    assert_eventually(oai.returns > returns);
}

int16_t *stand_in_sample(unsigned antenna, int index)
{
    return oai.samples[antenna][(index + FRAME_SAMPLES) % FRAME_SAMPLES];
}

int16_t *stand_in_element(unsigned antenna, unsigned symbol, unsigned subcarrier)
{
    return oai.grid[antenna][1][symbol][(subcarrier + POINTS - SUBCARRIERS / 2) % POINTS];
}

void stand_in_hear(struct phyd_job job, float snr_db, float delay_us)
{
    struct phyd_pusch *pusch = &job.pusch;
    bool is_in_time = pusch->flags & PHYD_PUSCH_TIME_SAMPLES;
    pusch->carrier_prbs = PRBS;
    pusch->grid.points = is_in_time ? POINTS : 0;
    pusch->carrier_hz = cell.carrier_hz;
    uint8_t *arena = zeroed(slot_lay_out(&job, 0));
    slot_receive(&job, (struct fading){.random = seed++, .delay_us = delay_us}, snr_db, arena);
    const int16_t(*heard)[2] = (const void *)(arena + job.input.offset);
    for (unsigned n = 0; is_in_time && n < ANTENNAS * SLOT_SAMPLES; n++)
        memcpy(stand_in_sample(n / SLOT_SAMPLES, pusch->slot * SLOT_SAMPLES - TIMING_OFFSET +
                                                     (int)(n % SLOT_SAMPLES)),
               heard[n], sizeof *heard);
    for (unsigned n = 0; !is_in_time && n < ANTENNAS * 14 * SUBCARRIERS; n++)
        if (n % SUBCARRIERS / 12 - pusch->rb_start < pusch->rb_count)
            memcpy(stand_in_element(n / SUBCARRIERS / 14, n / SUBCARRIERS % 14, n % SUBCARRIERS),
                   heard[n], sizeof *heard);
    free(arena);
}

struct gnb_pusch stand_in_pusch(struct phyd_job job, unsigned context, unsigned round)
{
    static uint8_t payloads[MAX_CONTEXTS][4096];
    job.job_class = PHYD_CLASS_SLOT;
    job.flags = PHYD_JOB_HAS_RNTI | PHYD_JOB_HAS_SLOT;
    job.rnti = job.pusch.rnti;
    job.slot = job.pusch.slot;
    job.pusch.flags = 0;
    job.pusch.grid = (struct phyd_grid){0};
    job.pusch.carrier_prbs = job.pusch.numerology = 0;
    return (struct gnb_pusch){job, NULL, memset(payloads[context], 0, sizeof *payloads),
                              (uint8_t)context, round == 0};
}

const struct occasion *stand_in_occasion(int preamble)
{
    static struct occasion occasion;
    static struct sample heard[ANTENNAS][4][NR_PRACH_SHORT];
    assert_true(
        oai_occasion_of(&(struct oai_prach){PHYD_PRACH_A2, 1, 1, 1, 0, 34, ANTENNAS}, &occasion));
    struct fading air = {.random = seed++, .delay_us = 1};
    memset(heard, 0, sizeof heard);
    if (preamble >= 0)
        prach_add_preamble(&occasion.prach, (unsigned)preamble, 30, &air, **heard);
    fading_add_noise(&air, 100, **heard, prach_samples(&occasion.prach));
    memset(occasion.sums, 0, sizeof occasion.sums);
    for (unsigned n = 0; n < 4 * ANTENNAS * NR_PRACH_SHORT; n++) {
        struct sample each = heard[n / 4 / NR_PRACH_SHORT][n % 4][n / 4 % NR_PRACH_SHORT];
        occasion.sums[n / 4][0] = (int16_t)(occasion.sums[n / 4][0] + lrintf(each.i));
        occasion.sums[n / 4][1] = (int16_t)(occasion.sums[n / 4][1] + lrintf(each.q));
    }
    return &occasion;
}
