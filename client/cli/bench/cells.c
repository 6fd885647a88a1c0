#include "client/cli/bench/cells.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/bench/latency.h"
#include "client/cli/bench/loads.h"
#include "client/cli/options.h"
#include "client/cli/session.h"
#include "proto/clock.h"

enum {
    MAX_CELLS = CREW_MAX_MEMBERS - 2,
    MOST_SEARCHED_CELLS = 60, /* within the daemon's default limit of clients */
    DEFAULT_SLOT_US = 500,
    JOBS_PER_MISS = 10000,
    SLOTS_PER_OVERSLEEP = 100,
};

static void read_count(const struct option_row *row, const char *text)
{
    struct cells_request *request = row->target;
    request->finds_most = strcmp(text, "most") == 0;
    request->count =
        request->finds_most ? MOST_SEARCHED_CELLS : option_number("cells", text, 1, MAX_CELLS);
}

static void read_load(const struct option_row *row, const char *text)
{
    *(const struct load **)row->target = load_named(text);
}

void cells_add_options(struct cells_request *request)
{
    options_add((struct option_row[]){
        {.help = "Several cells at once:", .group = 2},
        {"cells", "N|most",
         "Run N cells of 100 MHz and a stream of Msg3s, each a process; or find the most that "
         "miss at most 1 deadline in 10,000",
         TO_CALL(read_count, *request)},
        {"beside", "LOAD",
         "Meanwhile: wave, convolve, or arena (a client of 256 MiB comes and goes)",
         TO_CALL(read_load, request->load)},
        {"slot-us", "US", "The cells' period and deadline (default: 500)",
         TO_NUMBER(request->slot_us, 10, 1000000)},
        {"staggered", NULL,
         "Spread the cells' starts evenly over the slot (default: all start together)",
         TO_FLAG(request->is_staggered)},
        {"write-inputs", NULL, "Each cell writes its inputs anew for every slot (the default)",
         TO_FLAG(request->insists_on_writing)},
        {"write-once", NULL, "Each cell writes its inputs only at the start",
         TO_FLAG(request->habits.writes_once)},
        {"no-evict", NULL, "Leave buffers in the cells' caches (default: keep them out)",
         TO_FLAG(request->habits.keeps_cached)},
        {0}});
}

void cells_finish_options(struct cells_request *request)
{
    if (!request->count && (request->load || request->slot_us || request->is_staggered ||
                            request->insists_on_writing || request->habits.writes_once ||
                            request->habits.keeps_cached))
        exit(bad_input("--beside, --no-evict, --slot-us, --staggered, --write-inputs and "
                       "--write-once go with --cells: add that"));
    if (request->insists_on_writing && request->habits.writes_once)
        exit(bad_input("--write-inputs and --write-once contradict each other: leave one out"));
    if (!request->slot_us)
        request->slot_us = DEFAULT_SLOT_US;
}

struct bench {
    const struct cells_request *request;
    uint64_t duration_ns;
    struct traffic *cell, *msg3s;
    bool has_heading;
};

struct trial {
    unsigned count;
    struct traffic_result cells, msg3s;
    double load_per_second;
};

static void add_result(struct traffic_result *sum, const struct traffic_result *part)
{
    sum->backend = part->backend;
    sum->jobs += part->jobs;
    sum->missed += part->missed;
    sum->crc_failures += part->crc_failures;
    sum->wrong_outputs += part->wrong_outputs;
    sum->demoted += part->demoted;
    sum->slots += part->slots;
    sum->overslept_slots += part->overslept_slots;
    histogram_merge(&sum->latency_ns, &part->latency_ns);
    histogram_merge(&sum->submit_lag_ns, &part->submit_lag_ns);
}

