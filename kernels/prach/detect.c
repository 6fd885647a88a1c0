/* The decisions: which peaks are preambles, and which only the echoes and aliases of one. */
#include <pthread.h>
#include <stdlib.h>

#include "kernels/prach/detector.h"
#include "kernels/prach/path.h"
#include "kernels/prach/report.h"
#include "proto/prach_check.h"

enum {
    /* These bound the time of a crowded occasion. */
    MOST_SEARCHES = 6,
    MOST_TRIALS = 1000,
    MOST_DEGREE = 5, /* which follows an offset of half a subcarrier to -65 dB */
};

/* Of the threshold. */
#define ECHO_BAR 0.9F
/* A preamble that lies just where another's alias would gives a polynomial under 0.5 of its share.
 * A real offset gives the polynomial more than it gives any alias. */
#define DETAIL_OVER_RIVAL 0.85F
/* Of a sender with a large frequency offset: what its aliases may keep, for all that is removed. */
#define DRIFT_LEFTOVER 2.5e-4F
/* Once only so much of the view is left, what was too weak to be a candidate may be found. */
#define STALE_SHARE 0.6F
/* Paths this many chips apart can't be told from one. */
#define BLUR_CHIPS 1.5F
/* From a known path: where another is tried, and how far their lobes go. */
#define BESIDE_CHIPS 0.3F
#define REACH_CHIPS 4.5F
/* An echo with this much of the first path's energy shows that the channel has more, up to so late.
 */
