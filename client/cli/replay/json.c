#include <math.h>
#include <stdlib.h>

#include "client/cli/mac/pdu.h"
#include "client/cli/moment.h"
#include "client/cli/replay/coding.h"
#include "client/cli/replay/findings.h"
#include "client/cli/replay/report.h"
#include "client/cli/replay/signal.h"
#include "client/cli/replay/uplink.h"
#include "client/cli/report.h"
#include "proto/ldpc_layout.h"

enum {
    /* LLR files carry no class, so a block up to this size is taken for a Msg3. */
    MAX_MSG3_BITS = 1024
};

static json_t *decibels(double value)
{
    return json_finite(round(value * 100) / 100);
}

static json_t *snr_json(const struct diagnosis_snr *snr)
{
    bool seen = snr->source != DIAGNOSIS_SNR_NONE;
    return json_pack("{s:o, s:o, s:o}", "esn0_db", decibels(seen ? snr->db : NAN), "esn0_low_db",
                     decibels(seen ? snr->low_db : NAN), "esn0_high_db", decibels(snr->high_db));
}

static json_t *llrs_json(const struct diagnosis_round_report *report)
{
    json_t *histogram = json_array();
    for (unsigned bin = 0; bin < DIAGNOSIS_HISTOGRAM_BINS; bin++)
        json_array_append_new(histogram, json_integer(report->histogram[bin]));
    return json_pack("{s:i, s:i, s:f, s:f, s:f, s:f, s:f, s:o}", "min", report->min, "max",
                     report->max, "mean", report->mean, "mean_magnitude", report->mean_magnitude,
                     "rms", report->rms, "zero_share", report->zero_share, "saturated_share",
                     report->saturated_share, "histogram", histogram);
}

static json_t *round_report_json(const struct diagnosis_round_report *report)
{
    json_t *unsatisfied = json_array();
    for (unsigned i = 0; i < report->fast_iterations + report->deep_iterations; i++)
        json_array_append_new(unsatisfied, json_integer(report->unsatisfied[i]));
    json_t *object = snr_json(&report->snr);
    json_add(object, "{s:o, s:o, s:b, s:b}", "llrs", llrs_json(report), "unsatisfied_checks",
             unsatisfied, "inverted", report->inverted, "left_out", report->left_out);
    return object;
}

static json_t *result_json(const struct phyd_completion *done)
{
    return json_pack("{s:s, s:i, s:i, s:i}", "status", phyd_status_name(done->status), "iterations",
                     done->ldpc.iterations, "blocks", done->ldpc.blocks, "blocks_passed",
                     done->ldpc.blocks_passed);
}

static json_t *differences_json(struct ldpc_differences differences)
{
    json_t *names = json_array();
    for (unsigned bit = 1; bit < 1U << LDPC_DIFFERENCE_KINDS; bit <<= 1)
        if (differences.what & bit)
            json_array_append_new(names, json_string(ldpc_difference_name(bit)));
    return names;
}

const char *replay_comparison_name(enum rerun_comparison comparison)
{
    static const char *const comparisons[] = {
        [RERUN_AGREES] = "agrees",
        [RERUN_DIFFERS] = "differs",
        [RERUN_NO_INPUT] = "no-input",
        [RERUN_NO_RESULT] = "no-result",
        [RERUN_ROUND_MISSING] = "round-missing",
        [RERUN_OTHER_ARITHMETIC] = "other-arithmetic",
    };
    return comparisons[comparison];
}

