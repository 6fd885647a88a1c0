#include "client/cli/outcome.h"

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
