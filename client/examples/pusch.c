/* Receives a Msg3 from its resource grid, as a gNB would. To have one, it first plays the UE. It
 * finds the daemon by PHYD_SOCKET, else at /run/phyd/0.sock. */
#include <phyd/nr.h>
#include <phyd/phyd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ANTENNAS = 2,
    SYMBOLS = 14,
    CARRIER_PRBS = 51,
    PRBS = 3,
    CODED_BITS = 2 * 12 * PRBS * (SYMBOLS - 2),
    AMPLITUDE = 700, /* of I and of Q; the receiver assumes no scale */
    DMRS_AMPLITUDE = 990,
};

typedef int16_t antenna_grid[SYMBOLS][12 * CARRIER_PRBS][2];

static const uint8_t message[7] = {0x10, 0x5a, 0x3c, 0xe7, 0x81, 0x46, 0x00};

/* A gNB has these in its FAPI PUSCH PDU. */
static const struct phyd_pusch grant = {
    .grid = {.format = PHYD_CS16, .antennas = ANTENNAS},
    .numerology = 1,
    .slot = 19,
    .carrier_prbs = CARRIER_PRBS,
    .rb_count = PRBS,
    .symbols = SYMBOLS,
    .dmrs_symbol_mask = 1 << 2 | 1 << 11,
    .dmrs_type = 1,
    .cdm_groups_no_data = 2,
    .dmrs_ports = 1 << 0,
    .rnti = 0x4601,
    .qm = 2,
    .layers = 1,
    .tbs = 8 * sizeof message,
    .base_graph = 2,
};

static struct phyd_completion run(struct phyd_queue *queue, const struct phyd_job *job)
{
    struct phyd_completion done = {0};
    int result = phyd_submit(queue, job, 1);
    if (result == 0)
        result = phyd_wait(queue, &done, 1, -1);
    if (result < 0 || done.status != PHYD_OK) {
        fprintf(stderr, "pusch: %s\n",
                result < 0 ? strerror(-result) : phyd_status_name(done.status));
        if (done.status == PHYD_INVALID)
            fprintf(stderr, "%s %s\n", phyd_field_name(done.field), phyd_field_rule(done.field));
        exit(EXIT_FAILURE);
    }
    return done;
}

/* The UE */

/* Bit n of the sequence of TS 38.211 5.2.1. */
static int gold_bit(uint32_t seed, unsigned n)
{
    uint32_t x1 = 1, x2 = seed;
    for (n += 1600; n > 0; n--) {
        x1 = x1 >> 1 | ((x1 ^ x1 >> 3) & 1) << 30;
        x2 = x2 >> 1 | ((x2 ^ x2 >> 1 ^ x2 >> 2 ^ x2 >> 3) & 1) << 30;
    }
    return (int)((x1 ^ x2) & 1);
}

/* QPSK, with DM-RS on the even subcarriers of its symbols: TS 38.211 6.4.1.1, for identity 0. */
static void map(const uint8_t *bits, antenna_grid grid)
{
    unsigned sent = 0;
    for (unsigned symbol = 0; symbol < SYMBOLS; symbol++) {
        uint32_t dmrs_seed = (SYMBOLS * grant.slot + symbol + 1) << 17;
        for (unsigned n = 0; n < 2 * 12 * PRBS; n++) {
            unsigned k = n / 2;
            int16_t *value = &grid[symbol][k][n % 2];
            if (!(grant.dmrs_symbol_mask >> symbol & 1)) {
                *value = bits[sent / 8] << sent % 8 & 0x80 ? -AMPLITUDE : AMPLITUDE;
                sent++;
            } else if (k % 2 == 0) {
                *value = gold_bit(dmrs_seed, k + n % 2) ? -DMRS_AMPLITUDE : DMRS_AMPLITUDE;
            }
        }
    }
}

static void transmit(struct phyd *phyd, struct phyd_queue *queue, antenna_grid *antennas)
{
    struct phyd_job encode = {
        .kind = PHYD_LDPC_ENCODE,
        .ldpc = {.flags = PHYD_LDPC_SCRAMBLED,
                 .scrambling_seed = phyd_nr_scrambling_seed(grant.rnti, grant.n_id),
                 .tbs = grant.tbs,
                 .coded_bits = CODED_BITS,
                 .base_graph = grant.base_graph,
                 .qm = grant.qm,
                 .layers = grant.layers}};
    memcpy(phyd_arena_take(phyd, sizeof message, &encode.input), message, sizeof message);
    const uint8_t *bits = phyd_arena_take(phyd, CODED_BITS / 8, &encode.output);
    run(queue, &encode);
    for (unsigned antenna = 0; antenna < ANTENNAS; antenna++)
        map(bits, antennas[antenna]);
}

/* The gNB */

int main(void)
{
    struct phyd *phyd;
    struct phyd_queue *queue;
    if (phyd_connect(&(struct phyd_options){.arena_bytes = 1 << 17}, &phyd) < 0 ||
        phyd_queue_open(phyd, 1, &queue) < 0) {
        fprintf(stderr, "pusch: %s\n", phyd_error());
        return EXIT_FAILURE;
    }

    /* The grid lives in the arena. The jobs of all UEs in a slot can name the same span. */
    struct phyd_job job = {.kind = PHYD_PUSCH, .job_class = PHYD_CLASS_URGENT, .pusch = grant};
    antenna_grid *antennas = phyd_arena_take(phyd, ANTENNAS * sizeof *antennas, &job.input);
    const uint8_t *payload = phyd_arena_take(phyd, sizeof message, &job.output);
    transmit(phyd, queue, antennas);
    struct phyd_completion done = run(queue, &job);

    int intact = memcmp(payload, message, sizeof message) == 0;
    printf("Msg3 %s on %s: SINR %.1f dB, timing advance %u, %.1f us\n",
           intact ? "received" : "corrupted", phyd_backend_name(done.backend), done.pusch.sinr_db,
           done.pusch.timing_advance, (double)(done.completed_ns - done.submitted_ns) / 1e3);
    phyd_close(phyd);
    return intact ? EXIT_SUCCESS : EXIT_FAILURE;
}