static json_t *record_json(const struct capture_round *round, const struct rerun_round *rerun)
{
    unsigned flags = round->completion.flags;
    json_t *recorded = result_json(&round->completion);
    json_add(recorded, "{s:b, s:b, s:b, s:b}", "late", replay_round_is_late(round), "harq_lost",
             flags & PHYD_DONE_HARQ_LOST, "deep_ran", flags & PHYD_DONE_DEEP, "deep_skipped",
             flags & PHYD_DONE_DEEP_SKIPPED);
    json_add(recorded, "{s:s}", "backend", phyd_backend_name(round->completion.backend));
    char moment[MOMENT_BYTES];
    json_t *object =
        json_pack("{s:s, s:o, s:s, s:o}", "time", moment_text(round->accepted.wall_ns, moment),
                  "recorded", recorded, "comparison", replay_comparison_name(rerun->comparison),
                  "differences", differences_json(rerun->differences));
    if (round->job.flags & PHYD_JOB_HAS_SLOT)
        json_add(object, "{s:i, s:i}", "frame", round->job.frame, "slot", round->job.slot);
    return object;
}

static json_t *round_json(const struct replay_case *item, unsigned number)
{
    const struct capture_round *round = &item->capture.rounds[number];
    const struct phyd_ldpc *ldpc = &round->job.ldpc;
    json_t *object = json_pack("{s:i, s:i, s:i}", "rv", ldpc->rv, "qm", ldpc->qm, "coded_bits",
                               (int)ldpc->coded_bits);
    if (item->recorded)
        json_object_update_new(object, record_json(round, &item->rerun[number]));
    if (capture_round_has_input(round))
        json_object_set_new(object, "cpu", result_json(&item->rerun[number].cpu.completion));
    if (replay_is_pusch(item))
        replay_pusch_round_json(item, number, object);
    const struct diagnosis_round_report *report = replay_round_report(item, number);
    if (report)
        json_object_update_new(object, round_report_json(report));
    return object;
}

static json_t *origin_json(const struct capture *capture)
{
    const struct capture_header *header = &capture->header;
    const struct phyd_job *job = &replay_last_round(capture)->job;
    return json_pack(
        "{s:o, s:I, s:o, s:b, s:s, s:o, s:o, s:I, s:s, s:b}", "client", json_text(header->client),
        "pid", (json_int_t)header->client_pid, "rnti",
        job->flags & PHYD_JOB_HAS_RNTI ? json_integer(job->rnti) : json_null(), "urgent",
        job->job_class == PHYD_CLASS_URGENT, "backend", phyd_backend_name(header->backend),
        "device", json_text(header->device), "driver", json_text(header->driver),
        "arithmetic_version", (json_int_t)header->arithmetic_version, "ended_by",
        capture_end_name(header->end), "fault_injected", header->flags & CAPTURE_FAULT_INJECTED);
}

static json_t *daemon_json(const struct daemon_check *check)
{
    if (check->outcome == DAEMON_SKIPPED)
        return json_pack("{s:s, s:s}", "comparison", "skipped", "reason", check->reason);
    return json_pack("{s:s, s:s, s:o}", "comparison",
                     check->outcome == DAEMON_AGREES ? "agrees" : "differs", "backend",
                     phyd_backend_name(check->backend), "differences",
                     differences_json(check->differences));
}

static json_t *scrambling_json(const struct diagnosis_scrambling *found)
{
    static const char *const faults[] = {
        [DIAGNOSIS_SCRAMBLING_RIGHT] = "none",
        [DIAGNOSIS_SCRAMBLING_OTHER_SEED] = "other-seed",
        [DIAGNOSIS_SCRAMBLING_NOT_UNDONE] = "never-descrambled",
        [DIAGNOSIS_SCRAMBLING_ABSENT] = "not-scrambled",
        [DIAGNOSIS_SCRAMBLING_UNDONE_WRONGLY] = "descrambled-wrongly",
    };
    return json_pack("{s:s, s:o, s:o, s:i, s:i}", "fault", faults[found->fault], "rnti",
                     found->has_rnti ? json_integer(found->rnti) : json_null(), "nid",
                     found->has_nid ? json_integer(found->nid) : json_null(), "rnti_xor",
                     found->rnti_xor, "nid_xor", found->nid_xor);
}

static json_t *hex_json(const uint8_t *bytes, size_t count)
{
    char *text = hex_text(bytes, count);
    json_t *string = json_string(text);
    free(text);
    return string;
}

