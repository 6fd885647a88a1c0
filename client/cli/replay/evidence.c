#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "client/cli/replay/coding.h"
#include "client/cli/replay/findings.h"
#include "client/cli/replay/signal.h"
#include "client/cli/report.h"
#include "kernels/ldpc/arithmetic.h"
#include "proto/ldpc_layout.h"

enum {
    PHRASE_BYTES = 128
};

/* Rounds are named in sets, a bit for each. */
struct rounds_phrase {
    char text[PHRASE_BYTES];
};

static struct rounds_phrase name_rounds(unsigned set)
{
    struct rounds_phrase phrase;
    char *end = stpcpy(phrase.text, set & (set - 1) ? "rounds" : "round");
    for (const char *separator = " "; set; set &= set - 1, separator = ", ")
        end += sprintf(end, "%s%d", separator, __builtin_ctz(set));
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
    unsigned differing = 0, faulted = 0, copied_beside = 0;
    for (unsigned i = 0; item->recorded && i < item->capture.round_count; i++) {
        const struct capture_round *round = &item->capture.rounds[i];
        differing |= (unsigned)(item->rerun[i].comparison == LDPC_RERUN_DIFFERS) << i;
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
    if ((differing | caught) & copied_beside)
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

/* The LLRs */

static void explain_seed(const struct replay_case *item, json_t *sentences)
{
    const struct diagnosis_scrambling *found = &item->diagnosis.scrambling;
    if (found->rnti_xor && found->has_rnti)
        add_sentence(sentences, "The sender scrambled with RNTI 0x%04x, not 0x%04x.", found->rnti,
                     found->rnti ^ found->rnti_xor);
    else if (found->rnti_xor)
        add_sentence(sentences,
                     "The sender scrambled with another RNTI: the receiver's XOR 0x%04x "
                     "(--hint-rnti would name it).",
                     found->rnti_xor);
    if (found->nid_xor && found->has_nid)
        add_sentence(sentences, "The sender scrambled with cell id %u, not %u.", found->nid,
                     found->nid ^ found->nid_xor);
    else if (found->nid_xor)
        add_sentence(sentences,
                     "The sender scrambled with another cell id: the receiver's XOR %u "
                     "(--hint-nid would name it).",
                     found->nid_xor);
}

static void explain_scrambling(const struct replay_case *item, json_t *sentences)
{
    const struct diagnosis_scrambling *found = &item->diagnosis.scrambling;
    switch (found->fault) {
    case DIAGNOSIS_SCRAMBLING_NOT_UNDONE:
        add_sentence(
            sentences,
            "The LLRs were never descrambled: they decode with RNTI 0x%04x and cell id %u.",
            found->rnti, found->nid);
        break;
    case DIAGNOSIS_SCRAMBLING_ABSENT:
        add_sentence(sentences, "The LLRs are not scrambled, or were descrambled already.");
        break;
    default:
        explain_seed(item, sentences);
    }
}

static void explain_size(const struct phyd_ldpc *used, const struct phyd_ldpc *found,
                         json_t *sentences)
{
    const struct {
        const char *name;
        uint32_t used, found;
    } sizes[] = {
        {"transport block size", used->tbs, found->tbs},
        {"base graph", used->base_graph, found->base_graph},
        {"modulation order", used->qm, found->qm},
        {"number of layers", used->layers, found->layers},
        {"limited buffer (0 for none)", used->nref + used->buffer_bits,
         found->nref + found->buffer_bits},
    };
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        if (sizes[i].used != sizes[i].found)
            add_sentence(sentences, "The sender's %s is %u, not %u.", sizes[i].name, sizes[i].found,
                         sizes[i].used);
}

static void explain_rounds(const struct replay_case *item, json_t *sentences)
{
    unsigned inverted = 0, unrelated = 0, other_block = 0;
    bool size_told = false;
    for (unsigned i = 0; i < item->capture.round_count; i++) {
        const struct diagnosis_round_report *report = replay_round_report(item, i);
        if (!report)
            continue;
        if (report->left_out) {
            *(report->fit == DIAGNOSIS_FIT_OTHER_BLOCK ? &other_block : &unrelated) |= 1U << i;
            continue;
        }
        const struct phyd_ldpc *used = &item->capture.rounds[i].job.ldpc;
        inverted |= (unsigned)report->inverted << i;
        if (report->corrected.rv != used->rv)
            add_sentence(sentences, "Round %u was sent with rv %u, not %u.", i,
                         report->corrected.rv, used->rv);
        if (!size_told)
            explain_size(used, &report->corrected, sentences);
        size_told = true;
    }
    if (inverted)
        add_sentence(sentences, "It decodes with the LLRs of %s negated.",
                     name_rounds(inverted).text);
    if (other_block)
        add_sentence(sentences, "It decodes without %s, where another block was sent.",
                     name_rounds(other_block).text);
    if (unrelated)
        add_sentence(sentences, "It decodes without %s, where there is no trace of it.",
                     name_rounds(unrelated).text);
}

static void explain_changes(const struct replay_case *item, json_t *sentences)
{
    const struct diagnosis *diagnosis = &item->diagnosis;
    struct phyd_ldpc used = chain_coding_used(&item->capture, true).first;
    struct phyd_ldpc found = chain_coding_corrected(item).first;
    explain_rounds(item, sentences);
    if (diagnosis->soft_in_left_out)
        add_sentence(sentences, "It decodes without the soft bits that came with the job.");
    if (diagnosis->changes & DIAGNOSIS_CHANGED_SCRAMBLING)
        explain_scrambling(item, sentences);
    if (diagnosis->changes & DIAGNOSIS_CHANGED_SATURATED)
        add_sentence(sentences, "It decodes once the saturated LLRs are given more weight.");
    if (diagnosis->changes & DIAGNOSIS_CHANGED_ITERATIONS)
        add_sentence(sentences, "It decodes with a limit of %u iterations; the receiver's was %u.",
                     found.max_iterations, used.max_iterations);
    if (diagnosis->changes & DIAGNOSIS_CHANGED_EFFORT)
        add_sentence(sentences, "It needs effort deep, and the receiver ran only the fast pass.");
    if (!diagnosis->payload)
        add_sentence(sentences, "Some code blocks fail even so, and the payload is incomplete.");
}

static void explain_weakness(const struct diagnosis *diagnosis, json_t *sentences)
{
    if (!isfinite(diagnosis->needed_db))
        add_sentence(sentences, "These rounds carry too little of the block to decode even without "
                                "noise: a round is missing, or the code rate is too high.");
    else if (diagnosis->snr.source == DIAGNOSIS_SNR_NONE)
        add_sentence(sentences, "Any signal is too weak to be seen, let alone decoded.");
    else
        add_sentence(sentences, "The signal is about %.1f dB short of what this code needs.",
                     diagnosis->needed_db - diagnosis->snr.db);
}

/* These verdicts rest on the LLRs' statistics, which may not show a signal that matters. */
static void explain_doubt(const struct diagnosis *diagnosis, json_t *sentences)
{
    const struct diagnosis_snr *snr = &diagnosis->snr;
    bool seen = snr->source != DIAGNOSIS_SNR_NONE && isfinite(snr->db);
    if (diagnosis->verdict == DIAGNOSIS_LLR_CLIPPED && !seen)
        add_sentence(sentences, "That is no proof: no signal shows through the saturation, and "
                                "saturated noise looks the same.");
    else if (diagnosis->verdict == DIAGNOSIS_LLR_CLIPPED && snr->db < diagnosis->needed_db)
        add_sentence(sentences, "Even without it, the signal may be about %.1f dB short.",
                     diagnosis->needed_db - snr->db);
    else if (diagnosis->verdict == DIAGNOSIS_NO_SIGNAL && isfinite(snr->high_db))
        add_sentence(sentences, "A signal below %.1f dB would look the same.", snr->high_db);
}

static void explain_diagnosis(const struct replay_case *item, json_t *sentences)
{
    const struct diagnosis *diagnosis = &item->diagnosis;
    if (diagnosis->passed_by_luck)
        add_sentence(sentences, "The CRC held by chance: the decoded bits don't explain the LLRs.");
    if (diagnosis->explained)
        explain_changes(item, sentences);
    else if (diagnosis->verdict == DIAGNOSIS_NO_SIGNAL)
        add_sentence(sentences, "The LLRs are zeros or noise, with no trace of a signal.");
    else if (diagnosis->verdict == DIAGNOSIS_TOO_WEAK)
        explain_weakness(diagnosis, sentences);
    else if (diagnosis->verdict == DIAGNOSIS_UNDETERMINED)
        add_sentence(sentences, "Nothing that was tried decodes, and the LLRs don't show that the "
                                "signal was too weak.");
    if (diagnosis->verdict == DIAGNOSIS_LLR_CLIPPED && diagnosis->clipping_loss_db > 0)
        add_sentence(sentences, "Saturation costs these LLRs about %.1f dB.",
                     diagnosis->clipping_loss_db);
    if (!diagnosis->explained)
        explain_doubt(diagnosis, sentences);
    if (diagnosis->blocks > 1)
        add_sentence(sentences, "As received, %u of %u code blocks pass.", diagnosis->blocks_passed,
                     diagnosis->blocks);
    add_sentence(sentences, "Hypotheses tried: %" PRIu64 ", of which %u by decoding.%s",
                 diagnosis->hypotheses, diagnosis->decodes,
                 diagnosis->explained ? " The re-encoded bits of this one explain the LLRs." : "");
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
    else if (ldpc_is_decode(&last->job))
        add_sentence(sentences, "The daemon decoded it; this capture can't repeat that.");
    else if (item->rerun[item->capture.round_count - 1].comparison == LDPC_RERUN_AGREES)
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
            [GAP] = item->rerun[i].comparison == LDPC_RERUN_ROUND_MISSING,
            [LOST] = round->completion.flags & PHYD_DONE_HARQ_LOST,
            [NO_DEEP] = round->completion.flags & PHYD_DONE_DEEP_SKIPPED,
            [NO_ROOM] = round->completion.status == PHYD_OUT_OF_RESOURCES,
            [CANCELLED] = round->completion.status == PHYD_CANCELLED,
        };
        for (unsigned mishap = 0; mishap < MISHAPS; mishap++)
            sets[mishap] |= (unsigned)happened[mishap] << i;
        if (replay_round_is_late(round))
            explain_lateness(round, i, sentences);
    }
    for (unsigned mishap = 0; mishap < MISHAPS; mishap++)
        if (sets[mishap])
            add_sentence(sentences, "%s %s.", words[mishap], name_rounds(sets[mishap]).text);
}

json_t *replay_evidence(const struct replay_case *item)
{
    json_t *sentences = json_array();
    const struct capture_header *header = &item->capture.header;
    enum diagnosis_verdict verdict = replay_verdict(item);
    bool is_signal = capture_is_signal(&item->capture);
    if (is_signal)
        replay_signal_explain(item, sentences);
    else if (verdict == DIAGNOSIS_ACCELERATOR_FAULT)
        explain_fault(item, sentences);
    else if (verdict == DIAGNOSIS_DECODES || (verdict == DIAGNOSIS_LATE && item->diagnosed))
        explain_success(item, sentences);
    else if (item->diagnosed)
        explain_diagnosis(item, sentences);

    if (replay_heeds_witness(item))
        json_array_extend(sentences, item->witness.evidence);
    explain_mishaps(item, sentences);
    if (ldpc_has_other_arithmetic(&item->capture))
        add_sentence(sentences,
                     "The capture is of arithmetic version %u and this phyctl of %d, so it can't "
                     "repeat the recorded results.",
                     header->arithmetic_version, LDPC_ARITHMETIC_VERSION);
    if (header->flags & CAPTURE_FAULT_INJECTED)
        add_sentence(sentences, "The daemon was started with --inject-fault for this client.");
    return sentences;
}
