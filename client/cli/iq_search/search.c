#include "client/cli/iq_search/search.h"

#include <stdlib.h>

#include "client/cli/iq_search/locate.h"
#include "client/cli/report.h"
#include "proto/capture/signal.h"

enum {
    /* DM-RS symbols that lie apart fit several offsets alike, and only the data tells which. */
    MOST_OFFSETS_DECODED = 8,
};

/* In subcarriers: an offset this near to one that was decoded would fail too. */
#define NEAR_OFFSET 0.03
/* An offset of a whole subcarrier must be so much likelier than none, and others in proportion. */
#define DOUBT_NATS 20
#define SURE_OFFSET_NATS 10
/* In symbols: a block that decodes as granted is no further off. */
#define GRANTED_REACH 0.25

struct search {
    struct iq_slot slots[CAPTURE_MAX_ROUNDS];
    unsigned round_of[CAPTURE_MAX_ROUNDS]; /* by slot */
    int16_t *llrs[CAPTURE_MAX_ROUNDS];
    struct iq_locator locator;
    struct iq_peak by_offset[IQ_OFFSETS];
    struct diagnosis_input input;
    struct diagnosis *diagnosis;
    bool is_diagnosed;
};

/* Replaces the diagnosis. Every place that the locator has tried counts as a hypothesis. */
static bool decodes_at(struct search *self, struct iq_place place, enum diagnosis_depth depth)
{
    struct diagnosis_input input = self->input;
    input.depth = depth;
    input.earlier_hypotheses = self->locator.places;
    for (unsigned i = 0; i < self->locator.count; i++) {
        iq_slot_receive(&self->slots[i], place, self->llrs[i]);
        input.rounds[self->round_of[i]].llrs = self->llrs[i];
    }
    if (self->is_diagnosed)
        diagnosis_release(self->diagnosis);
    self->is_diagnosed = diagnose(&input, self->diagnosis) == 0;
    return self->is_diagnosed && self->diagnosis->explained;
}

static struct iq_peak likeliest(const struct iq_peak by_offset[IQ_OFFSETS])
{
    struct iq_peak best = {0};
    for (const struct iq_peak *peak = by_offset; peak < by_offset + IQ_OFFSETS; peak++)
        if (peak->nats - DOUBT_NATS * fabs(peak->place.offset) >
            best.nats - DOUBT_NATS * fabs(best.place.offset))
            best = *peak;
    return best;
}

static bool decodes_at_some_offset(struct search *self, struct iq_place *place)
{
    struct iq_peak left[IQ_OFFSETS];
    for (unsigned i = 0; i < IQ_OFFSETS; i++)
        left[i] = self->by_offset[i];
    for (unsigned n = 0; n < MOST_OFFSETS_DECODED; n++) {
        struct iq_peak peak = likeliest(left);
        if (!iq_stands_out(&self->locator, peak))
            return false;
        if (decodes_at(self, peak.place, DIAGNOSIS_AS_GIVEN)) {
            *place = peak.place;
            return true;
        }
        for (unsigned i = 0; i < IQ_OFFSETS; i++)
            if (fabs(left[i].place.offset - peak.place.offset) < NEAR_OFFSET)
                left[i].nats = 0;
    }
    return false;
}

/* Another UE of the cell may have the same DM-RS, so only a payload proves it. */
static bool decodes_on_other_prbs(struct search *self, struct iq_place *place)
{
    struct iq_peak peak = iq_survey_prbs(&self->locator);
    bool decodes =
        iq_stands_out(&self->locator, peak) && decodes_at(self, peak.place, DIAGNOSIS_AS_GIVEN);
    *place = decodes ? peak.place : *place;
    return decodes;
}

/* A grid's pilots fit several delays alike, which only another FFT window would tell apart. And
 * another layer's look like the first's at another delay. */
static double delay_reach(const struct iq_slot *slot)
{
    if (slot->job.pusch.layers > 1)
        return 0;
    if (pusch_has_time_samples(&slot->job.pusch))
        return 1;
    return slot->job.pusch.dmrs_type == 1 ? 0.125 : 0;
}

