/* The PRACH kind: one pass on the CPU, or a gang's and then perhaps the CPU's. struct job_kind has
 * each function's contract. */
#include <stdio.h>
#include <string.h>

#include "kernels/job/rerun.h"
#include "kernels/prach/brief.h"

enum {
    PRACH_ARITHMETIC_VERSION = 1
};

/* Two results agree within these. A preamble that passed by less may be missing from the other. */
#define TOLERANCE_DB 0.5F
#define TOLERANCE_CHIPS 0.25F

/* At most: a packed format has fewer. */
static uint32_t sample_bytes_of(const struct phyd_prach *prach)
{
    const struct nr_prach_format *format = &nr_prach_formats[prach->format];
    return sample_bytes(prach->grid.format == PHYD_CF32 ? PHYD_CF32 : PHYD_CS16) *
           prach->grid.antennas * format->symbols * format->length;
}

/* That of an empty occasion, as most are. */
static struct job_load load_of(const struct phyd_job *request, unsigned default_iterations)
{
    (void)default_iterations;
    const struct phyd_prach *prach = &request->prach;
    unsigned length = nr_prach_formats[prach->format].length, antennas = prach->grid.antennas;
    return (struct job_load){.sort = LOAD_DETECT,
                             .bytes = sample_bytes_of(prach),
                             .parts = 1,
                             .coded_bits = antennas * length,
                             .edges = antennas * prach_search_about_roots(prach),
                             .lanes = prach_points(length),
                             .usual_iterations = 1,
                             .most_iterations = 1};
}

static struct prach_gang *gang_of(const struct job *job)
{
    return (struct prach_gang *)job->room.memory;
}

/* The pursuit is the CPU's alone. */
static bool prefers_cpu(const struct job *job)
{
    return job->parts && job->prach.was_handed_over;
}

static void begin(struct job *job, struct job_services *services)
{
    const struct phyd_prach *prach = &job->request.prach;
    job->parts = 1;
    job->prach.was_handed_over = job->prach.has_leads = false;
    if (!job_has_gang(job, services))
        return;
    if (!job_take_rooms(job, services, sizeof(struct prach_gang), prach_gang_device_bytes(prach))) {
        job->completion.status = PHYD_OUT_OF_RESOURCES;
        job->parts = 0;
        return;
    }
    job->gang = prach_gang_prepare(gang_of(job), prach, job->arena + job->request.input.offset,
                                   job->device_room.memory);
    job->gang.input_bytes = sample_bytes_of(prach);
}

static void write_output(struct job *job, struct phyd_preamble preambles[PHYD_PRACH_PREAMBLES])
{
    if (job->has_injected_fault)
        preambles->delay_us = -preambles->delay_us;
    memcpy(job->arena + job->request.output.offset, preambles,
           PHYD_PRACH_PREAMBLES * sizeof *preambles);
}

static void run_part(struct job *job, unsigned part, struct cpu_workspace *workspace)
{
    (void)part;
    struct phyd_preamble preambles[PHYD_PRACH_PREAMBLES] = {0};
    job->prach.result = prach_cpu_detect(
        workspace->prach, &job->request.prach, job->arena + job->request.input.offset,
        job->prach.has_leads ? &job->prach.leads : NULL, preambles);
    write_output(job, preambles);
}

static bool next_pass(struct job *job, struct job_services *services)
{
    (void)services;
    if (!job->gang.brief)
        return false;
    job->gang.brief = NULL;
    job->parts = 1;
    const struct prach_outcome *outcome = &gang_of(job)->outcome;
    if (outcome->needs_pursuit) {
        /* Any number may wait for the CPU, so none keeps a room. */
        job->prach.was_handed_over = true;
        job->prach.has_leads = !outcome->has_tone;
        job->prach.leads = outcome->leads;
        job_release_rooms(job);
        return true;
    }
    struct phyd_preamble preambles[PHYD_PRACH_PREAMBLES] = {0};
    job->prach.result = prach_gang_result(gang_of(job), &job->request.prach, preambles);
    write_output(job, preambles);
    return false;
}

