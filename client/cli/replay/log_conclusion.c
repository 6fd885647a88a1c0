#include "client/cli/replay/log_conclusion.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/cli/fields.h"
#include "client/cli/moment.h"
#include "client/cli/replay/log_air.h"
#include "client/cli/report.h"

enum {
    STRAY_DETECTIONS = 3, /* and one more for each success */
    STRAY_AT_START = 16,  /* while OAI's estimate of the noise settles */
    OTHERS_TOLD = 3,
};

/* How much an attempt with a cause says about why a cell fails. */
enum weight {
    HARMLESS = 0,
    NO_DIAGNOSIS = 1, /* it says only why there is none */
    SYMPTOM = 4,
    DIAGNOSIS = 30,
    OUR_FAULT = 1000,
};

static const struct cause {
    const char *name;
    enum weight weight;
    const char *phrase;
} causes[] = {
    {"none", HARMLESS, "nothing is wrong"},
    {"unfinished", HARMLESS, "the log ends too soon to tell"},
    {"accelerator-fault", OUR_FAULT, "the daemon or its GPU gave wrong results"},
    {"outage", NO_DIAGNOSIS, "the daemon was away"},
    {"msg3-rule", DIAGNOSIS, "the plugin's Msg3 rule misses Msg3, which hides why it fails"},
    {"other-run", NO_DIAGNOSIS, "these captures may be from another run"},
    {"no-msg2", NO_DIAGNOSIS, "the gNB could not schedule the RAR"},
    {"false-prach", SYMPTOM, "the gNB answers preambles that no phone seems to have sent"},
    {"late", DIAGNOSIS, "Msg3 decodes, but after its deadline"},
    {"msg4", DIAGNOSIS, "Msg3 arrives, but the step after it fails"},
    {"decodes", DIAGNOSIS, "Msg3 decodes, and is lost after the decoder"},
    {"dtx-threshold", DIAGNOSIS, "the gNB's DTX threshold keeps Msg3 from the decoder"},
    {"rar-not-taken", DIAGNOSIS, "the phone does not take the RAR, and so sends no Msg3"},
    {"not-submitted", DIAGNOSIS, "Msg3 never reaches the decoder"},
    {"timing-error", DIAGNOSIS, "Msg3 arrives outside the cyclic prefix"},
    {"frequency-error", DIAGNOSIS, "Msg3 arrives off frequency"},
    {"overload", DIAGNOSIS, "Msg3 overloads the receiver"},
    {"wrong-allocation", DIAGNOSIS, "Msg3 arrives on other PRBs than were granted"},
    {"below-threshold", DIAGNOSIS, "Msg3 can be decoded, but the gNB takes it for DTX"},
    {"no-signal", DIAGNOSIS, "the receiver finds no Msg3"},
    {"too-weak", DIAGNOSIS, "Msg3 is too weak at the decoder"},
    {"not-demodulated", DIAGNOSIS, "Msg3 arrives, but the receiver does not demodulate it"},
    {"undetermined", NO_DIAGNOSIS, NULL}, /* summary_of() has a sentence for it */
    {NULL, DIAGNOSIS, "Msg3 arrives, but is not decoded as it was sent"},
};

/* Attempts with one cause, which also agree in its details. */
struct log_group {
    json_t *report; /* of the example: the first with the most rounds */
    size_t example, count;
    bool succeeded;
    bool may_be_absent; /* Msg3 is `not-demodulated` only if the DTX threshold is in force */
    enum weight weight;
};

static bool agree_on(const json_t *a, const json_t *b, const char *key)
{
    return strcmp(text_at(a, key), text_at(b, key)) == 0;
}

static bool has_cause(const json_t *report, const char *name)
{
    return strcmp(text_at(report, "cause"), name) == 0;
}

static const struct cause *cause_of(const json_t *report)
{
    const struct cause *cause = causes;
    while (cause->name && !has_cause(report, cause->name))
        cause++;
    return cause;
}

static size_t rounds_of(const json_t *report)
{
    return json_array_size(json_object_get(report, "rounds"));
}

static enum weight weight_of(const struct log_case *item, const json_t *report)
{
    enum weight weight = cause_of(report)->weight;
    if (item->attempt->outcome == GNB_SUCCEEDED && weight != OUR_FAULT)
        return HARMLESS;
    return has_cause(report, "outage") && item->outage->fallback_off ? DIAGNOSIS : weight;
}

