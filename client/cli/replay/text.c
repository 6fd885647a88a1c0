/* The report is ASCII, whatever the locale, so that it survives a pipe and a bug tracker. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/mac/pdu.h"
#include "client/cli/moment.h"
#include "client/cli/replay/coding.h"
#include "client/cli/replay/report.h"
#include "client/cli/replay/signal.h"
#include "client/cli/replay/uplink.h"
#include "client/cli/report.h"
#include "proto/ldpc_layout.h"

enum {
    MARGIN = 13, /* where the text after a label starts */
    WIDTH = 100,
    MAX_PAYLOAD_DIGITS = 256,
    TRACE_HEAD = 5,
    TRACE_TAIL = 2,
};

void replay_print_sentence(const char *label, const char *text)
{
    char *escaped = escape_text(text);
    for (const char *rest = escaped; *rest; label = "") {
        size_t length = strlen(rest);
        if (length > WIDTH - MARGIN) {
            const char *space = memrchr(rest, ' ', WIDTH - MARGIN + 1);
            length = space ? (size_t)(space - rest) : strcspn(rest, " ");
        }
        printf(LABEL "%.*s\n", label, (int)length, rest);
        rest += length + (rest[length] == ' ');
    }
    free(escaped);
}

void replay_print_sentences(const char *label, const json_t *sentences, json_t *said)
{
    for (size_t i = 0; i < json_array_size(sentences); i++) {
        const char *text = json_string_value(json_array_get(sentences, i));
        if (json_object_get(said, text))
            continue;
        json_object_set_new(said, text, json_true());
        replay_print_sentence(label, text);
        label = "";
    }
}

static void print_coding(const char *label, const struct chain_coding *coding)
{
    char *text = chain_coding_text(coding);
    printf(LABEL "%s\n", label, text);
    free(text);
}

static void print_origin(const struct replay_case *item)
{
    const struct capture *capture = &item->capture;
    const struct phyd_job *job = &replay_last_round(capture)->job;
    char moment[MOMENT_BYTES];
    printf(LABEL, "client");
    print_text(capture->header.client);
    if (job->flags & PHYD_JOB_HAS_RNTI)
        printf(", RNTI 0x%04x", job->rnti);
    printf(", at %s\n", moment_text(capture->rounds[0].accepted.wall_ns, moment));
    bool ran_beside = capture->header.backend == PHYD_BACKEND_CUDA &&
                      replay_last_round(capture)->completion.backend == PHYD_BACKEND_CPU;
    print_line(LABEL "%s%s on %s%s (%s)", "job",
               job->job_class == PHYD_CLASS_URGENT ? "urgent " : "",
               replay_job_name(&replay_last_round(replay_submitted(item))->job),
               ran_beside ? "cpu, beside " : "", phyd_backend_name(capture->header.backend),
               capture->header.device);
}

static void print_result(const struct phyd_completion *done)
{
    printf("%s", phyd_status_name(done->status));
    if (done->ldpc.iterations == 0)
        return;
    printf(" (");
    if (done->ldpc.blocks > 1)
        printf("%u of %u blocks, ", done->ldpc.blocks_passed, done->ldpc.blocks);
    printf("%u iteration%s)", done->ldpc.iterations, plural(done->ldpc.iterations));
}

static void print_results(const struct replay_case *item, unsigned number)
{
    const struct phyd_completion *recorded = &item->capture.rounds[number].completion;
    const struct rerun_round *rerun = &item->rerun[number];
    print_result(item->recorded ? recorded : &rerun->cpu.completion);
    if (recorded->flags & PHYD_DONE_LATE)
        printf(", late");
    if (item->recorded && rerun->comparison == RERUN_AGREES) {
        printf("; the CPU agrees");
    } else if (item->recorded && rerun->comparison != RERUN_NO_INPUT) {
        printf(rerun->comparison == RERUN_DIFFERS ? "; the CPU DIFFERS: " : "; on the CPU: ");
        print_result(&rerun->cpu.completion);
    }
    putchar('\n');
}

