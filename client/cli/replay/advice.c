#include <math.h>

#include "client/cli/replay/findings.h"
#include "client/cli/replay/uplink.h"
#include "client/cli/report.h"

static const char *const by_verdict[DIAGNOSIS_VERDICTS] = {
    [DIAGNOSIS_ACCELERATOR_FAULT] =
        "Run phyctl selftest, look for GPU errors in the daemon's log and in dmesg, and use phyd "
        "--backend cpu meanwhile. Keep this input for the bug report.",
    [DIAGNOSIS_LATE] = "Look for what else loads the daemon or the GPU (phyctl status), and give "
                       "the daemon a core "
                       "of its own. With OAI, the deadline is the plugin's timeout_us.",
    [DIAGNOSIS_NO_SIGNAL] =
        "Either nothing was sent here, or the receiver could not demodulate it. For a Msg3, check "
        "that the phone got the RAR, and the slot (k2) and PRBs.",
    [DIAGNOSIS_TOO_WEAK] =
        "The decoder is not to blame. If the signal is weak on the air, check the antenna, the "
        "receive gain and interference, and ask for more power (OAI: preambleReceivedTargetPower "
        "and msg3_DeltaPreamble) or a lower MCS.",
    [DIAGNOSIS_NOT_DEMODULATED] =
        "Look between the antenna and the demapper, and not at the decoder.",
    [DIAGNOSIS_TOO_FEW_ITERATIONS] =
        "Decode with the corrected effort and iterations. In OAI, raise max_ldpc_iterations; "
        "phyd's urgent jobs are deep by default.",
    [DIAGNOSIS_LLR_CLIPPED] =
        "Scale the LLRs down before they are saturated, or keep them as int16: phyd takes any "
        "scale. If the samples clip too, lower the receive gain.",
    [DIAGNOSIS_LLR_INVERTED] =
        "If no block decodes on this receiver, negate the demapper's output: phyd, like OAI, takes "
        "a positive LLR for bit 0. If other blocks do decode, or only some rounds are inverted, "
        "the sign was lost here alone: check timing, frequency, and LLRs that overflow their type.",
    [DIAGNOSIS_WRONG_RV] =
        "Compare the rv in each grant with the one given to the decoder. A Msg3 starts with rv 0, "
        "and a phone that missed a grant can leave the receiver a round ahead.",
    [DIAGNOSIS_WRONG_SIZE] =
        "Both ends must derive the same coding from the grant. Compare the MCS table, transform "
        "precoding, the DMRS symbols and overhead, and limited-buffer rate matching (OAI: "
        "tbslbrm).",
    [DIAGNOSIS_WRONG_SCRAMBLING] = "Descramble once, with the sender's identities. A Msg3 uses the "
                                   "temporary C-RNTI of its RAR "
                                   "and the physical cell id (OAI: physCellId).",
    [DIAGNOSIS_STALE_HARQ] =
        "Soft bits that don't belong to this block were combined with it. If an earlier block left "
        "them, clear them for each new block (PHYD_LDPC_NEW_DATA and harq_generation; OAI: "
        "d_to_be_cleared). If the phone skipped a round, leave that out. "
        "Interference in one round looks the same.",
    [DIAGNOSIS_UNDETERMINED] =
        "Check what the search can't: the PRBs and symbols of the grant, the DMRS, UCI on the "
        "PUSCH, frequency or timing error, overload, and interference, as from a second phone. "
        "--export gives the LLRs to other tools.",
};

#define TWO_PHONES                                                                                 \
    "If this is a Msg3, two phones may have picked one preamble and sent at once. That is no "     \
    "fault, and they will try again."
#define CHECK_TIMING                                                                               \
    "Check the timing, which must be within the cyclic prefix (2.3 us at 30 kHz): the timing "     \
    "advance, the TA offset (OAI: n_TimingAdvanceOffset) and the radio's own delay."
#define CHECK_FREQUENCY                                                                            \
    "Check the frequency, which should be within a few hundred Hz: the radio's clock reference, "  \
    "and the phone's own correction."
#define CHECK_OVERLOAD                                                                             \
    "Check for overload, by lowering the receive gain (OAI: att_rx), and for interference."