#define DISPERSED_ENERGY 1e-3F
#define DELAY_SPREAD_US 3.0F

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
static struct peak strongest_peak(struct detector *self, const struct sender *sender,
                                  float earliest, float latest, float bar)
{
    const struct prach_search *search = &self->search;
    int points = (int)search->points;
    int first = profile_point(search, sender->origin + earliest);
    int last = profile_point(search, sender->origin + latest);
    struct peak best = {0};
    for (int n = first, at = first % points; n <= last; n++, at = at + 1 < points ? at + 1 : 0) {
        if (self->profile[at] < bar)
            continue;
        struct peak peak = profile_peak(search, self->profile, n, at, sender->origin);
        if (peak.share > 0)
            peak = correlate_measure(self, sender->index, sender->origin, peak);
        if (peak_is_within(peak, earliest, latest) && peak.share >= bar &&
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
        if (!prach_has_alias(search, tuning, alias))
            continue;
        struct sender sender = {index, tuning, .origin = prach_origin(search, index, alias)};
        sender.peak = strongest_peak(self, &sender, search->earliest, search->latest,
                                     CANDIDATE_BAR * self->view.threshold);
        if (sender.peak.energy > self->senders[index].peak.energy)
            self->senders[index] = sender;
    }
}

/* Whether it has most of the energy of a search's only view. No other root then has a stronger
 * peak.
 */
static bool dominates(const struct detector *self, const struct sender *sender)
{
    float energy = 0;
    for (unsigned antenna = 0; antenna < self->search.antennas; antenna++)
        for (unsigned row = 0; row <= antenna; row++)
            energy += sample_power(self->view.mixture[antenna][row]);
    return self->search.tunings == 1 && sender->peak.energy > energy / 2;
}

/* Gives each preamble that is not yet found its strongest peak, if it has one. With `leads`, it
 * looks only at those. A peak that dominates makes another search certain, so the first search
 * leaves the remaining roots to that, and returns false. */
static bool search_all(struct detector *self, bool is_first, const struct prach_leads *leads)
{
    bool may_stop = false;
    for (unsigned n = 0; n < self->search.tunings; n++) {
        int tuning = self->search.first_tuning + (int)n;
        if (leads && !memchr(leads->by_tuning[n], true, PHYD_PRACH_PREAMBLES))
            continue;
        residual_remove_tones(self, tuning);
        float highest = 0;
        for (unsigned index = 0, root = 0; index < PHYD_PRACH_PREAMBLES; index++) {
            if (is_found(self, index) || (leads && !leads->by_tuning[n][index]))
                continue;
            if (root != self->search.preambles[index].root) {
                if (may_stop)
                    return false;
                root = self->search.preambles[index].root;
                highest = correlate_zones(self, index);
            }
            if (highest < CANDIDATE_BAR * self->view.threshold)
                continue;
            search_zones(self, index, tuning);
            may_stop |= is_first && dominates(self, &self->senders[index]);
        }
    }
    return true;
}

/* Cancelling */

/* Leaves in the waveform's row what a path's highest degree adds to the basis, if anything. */
static bool make_waveform(struct detector *self, struct path path)
{
    const struct sender *sender = path.sender;
    waveform_of_path(self, sender->index, sender->origin + path.delay);
    waveform_modulate(self, waveform_row(self), prach_tuning_offset(&self->search, sender->tuning),
                      path.degree);
    return residual_keep_novelty(self);
}

/* `path` takes the place of `slot`, which may be the first free one. */
static bool remove_path(struct detector *self, struct path path, unsigned slot, float share)
{
    if (!make_waveform(self, path))
        return false;
    struct sender *sender = path.sender;
    float energy = residual_remove(self, sender->tuning);
    sender->energy += energy;
    sender->is_dispersed |=
        path.degree == 0 && energy < sender->energy && energy > DISPERSED_ENERGY * sender->energy;
    self->paths[slot] = path;
    self->path_count += slot == self->path_count;
    self->unexplained *= 1 - fminf(share, 1);
    self->floor = fmaxf(self->floor, view_model_floor(&self->search, energy));
    return true;
}

static bool remove_peak(struct detector *self, struct sender *sender, struct peak peak)
{
    return remove_path(self, (struct path){sender, peak.delay, 0}, self->path_count, peak.share);
}

static bool try_path(struct detector *self, struct path path, unsigned slot, float bar)
{
    if (path.degree > MOST_DEGREE || self->trials++ >= MOST_TRIALS || !make_waveform(self, path))
        return false;
    float share = correlate_share(self);
    return share > bar && remove_path(self, path, slot, share);
}

/* What has no peak of its own, yet raises peaks elsewhere. A frequency offset makes a path's gain
 * drift within a symbol, which shows at the root's aliases. Paths that blur into one leave lobes on
 * both sides of it. */
static bool remove_detail(struct detector *self, const struct sender *sender, float bar)
{
    unsigned count = self->path_count;
    for (unsigned n = 0; n < count; n++) {
        struct path drifting = self->paths[n];
        drifting.degree++;
        if (drifting.sender == sender && try_path(self, drifting, n, bar))
            return true;
    }
    for (unsigned n = 0; n < 2 * count; n++) {
        const struct path *known = &self->paths[n / 2];
        struct path beside = {known->sender, known->delay + (n % 2 ? BESIDE_CHIPS : -BESIDE_CHIPS),
                              0};
        if (beside.sender == sender && try_path(self, beside, count, bar))
            return true;
    }
    return false;
}

/* Another path of the sender's, or another UE's with the same preamble. */
static struct peak find_echo(struct detector *self, const struct sender *sender)
{
    const struct prach_search *search = &self->search;
    float spread = sender->is_dispersed ? DELAY_SPREAD_US / search->chip_us : 0;
    float first = fmaxf(sender->peak.delay - spread, search->earliest);
    float earliest = fminf(search->earliest, first - BLUR_CHIPS);
    float latest = fmaxf(search->zone_end, sender->peak.delay + spread + BLUR_CHIPS);
    return strongest_peak(self, sender, earliest, latest, CANDIDATE_BAR * self->view.threshold);
}

/* Removes the sender's next waveform, if one accounts for its root's highest peak at that tuning,
 * or for a lower peak of that share. */
static bool remove_more(struct detector *self, struct sender *sender, int tuning, float suspect)
{
    residual_view(self, tuning);
    float highest = correlate_profile(self, sender->index), threshold = self->view.threshold;
    if (highest < CANDIDATE_BAR * threshold)
        return false;
    struct peak echo = find_echo(self, sender);
    bool has_echo = echo.share > ECHO_BAR * threshold;
    /* Details are slow to try. But at another's tuning, they look like echoes. */
    if (has_echo && echo.share >= highest && tuning == sender->tuning &&
        remove_peak(self, sender, echo))
        return true;
    return remove_detail(self, sender, DETAIL_OVER_RIVAL * fminf(highest, suspect)) ||
           (has_echo && remove_peak(self, sender, echo));
}

/* Deciding */

/* Measures it again, in what is left by now. */
static bool passes(struct detector *self, struct sender *sender)
{
    residual_view(self, sender->tuning);
    sender->peak = correlate_measure(self, sender->index, sender->origin, sender->peak);
    sender->margin = sender->peak.share / self->view.threshold;
    return sender->margin > 1 &&
           peak_is_within(sender->peak, self->search.earliest, self->search.latest);
}

/* Whether the candidate lies beside a path of the sender, or beside an alias that could be strong
 * enough. An offset of up to half a subcarrier gives alias m at most 1 / (2 m - 1) of a path. */
static bool is_in_reach(const struct detector *self, const struct sender *sender,
                        const struct sender *candidate)
{
    const struct prach_search *search = &self->search;
    float length = (float)search->length, step = search->preambles[sender->index].inverse;
    float lag = candidate->origin + candidate->peak.delay - sender->origin;
    int aliases = (int)fminf(sqrtf(sender->energy / candidate->peak.energy) / 2 + 1, length / 2);
    for (const struct path *path = self->paths; path < self->paths + self->path_count; path++)
        for (int m = -aliases; path->sender == sender && m <= aliases; m++)
            if (fabsf(remainderf(lag - path->delay - (float)m * step, length)) < REACH_CHIPS)
                return true;
    return false;
}

/* Removes a waveform of a sender that may have caused the candidate's peak. */
static bool remove_cause(struct detector *self, const struct sender *candidate)
{
    for (unsigned index = 0; index < PHYD_PRACH_PREAMBLES; index++) {
        struct sender *sender = &self->senders[index];
        if (!is_found(self, index) || !share_root(self, index, candidate->index) ||
            sender->energy < candidate->peak.energy ||
            (sender->was_examined && !is_in_reach(self, sender, candidate)))
            continue;
        if (remove_more(self, sender, candidate->tuning, candidate->peak.share))
            return true;
        sender->was_examined = true;
    }
    return false;
}

static bool is_leftover(const struct detector *self, const struct sender *candidate)
{
    for (const struct path *path = self->paths; path < self->paths + self->path_count; path++)
        if (path->degree > 1 && share_root(self, path->sender->index, candidate->index) &&
            candidate->peak.energy < DRIFT_LEFTOVER * path->sender->energy)
            return true;
    return false;
}

static bool is_preamble(struct detector *self, struct sender *candidate)
{
    while (passes(self, candidate))
        if (!remove_cause(self, candidate))
            return !is_leftover(self, candidate);
    return false;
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
        if (is_preamble(self, best) && remove_peak(self, best, best->peak))
            self->found |= UINT64_C(1) << best->index;
        else
            best->peak.energy = 0;
    }
}

