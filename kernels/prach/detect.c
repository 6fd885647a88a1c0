/* The decisions: which peaks are preambles, and which only the echoes and aliases of one. */
#include <float.h>
#include <stdlib.h>

#include "kernels/fft/cpu_lanes.h"
#include "kernels/prach/detector.h"
#include "kernels/prach/path.h"
#include "proto/prach_check.h"

enum {
    MOST_SEARCHES = 6,
    MOST_DEGREE = 5, /* which follows an offset of half a subcarrier to -65 dB */
    MOST_TIMING_ADVANCE = 3846,
};

/* Of the threshold. A peak between two points of the profile shows down to 0.55 of its share. */
#define CANDIDATE_BAR 0.62F
#define ECHO_BAR 0.9F
#define DRIFT_BAR 0.45F
/* A preamble that lies just where another's alias would gives a polynomial under 0.5 of its share.
 * A real offset gives the polynomial more than it gives any alias. */
#define DRIFT_OVER_RIVAL 0.6F
/* Once only so much of the view is left, what was too weak to be a candidate may be found. */
#define STALE_SHARE 0.6F
/* Noise is taken to be at least this much of the strongest path, since no model is exact. */
#define MODEL_FLOOR 3e-5F
/* Paths this many chips apart can't be told from one. */
#define BLUR_CHIPS 1.5F
/* An echo with this much of the first path's energy shows that the channel has more, up to so late.
 */
#define DISPERSED_ENERGY 0.01F
#define DELAY_SPREAD_US 3.0F
/* At numerology 0: 16 x 64 Tc. */
#define TIMING_ADVANCE_US (1 / 1.92F)

static bool is_found(const struct detector *self, unsigned index)
{
    return self->found >> index & 1;
}

static bool share_root(const struct detector *self, unsigned a, unsigned b)
{
    return self->search.preambles[a].root == self->search.preambles[b].root;
}

/* The profile's strongest peak with a delay in that range, and of about `bar` or more. Its energy
 * is 0 if there is none. */
static struct peak strongest_peak(struct detector *self, const struct sender *sender, float earliest,
                                  float latest, float bar)
{
    const float *profile = self->profile;
    int points = (int)self->tables->points;
    float density = (float)points / (float)self->search.length;
    /* A turn further on, so that none is negative. */
    int first = (int)((sender->origin + earliest) * density + (float)points + 0.5F);
    int last = (int)((sender->origin + latest) * density + (float)points + 0.5F);
    struct peak best = {0};
    for (int n = first, at = first % points; n <= last; n++, at = at + 1 < points ? at + 1 : 0) {
        if (profile[at] < bar)
            continue;
        float before = profile[(at + points - 1) % points], after = profile[(at + 1) % points];
        if (profile[at] <= before || profile[at] < after)
            continue;
        float lean = (sqrtf(after) - sqrtf(before)) / (2 * sqrtf(profile[at]));
        float delay = ((float)(n - points) + lean) / density - sender->origin;
        struct peak peak = correlate_measure(self, sender->index, sender->origin, delay);
        if (peak.delay >= earliest && peak.delay < latest && peak.share >= bar &&
            peak.energy > best.energy)
            best = peak;
    }
    return best;
}

/* The search */

static void search_zones(struct detector *self, unsigned index, int tuning)
{
    const struct prach_search *search = &self->search;
    for (int alias = -PHYD_RESTRICTED_B; alias <= PHYD_RESTRICTED_B; alias++) {
        if (abs(tuning + 2 * (int)search->symbols * alias) > search->steps)
            continue;
        struct sender sender = {index, tuning, .origin = prach_origin(search, index, alias)};
        sender.peak = strongest_peak(self, &sender, search->earliest, search->latest,
                                     CANDIDATE_BAR * self->view.threshold);
        if (sender.peak.energy > self->senders[index].peak.energy)
            self->senders[index] = sender;
    }
}

/* Gives each preamble that is not yet found its strongest peak, if it has one. */
static void search_all(struct detector *self)
{
    int symbols = (int)self->search.symbols, steps = self->search.steps;
    for (int tuning = -(int)min_unsigned(symbols, steps); tuning < symbols && tuning <= steps; tuning++) {
        residual_remove_tones(self, tuning);
        for (unsigned index = 0; index < PHYD_PRACH_PREAMBLES; index++) {
            if (index == 0 || !share_root(self, index, index - 1))
                correlate_profile(self, index);
            if (!is_found(self, index))
                search_zones(self, index, tuning);
        }
    }
    self->unexplained = 1;
}

