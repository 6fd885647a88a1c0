#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/bench/cells.h"
#include "client/cli/bench/latency.h"
#include "client/cli/bench/liftings.h"
#include "client/cli/bench/run.h"
#include "client/cli/bench/sweep.h"
#include "client/cli/commands.h"
#include "client/cli/fields.h"
#include "client/cli/options.h"
#include "client/cli/report.h"
#include "proto/clock.h"

#define KERNEL_PROGRAM "phyctl-kernel-bench"

enum {
    MAX_SECONDS = 24 * 60 * 60,
};

static const char *const stage_names[BENCH_STAGES] = {"queue", "launch", "device", "completion"};

struct request {
    struct bench_limit limit;
    bool chosen[BENCH_CASES];
    bool any_chosen;
    bool kernel;
    const char *liftings;
    struct cells_request cells;
    struct sweep_request sweep;
};

static const struct command_help help = {
    .usage =
        "[CASE...]\n--kernel [--lifting ZC,...|all]\n--cells N|most [--pusch] [--beside LOAD]\n"
        "--sweep [--against SOCKET] [--shapes|--pusch]",
    .text = "Measure the daemon as a polling client sees it, on random inputs, checking every "
            "output. This loads the daemon: don't run it beside a live cell.\v"
            "Latency runs from before a submit until its last completion is in hand. Gbit/s "
            "counts right payload bits, or the bits of samples in and out, over the time that a "
            "job was in flight. Decodes have "
            "HARQ on, and int8 LLRs unless stated. Samples are int16.",
};

static struct request parse_request(int argc, char **argv)
{
    struct request request = {0};
    double seconds = 0;
    bool from_grids = false;
    options_add((struct option_row[]){
        {.help = "Options:", .group = -1},
        {"seconds", "S", "Measure each case this long (default: 1)",
         TO_REAL(seconds, 0.001, MAX_SECONDS)},
        {"count", "N",
         "Stop each case after N submits instead; with --sweep, each slot (default: 40)",
         TO_NUMBER(request.limit.submits, 1, UINT32_MAX)},
        {"kernel", NULL, "Time the CUDA decoder alone, with no daemon", TO_FLAG(request.kernel)},
        {"lifting", "ZC,...|all",
         "With --kernel: lifting sizes from 32 up, or all from 64 up (default: 384)",
         TO_TEXT(request.liftings)},
        {"pusch", NULL, "With --sweep or --cells: send PUSCH jobs, which start from the grid",
         TO_FLAG(from_grids)},
        {.help = "Cases (default: all but those from IQ, and as stated; pusch, ues or prach names "
                 "a group):",
         .group = 1},
        {0}});
    for (size_t i = 0; i < BENCH_CASES; i++)
        options_add(
            (struct option_row[]){{bench_cases[i].name, .help = bench_cases[i].summary}, {0}});
    cells_add_options(&request.cells);
    sweep_add_options(&request.sweep);
    struct arguments names = options_parse(&help, argc, argv);
    for (unsigned i = 0; i < names.count; i++)
        bench_cases_choose(names.at[i], request.chosen);
    request.any_chosen = names.count > 0;
    request.limit.duration_ns = (uint64_t)(seconds * (double)NS_PER_SECOND);
    if (from_grids && !request.sweep.is_wanted && !request.cells.count)
        exit(bad_input("--pusch goes with --sweep or --cells (for the PUSCH cases, write pusch)"));
    request.sweep.from_grids = request.cells.from_grids = from_grids;
    cells_finish_options(&request.cells);
    sweep_finish_options(&request.sweep);

    bool has_limit = request.limit.duration_ns || request.limit.submits;
    if (request.liftings && !request.kernel)
        exit(bad_input("--lifting goes with --kernel: add that"));
    if (request.kernel && (request.any_chosen || has_limit))
        exit(bad_input("--kernel has fixed work: leave out cases, --seconds and --count"));
    if (request.cells.count && (request.kernel || request.any_chosen || request.limit.submits))
        exit(bad_input("--cells has its own work: leave out cases, --kernel and --count"));
    if (request.sweep.is_wanted &&
        (request.kernel || request.any_chosen || request.cells.count || request.limit.duration_ns))
        exit(bad_input(
            "--sweep has its own work: leave out cases, --cells, --kernel and --seconds"));
    if (!has_limit)
        request.limit.duration_ns = NS_PER_SECOND;
    return request;
}