/* LLRs can't rule any of these out, so a pattern only decides which comes first. */
static void advise_on_radio(const struct diagnosis *diagnosis, json_t *sentences)
{
    bool has_outliers = diagnosis->changes & DIAGNOSIS_CHANGED_OUTLIERS;
    bool by_symbol = diagnosis->pattern.kind == DIAGNOSIS_BY_SYMBOL;
    if (diagnosis->axes && !diagnosis->pattern.kind)
        add_sentence(sentences, "If no block decodes on this receiver, check the order and the "
                                "signs of I and Q in its equaliser and demapper, and the "
                                "conjugate in its channel estimate.");
    if (has_outliers)
        add_sentence(sentences, "Large wrong LLRs come from a burst of interference, or from an "
                                "overflow in the demapper.");
    add_sentence(sentences, "%s", by_symbol ? CHECK_FREQUENCY : CHECK_TIMING);
    add_sentence(sentences, "%s", by_symbol ? CHECK_TIMING : CHECK_FREQUENCY);
    add_sentence(sentences, CHECK_OVERLOAD);
    if (diagnosis->changes & DIAGNOSIS_CHANGED_SIGN)
        add_sentence(sentences, "Only if no block at all decodes on this receiver may the "
                                "demapper's sign be wrong as well.");
}

static bool has_other_block(const struct diagnosis *diagnosis)
{
    for (unsigned round = 0; round < DIAGNOSIS_MAX_ROUNDS; round++)
        if (diagnosis->rounds[round].fit == DIAGNOSIS_FIT_OTHER_BLOCK)
            return true;
    return false;
}

/* `remark` on OAI's pusch_dtx_threshold, if that can have kept a round out of this case. It comes
 * after OAI's own receiver, and hides nothing from a capture of IQ. */
static const char *if_gated(const struct replay_case *item, const char *remark)
{
    return replay_is_pusch(item) || item->witness.pusch_by_phyd ? "" : remark;
}

static void advise_by_verdict(const struct replay_case *item, enum diagnosis_verdict verdict,
                              json_t *sentences)
{
    const char *remark = "";
    if (verdict == DIAGNOSIS_NO_SIGNAL && !item->witness.prach_by_phyd)
        remark = " A false PRACH detection looks the same (OAI: prach_dtx_threshold).";
    else if (verdict == DIAGNOSIS_STALE_HARQ)
        remark = if_gated(item, " OAI leaves out a round below pusch_dtx_threshold.");
    add_sentence(sentences, "%s%s", by_verdict[verdict], remark);
}

static void advise_on_missing_rounds(const struct replay_case *item, json_t *sentences)
{
    const struct diagnosis *diagnosis = &item->diagnosis;
    if (diagnosis->rvs_that_decode_alone)
        add_sentence(sentences, "Add a round with rv %s, or find out why the receiver has none%s.",
                     name_rvs(diagnosis->rvs_that_decode_alone).text,
                     if_gated(item, " (OAI skips a round below pusch_dtx_threshold)"));
    else
        add_sentence(sentences,
                     "Add more rounds, or check the block's size against its coded bits.");
}

/* The causes that a verdict from LLRs does not rule out. */
static void advise_on_other_causes(const struct diagnosis *diagnosis,
                                   enum diagnosis_verdict verdict, json_t *sentences)
{
    if (verdict == DIAGNOSIS_LLR_CLIPPED && !diagnosis->explained)
        add_sentence(sentences, "Then replay a new block: saturation can hide a missing or weak "
                                "signal, a timing or frequency error, and interference.");
    else if (verdict == DIAGNOSIS_NO_SIGNAL || verdict == DIAGNOSIS_TOO_WEAK)
        add_sentence(sentences, "These LLRs don't show what was on the air. A strong signal gives "
                                "the like after a timing error, a frequency error or overload, and "
                                "then more power won't help. So does one under interference.");
    else if (verdict == DIAGNOSIS_NOT_DEMODULATED || diagnosis->pattern.kind)
        advise_on_radio(diagnosis, sentences);
    if (verdict == DIAGNOSIS_NOT_DEMODULATED && !diagnosis->pattern.kind && !diagnosis->explained)
        add_sentence(sentences,
                     "If those are right, compare the DM-RS, PRBs and transform precoding at both "
                     "ends; a signal that is barely above the noise looks the same too.");
}

