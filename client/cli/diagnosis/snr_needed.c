/* A block decodes once its soft bits carry its data bits and a margin. Copies of a bit add up as
 * signal-to-noise ratios, so repetition, HARQ and the levels of a constellation all count. */
#include <string.h>

#include "client/cli/diagnosis/reading.h"
#include "client/cli/diagnosis/snr.h"
#include "kernels/awgn/awgn.h"
#include "kernels/ldpc/arithmetic_deep.h"

enum {
    BINARY = 2, /* the Qm whose Es/N0 is that of one bit */
    LOWEST_DB = -45,
    HIGHEST_DB = 45,
    STEPS = 13,
    NOISE_UNIT = 256, /* a standard deviation, as a soft bit */
};

struct reception {
    struct capacity *capacity;
    struct ldpc_block blocks[DIAGNOSIS_MAX_ROUNDS];
    unsigned count, slots;
    double ratios[NR_MAX_BUFFER_BITS];
    int16_t noise[NR_MAX_BUFFER_BITS];
};

/* Fitted to the 1% points of effort deep: one term for the code's gap to capacity, and one for the
 * spread of the information in a short block. */
static double needed_bits(double data_bits, double heard_bits)
{
    double exposed = data_bits * (1 - data_bits / heard_bits);
    return data_bits + fmin(0.105 * exposed + 5.3 * sqrt(exposed), 0.85 * (heard_bits - data_bits));
}

/* While runs are added, a slot holds the rise from the one before. */
static void add_run(struct reception *reception, unsigned first, unsigned length, double ratio)
{
    unsigned slots = reception->slots;
    unsigned end = first % slots + length;
    unsigned laps = end / slots;
    reception->ratios[0] += laps * ratio;
    reception->ratios[first % slots] += ratio;
    reception->ratios[end % slots] -= ratio;
}

/* Sets each slot's signal-to-noise ratio. */
static void receive_at(struct reception *reception, double snr_db)
{
    double *ratios = reception->ratios;
    memset(ratios, 0, reception->slots * sizeof *ratios);
    for (unsigned i = 0; i < reception->count; i++) {
        const struct ldpc_block *block = &reception->blocks[i];
        unsigned symbols = block->coded_bits / block->qm;
        for (unsigned bit = 0; bit < block->qm; bit++) {
            double carried = capacity_of_level(reception->capacity, block->qm, bit / 2, snr_db);
            double ratio = pow(10, capacity_snr_db(reception->capacity, BINARY, carried) / 10);
            add_run(reception, block->selection.first_slot + bit * symbols, symbols, ratio);
        }
    }
    const double rounding = 1e-7;
    for (unsigned slot = 0; slot < reception->slots; slot++) {
        double ratio = ratios[slot] + (slot ? ratios[slot - 1] : 0);
        ratios[slot] = ratio > rounding ? ratio : 0;
    }
}

static double information_at(void *context, double snr_db)
{
    struct reception *reception = context;
    receive_at(reception, snr_db);
    double total = 0;
    double last = 0;
    double carried = 0;
    for (unsigned slot = 0; slot < reception->slots; slot++) {
        double ratio = reception->ratios[slot];
        if (ratio != last)
            carried = ratio > 0 ? capacity_of(reception->capacity, BINARY, 10 * log10(ratio)) : 0;
        last = ratio;
        total += carried;
    }
    return total;
}

/* Sends zeros, always in the same noise. The code is linear, so any payload would fare alike. */
static bool decodes_at(struct inquiry *inquiry, struct reception *reception, double snr_db)
{
    static const uint8_t zeros[NR_MAX_BUFFER_BITS / 8];
    const struct ldpc_block *block = &reception->blocks[0];
    struct awgn noise = {.scale = NOISE_UNIT / 2.0, .qm = BINARY, .silent = true};
    awgn_send_i16(&noise, zeros, BINARY * divide_up(reception->slots, BINARY), reception->noise);

    receive_at(reception, snr_db);
    unsigned reach = 0;
    for (unsigned slot = 0; slot < reception->slots; slot++) {
        double ratio = reception->ratios[slot];
        unsigned position = nr_slot_position(&block->selection, slot);
        inquiry->soft.bits[position] =
            (int16_t)fmin(ratio * NOISE_UNIT + sqrt(ratio) * reception->noise[slot], INT16_MAX);
        reach = ratio > 0 ? position + 1 : reach;
    }
    struct ldpc_decode_task task = {.block = *block,
                                    .soft_in = inquiry->soft.bits,
                                    .soft_in_count = (uint16_t)reach,
                                    .soft_count = (uint16_t)reach,
                                    .max_iterations = LDPC_DEEP_ITERATIONS};
    task.block.flags = LDPC_DEEP;
    return ldpc_cpu_decode(inquiry->cpu, &task).outcome == LDPC_PASSED;
}

/* The fit is to rounds that start with the systematic bits and leave no gaps. Others need more,
 * which only the decoder can tell. */
static double raise_until_decoded(struct inquiry *inquiry, struct reception *reception,
                                  double snr_db)
{
    static const double raises_db[] = {0, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 9, 15};
    const double to_even_odds_db = 0.3;
    for (size_t i = 0; i < sizeof raises_db / sizeof *raises_db; i++)
        if (decodes_at(inquiry, reception, snr_db + raises_db[i] - (i ? to_even_odds_db : 0)))
            return snr_db + raises_db[i];
    return INFINITY;
}

double snr_needed_db(struct inquiry *inquiry, const struct hypothesis *hypothesis)
{
    struct reception *reception = allocate(1, sizeof *reception);
    reception->capacity = &inquiry->capacity;
    ROUNDS_FOREACH (round, hypothesis->rounds)
        reception->blocks[reception->count++] = reading_task(inquiry, hypothesis, round, 0).block;
    reception->slots = reception->blocks[0].selection.slots;

    double needed_db = INFINITY;
    double data_bits = nr_data_bits(&reception->blocks[0].code);
    double heard_bits = information_at(reception, HIGHEST_DB);
    if (heard_bits > data_bits) {
        needed_db =
            curve_crossing((struct curve){information_at, reception},
                           needed_bits(data_bits, heard_bits), LOWEST_DB, HIGHEST_DB, STEPS);
        needed_db = raise_until_decoded(inquiry, reception, needed_db);
    }
    free(reception);
    return needed_db;
}

unsigned snr_rvs_that_decode_alone(struct inquiry *inquiry, unsigned round)
{
    struct hypothesis alone = inquiry->given;
    alone.rounds = 1U << round;
    unsigned rvs = 0;
    for (uint8_t rv = 0; rv < 4; rv++) {
        alone.codings[round].rv = rv;
        rvs |= (unsigned)!isinf(snr_needed_db(inquiry, &alone)) << rv;
    }
    return rvs;
}