/* Leaves the diagnosis, and a survey of whatever was found. Returns whether anything was. */
static bool find(struct search *self)
{
    struct iq_place place = {0};
    bool as_granted = decodes_at(self, place, DIAGNOSIS_AS_GIVEN);
    iq_expect(&self->locator, NULL, 0);
    iq_survey(&self->locator, 0, delay_reach(self->slots), self->by_offset);
    bool has_dmrs = iq_stands_out(&self->locator, likeliest(self->by_offset));
    if (has_dmrs && !as_granted)
        place = likeliest(self->by_offset).place;

    bool decodes =
        as_granted || decodes_at_some_offset(self, &place) || decodes_on_other_prbs(self, &place);
    if (!decodes)
        decodes_at(self, place, has_dmrs ? self->input.depth : DIAGNOSIS_AS_GIVEN);
    const uint8_t *payload = decodes && !self->diagnosis->changes ? self->diagnosis->payload : NULL;
    iq_expect(&self->locator, payload, place.prbs);
    if (decodes)
        iq_survey(&self->locator, place.delay,
                  as_granted ? fmin(GRANTED_REACH, delay_reach(self->slots)) : 0, self->by_offset);
    return decodes || has_dmrs;
}

static void measure_place(struct search *self, struct iq_place place, struct iq_finding *finding)
{
    const struct iq_slot *slot = self->slots;
    double spacing_hz = 15000 << slot->job.pusch.numerology, usual_nats = 0;
    for (const struct iq_peak *peak = self->by_offset; peak < self->by_offset + IQ_OFFSETS; peak++)
        if (fabs(peak->place.offset) <= IQ_USUAL_OFFSET)
            usual_nats = fmax(usual_nats, peak->nats);
    bool has_offset = self->locator.symbols[0] == IQ_ALL_SYMBOLS || slot->layout.hop->positions > 1;
    finding->delay_us = place.delay * 1e6 / spacing_hz;
    finding->cfo_hz = has_offset ? place.offset * spacing_hz : NAN;
    finding->is_off_frequency = has_offset && fabs(place.offset) > IQ_USUAL_OFFSET &&
                                likeliest(self->by_offset).nats > usual_nats + SURE_OFFSET_NATS;
    finding->moved_prbs = place.prbs;
}

static void measure_power(struct search *self, struct iq_place place, struct iq_finding *finding)
{
    struct {
        double snr, power, count;
    } sums[2] = {0}; /* by whether the round was heard */
    for (unsigned i = 0; i < self->locator.count; i++) {
        const struct phyd_pusch *pusch = &self->slots[i].job.pusch;
        struct phyd_pusch_result result = iq_slot_receive(&self->slots[i], place, self->llrs[i]);
        bool is_heard = !(result.flags & PHYD_PUSCH_DTX);
        finding->heard |= (unsigned)is_heard << self->round_of[i];
        if (result.signal_power > 0)
            sums[is_heard].snr += (double)result.signal_power / result.noise_power *
                                  pusch->grid.antennas / pusch->layers;
        sums[is_heard].power += result.signal_power;
        sums[is_heard].count++;
    }
    bool any = finding->heard;
    finding->heard_share = sums[any].count / self->locator.count;
    finding->snr_db = 10 * log10(sums[any].snr / sums[any].count);
    finding->amplitude = sqrt(sums[any].power / sums[any].count);
}

bool iq_search(const struct capture_round *rounds, struct diagnosis_input input,
               struct diagnosis *diagnosis, struct iq_finding *finding)
{
    struct cpu_workspace cpu;
    if (cpu_workspace_open(&cpu, ISA_FASTEST, true, NULL) != 0)
        out_of_memory();
    struct search self = {.input = input, .diagnosis = diagnosis};
    self.locator.slots = self.slots;
    *finding = (struct iq_finding){0};
    for (unsigned round = 0; round < input.round_count; round++) {
        struct phyd_ldpc *coding = &self.input.rounds[round].coding;
        coding->effort = PHYD_EFFORT_DEEP;
        self.input.rounds[round].llrs = NULL;
        if (!capture_round_can_run(&rounds[round]))
            continue;
        unsigned i = self.locator.count++;
        iq_slot_open(&self.slots[i], &rounds[round], &cpu);
        self.round_of[i] = round;
        self.llrs[i] = allocate(coding->coded_bits, sizeof(int16_t));
        finding->clipped_share =
            fmax(finding->clipped_share, iq_slot_clipped_share(&self.slots[i]));
    }

    finding->is_found = self.locator.count > 0 && find(&self);
    if (finding->is_found) {
        struct iq_place place = iq_refine(&self.locator, likeliest(self.by_offset).place);
        measure_place(&self, place, finding);
        measure_power(&self, place, finding);
    }
    for (unsigned i = 0; i < self.locator.count; i++) {
        iq_slot_close(&self.slots[i]);
        free(self.llrs[i]);
    }
    iq_locator_free(&self.locator);
    cpu_workspace_close(&cpu);
    return self.is_diagnosed;
}