static double gbit_per_second(const struct bench_result *result)
{
    return (double)result->right_bits / (double)result->busy_ns;
}

static double mean_iterations(const struct bench_result *result)
{
    return (double)result->iterations / (double)result->jobs;
}

static json_t *counts_json(const struct bench_result *result)
{
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I}", "jobs", (json_int_t)result->jobs,
                     "crc_failures", (json_int_t)result->crc_failures, "wrong_outputs",
                     (json_int_t)result->wrong_outputs, "false_passes",
                     (json_int_t)result->false_passes, "deep_ran", (json_int_t)result->deep_ran,
                     "deep_skipped", (json_int_t)result->deep_skipped);
}

static void report_json(const struct bench_case *bench_case, const struct bench_result *result,
                        const struct bench_result *load)
{
    const struct histogram *latency = &result->latency_ns;
    json_t *stages = json_object();
    for (int stage = 0; stage < BENCH_STAGES; stage++)
        json_object_set_new(stages, stage_names[stage],
                            json_real(percentile_us(&result->stage_ns[stage], P50)));
    bool has_signal = bench_case->job.kind == PHYD_LDPC_DECODE && !bench_case->noise_only;

    json_t *object =
        json_pack("{s:s, s:s, s:o, s:I}", "case", bench_case->name, "backend", result->backend,
                  "esn0_db", has_signal ? json_real(bench_case->esn0_db) : json_null(), "submits",
                  (json_int_t)latency->count);
    json_add(object, "{s:o, s:o, s:f, s:f}", "latency_us", latency_json(latency), "stage_p50_us",
             stages, "gbit_per_s", gbit_per_second(result), "mean_iterations",
             mean_iterations(result));
    json_object_update_new(object, counts_json(result));
    json_add(object, "{s:I}", "routed", (json_int_t)result->routed);
    if (bench_case_is_from_iq(bench_case))
        json_add(object, "{s:f}", "snr_db", bench_case->esn0_db);
    if (bench_case->load)
        json_object_set_new(object, "load", counts_json(load));
    if (result->recorder)
        json_object_set(object, "recorder", result->recorder);
    print_json(object);
}

static void print_heading(const char *backend)
{
    printf("backend %-14s %-35s %22s  %s\n", backend, "latency, us", "", "median by stage, us");
    printf("%-12s %9s %8s %8s %8s %8s %8s %5s %7s  %7s %7s %8s %10s\n", "case", "submits", "p50",
           "p99", "p99.9", "max", "Gbit/s", "iter", "bad CRC", stage_names[STAGE_QUEUE],
           stage_names[STAGE_LAUNCH], stage_names[STAGE_DEVICE], stage_names[STAGE_COMPLETION]);
}

static void print_deep_passes(const char *subject, const struct bench_result *result)
{
    printf("  %s%" PRIu64 " jobs on noise: deep ran for %" PRIu64 " and was skipped for %" PRIu64
           "; %" PRIu64 " passed\n",
           subject, result->jobs, result->deep_ran, result->deep_skipped, result->false_passes);
}

static void print_row(const struct bench_case *bench_case, const struct bench_result *result,
                      const struct bench_result *load)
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
    if (result->routed)
        printf("  %" PRIu64 " of %" PRIu64 " jobs were routed to the CPU\n", result->routed,
               result->jobs);
    if (bench_case->noise_only)
        print_deep_passes("", result);
    if (bench_case->load)
        print_deep_passes("beside ", load);
    const json_t *rises = result->recorder;
    if (rises)
        printf("  meanwhile %lld captures were written, %lld captures and %lld rounds dropped; the "
               "shadow check ran %lld jobs and skipped %lld\n",
               number_at(rises, "written"), number_at(rises, "dropped"),
               number_at(rises, "rounds_dropped"), number_at(rises, "shadow_checked"),
               number_at(rises, "shadow_skipped"));
    fflush(stdout);
}

