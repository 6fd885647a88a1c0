#include "client/cli/replay/bbdev.h"

#include "client/cli/bbdev/check.h"
#include "client/cli/options.h"
#include "client/cli/replay/report.h"
#include "client/cli/report.h"

static void print_result(const char *path, const struct bbdev_vector *vector,
                         const struct phyd_completion *completion, const json_t *differences)
{
    printf("%s  ", json_array_size(differences) == 0 ? "PASS" : "FAIL");
    print_text(path);
    if (vector->job.kind == PHYD_LDPC_DECODE_BLOCK) {
        bool failed_rightly = vector->expects_failure && completion->status != PHYD_OK;
        printf("  (%s%s, %u iteration%s)", phyd_status_name(completion->status),
               failed_rightly ? " as expected" : "", completion->ldpc.iterations,
               plural(completion->ldpc.iterations));
    }
    putchar('\n');
    for (size_t i = 0; i < json_array_size(differences); i++)
        printf("      %s\n", json_string_value(json_array_get(differences, i)));
}

static json_t *result_json(const char *path, const struct phyd_completion *completion,
                           json_t *differences)
{
    return json_pack("{s:o, s:s, s:s, s:i, s:O}", "file", json_text(path), "result",
                     json_array_size(differences) == 0 ? "pass" : "fail", "status",
                     phyd_status_name(completion->status), "iterations",
                     completion->ldpc.iterations, "differences", differences);
}

/* In text, a vector that passes stays one line, and only a failure is diagnosed. */
static void report(const struct bbdev_vector *vector, struct replay_case *item,
                   struct replay_daemon *daemon, const struct phyd_completion *completion,
                   json_t *differences)
{
    bool diagnoses = vector->job.kind == PHYD_LDPC_DECODE_BLOCK &&
                     (common_options.json ||
                      (json_array_size(differences) > 0 && completion->status != PHYD_OK));
    if (diagnoses) {
        replay_examine(item);
        item->daemon = replay_daemon_check(daemon, item);
    }
    if (common_options.json) {
        json_t *object = result_json(item->path, completion, differences);
        if (diagnoses)
            json_object_update_new(object, replay_findings_json(item));
        print_json(object);
        return;
    }
    print_result(item->path, vector, completion, differences);
    if (diagnoses)
        replay_print_findings(item);
}

int replay_bbdev(const char *path, struct session *session, struct replay_daemon *daemon,
                 const struct replay_search *search, bool *passed)
{
    struct bbdev_vector vector;
    struct phyd_job job;
    struct timed_completion done;
    int status = bbdev_read(path, &vector);
    if (status == STATUS_OK) {
        job = bbdev_prepare(&vector, session->arena);
        job.job_class = PHYD_CLASS_BACKGROUND; /* which a GPU never leaves to the CPU */
        status = session_run(session, &job, &done);
    }
    if (status == STATUS_OK) {
        json_t *differences = bbdev_differences(&vector, &job, session->arena, &done.completion);
        *passed = json_array_size(differences) == 0;
        struct replay_case *item = replay_case_of_job(path, &job, session->arena);
        item->search = *search;
        report(&vector, item, daemon, &done.completion, differences);
        replay_case_free(item);
        json_decref(differences);
    }
    bbdev_free(&vector);
    return status;
}