static void remove_loud(struct detector *self)
{
    for (unsigned index = 0; index < PHYD_PRACH_PREAMBLES; index++) {
        struct sender *sender = &self->senders[index];
        bool has_more = is_found(self, index) && sender->peak.share > LOUD_SHARE;
        while (has_more)
            has_more = remove_more(self, sender, sender->tuning, 1);
    }
}

static void pursue(struct detector *self, const struct prach_leads *leads)
{
    memset(self->senders, 0, sizeof self->senders);
    self->found = self->path_count = self->trials = 0;
    for (unsigned searches = 1;; searches++) {
        bool was_whole = search_all(self, searches == 1, searches == 1 ? leads : NULL);
        self->unexplained = 1;
        decide_all(self);
        remove_loud(self);
        if ((was_whole && self->unexplained > STALE_SHARE) || searches == MOST_SEARCHES ||
            residual_is_full(self))
            return;
    }
}

/* Reporting */

static float noise_power(struct detector *self)
{
    unsigned rows = self->search.antennas * self->search.symbols, length = self->search.length;
    float energy = 0;
    for (unsigned n = 0; n < rows; n++)
        energy += row_energy(row_of(self, self->residual, n), length);
    return energy / (float)(rows * (length - self->waveforms));
}

static struct phyd_prach_result detect(struct detector *self, const struct phyd_prach *prach,
                                       const void *input, const struct prach_leads *leads,
                                       struct phyd_preamble *preambles)
{
    struct grid_layout grid;
    prach_layout_of(prach, &grid);
    prach_search_init(&self->search, prach);
    self->tables = &self->shared->by_length[self->search.length == NR_PRACH_LONG];
    struct prach_report report = {&self->search, prach->numerology, .preambles = preambles};
    if (!residual_read(self, input, &grid, prach->first_subcarrier)) {
        prach_report_noise(&report);
        return report.result;
    }

    pursue(self, leads);
    report.scale = self->scale;
    report.noise = noise_power(self);
    prach_report_noise(&report);
    report.result.tones = self->tones;
    for (unsigned index = 0; index < PHYD_PRACH_PREAMBLES; index++) {
        const struct sender *sender = &self->senders[index];
        if (is_found(self, index))
            prach_report_preamble(&report, index, sender->peak.delay, sender->energy,
                                  sender->margin);
    }
    return report.result;
}

/* Start-up */

static void prepare_length(struct shared_tables *shared, unsigned length, unsigned stride,
                           void *plan, struct fft_memory *memory)
{
    struct sequence_tables *tables = &shared->by_length[length == NR_PRACH_LONG];
    tables->stride = stride;
    tables->plan = plan;
    fft_plan_init(plan, prach_points(length), memory);
    for (unsigned n = 0; n < length; n++)
        tables->turns[n] = sample_conjugate(fft_root(n, length));
}

/* NULL if memory is short. */
static struct shared_tables *make_tables(struct fft_memory *memory)
{
    size_t long_bytes = fft_plan_bytes(LONG_POINTS);
    struct shared_tables *shared =
        aligned_alloc(VECTOR_BYTES, sizeof *shared + long_bytes + fft_plan_bytes(SHORT_POINTS));
    if (!shared)
        return NULL;
    correlate_prepare(&shared->narrow);
    prepare_length(shared, NR_PRACH_LONG, LONG_STRIDE, shared->plans, memory);
    prepare_length(shared, NR_PRACH_SHORT, SHORT_STRIDE, shared->plans + long_bytes, memory);
    return shared;
}

static bool prepare(struct detector *self)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct shared_tables *shared;
    pthread_mutex_lock(&lock);
    self->shared = shared = shared ? shared : make_tables(&self->fft);
    pthread_mutex_unlock(&lock);
    return self->shared;
}

const struct prach_path ISA_SYMBOL(prach_path) = {sizeof(struct detector), prepare, detect};