static bool is_msg3(const struct replay_case *item)
{
    const struct phyd_job *job = &replay_last_round(&item->capture)->job;
    if (job->kind != PHYD_LDPC_DECODE)
        return false;
    return item->recorded ? job->job_class == PHYD_CLASS_URGENT || replay_is_lost(item)
                          : item->diagnosis.payload_bytes * 8 <= MAX_MSG3_BITS;
}

json_t *replay_findings_json(const struct replay_case *item)
{
    const struct diagnosis *diagnosis = &item->diagnosis;
    const uint8_t *payload = item->diagnosed ? diagnosis->payload : NULL;
    struct chain_coding corrected = chain_coding_corrected(item);
    json_t *object = json_pack(
        "{s:s, s:o, s:o, s:o, s:o}", "verdict", diagnosis_verdict_name(replay_verdict(item)),
        "payload", payload ? hex_json(payload, diagnosis->payload_bytes) : json_null(), "corrected",
        corrected.rounds ? chain_coding_json(&corrected) : json_null(), "evidence",
        replay_evidence(item), "advice", replay_advice(item));
    if (item->diagnosed && diagnosis->changes & DIAGNOSIS_CHANGED_SCRAMBLING)
        json_object_set_new(object, "scrambling", scrambling_json(&diagnosis->scrambling));
    if (item->diagnosed && diagnosis->pattern.kind)
        json_object_set_new(object, "pattern",
                            json_string(diagnosis->pattern.kind == DIAGNOSIS_BY_SYMBOL
                                            ? "by-symbol"
                                            : "by-subcarrier"));
    if (payload && is_msg3(item))
        json_object_set_new(object, "mac", mac_pdu_describe(payload, diagnosis->payload_bytes));
    return object;
}

static json_t *diagnosis_json(const struct diagnosis *diagnosis)
{
    json_t *object = snr_json(&diagnosis->snr);
    json_add(object, "{s:o, s:I, s:i}", "needed_esn0_db", decibels(diagnosis->needed_db),
             "hypotheses", (json_int_t)diagnosis->hypotheses, "core_checks",
             (int)diagnosis->core_checks);
    return object;
}

json_t *replay_json(const struct replay_case *item)
{
    json_t *object = json_pack("{s:o, s:s}", "file", json_text(item->path), "result",
                               replay_verdict(item) == DIAGNOSIS_DECODES ? "pass" : "fail");
    json_object_update_new(object, replay_findings_json(item));
    if (item->diagnosed)
        json_object_update_new(object, diagnosis_json(&item->diagnosis));
    if (item->recorded)
        json_object_set_new(object, "capture", origin_json(&item->capture));
    else
        json_object_set_new(object, "scale_log2", json_integer(item->scale_log2));

    if (capture_family(&item->capture) != FAMILY_LDPC) {
        const char *name = replay_job_name(&item->capture.rounds[0].job);
        json_object_set_new(object, "daemon_rerun", daemon_json(&item->daemon));
        json_object_set_new(object, "job", json_string(name));
        if (capture_is_signal(&item->capture))
            replay_signal_json(item, object);
        else if (capture_family(&item->capture) == FAMILY_PRACH)
            replay_prach_json(item, object);
        return object;
    }
    json_t *rounds = json_array();
    for (unsigned i = 0; i < item->capture.round_count; i++)
        json_array_append_new(rounds, round_json(item, i));
    struct chain_coding used = chain_coding_used(&item->capture, false);
    bool decodes = ldpc_is_decode(&replay_last_round(&item->capture)->job);
    json_add(object, "{s:s, s:o, s:o, s:o}", "job", decodes ? "decode" : "encode", "coding",
             chain_coding_json(&used), "daemon_rerun", daemon_json(&item->daemon), "rounds",
             rounds);
    if (replay_is_pusch(item))
        json_add(object, "{s:s, s:o}", "job", "pusch", "grant", replay_pusch_grant(item, false));
    if (replay_is_lost(item))
        lost_json(item, object);
    return object;
}
