#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/bench_run.h"
#include "client/cli/commands.h"
#include "client/cli/options.h"
#include "client/cli/report.h"
#include "proto/clock.h"

enum {
    OPTION_SECONDS = FIRST_LONG_OPTION,
    OPTION_COUNT,
};

enum {
    MAX_SECONDS = 24 * 60 * 60,
    P50 = 500,
    P99 = 990,
    P99_9 = 999,
};

static const char *const stage_names[BENCH_STAGES] = {"queue", "launch", "device", "completion"};

struct request {
    struct bench_limit limit;
    bool chosen[BENCH_CASES];
    bool any_chosen;
};

static uint64_t duration_of(const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds >= 0.001 && seconds <= MAX_SECONDS))
        exit(bad_input("--seconds is '%s', but must be from 0.001 to %d", text, MAX_SECONDS));
    return (uint64_t)(seconds * (double)NS_PER_SECOND);
}

static size_t case_named(const char *name)
{
    for (size_t i = 0; i < BENCH_CASES; i++)
        if (strcmp(bench_cases[i].name, name) == 0)
            return i;
    exit(bad_input("there is no case '%s' (phyctl bench --help lists them)", name));
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case OPTION_SECONDS:
        request->limit.duration_ns = duration_of(text);
        return 0;
    case OPTION_COUNT:
        request->limit.submits = option_number("count", text, 1, UINT32_MAX);
        return 0;
    case ARGP_KEY_ARG:
        request->chosen[case_named(text)] = true;
        request->any_chosen = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static struct request parse_request(int argc, char **argv)
{
    struct argp_option options[BENCH_CASES + 5] = {
        {.doc = "Options:", .group = -1},
        {"seconds", OPTION_SECONDS, "S", 0, "Measure each case this long (default: 1)", -1},
        {"count", OPTION_COUNT, "N", 0, "Stop each case after N submits instead", -1},
        {.doc = "Cases (default: all):", .group = 1},
    };
    for (size_t i = 0; i < BENCH_CASES; i++)
        options[i + 4] = (struct argp_option){.name = bench_cases[i].name,
                                              .flags = OPTION_DOC | OPTION_NO_USAGE,
                                              .doc = bench_cases[i].summary};
    const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[CASE...]",
        .doc = "Measure the daemon as a polling client sees it, on noisy codewords, checking every "
               "output. This loads the daemon: don't run it beside a live cell.\v"
               "Latency runs from before a submit until its last completion is in hand. Gbit/s "
               "counts right payload bits over the time that a job was in flight. Decodes have "
               "HARQ on, and int8 LLRs unless stated.",
        .children = (const struct argp_child[]){{.argp = &common_argp}, {0}},
    };
    struct request request = {0};
    parse_arguments(&argp, argc, argv, &request);
    if (!request.limit.duration_ns && !request.limit.submits)
        request.limit.duration_ns = NS_PER_SECOND;
    return request;
}

static double percentile_us(const struct histogram *histogram, unsigned per_mille)
{
    return microseconds(histogram_percentile(histogram, per_mille));
}

static double gbit_per_second(const struct bench_result *result)
{
    return (double)result->right_bits / (double)result->busy_ns;
}

static double mean_iterations(const struct bench_result *result)
{
    return (double)result->iterations / (double)result->jobs;
}

static void report_json(const struct bench_case *bench_case, const struct bench_result *result)
{
    const struct histogram *latency = &result->latency_ns;
    json_t *stages = json_object();
    for (int stage = 0; stage < BENCH_STAGES; stage++)
        json_object_set_new(stages, stage_names[stage],
                            json_real(percentile_us(&result->stage_ns[stage], P50)));
    json_t *latencies = json_pack("{s:f, s:f, s:f, s:f}", "p50", percentile_us(latency, P50), "p99",
                                  percentile_us(latency, P99), "p99_9",
                                  percentile_us(latency, P99_9), "max", microseconds(latency->max));
    bool decodes = bench_case->job(0).kind == PHYD_LDPC_DECODE;

    json_t *object =
        json_pack("{s:s, s:s, s:o, s:I, s:I}", "case", bench_case->name, "backend", result->backend,
                  "esn0_db", decodes ? json_real(bench_case->esn0_db) : json_null(), "submits",
                  (json_int_t)latency->count, "jobs", (json_int_t)result->jobs);
    json_object_update_new(
        object, json_pack("{s:o, s:o, s:f, s:f, s:I, s:I}", "latency_us", latencies, "stage_p50_us",
                          stages, "gbit_per_s", gbit_per_second(result), "mean_iterations",
                          mean_iterations(result), "crc_failures", (json_int_t)result->crc_failures,
                          "wrong_outputs", (json_int_t)result->wrong_outputs));
    print_json(object);
}

static void print_heading(const char *backend)
{
    printf("backend %-14s %-35s %22s  %s\n", backend, "latency, us", "", "median by stage, us");
    printf("%-12s %9s %8s %8s %8s %8s %8s %5s %7s  %7s %7s %8s %10s\n", "case", "submits", "p50",
           "p99", "p99.9", "max", "Gbit/s", "iter", "bad CRC", stage_names[STAGE_QUEUE],
           stage_names[STAGE_LAUNCH], stage_names[STAGE_DEVICE], stage_names[STAGE_COMPLETION]);
}

static void print_row(const struct bench_case *bench_case, const struct bench_result *result)
{
    const struct histogram *latency = &result->latency_ns;
    const struct histogram *stages = result->stage_ns;
    printf("%-12s %9" PRIu64 " %8.1f %8.1f %8.1f %8.1f", bench_case->name, latency->count,
           percentile_us(latency, P50), percentile_us(latency, P99), percentile_us(latency, P99_9),
           microseconds(latency->max));
    printf(" %8.4f %5.1f %7" PRIu64, gbit_per_second(result), mean_iterations(result),
           result->crc_failures);
    printf("  %7.1f %7.1f %8.1f %10.1f\n", percentile_us(&stages[STAGE_QUEUE], P50),
           percentile_us(&stages[STAGE_LAUNCH], P50), percentile_us(&stages[STAGE_DEVICE], P50),
           percentile_us(&stages[STAGE_COMPLETION], P50));
    fflush(stdout);
}

static int judge(const struct bench_case *bench_case, const struct bench_result *result)
{
    if (result->wrong_outputs > 0)
        return check_failed("%s: %" PRIu64 " wrong output%s came back as ok (run phyctl selftest)",
                            bench_case->name, result->wrong_outputs, plural(result->wrong_outputs));
    if (result->right_bits == 0)
        return check_failed("%s: no block decoded (run phyctl selftest)", bench_case->name);
    return STATUS_OK;
}

int command_bench(int argc, char **argv)
{
    struct request request = parse_request(argc, argv);
    int worst = STATUS_OK;
    bool has_heading = false;
    for (size_t i = 0; i < BENCH_CASES && worst <= STATUS_FAILED; i++) {
        if (request.any_chosen && !request.chosen[i])
            continue;
        struct bench_result *result = allocate(1, sizeof *result);
        int status = bench_run(&bench_cases[i], request.limit, result);
        if (status == STATUS_OK) {
            if (!common_options.json && !has_heading)
                print_heading(result->backend);
            has_heading = true;
            (common_options.json ? report_json : print_row)(&bench_cases[i], result);
            status = judge(&bench_cases[i], result);
        }
        worst = status > worst ? status : worst;
        free(result);
    }
    return worst;
}