static void advise_on_llrs(const struct replay_case *item, enum diagnosis_verdict verdict,
                           json_t *sentences)
{
    const struct diagnosis *diagnosis = &item->diagnosis;
    bool is_unknown = verdict == DIAGNOSIS_UNDETERMINED;
    bool lacks_rounds = !diagnosis->explained && !isfinite(diagnosis->needed_db);
    if (lacks_rounds)
        advise_on_missing_rounds(item, sentences);
    else if (is_unknown && diagnosis->changes & DIAGNOSIS_CHANGED_SIGN)
        add_sentence(
            sentences,
            "Replay a stronger block: if the demapper's sign is wrong, every block is inverted. "
            "If any decodes on this receiver, check timing, frequency and overload instead.");
    if (verdict == DIAGNOSIS_WRONG_SIZE && diagnosis->changes & DIAGNOSIS_CHANGED_QM &&
        diagnosis->rounds[0].corrected.qm == 1)
        add_sentence(sentences,
                     "LLRs that were already de-interleaved also read as modulation "
                     "order 1. Give them in the order in which the demapper makes them.");
    if (verdict == DIAGNOSIS_STALE_HARQ && has_other_block(diagnosis))
        add_sentence(sentences, TWO_PHONES);
    if (!is_unknown || !(lacks_rounds || diagnosis->explained))
        advise_by_verdict(item, verdict, sentences);
    advise_on_other_causes(diagnosis, verdict, sentences);
    if (is_unknown && !lacks_rounds && item->search.depth == DIAGNOSIS_QUICK)
        add_sentence(sentences, "Replay it without --quick.");
}

/* Its demapper and descrambler are phyd's, so only the grant and the air can be wrong. */
void replay_advise_on_pusch(const struct replay_case *item, enum diagnosis_verdict verdict,
                            json_t *sentences)
{
    const struct diagnosis *diagnosis = &item->diagnosis;
    bool is_open = replay_heeds_witness(item);
    if (!diagnosis->explained && !isfinite(diagnosis->needed_db))
        advise_on_missing_rounds(item, sentences);
    if (verdict == DIAGNOSIS_WRONG_SCRAMBLING)
        add_sentence(sentences, "Give the job the sender's rnti and n_id. A Msg3 uses the "
                                "temporary C-RNTI of its RAR and the physical cell id.");
    else if (verdict != DIAGNOSIS_UNDETERMINED && verdict != DIAGNOSIS_NOT_DEMODULATED)
        advise_by_verdict(item, verdict, sentences);
    if (verdict == DIAGNOSIS_STALE_HARQ && has_other_block(diagnosis))
        add_sentence(sentences, TWO_PHONES);
    if (is_open || verdict == DIAGNOSIS_STALE_HARQ || diagnosis->pattern.kind)
        replay_pusch_advise(item, sentences);
    if (verdict == DIAGNOSIS_UNDETERMINED && item->search.depth == DIAGNOSIS_QUICK)
        add_sentence(sentences, "Replay it without --quick.");
}

static void advise_on_mishaps(const struct replay_case *item, json_t *sentences)
{
    const struct capture *capture = replay_submitted(item);
    bool no_room = false;
    unsigned flags = 0;
    for (unsigned i = 0; i < capture->round_count; i++) {
        no_room |= capture->rounds[i].completion.status == PHYD_OUT_OF_RESOURCES;
        flags |= capture->rounds[i].completion.flags;
    }
    if (no_room)
        add_sentence(sentences,
                     "Raise client_quota_mib or memory_mib under [harq]%s in the daemon's "
                     "configuration.",
                     capture->rounds[0].job.kind == PHYD_PUSCH ? ", or memory_mib under [uplink],"
                                                               : "");
    if (flags & PHYD_DONE_HARQ_LOST)
        add_sentence(sentences,
                     "Soft bits are lost when a round is not submitted%s "
                     "or expires, or when rounds are further apart than expiry_ms under [harq].",
                     if_gated(item, " (OAI: pusch_dtx_threshold)"));
    if (flags & PHYD_DONE_DEEP_SKIPPED)
        add_sentence(sentences, "A deep pass needs time before the deadline, and room under "
                                "deep_limit_bits in the daemon's configuration.");
}