size_t log_tally_add(struct log_tally *tally, const struct log_case *item, json_t *report)
{
    bool succeeded = item->attempt->outcome == GNB_SUCCEEDED;
    tally->stack = item->attempt->stack;
    tally->prach_by_phyd = item->run->prach_by_phyd;
    tally->attempts++;
    tally->succeeded += succeeded;
    if (!has_cause(report, "false-prach") && !has_cause(report, "unfinished"))
        tally->ends_well = succeeded;

    struct log_group *group = NULL;
    size_t alike = 1;
    for (size_t i = 0; i < tally->group_count; i++) {
        struct log_group *other = &tally->groups[i];
        if (other->succeeded != succeeded || !agree_on(other->report, report, "cause") ||
            !agree_on(other->report, report, "reason"))
            continue;
        alike += other->count;
        if (agree_on(other->report, report, "verdict") &&
            agree_on(other->report, report, "pattern") &&
            agree_on(other->report, report, "false_prach"))
            group = other;
    }
    if (!group) {
        tally->groups = grow_array(tally->groups, tally->group_count, sizeof *tally->groups);
        group = &tally->groups[tally->group_count++];
        *group = (struct log_group){.succeeded = succeeded};
    }
    if (!group->report || rounds_of(report) > rounds_of(group->report)) {
        json_decref(group->report);
        group->report = json_incref(report);
        group->example = item->number;
        group->weight = weight_of(item, report);
        group->may_be_absent = has_cause(report, "not-demodulated") && log_gate_is_unknown(item) &&
                               !*text_at(report, "pattern");
    }
    group->count++;
    return alike;
}

void log_tally_add_fault(struct log_tally *tally, uint64_t wall_ns, bool is_near)
{
    tally->faults++;
    tally->has_near_fault |= is_near;
    if (wall_ns > tally->last_fault_ns)
        tally->last_fault_ns = wall_ns;
}

void log_tally_free(struct log_tally *tally)
{
    for (size_t i = 0; i < tally->group_count; i++)
        json_decref(tally->groups[i].report);
    free(tally->groups);
}

/* Ranking */

/* The groups of one cause. */
struct finding {
    const struct log_group *best;
    size_t count, score;
    size_t undetermined; /* by their verdict */
};

static bool is_undetermined(const struct log_group *group)
{
    return strcmp(text_at(group->report, "verdict"), "undetermined") == 0;
}

/* A pattern says more than its absence, and a verdict more than none. */
static size_t merit_of(const struct log_group *group)
{
    return group->count * (*text_at(group->report, "pattern") ? SYMPTOM : 1) *
           (is_undetermined(group) ? 1 : DIAGNOSIS);
}

static bool is_stray(const struct finding *finding)
{
    return finding->score == 0 && has_cause(finding->best->report, "false-prach");
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    if (is_stray(a) != is_stray(b))
        return is_stray(a) ? 1 : -1;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return a->best->example > b->best->example ? -1 : 1;
}

/* A new array, the likeliest cause first. */
static struct finding *rank_causes(const struct log_tally *tally, size_t *count)
{
    struct finding *findings = allocate(tally->group_count, sizeof *findings);
    size_t at_start = 0;
    *count = 0;
    for (size_t i = 0; i < tally->group_count; i++) {
        const struct log_group *group = &tally->groups[i];
        struct finding *finding = findings;
        while (finding->best && (finding->best->succeeded != group->succeeded ||
                                 !agree_on(finding->best->report, group->report, "cause")))
            finding++;
        *count += !finding->best;
        if (!finding->best || merit_of(group) > merit_of(finding->best))
            finding->best = group;
        finding->count += group->count;
        finding->undetermined += is_undetermined(group) ? group->count : 0;
        if (strcmp(text_at(group->report, "false_prach"), "no-noise-estimate") == 0)
            at_start = MIN(at_start + group->count, STRAY_AT_START);
    }
    for (struct finding *finding = findings; finding < findings + *count; finding++) {
        size_t stray = has_cause(finding->best->report, "false-prach")
                           ? STRAY_DETECTIONS + tally->succeeded + at_start
                           : 0;
        if (finding->count > stray)
            finding->score = (finding->count - stray) * finding->best->weight;
    }
    qsort(findings, *count, sizeof *findings, compare_findings);
    return findings;
}

bool log_tally_shows_working_cell(const struct log_tally *tally)
{
    size_t count;
    struct finding *findings = rank_causes(tally, &count);
    bool works = tally->succeeded > 0 && findings->score == 0;
    free(findings);
    return works;
}

/* Words */

static const char *first_of(const struct log_group *group, const char *key)
{
    const char *text = json_string_value(json_array_get(json_object_get(group->report, key), 0));
    return text ? text : "";
}

