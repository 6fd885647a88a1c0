#include "client/cli/replay/log_lost.h"

#include "client/cli/replay/log_air.h"
#include "client/cli/report.h"

bool log_iq_counts(const struct log_case *item)
{
    const struct log_join *join = item->join;
    if (join->iq_count == 0)
        return false;
    const struct log_job *live =
        join->finding == LOG_JOINED ? log_chain_last(join->candidates[0]) : NULL;
    bool has_passed = live && live->indexed.summary.status == PHYD_OK;
    if (gnb_msg3_was_received(item->attempt))
        return !has_passed || !log_job_is_late(live);
    return !has_passed && !(item->outage && item->outage->fallback_off);
}

/* A radio's fault can pass for one of the demapper or the coding, but not the other way round. */
bool log_live_wins(const struct replay_case *live, const struct replay_case *lost)
{
    enum diagnosis_verdict verdict = replay_verdict(live), of_iq = replay_verdict(lost);
    if (verdict == DIAGNOSIS_ACCELERATOR_FAULT || verdict == DIAGNOSIS_LATE)
        return verdict == DIAGNOSIS_ACCELERATOR_FAULT || of_iq != DIAGNOSIS_ACCELERATOR_FAULT;
    if (of_iq == DIAGNOSIS_ACCELERATOR_FAULT || of_iq == DIAGNOSIS_DECODES ||
        of_iq == DIAGNOSIS_FALSE_PRACH || lost->lost.faults)
        return false;
    if (!lost->diagnosed)
        return true;
    switch (verdict) {
    case DIAGNOSIS_LLR_CLIPPED:
    case DIAGNOSIS_NOT_DEMODULATED:
    case DIAGNOSIS_DECODES:
        return of_iq == DIAGNOSIS_UNDETERMINED &&
               (verdict == DIAGNOSIS_LLR_CLIPPED || live->diagnosis.explained);
    case DIAGNOSIS_TOO_FEW_ITERATIONS:
    case DIAGNOSIS_LLR_INVERTED:
    case DIAGNOSIS_WRONG_RV:
    case DIAGNOSIS_WRONG_SIZE:
    case DIAGNOSIS_WRONG_SCRAMBLING:
    case DIAGNOSIS_STALE_HARQ:
        return verdict != of_iq;
    default:
        return false;
    }
}

const char *log_iq_advice(const struct log_case *item)
{
    if (item->attempt->stack != GNB_OAI || item->run->captures_iq || item->join->iq_count > 0)
        return NULL;
    return item->run->knows_msg3
               ? "To have the IQ, which shows what was on the air, set capture = on "
                 "in oai.conf, and restart the gNB."
               : REPLAY_USE_CAPTURE_LIBRARY;
}

void log_tell_no_iq(const struct log_case *item, struct log_words *words)
{
    words->reason = "no-iq";
    add_sentence(words->evidence,
                 "The gNB had the capture library, but there is no capture of this Msg3.%s",
                 item->run->left_iq_out ? " The library logs that it left some attempts out." : "");
    if (item->run->left_iq_out)
        add_sentence(words->advice, "See the attempts that were captured, or raise "
                                    "captures_per_minute in oai.conf.");
    else if (item->run->captures_iq)
        add_sentence(words->advice,
                     "Name the daemon's capture folder, which phyctl status shows. Its quota "
                     "removes old captures, and it counts those that were dropped.");
    log_tell_preamble(item, words);
}