static void print_histogram(const struct diagnosis_round_report *report)
{
    static const char shades[] = " .:-=+*#";
    uint64_t peak = 1;
    for (unsigned bin = 0; bin < DIAGNOSIS_HISTOGRAM_BINS; bin++)
        peak = report->histogram[bin] > peak ? report->histogram[bin] : peak;
    printf("%d [", -report->histogram_limit);
    for (unsigned bin = 0; bin < DIAGNOSIS_HISTOGRAM_BINS; bin++)
        putchar(shades[(report->histogram[bin] * (strlen(shades) - 1) + peak - 1) / peak]);
    printf("] %d", report->histogram_limit);
}

static void print_snr(const struct diagnosis_snr *snr)
{
    if (snr->source != DIAGNOSIS_SNR_NONE && isfinite(snr->db))
        printf("%.1f dB", snr->db);
    else if (isfinite(snr->high_db))
        printf("below %.1f dB", snr->high_db);
    else
        printf("unknown");
}

static void print_trace(const uint16_t *unsatisfied, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        if (i < TRACE_HEAD || i + TRACE_TAIL >= count || count == TRACE_HEAD + TRACE_TAIL + 1)
            printf(" %u", unsatisfied[i]);
        else if (i == TRACE_HEAD)
            printf(" ..");
    }
}

static void print_llrs(const struct replay_case *item, const struct diagnosis_round_report *report)
{
    bool is_searched = replay_is_lost(item) && item->lost.signal.is_found;
    const char *indent = is_searched ? "  " : "";
    if (is_searched)
        printf(LABEL "where replay's search found Msg3%s:\n", "",
               report->saturated_share > 0 ? " (a clean signal saturates phyd's LLRs)" : "");
    printf(LABEL "%sLLRs ", "", indent);
    print_histogram(report);
    printf(", mean |%.1f|, %.0f%% zero", report->mean_magnitude, 100 * report->zero_share);
    if (report->saturated_share > 0)
        printf(", %.0f%% saturated", 100 * report->saturated_share);
    if (!replay_is_pusch(item)) {
        printf(", Es/N0 ");
        print_snr(&report->snr);
    }
    putchar('\n');
    if (report->fast_iterations == 0)
        return;
    printf(LABEL "%sunsatisfied checks of %u:", "", indent, item->diagnosis.core_checks);
    print_trace(report->unsatisfied, report->fast_iterations);
    if (report->deep_iterations > 0)
        printf("; deep:");
    print_trace(report->unsatisfied + report->fast_iterations, report->deep_iterations);
    putchar('\n');
}

static void print_round(const struct replay_case *item, unsigned number,
                        const struct phyd_ldpc *usual)
{
    const struct phyd_job *job = &item->capture.rounds[number].job;
    printf("  round %-*u", MARGIN - (int)strlen("  round "), number);
    if (job->flags & PHYD_JOB_HAS_SLOT)
        printf("slot %u.%u, ", job->frame, job->slot);
    if (job->ldpc.tbs != usual->tbs)
        printf("%u bits, ", job->ldpc.tbs);
    if (job->ldpc.coded_bits != usual->coded_bits || job->ldpc.qm != usual->qm)
        printf("%u coded bits, Qm %u, ", job->ldpc.coded_bits, job->ldpc.qm);
    printf("rv %u%s: ", job->ldpc.rv, replay_is_lost(item) ? ", as granted" : "");
    print_results(item, number);
    if (replay_is_pusch(item))
        replay_pusch_print_round(item, number);
    const struct diagnosis_round_report *report = replay_round_report(item, number);
    if (report)
        print_llrs(item, report);
}

static void print_signal(const struct diagnosis *diagnosis)
{
    const struct diagnosis_snr *snr = &diagnosis->snr;
    printf(LABEL "Es/N0 ", "signal");
    print_snr(snr);
    if (snr->source != DIAGNOSIS_SNR_NONE && isfinite(snr->low_db) && isfinite(snr->high_db))
        printf(" (%.1f to %.1f)", snr->low_db, snr->high_db);
    if (isfinite(diagnosis->needed_db))
        printf("; with these rounds, the code needs %.1f dB\n", diagnosis->needed_db);
    else
        printf("; these rounds are too few at any Es/N0\n");
}