/* The advice for a cause that is not the likeliest is given only if it is certain to apply. */
static void tell_other(const struct finding *finding, json_t *evidence, json_t *advice)
{
    const struct log_group *group = finding->best;
    add_sentence(evidence, "Also %s, in %zu attempt%s%s, such as number %zu. %s",
                 text_at(group->report, "cause"), finding->count, plural(finding->count),
                 group->succeeded ? " that succeeded" : "", group->example,
                 first_of(group, "evidence"));
    if (has_cause(group->report, "outage") || has_cause(group->report, "msg3-rule") ||
        has_cause(group->report, "other-run"))
        add_sentence(advice, "%s", first_of(group, "advice"));
}

static void tell_faults(const struct log_tally *tally, json_t *evidence, json_t *advice)
{
    char time[MOMENT_BYTES];
    add_sentence(
        evidence,
        "Outside these attempts, the daemon recorded an accelerator fault in %zu capture%s%s, "
        "the last at %s.",
        tally->faults, plural(tally->faults), tally->has_near_fault ? "" : " from another time",
        moment_text(tally->last_fault_ns, time));
    json_array_insert_new(
        advice, tally->has_near_fault ? 0 : json_array_size(advice),
        json_string("Run phyctl replay on the captures without --log, to see the "
                    "accelerator fault. A wrong encode spoils the RAR and Msg4."));
}

static const char *phrase_of(const struct log_group *group)
{
    if (group->may_be_absent)
        return "Msg3's slots reach the decoder, but their LLRs carry little";
    if (has_cause(group->report, "outage") && group->weight < DIAGNOSIS)
        return "the daemon was away, which also hides any other cause";
    return cause_of(group->report)->phrase;
}

static json_t *summary_of(const struct log_tally *tally, const struct finding *likeliest)
{
    const char *fault = tally->has_near_fault
                            ? " But the daemon recorded an accelerator fault: see to that first."
                            : "";
    if (!likeliest)
        return json_sprintf("The cell works: %zu of %zu attempt%s succeeded, and no phone is seen "
                            "to have failed.%s",
                            tally->succeeded, tally->attempts, plural(tally->attempts), fault);
    if (is_stray(likeliest))
        return json_sprintf("No real preamble seems to have been heard: the log has only %zu stray "
                            "detection%s.%s",
                            tally->attempts, plural(tally->attempts), fault);
    const char *latest = tally->ends_well ? ", among them the latest phone's" : "";
    if (has_cause(likeliest->best->report, "undetermined"))
        return json_sprintf(
            "%zu of %zu attempt%s succeeded%s. These inputs do not show why %zu failed.%s",
            tally->succeeded, tally->attempts, plural(tally->attempts), latest, likeliest->count,
            fault);
    char undetermined[64] = "";
    if (likeliest->undetermined > 0 && likeliest->best->weight > NO_DIAGNOSIS)
        snprintf(undetermined, sizeof undetermined, " (in %zu by the log alone, as undetermined)",
                 likeliest->undetermined);
    return json_sprintf(
        "%zu of %zu attempt%s succeeded%s. The likeliest cause, seen in %zu%s: %s.%s",
        tally->succeeded, tally->attempts, plural(tally->attempts), latest, likeliest->count,
        undetermined, phrase_of(likeliest->best), fault);
}

json_t *log_conclusion_of(const struct log_tally *tally)
{
    size_t count, told = 0;
    struct finding *findings = rank_causes(tally, &count);
    const struct finding *likeliest = log_tally_shows_working_cell(tally) ? NULL : findings;
    const json_t *report = likeliest ? likeliest->best->report : NULL;
    json_t *evidence = json_array(), *advice = json_array();
    json_array_extend(evidence, json_object_get(report, "evidence"));
    if (!likeliest || !is_stray(likeliest))
        json_array_extend(advice, json_object_get(report, "advice"));
    if (count == 1 && has_cause(report, "false-prach"))
        log_advise_on_silence(tally->stack, tally->prach_by_phyd, advice);
    for (size_t i = likeliest ? 1 : 0; i < count && told < OTHERS_TOLD; i++)
        if (!has_cause(findings[i].best->report, "none")) {
            tell_other(&findings[i], evidence, advice);
            told++;
        }
    if (tally->faults > 0)
        tell_faults(tally, evidence, advice);

    json_t *conclusion = json_pack(
        "{s:s, s:O?, s:o, s:I, s:I, s:I, s:I, s:o?, s:o, s:o}", "cause",
        likeliest ? text_at(report, "cause") : "none", "verdict",
        json_object_get(report, "verdict"), "summary", summary_of(tally, likeliest), "attempts",
        (json_int_t)tally->attempts, "succeeded", (json_int_t)tally->succeeded, "explained",
        (json_int_t)(likeliest ? likeliest->count : 0), "fault_captures", (json_int_t)tally->faults,
        "example", likeliest ? json_integer((json_int_t)likeliest->best->example) : NULL,
        "evidence", evidence, "advice", advice);
    free(findings);
    return conclusion;
}