static void measure(const struct bench *bench, struct trial *trial)
{
    const struct load *load = bench->request->load;
    struct crew *crew = crew_create();
    const struct traffic_result *cells[MAX_CELLS];
    unsigned count = trial->count;
    for (unsigned i = 0; i < count; i++) {
        struct cell cell = {.traffic = bench->cell, .habits = bench->request->habits};
        if (bench->request->is_staggered)
            cell.offset_ns = bench->request->slot_us * NS_PER_US * i / count;
        cells[i] =
            crew_add(crew, CREW_SLEEPS, traffic_send_slots, &cell, sizeof(struct traffic_result));
    }
    const struct traffic_result *msg3s =
        crew_add(crew, CREW_POLLS, traffic_send_msg3s, bench->msg3s, sizeof *msg3s);
    const double *load_done =
        load ? crew_add(crew, CREW_SLEEPS, load->run, NULL, sizeof *load_done) : NULL;

    char activity[32];
    snprintf(activity, sizeof activity, "%u cell%s", count, plural(count));
    exit_unless_ok(crew_run(crew, bench->duration_ns, activity));
    for (unsigned i = 0; i < count; i++)
        add_result(&trial->cells, cells[i]);
    add_result(&trial->msg3s, msg3s);
    if (load_done)
        trial->load_per_second = *load_done * (double)NS_PER_SECOND / (double)bench->duration_ns;
    crew_destroy(crew);
}

/* Else the daemon never saw the whole load. */
static bool kept_pace(const struct traffic_result *cells)
{
    return cells->overslept_slots * SLOTS_PER_OVERSLEEP <= cells->slots;
}

static bool holds(const struct traffic_result *cells)
{
    return kept_pace(cells) && cells->missed * JOBS_PER_MISS <= cells->jobs;
}

static json_t *traffic_json(const struct traffic_result *result)
{
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I, s:o}", "jobs", (json_int_t)result->jobs,
                     "missed", (json_int_t)result->missed, "crc_failures",
                     (json_int_t)result->crc_failures, "wrong_outputs",
                     (json_int_t)result->wrong_outputs, "demoted", (json_int_t)result->demoted,
                     "overslept_slots", (json_int_t)result->overslept_slots, "latency_us",
                     latency_json(&result->latency_ns));
}

static void report_json(const struct bench *bench, const struct trial *trial)
{
    const struct load *load = bench->request->load;
    json_t *object = json_pack(
        "{s:s, s:s, s:i, s:f, s:b, s:b, s:b, s:b, s:o, s:o, s:o}", "case", "cells", "backend",
        phyd_backend_name(trial->cells.backend), "cells", (int)trial->count, "slot_us",
        (double)bench->request->slot_us, "staggered", bench->request->is_staggered, "writes_inputs",
        !bench->request->habits.writes_once, "evicts", !bench->request->habits.keeps_cached,
        "holds", holds(&trial->cells), "submit_lag_us", latency_json(&trial->cells.submit_lag_ns),
        "slot", traffic_json(&trial->cells), "msg3", traffic_json(&trial->msg3s));
    json_add(object, "{s:b}", "pusch", bench->request->from_grids);
    if (load)
        json_object_set_new(object, "beside",
                            json_pack("{s:s, s:s, s:f}", "load", load->name, "unit", load->unit,
                                      "per_second", trial->load_per_second));
    print_json(object);
}

static void print_latencies(const struct histogram *latency)
{
    printf("  %8.1f %8.1f %8.1f", percentile_us(latency, P50), percentile_us(latency, P99_9),
           microseconds(latency->max));
}

