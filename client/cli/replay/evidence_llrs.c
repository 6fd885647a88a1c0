/* What a diagnosis found in the LLRs, in words. */
#include <math.h>
#include <stdio.h>

#include "client/cli/replay/coding.h"
#include "client/cli/replay/findings.h"
#include "client/cli/replay/uplink.h"
#include "client/cli/report.h"

static void explain_seed(const struct replay_case *item, json_t *sentences)
{
    const struct diagnosis_scrambling *found = &item->diagnosis.scrambling;
    if (!found->rnti_xor && !found->nid_xor)
        add_sentence(sentences, "The sender scrambled with another RNTI or cell id, which can't be "
                                "named where UCI moves the data.");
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
        add_sentence(sentences, "%s",
                     replay_is_pusch(item)
                         ? "The sender did not scramble."
                         : "The LLRs are not scrambled, or were descrambled already.");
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

static const char *doubt_of_sign(const struct diagnosis *diagnosis)
{
    if (diagnosis->verdict == DIAGNOSIS_NOT_DEMODULATED)
        return ", but unevenly, which a wrong sign in the demapper does not explain";
    if (diagnosis->verdict == DIAGNOSIS_UNDETERMINED)
        return ", but too poorly to tell the demapper's sign from a timing or frequency error";
    return "";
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
        add_sentence(sentences, "It decodes with the LLRs of %s negated%s.",
                     name_rounds(inverted).text,
                     replay_is_pusch(item) ? "" : doubt_of_sign(&item->diagnosis));
    if (other_block)
        add_sentence(sentences, "It decodes without %s, where another block was sent.",
                     name_rounds(other_block).text);
    if (unrelated)
        add_sentence(sentences, "It decodes without %s, where %s.", name_rounds(unrelated).text,
                     item->diagnosis.verdict == DIAGNOSIS_STALE_HARQ
                         ? "there is no trace of it"
                         : "the LLRs carry too little of it");
}

static void explain_axes(unsigned axes, json_t *sentences)
{
    static const char *const changes[DIAGNOSIS_ALL_AXES + 1] = {
        [DIAGNOSIS_EXCHANGES_I_AND_Q] = "I and Q exchanged",
        [DIAGNOSIS_NEGATES_I] = "I negated",
        [DIAGNOSIS_NEGATES_Q] = "Q negated",
        [DIAGNOSIS_NEGATES_I | DIAGNOSIS_NEGATES_Q] = "its points turned half round",
        [DIAGNOSIS_EXCHANGES_I_AND_Q | DIAGNOSIS_NEGATES_I] = "its points turned by +90 degrees",
        [DIAGNOSIS_EXCHANGES_I_AND_Q | DIAGNOSIS_NEGATES_Q] = "its points turned by -90 degrees",
        [DIAGNOSIS_ALL_AXES] = "I and Q exchanged and negated",
    };
    add_sentence(sentences, "It decodes with %s.", changes[axes]);
}

static double most_outliers(const struct diagnosis *diagnosis)
{
    double share = 0;
    for (unsigned round = 0; round < DIAGNOSIS_MAX_ROUNDS; round++)
        share = fmax(share, diagnosis->rounds[round].outlier_share);
    return share;
}

static void explain_changes(const struct replay_case *item, json_t *sentences)
{
    const struct diagnosis *diagnosis = &item->diagnosis;
    struct phyd_ldpc used = chain_coding_used(&item->capture, true).first;
    struct phyd_ldpc found = chain_coding_corrected(item).first;
    if (!diagnosis->changes)
        add_sentence(sentences, "The payload was found, and parts of the slot carry it with the "
                                "receiver's own coding.");
    explain_rounds(item, sentences);
    if (diagnosis->axes)
        explain_axes(diagnosis->axes, sentences);
    if (diagnosis->soft_in_left_out)
        add_sentence(sentences, "It decodes without the soft bits that came with the job.");
    if (diagnosis->changes & DIAGNOSIS_CHANGED_SCRAMBLING)
        explain_scrambling(item, sentences);
    if (diagnosis->changes & DIAGNOSIS_CHANGED_SATURATED)
        add_sentence(sentences, "It decodes once the saturated LLRs are given more weight.");
    if (diagnosis->changes & DIAGNOSIS_CHANGED_OUTLIERS)
        add_sentence(sentences,
                     "It decodes once the largest LLRs are erased: up to %.1f%% of a round's, "
                     "which outweigh all the rest.",
                     100 * most_outliers(diagnosis));
    if (diagnosis->changes & DIAGNOSIS_CHANGED_ITERATIONS)
        add_sentence(sentences, "It decodes with a limit of %u iterations; the receiver's was %u.",
                     found.max_iterations, used.max_iterations);
    if (diagnosis->changes & DIAGNOSIS_CHANGED_EFFORT)
        add_sentence(sentences, "It needs effort deep, and the receiver ran only the fast pass.");
    if (!diagnosis->payload)
        add_sentence(sentences, "Some code blocks fail even so, and the payload is incomplete.");
}

/* A redundancy version that starts among the parity bits may hold too little to begin decoding. */
static void explain_lone_round(const struct replay_case *item, json_t *sentences)
{
    unsigned first = 0, alone = item->diagnosis.rvs_that_decode_alone;
    while (!replay_round_report(item, first))
        first++;
    unsigned rv = item->capture.rounds[first].job.ldpc.rv;
    if (!alone)
        add_sentence(sentences, "At this code rate, no round can decode alone at any SNR.");
    else if (!(alone >> rv & 1))
        add_sentence(
            sentences,
            "Round %u has rv %u, which can't decode alone at any SNR. A round with rv %s can.",
            first, rv, name_rvs(alone).text);
    if (!isfinite(item->diagnosis.needed_db) && chain_coding_used(&item->capture, true).rounds > 1)
        add_sentence(sentences,
                     "Even together, these rounds hold too little of the block to decode.");
}

static void explain_weakness(const struct diagnosis *diagnosis, json_t *sentences)
{
    double short_db = diagnosis->needed_db - diagnosis->snr.db;
    if (diagnosis->snr.source == DIAGNOSIS_SNR_NONE || !isfinite(short_db))
        add_sentence(sentences,
                     "The LLRs carry too little signal to be measured, let alone decoded.");
    else if (short_db >= 0.05)
        add_sentence(sentences, "The LLRs carry about %.1f dB less signal than this code needs.",
                     short_db);
    else
        add_sentence(sentences, "The LLRs carry about as much signal as this code needs, where "
                                "some blocks still fail.");
}

static void explain_pattern(const struct replay_case *item, json_t *sentences)
{
    const struct diagnosis *diagnosis = &item->diagnosis;
    const struct diagnosis_pattern *pattern = &diagnosis->pattern;
    const char *share = diagnosis->explained
                            ? "received signs that agree with the payload"
                            : "QPSK points that lie nearer to a diagonal than to an axis";
    char shares[PHRASE_BYTES], *end = shares;
    for (unsigned i = 0; i < pattern->symbols; i++)
        end += sprintf(end, "%s%.0f%%", i ? ", " : "", 100 * pattern->by_symbol[i]);

    if (!diagnosis->explained)
        add_sentence(sentences,
                     "A signal did arrive: noise would not gather the LLRs' points as these do.");
    /* A pattern's grid is a guess, and a PUSCH's grant may differ in more ways than it suggests. */
    if (replay_is_pusch(item)) {
        if (pattern->kind == DIAGNOSIS_BY_SYMBOL)
            add_sentence(sentences,
                         "From the allocation's start to its end, the share of %s is %s.", share,
                         shares);
        else
            add_sentence(sentences,
                         "Within the allocation, the share of %s ranges from %.0f%% to %.0f%%.",
                         share, 100 * pattern->least, 100 * pattern->most);
        return;
    }
    if (!pattern->subcarriers)
        add_sentence(sentences, "The share of %s changes along the round: %s.", share, shares);
    else if (pattern->kind == DIAGNOSIS_BY_SYMBOL)
        add_sentence(
            sentences,
            "Taken as %u OFDM symbols of %u subcarriers, the share of %s, symbol by symbol, is %s.",
            pattern->symbols, pattern->subcarriers, share, shares);
    else
        add_sentence(sentences,
                     "Taken as %u OFDM symbols of %u subcarriers, the share of %s changes by "
                     "subcarrier, from %.0f%% to %.0f%%.",
                     pattern->symbols, pattern->subcarriers, share, 100 * pattern->least,
                     100 * pattern->most);
    add_sentence(sentences, "That suggests %s.",
                 pattern->kind == DIAGNOSIS_BY_SYMBOL
                     ? "a frequency error, which turns the phase between one DM-RS and the next; "
                       "or else a burst of interference"
                     : "a timing error, which turns the phase across the band; or else a channel "
                       "estimate that overload or interference has spoilt");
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
        add_sentence(sentences,
                     "A signal below %.1f dB would look the same, and so would a strong one that "
                     "the receiver could not demodulate.",
                     snr->high_db);
}

void replay_explain_diagnosis(const struct replay_case *item, json_t *sentences)
{
    const struct diagnosis *diagnosis = &item->diagnosis;
    if (diagnosis->passed_by_luck)
        add_sentence(sentences, "The CRC held by chance: the decoded bits don't explain the LLRs.");
    if (diagnosis->explained)
        explain_changes(item, sentences);
    else if (replay_is_pusch(item))
        replay_pusch_explain_signal(item, sentences);
    else if (diagnosis->verdict == DIAGNOSIS_NO_SIGNAL)
        add_sentence(sentences, "The LLRs are zeros or noise, with no trace of a signal.");
    else if (diagnosis->verdict == DIAGNOSIS_TOO_WEAK)
        explain_weakness(diagnosis, sentences);
    else if (diagnosis->verdict == DIAGNOSIS_UNDETERMINED && isfinite(diagnosis->needed_db))
        add_sentence(sentences, "Nothing that was tried decodes, and the LLRs don't show that the "
                                "signal was too weak.");
    if (diagnosis->pattern.kind)
        explain_pattern(item, sentences);
    if (!diagnosis->explained)
        explain_lone_round(item, sentences);
    if (diagnosis->verdict == DIAGNOSIS_LLR_CLIPPED && diagnosis->clipping_loss_db > 0)
        add_sentence(sentences, "Saturation costs these LLRs about %.1f dB.",
                     diagnosis->clipping_loss_db);
    if (!diagnosis->explained)
        explain_doubt(diagnosis, sentences);
    if (diagnosis->blocks > 1)
        add_sentence(sentences, "As received, %u of %u code blocks pass.", diagnosis->blocks_passed,
                     diagnosis->blocks);
}