/* Cancelling */

static bool remove_waveform(struct detector *self, struct sender *sender, float delay,
                            unsigned degree, float share)
{
    waveform_of_path(self, sender->index, sender->origin + delay);
    waveform_modulate(self, waveform_row(self), prach_tuning_offset(&self->search, sender->tuning),
                      degree);
    float energy = residual_remove(self, sender->tuning);
    sender->energy += energy;
    self->unexplained *= 1 - fminf(share, 1);
    return energy > 0;
}

static bool remove_path(struct detector *self, struct sender *sender, struct peak peak)
{
    if (!remove_waveform(self, sender, peak.delay, 0, peak.share))
        return false;
    self->paths[self->path_count++] = (struct path){sender, peak.delay, 0};
    self->floor = fmaxf(self->floor, MODEL_FLOOR * peak.energy / (float)self->antennas);
    return true;
}

/* What a frequency offset, or fading, does to each path within a symbol. Left in, it would show as
 * peaks at the root's aliases. Tries each path's next degree, against the profile. */
static bool remove_drift(struct detector *self, struct sender *sender)
{
    float rival = 0;
    for (unsigned n = 0; n < self->tables->points; n++)
        rival = self->profile[n] > rival ? self->profile[n] : rival;
    float bar = fmaxf(DRIFT_BAR * self->view.threshold, DRIFT_OVER_RIVAL * rival);
    struct path *best = NULL;
    for (struct path *path = self->paths; path < self->paths + self->path_count; path++) {
        if (path->sender != sender || path->degree == MOST_DEGREE)
            continue;
        waveform_of_path(self, sender->index, sender->origin + path->delay);
        waveform_modulate(self, waveform_row(self), 0, path->degree + 1);
        float share = correlate_share(self);
        if (share > bar)
            bar = share, best = path;
    }
    return best && remove_waveform(self, sender, best->delay, ++best->degree, bar);
}

/* Another path of the sender's, or another UE's with the same preamble. */
static bool remove_echo(struct detector *self, struct sender *sender)
{
    const struct prach_search *search = &self->search;
    float spread = sender->is_dispersed ? DELAY_SPREAD_US / search->chip_us : 0;
    float earliest = fminf(search->earliest, sender->peak.delay - BLUR_CHIPS);
    float latest = fmaxf(search->zone_end, sender->peak.delay + spread + BLUR_CHIPS);
    struct peak echo =
        strongest_peak(self, sender, earliest, latest, CANDIDATE_BAR * self->view.threshold);
    if (echo.share < ECHO_BAR * self->view.threshold)
        return false;
    sender->is_dispersed |= echo.energy > DISPERSED_ENERGY * sender->peak.energy;
    return remove_path(self, sender, echo);
}

/* Removes all that its first path left of a sender. Few occasions need that. */
static void remove_rest(struct detector *self, struct sender *sender)
{
    do {
        residual_view(self, sender->tuning);
        correlate_profile(self, sender->index);
    } while (remove_drift(self, sender) || remove_echo(self, sender));
}

/* Deciding */

/* Measures it again, in what is left by now. */
static bool passes(struct detector *self, struct sender *sender)
{
    residual_view(self, sender->tuning);
    sender->peak = correlate_measure(self, sender->index, sender->origin, sender->peak.delay);
    sender->margin = sender->peak.share / self->view.threshold;
    return sender->margin > 1 && sender->peak.delay >= self->search.earliest &&
           sender->peak.delay < self->search.latest;
}

static void decide(struct detector *self, struct sender *sender)
{
    if (!passes(self, sender))
        return;
    unsigned waveforms = self->waveforms;
    for (unsigned index = 0; index < PHYD_PRACH_PREAMBLES; index++)
        if (is_found(self, index) && share_root(self, index, sender->index))
            remove_rest(self, &self->senders[index]);
    if (self->waveforms > waveforms && !passes(self, sender))
        return;
    if (remove_path(self, sender, sender->peak))
        self->found |= UINT64_C(1) << sender->index;
}

