#include <math.h>
#include <stdio.h>
#include <string.h>

#include "client/cli/replay/findings.h"
#include "client/cli/replay/signal.h"
#include "client/cli/replay/uplink.h"
#include "client/cli/report.h"
#include "proto/ldpc_layout.h"

struct rounds_phrase name_rounds(unsigned set)
{
    struct rounds_phrase phrase;
    char *end = stpcpy(phrase.text, set & (set - 1) ? "rounds" : "round");
    for (const char *separator = " "; set; set &= set - 1, separator = ", ")
        end += sprintf(end, "%s%d", separator, __builtin_ctz(set));
    return phrase;
}

struct rounds_phrase name_rvs(unsigned set)
{
    struct rounds_phrase phrase = {""};
    for (char *end = phrase.text; set; set &= set - 1)
        end += sprintf(end, "%s%d", end == phrase.text ? "" : " or ", __builtin_ctz(set));
    return phrase;
}

/* The accelerator */

static const char *name_differences(struct ldpc_differences differences, char text[PHRASE_BYTES])
{
    char *end = text;
    for (unsigned bit = 1; bit < 1U << LDPC_DIFFERENCE_KINDS; bit <<= 1) {
        if (!(differences.what & bit))
            continue;
        if (end != text)
            end = stpcpy(end, ", ");
        if (bit == LDPC_DIFFERS_OUTPUT)
            end += sprintf(end, "%u ", differences.output_bits);
        end = stpcpy(end, ldpc_difference_name(bit));
    }
    return text;
}

static void explain_record(const struct replay_case *item, json_t *sentences)
{
    unsigned differing = 0, any_differing = 0, faulted = 0, copied_beside = 0;
    for (unsigned i = 0; item->recorded && i < item->capture.round_count; i++) {
        const struct capture_round *round = &item->capture.rounds[i];
        differing |= (unsigned)(item->rerun[i].differences.what != 0) << i;
        any_differing |= (unsigned)(item->rerun[i].comparison == RERUN_DIFFERS) << i;
        faulted |= (unsigned)(round->completion.status == PHYD_DEVICE_FAULT) << i;
        copied_beside |= (unsigned)!!(round->flags & CAPTURE_COPIED_BESIDE) << i;
    }
    if (faulted)
        add_sentence(sentences, "The backend gave no result in %s: a device fault.",
                     name_rounds(faulted).text);
    unsigned caught = replay_rounds_caught_by_daemon(item);
    if (caught)
        add_sentence(sentences,
                     "The daemon's shadow check reran %s on its CPU, and got another result.",
                     name_rounds(caught).text);
    if (differing) {
        int first = __builtin_ctz(differing);
        char text[PHRASE_BYTES];
        add_sentence(
            sentences,
            "The daemon and the CPU kernels must agree bit for bit, but differ in %s. Round %d "
            "was recorded as %s and reruns as %s; it differs in: %s.",
            name_rounds(differing).text, first,
            phyd_status_name(item->capture.rounds[first].completion.status),
            phyd_status_name(item->rerun[first].cpu.completion.status),
            name_differences(item->rerun[first].differences, text));
    }
    if ((any_differing | caught) & copied_beside)
        add_sentence(sentences, "The data was copied from the client's memory beside the run, so a "
                                "client that wrote to a busy buffer would look the same.");
}

static void explain_fault(const struct replay_case *item, json_t *sentences)
{
    explain_record(item, sentences);
    const struct daemon_check *check = &item->daemon;
    char text[PHRASE_BYTES];
    if (check->outcome == DAEMON_DIFFERS)
        add_sentence(sentences,
                     "The running daemon (%s) gives %s for round %u, and the CPU kernels %s; it "
                     "differs in: %s.",
                     phyd_backend_name(check->backend), phyd_status_name(check->got.status),
                     check->round, phyd_status_name(check->wanted.status),
                     name_differences(check->differences, text));
    if (item->diagnosed && item->diagnosis.verdict != DIAGNOSIS_DECODES)
        add_sentence(sentences, "A sound decoder fails on these LLRs too, as %s.",
                     diagnosis_verdict_name(item->diagnosis.verdict));
}

static void explain_success(const struct replay_case *item, json_t *sentences)
{
    const struct capture_round *last = replay_last_round(&item->capture);
    unsigned needed = item->diagnosis.decoded_after;
    const char *fate = "";
    if (item->recorded && last->completion.status != PHYD_OK)
        fate = replay_lost_by_other_decoder(item)
                   ? " But the block FAILED in the daemon, whose decoder was another version."
                   : " But the block FAILED in the daemon, through no fault of the signal.";
    if (item->diagnosed && item->diagnosis.verdict == DIAGNOSIS_DECODES)
        add_sentence(sentences, "The LLRs decode as they are, in round %u.%s",
                     item->first_diagnosed + needed - 1, fate);
    else if (replay_passes_in_parts(item))
        add_sentence(sentences, "Each code block passes in some round, and is kept from then on.%s",
                     fate);
    else if (ldpc_is_decode(&last->job))
        add_sentence(sentences, "The daemon decoded it; this capture can't repeat that.");
    else if (item->rerun[item->capture.round_count - 1].comparison == RERUN_AGREES)
        add_sentence(sentences, "The encoder's output is the CPU kernels', bit for bit.");
}

/* What else happened to the chain */