static void print_search(const struct diagnosis *diagnosis)
{
    printf(LABEL "%" PRIu64 " hypotheses, %u put to the decoder%s\n", "search",
           diagnosis->hypotheses, diagnosis->decodes,
           diagnosis->explained ? "; the re-encoded bits of one explain the LLRs" : "");
}

static void print_daemon(const struct daemon_check *check)
{
    printf(LABEL, "daemon");
    if (check->outcome == DAEMON_SKIPPED)
        printf("not rerun there: %s\n", check->reason);
    else
        printf("rerun now on %s, which %s the CPU kernels\n", phyd_backend_name(check->backend),
               check->outcome == DAEMON_AGREES ? "agrees with" : "DIFFERS from");
}

static void print_payload(const json_t *findings)
{
    const char *digits = json_string_value(json_object_get(findings, "payload"));
    if (!digits)
        return;
    printf(LABEL, "payload");
    if (strlen(digits) <= MAX_PAYLOAD_DIGITS)
        puts(digits);
    else
        printf("%.32s... (%zu bytes; --json gives them all)\n", digits, strlen(digits) / 2);
    const json_t *mac = json_object_get(findings, "mac");
    if (mac)
        mac_pdu_print(mac, MARGIN);
}

void replay_print_findings(const struct replay_case *item)
{
    json_t *findings = replay_findings_json(item);
    replay_print_sentence("VERDICT", diagnosis_verdict_name(replay_verdict(item)));
    replay_print_sentences("evidence", json_object_get(findings, "evidence"), NULL);
    struct chain_coding corrected = chain_coding_corrected(item);
    if (corrected.rounds)
        print_coding("corrected", &corrected);
    print_payload(findings);
    replay_print_sentences("next", json_object_get(findings, "advice"), NULL);
    json_decref(findings);
}

static void print_chain(const struct replay_case *item)
{
    struct chain_coding used = chain_coding_used(&item->capture, false);
    if (replay_is_pusch(item))
        replay_pusch_print_grant(item);
    print_coding("coding", &used);
    for (unsigned i = 0; i < item->capture.round_count; i++)
        print_round(item, i, &used.first);
}

/* For a kind of which replay knows only its row. */
static void print_plain_job(const struct replay_case *item)
{
    const struct capture_round *round = replay_last_round(&item->capture);
    printf(LABEL "%s; rerun on the CPU: %s\n", "result", phyd_status_name(round->completion.status),
           replay_comparison_name(item->rerun[item->capture.round_count - 1].comparison));
    if (round->job.kind == PHYD_PRACH)
        replay_prach_print(item);
}

void replay_print(const struct replay_case *item)
{
    print_text(item->path);
    if (item->scale_log2)
        printf(" (LLRs scaled by 2^%d)", item->scale_log2);
    putchar('\n');
    if (item->recorded)
        print_origin(item);
    if (capture_family(&item->capture) == FAMILY_LDPC)
        print_chain(item);
    else
        (capture_is_signal(&item->capture) ? replay_signal_print : print_plain_job)(item);
    if (replay_is_lost(item))
        lost_print(item);
    if (item->diagnosed && !replay_is_pusch(item))
        print_signal(&item->diagnosis);
    if (item->diagnosed && item->diagnosis.verdict != DIAGNOSIS_DECODES)
        print_search(&item->diagnosis);
    print_daemon(&item->daemon);
    putchar('\n');
    replay_print_findings(item);
}

void replay_print_briefly(const struct replay_case *item)
{
    json_t *findings = replay_findings_json(item);
    print_line(LABEL "%s", "capture", item->path);
    replay_print_sentence("VERDICT", diagnosis_verdict_name(replay_verdict(item)));
    print_payload(findings);
    json_decref(findings);
}

void replay_print_export(const json_t *files, const json_t *notes)
{
    size_t count = json_array_size(files);
    const char *first = json_string_value(json_array_get(files, 0));
    if (count > 1)
        print_line(LABEL "%s %s %s", "exported", first, count == 2 ? "and" : "to",
                   json_string_value(json_array_get(files, count - 1)));
    else
        print_line(LABEL "%s", "exported", first);
    replay_print_sentences("", notes, NULL);
}