static int lacks_deep(const char *name, const struct bench_result *result)
{
    return check_failed("%s: the deep pass ran for only %" PRIu64 " of %" PRIu64 " jobs on noise "
                        "(stop other clients, or raise deep_limit_bits under [ldpc] in the "
                        "daemon's configuration)",
                        name, result->deep_ran, result->jobs);
}

static int judge(const struct bench_case *bench_case, const struct bench_result *result,
                 const struct bench_result *load)
{
    if (result->wrong_outputs > 0)
        return check_failed("%s: %" PRIu64 " wrong output%s came back as ok (run phyctl selftest)",
                            bench_case->name, result->wrong_outputs, plural(result->wrong_outputs));
    if (result->unplanned > 0)
        complain("warning: %s: its transforms ran on the CPU (add their size to sizes under [fft] "
                 "in the daemon's configuration)",
                 bench_case->name);
    if (bench_case->noise_only && (result->deep_skipped > 0 || result->deep_ran == 0))
        return lacks_deep(bench_case->name, result);
    if (!bench_case->noise_only && result->right_bits == 0)
        return check_failed("%s: no block decoded (run phyctl selftest)", bench_case->name);
    if (bench_case->load && load->deep_ran == 0)
        return lacks_deep(bench_case->name, load);
    return STATUS_OK;
}

static bool runs_by_default(const struct bench_case *bench_case, const char *backend)
{
    return !bench_case_is_from_iq(bench_case) &&
           !(bench_case->load && bench_case->load->is_recorded) &&
           !(bench_case->is_for_gpu && strcmp(backend, phyd_backend_name(PHYD_BACKEND_CPU)) == 0);
}

static int run_cases(const struct request *request)
{
    int worst = STATUS_OK;
    const char *backend = ""; /* known after the first case */
    for (size_t i = 0; i < BENCH_CASES && worst <= STATUS_FAILED; i++) {
        if (request->any_chosen ? !request->chosen[i] : !runs_by_default(&bench_cases[i], backend))
            continue;
        struct bench_result *result = allocate(1, sizeof *result);
        struct bench_result *load = allocate(1, sizeof *load);
        int status = bench_run(&bench_cases[i], request->limit, result, load);
        if (status == STATUS_OK) {
            if (!common_options.json && !*backend)
                print_heading(result->backend);
            backend = result->backend;
            (common_options.json ? report_json : print_row)(&bench_cases[i], result, load);
            status = judge(&bench_cases[i], result, load);
        }
        worst = status > worst ? status : worst;
        json_decref(result->recorder);
        free(load);
        free(result);
    }
    return worst;
}

/* Becomes the program that kernel_bench.c builds, so that phyctl itself needs no CUDA. */
static int launch_kernel_bench(const char *liftings)
{
    /* Bad usage is refused alike with and without CUDA. */
    liftings_parse(liftings);

    char self[PATH_MAX];
    char path[PATH_MAX + sizeof KERNEL_PROGRAM];
    if (!realpath("/proc/self/exe", self))
        return bad_input("can't find the folder of phyctl, which holds " KERNEL_PROGRAM
                         ": %s (is /proc mounted?)",
                         strerror(errno));
    snprintf(path, sizeof path, "%s/" KERNEL_PROGRAM, dirname(self));
    if (common_options.json)
        execl(path, path, "--json", liftings, (char *)NULL);
    else
        execl(path, path, liftings, (char *)NULL);
    return bad_input("--kernel needs %s, which can't be run: %s (it is built only with CUDA, and "
                     "belongs beside phyctl)",
                     path, strerror(errno));
}

int command_bench(int argc, char **argv)
{
    struct request request = parse_request(argc, argv);
    if (request.kernel)
        return launch_kernel_bench(request.liftings ? request.liftings : "384");
    if (request.sweep.is_wanted)
        return sweep_bench(&request.sweep, request.limit.submits);
    if (!request.cells.count)
        return run_cases(&request);
    cells_bench(&request.cells, request.limit.duration_ns);
    return STATUS_OK;
}