static void abandon(struct job *job, struct job_services *services)
{
    (void)services;
    job_release_rooms(job);
}

static void end(struct job *job, struct job_services *services)
{
    (void)services;
    job->completion.status = PHYD_OK;
    job->completion.prach = job->prach.result;
    job_release_rooms(job);
}

static bool is_notable(const struct phyd_completion *completion)
{
    return completion->status == PHYD_OK && completion->prach.preambles > 0;
}

/* False if the round did not find it. */
static bool preamble_of(const struct capture_round *round, unsigned index,
                        struct phyd_preamble *preamble)
{
    uint64_t found = round->completion.prach.found, bit = UINT64_C(1) << index;
    size_t place = __builtin_popcountll(found & (bit - 1));
    if (found & bit)
        memcpy(preamble, round->sections[JOB_OUTPUT].data + place * sizeof *preamble,
               sizeof *preamble);
    return found & bit;
}

static bool agree_on(const struct capture_round *recorded, const struct capture_round *cpu,
                     unsigned index)
{
    const struct phyd_prach *prach = &recorded->job.prach;
    struct phyd_preamble theirs = {0}, ours = {0};
    bool is_theirs = preamble_of(recorded, index, &theirs),
         is_ours = preamble_of(cpu, index, &ours);
    if (!is_theirs || !is_ours)
        return theirs.margin_db < TOLERANCE_DB && ours.margin_db < TOLERANCE_DB;
    float chips = fabsf(theirs.delay_us - ours.delay_us) * 1e-6F * (float)prach->scs_hz *
                  (float)nr_prach_formats[prach->format].length;
    return theirs.index == index && chips < TOLERANCE_CHIPS &&
           fabsf(theirs.snr_db - ours.snr_db) < TOLERANCE_DB;
}

/* PHYD_PRACH_PREAMBLES if they agree on all. */
static unsigned first_difference(const struct capture_round *recorded,
                                 const struct capture_round *cpu)
{
    unsigned index = 0;
    while (index < PHYD_PRACH_PREAMBLES && agree_on(recorded, cpu, index))
        index++;
    return index;
}

static void compare(const struct capture_round *recorded, struct rerun_round *rerun)
{
    if (!capture_round_has_output(recorded))
        rerun->comparison = RERUN_NO_RESULT;
    else if (first_difference(recorded, &rerun->cpu) < PHYD_PRACH_PREAMBLES)
        rerun->comparison = RERUN_DIFFERS;
    else
        rerun->comparison = RERUN_AGREES;
}

static void describe(const struct capture_round *recorded, const struct rerun_round *rerun,
                     char text[DIFFERENCE_TEXT_BYTES])
{
    unsigned index = first_difference(recorded, &rerun->cpu);
    struct phyd_preamble theirs, ours;
    bool is_theirs = preamble_of(recorded, index, &theirs);
    bool is_ours = preamble_of(&rerun->cpu, index, &ours);
    if (is_theirs && is_ours)
        snprintf(text, DIFFERENCE_TEXT_BYTES,
                 "preamble %u at %.2f us and %.1f dB against %.2f us and %.1f dB", index,
                 theirs.delay_us, theirs.snr_db, ours.delay_us, ours.snr_db);
    else
        snprintf(text, DIFFERENCE_TEXT_BYTES, "only %s found preamble %u",
                 is_theirs ? "the job" : "the rerun", index);
}

const struct job_kind prach_kind = {.arithmetic_version = PRACH_ARITHMETIC_VERSION,
                                    .varies_by_version = true,
                                    .never_fails = true,
                                    .load = load_of,
                                    .prefers_cpu = prefers_cpu,
                                    .begin = begin,
                                    .run_part = run_part,
                                    .next_pass = next_pass,
                                    .end = end,
                                    .abandon = abandon,
                                    .is_notable = is_notable,
                                    .compare = compare,
                                    .describe = describe};
