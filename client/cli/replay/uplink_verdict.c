/* A diagnosis takes LLRs for those of an unknown demapper, and guesses the signal from them. A
 * PUSCH's are phyd's own, and its receiver measured the signal. */
#include <math.h>
#include <phyd/nr.h>

#include "client/cli/replay/uplink.h"
#include "client/cli/report.h"
#include "proto/nr/uci.h"

/* Blocks still fail this far above what the code needs with a perfect channel estimate. */
static const double failing_margin_db = 1.5;

/* Of the rounds that were diagnosed. */
struct reception {
    bool has_dmrs, lacks_cfo;
    /* Their mean for a layer, if the antennas combined without loss. Unlike the SINR, it does not
     * collapse when part of the allocation is empty. */
    double snr_db;
    /* The most by which a round's PRBs have more power than its DM-RS and the quiet PRBs explain */
    double unexplained_db;
};

static struct reception reception_of(const struct replay_case *item)
{
    struct reception found = {0};
    double sum = 0;
    unsigned count = 0;
    for (unsigned i = item->first_diagnosed; i < item->pusch.round_count; i++) {
        const struct phyd_pusch_result *result = replay_pusch_measurements(item, i);
        if (!result)
            continue;
        const struct phyd_pusch *pusch = &item->pusch.rounds[i].job.pusch;
        double snr = result->signal_power > 0 ? result->signal_power / result->noise_power : 0;
        sum += snr * pusch->grid.antennas / pusch->layers;
        count++;
        found.has_dmrs |= !(result->flags & PHYD_PUSCH_DTX);
        found.lacks_cfo |= !(result->flags & (PHYD_PUSCH_DTX | PHYD_PUSCH_HAS_CFO));
        found.unexplained_db =
            fmax(found.unexplained_db,
                 replay_pusch_excess_db(&item->pusch.rounds[i]) - 10 * log10(1 + snr));
    }
    found.snr_db = 10 * log10(sum / max_unsigned(count, 1));
    return found;
}

/* The front end descrambles a PUSCH with UCI, so the search finds only how the seeds differ. UCI
 * that moves the data moves the sequence too, which may then pass for that of other identities. */
static void name_identities(struct replay_case *item)
{
    struct diagnosis_scrambling *found = &item->diagnosis.scrambling;
    const struct phyd_pusch *pusch = &replay_last_round(&item->pusch)->job.pusch;
    if (found->fault == DIAGNOSIS_SCRAMBLING_NOT_UNDONE)
        *found = (struct diagnosis_scrambling){.fault = DIAGNOSIS_SCRAMBLING_ABSENT};
    if (found->fault != DIAGNOSIS_SCRAMBLING_UNDONE_WRONGLY)
        return;
    if (pusch->csi1_len || !uci_overwrites(pusch)) {
        *found = (struct diagnosis_scrambling){.fault = DIAGNOSIS_SCRAMBLING_OTHER_SEED};
        return;
    }
    found->fault = DIAGNOSIS_SCRAMBLING_OTHER_SEED;
    found->has_rnti = found->has_nid = true;
    found->rnti = pusch->rnti ^ found->rnti_xor;
    found->nid = pusch->n_id ^ found->nid_xor;
    for (unsigned i = 0; i < DIAGNOSIS_MAX_ROUNDS; i++) {
        struct phyd_ldpc *corrected = &item->diagnosis.rounds[i].corrected;
        corrected->flags |= PHYD_LDPC_SCRAMBLED;
        corrected->scrambling_seed = phyd_nr_scrambling_seed(found->rnti, found->nid);
    }
}

void replay_pusch_review(struct replay_case *item)
{
    const double clear_db = 4;
    struct diagnosis *diagnosis = &item->diagnosis;
    name_identities(item);
    diagnosis->snr = (struct diagnosis_snr){.high_db = INFINITY};
    for (unsigned i = 0; i < DIAGNOSIS_MAX_ROUNDS; i++)
        diagnosis->rounds[i].snr = diagnosis->snr;
    if (replay_is_lost(item)) {
        lost_judge(item);
        return;
    }

    if (diagnosis->verdict == DIAGNOSIS_LLR_CLIPPED || diagnosis->verdict == DIAGNOSIS_LLR_INVERTED)
        diagnosis->verdict = DIAGNOSIS_UNDETERMINED;
    if (diagnosis->verdict != DIAGNOSIS_NO_SIGNAL && diagnosis->verdict != DIAGNOSIS_TOO_WEAK)
        return;
    struct reception reception = reception_of(item);
    bool is_weak = isfinite(diagnosis->needed_db) &&
                   reception.snr_db < diagnosis->needed_db + failing_margin_db;
    if (reception.has_dmrs && !is_weak) {
        diagnosis->verdict = DIAGNOSIS_UNDETERMINED;
    } else if (reception.unexplained_db > clear_db) {
        diagnosis->verdict = DIAGNOSIS_NOT_DEMODULATED;
        item->unexplained_db = (float)reception.unexplained_db;
    } else if (reception.has_dmrs) {
        diagnosis->verdict = DIAGNOSIS_TOO_WEAK;
    }
}

void replay_pusch_explain_signal(const struct replay_case *item, json_t *sentences)
{
    struct reception reception = reception_of(item);
    add_sentence(sentences, "Nothing that was tried decodes.");
    if (item->diagnosis.verdict == DIAGNOSIS_NO_SIGNAL)
        add_sentence(sentences, "A signal with another slot number or DM-RS looks the same, unless "
                                "the carrier has quieter PRBs to compare with.");
    if (reception.has_dmrs && isfinite(reception.snr_db) && isfinite(item->diagnosis.needed_db))
        add_sentence(sentences,
                     "The DM-RS shows an SNR of %.1f dB for a layer, with the antennas summed, and "
                     "this code needs %.1f dB.",
                     reception.snr_db, item->diagnosis.needed_db);
}

void replay_pusch_advise(const struct replay_case *item, json_t *sentences)
{
    struct reception reception = reception_of(item);
    if (reception.lacks_cfo)
        add_sentence(sentences, "The frequency offset could not be measured, since that takes two "
                                "DM-RS positions in one hop. Check it, or add a position.");
    add_sentence(sentences,
                 "Compare the grant with the UE's: slot, the PRBs and symbols, hopping and "
                 "hop_rb_start, transform precoding and the DM-RS keys%s.",
                 reception.has_dmrs ? "; the UCI, whose ack_len a missed DCI changes; rnti and "
                                      "n_id; qm and tbs_bits"
                                    : "");
    add_sentence(sentences, "If they agree, check timing, frequency, overload, fading and "
                            "interference. --export NAME.npy writes the IQ and the grant, so that "
                            "phyctl pusch can try another.");
}