static bool is_unscrambled_zeros(const struct replay_case *item)
{
    const struct diagnosis *diagnosis = &item->diagnosis;
    bool is_zeros = item->diagnosed && diagnosis->payload && !replay_is_pusch(item) &&
                    !(item->capture.rounds[0].job.ldpc.flags & PHYD_LDPC_SCRAMBLED);
    for (size_t i = 0; is_zeros && i < diagnosis->payload_bytes; i++)
        is_zeros = diagnosis->payload[i] == 0;
    return is_zeros;
}

/* For a verdict that leaves open what was on the air. */
static void advise_on_iq(const struct replay_case *item, json_t *sentences)
{
    const struct phyd_job *job = &replay_last_round(replay_submitted(item))->job;
    if (item->witness.iq_advice)
        add_sentence(sentences, "%s", item->witness.iq_advice);
    else if (item->recorded && job->job_class == PHYD_CLASS_URGENT && item->diagnosed &&
             !item->witness.rnti)
        add_sentence(sentences, "%s",
                     job->flags & PHYD_JOB_HAS_RNTI
                         ? "If the gNB has the capture library, another capture with this "
                           "RNTI has the IQ, and tells more. --log judges the two together."
                         : REPLAY_USE_CAPTURE_LIBRARY);
}

json_t *replay_advice(const struct replay_case *item)
{
    json_t *sentences = json_array();
    enum diagnosis_verdict verdict = replay_verdict(item);
    bool is_llr_files = !item->recorded && item->capture.rounds[0].job.kind == PHYD_LDPC_DECODE;
    if (verdict == DIAGNOSIS_ACCELERATOR_FAULT &&
        item->capture.header.flags & CAPTURE_FAULT_INJECTED)
        add_sentence(sentences, "Restart the daemon without --inject-fault.");
    else if (replay_is_lost(item) && item->diagnosed && verdict != DIAGNOSIS_ACCELERATOR_FAULT)
        lost_advise(item, sentences);
    else if (verdict == DIAGNOSIS_DECODES && replay_lost_by_other_decoder(item))
        add_sentence(sentences,
                     "Run the daemon of this phyctl's release, whose decoder passes this "
                     "block. Only the phyctl of the capture's own release can tell "
                     "whether the daemon miscalculated.");
    else if (verdict == DIAGNOSIS_UNDETERMINED && !item->diagnosed)
        add_sentence(sentences, "Replay a capture that has its input; phyctl status counts what "
                                "the recorder had to drop.");
    else if (verdict == DIAGNOSIS_DECODES && is_unscrambled_zeros(item))
        add_sentence(sentences, "The payload is all zeros, which LLRs with a positive offset give "
                                "whatever was sent. Unless zeros were sent, look for a DC offset "
                                "or a bias in the demapper.");
    else if (verdict == DIAGNOSIS_DECODES && is_llr_files)
        add_sentence(sentences, "If the receiver failed on these LLRs, give its --iterations; if "
                                "they still decode, its decoder is at fault.");
    else if (by_verdict[verdict] && item->diagnosed && verdict >= DIAGNOSIS_NO_SIGNAL)
        (replay_is_pusch(item) ? replay_advise_on_pusch : advise_on_llrs)(item, verdict, sentences);
    else if (by_verdict[verdict])
        advise_by_verdict(item, verdict, sentences);

    if (item->witness.is_unsure && verdict == DIAGNOSIS_NOT_DEMODULATED &&
        !item->diagnosis.pattern.kind)
        json_array_insert(sentences, 0, json_array_get(item->witness.advice, 0));
    else if (replay_heeds_witness(item))
        json_array_extend(sentences, item->witness.advice);
    if (replay_heeds_witness(item) && verdict != DIAGNOSIS_FALSE_PRACH)
        advise_on_iq(item, sentences);
    if (replay_last_round(&item->capture)->completion.status != PHYD_OK && !replay_is_lost(item))
        advise_on_mishaps(item, sentences);
    return sentences;
}