static void explain_lateness(const struct capture_round *round, unsigned number, json_t *sentences)
{
    const struct phyd_completion *done = &round->completion;
    double allowed_us = microseconds(round->job.deadline_ns) - microseconds(done->submitted_ns);
    double queued_us = microseconds(done->accepted_ns) - microseconds(done->submitted_ns);
    double taken_us = microseconds(done->completed_ns) - microseconds(done->submitted_ns);
    const char *fate = done->status == PHYD_EXPIRED ? "expired unrun" : "completed late";
    if (allowed_us <= 0)
        add_sentence(sentences, "Round %u %s: it was submitted %.0f us after its deadline.", number,
                     fate, fabs(allowed_us));
    else
        add_sentence(sentences,
                     "Round %u %s after %.0f us, with %.0f us allowed; the daemon took it up after "
                     "%.0f us.",
                     number, fate, taken_us, allowed_us, queued_us);
}

static void explain_mishaps(const struct replay_case *item, json_t *sentences)
{
    enum {
        NO_INPUT,
        GAP,
        LOST,
        NO_DEEP,
        NO_ROOM,
        CANCELLED,
        MISHAPS
    };
    static const char *const words[MISHAPS] = {
        [NO_INPUT] = "The capture lacks the input of",
        [GAP] = "The capture lacks an earlier round, so nothing can be compared for",
        [LOST] = "The daemon had no earlier soft bits to combine with",
        [NO_DEEP] = "The daemon had no room or time for the deep pass of",
        [NO_ROOM] = "The daemon had no HARQ memory left, and did not run",
        [CANCELLED] = "The daemon cancelled",
    };
    unsigned sets[MISHAPS] = {0};
    for (unsigned i = 0; i < item->capture.round_count; i++) {
        const struct capture_round *round = &item->capture.rounds[i];
        const bool happened[MISHAPS] = {
            [NO_INPUT] = !capture_round_has_input(round),
            [GAP] = item->rerun[i].comparison == RERUN_ROUND_MISSING,
            [LOST] = round->completion.flags & PHYD_DONE_HARQ_LOST,
            [NO_DEEP] = round->completion.flags & PHYD_DONE_DEEP_SKIPPED,
            [NO_ROOM] = round->completion.status == PHYD_OUT_OF_RESOURCES,
            [CANCELLED] = round->completion.status == PHYD_CANCELLED,
        };
        for (unsigned mishap = 0; mishap < MISHAPS; mishap++)
            sets[mishap] |= (unsigned)happened[mishap] << i;
        if (replay_round_is_late(round) && !replay_is_lost(item))
            explain_lateness(round, i, sentences);
    }
    /* Of a lost Msg3 only the IQ matters, and not what the daemon made of it. */
    for (unsigned mishap = 0; mishap < (replay_is_lost(item) ? NO_INPUT + 1 : MISHAPS); mishap++)
        if (mishap == NO_ROOM && sets[mishap] && replay_is_pusch(item))
            add_sentence(sentences,
                         "The daemon had no HARQ or uplink memory left, and did not run %s.",
                         name_rounds(sets[mishap]).text);
        else if (sets[mishap])
            add_sentence(sentences, "%s %s.", words[mishap], name_rounds(sets[mishap]).text);
}

/* For a kind of which replay knows only its row. */
static void explain_plainly(const struct replay_case *item, json_t *sentences)
{
    for (unsigned i = 0; i < item->capture.round_count; i++) {
        const struct capture_round *round = &item->capture.rounds[i];
        if (item->rerun[i].comparison != RERUN_DIFFERS)
            continue;
        char text[DIFFERENCE_TEXT_BYTES];
        job_kind_of(round->job.kind)->describe(round, &item->rerun[i], text);
        add_sentence(sentences, "The record and the CPU kernels disagree: %s.", text);
    }
    if (item->daemon.outcome == DAEMON_DIFFERS)
        add_sentence(sentences, "The running daemon (%s) and the CPU kernels disagree on it.",
                     phyd_backend_name(item->daemon.backend));
}

json_t *replay_evidence(const struct replay_case *item)
{
    json_t *sentences = json_array();
    const struct capture *submitted = replay_submitted(item);
    const struct capture_header *header = &submitted->header;
    enum diagnosis_verdict verdict = replay_verdict(item);
    if (capture_is_signal(&item->capture))
        replay_signal_explain(item, sentences);
    else if (capture_family(&item->capture) != FAMILY_LDPC)
        explain_plainly(item, sentences);
    else if (verdict == DIAGNOSIS_ACCELERATOR_FAULT)
        explain_fault(item, sentences);
    else if (replay_is_lost(item))
        lost_explain(item, sentences);
    else if (verdict == DIAGNOSIS_DECODES || (verdict == DIAGNOSIS_LATE && item->diagnosed))
        explain_success(item, sentences);
    else if (item->diagnosed)
        replay_explain_diagnosis(item, sentences);

    replay_pusch_explain(item, sentences);
    if (replay_heeds_witness(item))
        json_array_extend(sentences, item->witness.evidence);
    explain_mishaps(item, sentences);
    if (job_has_other_arithmetic(submitted))
        add_sentence(sentences,
                     "The capture is of arithmetic version %u and this phyctl of %u, so it can't "
                     "repeat the recorded results.",
                     header->arithmetic_version,
                     job_kind_of(submitted->rounds[0].job.kind)->arithmetic_version);
    if (item->capture.rounds[0].flags & CAPTURE_PIECE)
        add_sentence(sentences, "This is the piece of a larger job that the shadow check sampled.");
    if (header->flags & CAPTURE_FAULT_INJECTED)
        add_sentence(sentences, "The daemon was started with --inject-fault for this client.");
    return sentences;
}