/* The strongest first, so that each is judged without those that could have caused it. */
static void decide_all(struct detector *self)
{
    for (;;) {
        struct sender *best = NULL;
        for (unsigned index = 0; index < PHYD_PRACH_PREAMBLES; index++)
            if (!is_found(self, index) &&
                self->senders[index].peak.energy > (best ? best->peak.energy : 0))
                best = &self->senders[index];
        if (!best)
            return;
        decide(self, best);
        if (!is_found(self, best->index))
            best->peak.energy = 0;
    }
}

static void pursue(struct detector *self)
{
    memset(self->senders, 0, sizeof self->senders);
    self->found = self->path_count = 0;
    for (unsigned searches = 1;; searches++) {
        search_all(self);
        decide_all(self);
        if (self->unexplained > STALE_SHARE || searches == MOST_SEARCHES || residual_is_full(self))
            return;
        for (unsigned index = 0; index < PHYD_PRACH_PREAMBLES; index++)
            if (is_found(self, index))
                remove_rest(self, &self->senders[index]);
    }
}

/* Reporting */

/* In the input's own unit. */
static float unscaled(const struct detector *self, float power)
{
    return (float)fmin((double)power / self->scale / self->scale, FLT_MAX);
}

static float noise_power(struct detector *self)
{
    unsigned rows = self->antennas * self->search.symbols, length = self->search.length;
    float energy = 0;
    for (unsigned n = 0; n < rows; n++)
        energy += row_energy(row_of(self, self->residual, n), length);
    return energy / (float)(rows * (length - self->waveforms));
}

static struct phyd_preamble report(const struct detector *self, const struct sender *sender,
                                   float noise, unsigned numerology)
{
    const struct prach_search *search = &self->search;
    float power = sender->energy /
                  (float)(self->antennas * search->length * search->symbols * search->symbols);
    float delay_us = sender->peak.delay * search->chip_us;
    float advance = roundf(delay_us / TIMING_ADVANCE_US * (float)(1 << numerology));
    return (struct phyd_preamble){
        .index = sender->index,
        .timing_advance = (uint16_t)fminf(fmaxf(advance, 0), MOST_TIMING_ADVANCE),
        .delay_us = delay_us,
        .power = unscaled(self, power),
        .snr_db = 10 * log10f(power / fmaxf(noise, power * FLT_EPSILON)),
        .margin_db = 10 * log10f(sender->margin)};
}

static struct phyd_prach_result detect(struct detector *self, const struct phyd_prach *prach,
                                       const void *input, struct phyd_preamble *preambles)
{
    struct grid_layout grid;
    prach_layout_of(prach, &grid);
    prach_search_init(&self->search, prach);
    self->tables = &self->all_tables[self->search.length == NR_PRACH_LONG];
    self->antennas = grid.antennas;
    struct phyd_prach_result result = {.max_delay_us = self->search.latest * self->search.chip_us};
    if (!residual_read(self, input, &grid, prach->first_subcarrier))
        return result;

    pursue(self);
    float noise = noise_power(self);
    result.found = self->found;
    result.noise_power = unscaled(self, noise);
    result.tones = self->tones;
    for (unsigned index = 0; index < PHYD_PRACH_PREAMBLES; index++)
        if (is_found(self, index))
            preambles[result.preambles++] = report(self, &self->senders[index], noise, prach->numerology);
    return result;
}

/* Start-up */

static size_t bytes(void)
{
    return sizeof(struct detector) + fft_plan_bytes(LONG_POINTS) + fft_plan_bytes(SHORT_POINTS);
}

static void prepare_length(struct detector *self, unsigned length, unsigned points, unsigned stride,
                           void *plan)
{
    struct sequence_tables *tables = &self->all_tables[length == NR_PRACH_LONG];
    tables->points = points;
    tables->stride = stride;
    tables->plan = plan;
    fft_plan_init(plan, points, &self->fft);
    for (unsigned n = 0; n < length; n++)
        tables->turns[n] = sample_conjugate(fft_root(n, length));
}

static void prepare(struct detector *self)
{
    prepare_length(self, NR_PRACH_LONG, LONG_POINTS, LONG_STRIDE, self->plans);
    prepare_length(self, NR_PRACH_SHORT, SHORT_POINTS, SHORT_STRIDE,
                   self->plans + fft_plan_bytes(LONG_POINTS));
}

const struct prach_path ISA_SYMBOL(prach_path) = {bytes, prepare, detect};
