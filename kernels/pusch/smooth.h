/* The rules for the frequency offset and for weighing terms, which both backends follow: see
 * smooth.c. */
#ifndef KERNELS_PUSCH_SMOOTH_H
#define KERNELS_PUSCH_SMOOTH_H

#include "kernels/pusch/task.h"

/* What a term is expected to have of the power of the one before it, in frequency and in time. */
#define PRIOR_SHARE 0.12F
#define TIME_SHARE 0.01F
/* That expectation counts as so many samples. */
#define PRIOR_WEIGHT 4.0F
/* So many standard deviations of a term's measured energy are put down to chance. */
#define MARGIN 2.0F
/* A weaker term is not worth its arithmetic. */
#define LEAST_TERM_POWER 0.2F
/* A change over the hop of this share of the noise, and of the signal, is not followed. */
#define NEGLIGIBLE_CHANGE 0.01F
/* A UE's usual frequency offset, in radians a symbol: half a percent of a subcarrier. */
#define USUAL_TURN 0.034F
/* What noise alone can give a turn's measurement. A hop that has faded must not spoil with it
 * another that can measure none. */
#define CHANCE_SNR 8.0F

/* The channel's part of a term's mean energy in so many samples. Few samples say little, so it is
 * also expected to have a small share of the powers of the term before it, and of its own in the
 * order below. Those are infinite where there is none. */
HOST_DEVICE_INLINE float term_power(float energy, unsigned samples, float before, float lower)
{
    float expected = fminf(PRIOR_SHARE * before, TIME_SHARE * lower);
    if (expected == INFINITY)
        return fmaxf(energy - 1, 0.1F);
    float count = (float)samples, margin = MARGIN / sqrtf(count);
    float power = (count * (energy - 1 - margin) + PRIOR_WEIGHT * fminf(expected, 2 * margin)) /
                  (count + PRIOR_WEIGHT);
    return power > LEAST_TERM_POWER ? power : 0;
}

HOST_DEVICE_INLINE float gain_for(float power)
{
    return power / (1 + power);
}

/* The frequency offset */

/* Sums over a hop's terms, each by its gain. */
struct turn_evidence {
    /* Of a term at the next position times its conjugate at this one. */
    struct sample lags[PUSCH_MAX_DMRS_SYMBOLS - 1];
    float signal, noise;
};

HOST_DEVICE_INLINE void weigh_term(float power, struct turn_evidence *seen)
{
    seen->signal += gain_for(power) * power;
    seen->noise += gain_for(power) * gain_for(power) * (power + 0.5F);
}

/* Sums for a weighted mean of the turn a symbol. */
struct turn_sums {
    float turn, weight;
    float certainty; /* one over its variance */
};

/* A turn is measured within half a circle over the widest gap. Aliases' ranges overlap a little. */
HOST_DEVICE_INLINE float alias_step(const struct pusch_hop *hop)
{
    unsigned widest = 0;
    for (unsigned n = 1; n < hop->positions; n++)
        widest = max_unsigned(widest, hop->position_symbols[n] - hop->position_symbols[n - 1]);
    return 0.85F * 2 * (float)M_PI / (float)widest;
}

HOST_DEVICE_INLINE void add_hop_turns(const struct pusch_task *task, const struct pusch_hop *hop,
                                      const struct turn_evidence *seen, int alias,
                                      struct turn_sums *sums)
{
    unsigned last = hop->positions - 1U;
    float span = (float)(hop->position_symbols[last] - hop->position_symbols[0]);
    float centre = (float)alias * alias_step(hop);
    for (unsigned position = 0; position < last; position++) {
        float gap = (float)(hop->position_symbols[position + 1] - hop->position_symbols[position]);
        struct sample lag = sample_product(seen->lags[position], sample_turned(-centre * gap));
        float weight = sqrtf(sample_power(lag));
        sums->turn += weight * (centre * gap + atan2f(lag.q, lag.i));
        sums->weight += weight * gap;
    }
    float snr =
        (float)(task->windows * task->grid.antennas) * seen->signal * seen->signal / seen->noise;
    const struct pusch_hop *hops = task->layout.hop;
    if (task->layout.hops == 2 && (hops[0].positions == 1 || hops[1].positions == 1))
        snr = fmaxf(snr - CHANCE_SNR, snr / 1000);
    sums->certainty += snr * span * span;
}

/* What is worth correcting. A weak signal's measured offset is mostly noise. */
HOST_DEVICE_INLINE float trusted_turn(float turn, float certainty)
{
    float variance = 1 / certainty, prior = fmaxf(USUAL_TURN * USUAL_TURN, turn * turn - variance);
    return turn * prior / (prior + variance);
}

HOST_DEVICE_INLINE void settle_turn(const struct turn_sums *sums, int alias,
                                    struct pusch_estimate *estimate)
{
    estimate->has_turn = sums->weight > 0;
    estimate->turn = estimate->has_turn ? sums->turn / sums->weight : 0;
    estimate->corrected_turn = estimate->has_turn && !alias
                                   ? trusted_turn(estimate->turn, sums->certainty)
                                   : estimate->turn;
}

/* The change over time */

/* What a position's terms add to those of each order, once that turn is taken out. */
HOST_DEVICE_INLINE void order_factors(const struct pusch_task *task, const struct pusch_hop *hop,
                                      const struct hop_polynomials *polynomials, float turn,
                                      unsigned position, struct sample factors[PUSCH_MAX_ORDERS])
{
    struct sample back = sample_turned(-turn * pusch_position_time(task, hop, position));
    for (unsigned order = 0; order < PUSCH_MAX_ORDERS; order++)
        factors[order] = sample_scaled(back, polynomials->at[NR_SLOT_SYMBOLS + position][order]);
}

/* A channel that is as strong as the noise gives a term this power. */
HOST_DEVICE_INLINE float unit_power(const struct pusch_task *task, const struct pusch_hop *hop,
                                    float boost)
{
    return boost * (float)(task->pilots * hop->positions);
}

/* From the sums of the terms' powers, by order. */
HOST_DEVICE_INLINE bool channel_varies(const struct pusch_task *task, const struct pusch_hop *hop,
                                       float boost, const float powers[PUSCH_MAX_ORDERS])
{
    return powers[1] + powers[2] >
           NEGLIGIBLE_CHANGE * fminf(unit_power(task, hop, boost), powers[0]);
}

/* To the data, the estimate's error is more noise. It has that of so many terms. */
HOST_DEVICE_INLINE float quieter_for(const struct pusch_task *task, const struct pusch_hop *hop,
                                     float boost, float terms)
{
    return 1 / sqrtf(1 + terms / unit_power(task, hop, boost));
}

#endif
