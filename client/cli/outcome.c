#include "client/cli/outcome.h"

#include <math.h>

#include "client/cli/report.h"

void outcome_print_json(json_t *object, const struct timed_completion *done)
{
    const struct phyd_completion *completion = &done->completion;
    json_add(object, "{s:s, s:s, s:f, s:i}", "status", phyd_status_name(completion->status),
             "backend", phyd_backend_name(completion->backend), "latency_us",
             microseconds(done->latency_ns), "blocks", completion->ldpc.blocks);
    if (completion->kind != PHYD_LDPC_ENCODE)
        json_add(object, "{s:i, s:i, s:b, s:b, s:b}", "blocks_passed",
                 completion->ldpc.blocks_passed, "iterations", completion->ldpc.iterations,
                 "harq_lost", completion->flags & PHYD_DONE_HARQ_LOST, "deep_ran",
                 completion->flags & PHYD_DONE_DEEP, "deep_skipped",
                 completion->flags & PHYD_DONE_DEEP_SKIPPED);
    print_json(object);
}

json_t *outcome_measurements_json(const struct phyd_pusch_result *result)
{
    float cfo_hz = result->flags & PHYD_PUSCH_HAS_CFO ? result->cfo_hz : NAN;
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:i, s:b, s:b}", "delay_us", json_finite(result->delay_us),
        "cfo_hz", json_finite(cfo_hz), "sinr_db", json_finite(result->sinr_db), "signal_power",
        json_finite(result->signal_power), "noise_power", json_finite(result->noise_power),
        "timing_advance", result->timing_advance, "dtx", result->flags & PHYD_PUSCH_DTX, "retried",
        result->flags & PHYD_PUSCH_RETRIED);
}

void outcome_print(const struct timed_completion *done)
{
    const struct phyd_completion *completion = &done->completion;
    const struct phyd_ldpc_result *result = &completion->ldpc;
    printf("%s, ", phyd_status_name(completion->status));
    if (completion->kind != PHYD_LDPC_ENCODE) {
        if (result->blocks > 1)
            printf("%u of %u code blocks, ", result->blocks_passed, result->blocks);
        printf("%u iteration%s, ", result->iterations, plural(result->iterations));
        if (completion->flags & (PHYD_DONE_DEEP | PHYD_DONE_DEEP_SKIPPED))
            printf("deep %s, ", completion->flags & PHYD_DONE_DEEP ? "ran" : "skipped");
    }
    printf("%.0f us on %s%s\n", microseconds(done->latency_ns),
           phyd_backend_name(completion->backend),
           completion->flags & PHYD_DONE_HARQ_LOST ? " (the earlier rounds were lost)" : "");
}