static void print_row(struct bench *bench, const struct trial *trial)
{
    const struct traffic_result *cells = &trial->cells;
    const struct load *load = bench->request->load;
    if (!bench->has_heading && bench->request->habits.writes_once)
        puts("The cells write their inputs only at the start (--write-once).");
    if (!bench->has_heading)
        printf("backend %-24s  %26s  %26s\n%5s %10s %9s %5s  %8s %8s %8s  %8s %8s %8s\n",
               phyd_backend_name(cells->backend), "cells' latency, us", "Msg3's latency, us",
               "cells", "jobs", "missed", "holds", "p50", "p99.9", "max", "p50", "p99.9", "max");
    bench->has_heading = true;
    printf("%5u %10" PRIu64 " %9" PRIu64 " %5s", trial->count, cells->jobs, cells->missed,
           holds(cells) ? "yes" : "no");
    print_latencies(&cells->latency_ns);
    print_latencies(&trial->msg3s.latency_ns);
    putchar('\n');
    if (load)
        printf("  beside %s: %.4g %s a second\n", load->name, trial->load_per_second, load->unit);
    if (trial->msg3s.demoted)
        printf("  %" PRIu64 " of %" PRIu64 " Msg3s were demoted\n", trial->msg3s.demoted,
               trial->msg3s.jobs);
    if (trial->msg3s.overslept_slots)
        printf("  %" PRIu64 " of %" PRIu64 " slots had no Msg3, as its client slept or waited\n",
               trial->msg3s.overslept_slots, trial->msg3s.slots);
    printf("  the cells submitted %.1f us into a slot (p99.9: %.1f), and overslept %" PRIu64
           " of %" PRIu64 " slots%s\n",
           percentile_us(&cells->submit_lag_ns, P50), percentile_us(&cells->submit_lag_ns, P99_9),
           cells->overslept_slots, cells->slots,
           kept_pace(cells) ? "" : " (they need more processors)");
}

static int judge(const struct trial *trial)
{
    uint64_t wrong = trial->cells.wrong_outputs + trial->msg3s.wrong_outputs;
    if (wrong)
        return check_failed("%" PRIu64 " wrong output%s came back as ok (run phyctl selftest)",
                            wrong, plural(wrong));
    /* The noise is the same in every run, and at the default iterations each block decodes. */
    if (trial->cells.crc_failures || trial->msg3s.crc_failures)
        return check_failed("%" PRIu64 " of the uplink blocks and %" PRIu64
                            " of the Msg3s did not decode (run phyctl selftest)",
                            trial->cells.crc_failures, trial->msg3s.crc_failures);
    return STATUS_OK;
}

/* Returns whether so many cells hold. */
static bool run_trial(struct bench *bench, unsigned count)
{
    struct trial *trial = allocate(1, sizeof *trial);
    trial->count = count;
    measure(bench, trial);
    if (common_options.json)
        report_json(bench, trial);
    else
        print_row(bench, trial);
    fflush(stdout);
    exit_unless_ok(judge(trial));
    bool has_held = holds(&trial->cells);
    free(trial);
    return has_held;
}

/* Doubles the count until one fails, then halves the gap. */
static void find_most(struct bench *bench, unsigned limit)
{
    unsigned most = 0, too_many = limit + 1;
    while (most + 1 < too_many) {
        unsigned count = most ? 2 * most : 1;
        if (count >= too_many)
            count = (most + too_many) / 2;
        *(run_trial(bench, count) ? &most : &too_many) = count;
    }
    if (common_options.json)
        print_json(json_pack("{s:s, s:i}", "case", "most-cells", "cells", (int)most));
    else
        printf("The most cells that hold: %u%s\n", most,
               most == limit ? ", and no more were tried" : "");
}

void cells_bench(const struct cells_request *request, uint64_t duration_ns)
{
    /* So that a missing daemon is reported once, and not by every process. */
    struct session session;
    exit_unless_ok(session_open(&session, 0, 0));
    session_close(&session);

    struct bench bench = {.request = request,
                          .duration_ns = duration_ns,
                          .cell = (request->from_grids ? traffic_of_uplink : traffic_of_cell)(
                              request->slot_us * NS_PER_US),
                          .msg3s = traffic_of_msg3s(request->slot_us * NS_PER_US)};
    if (request->finds_most)
        find_most(&bench, request->count);
    else
        run_trial(&bench, request->count);
    traffic_destroy(bench.cell);
    traffic_destroy(bench.msg3s);
}
