#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/bler/options.h"
#include "client/cli/bler/plot.h"
#include "client/cli/commands.h"
#include "client/cli/options.h"
#include "client/cli/report.h"

__attribute__((format(printf, 2, 3))) static void append(char text[BLER_TEXT_BYTES],
                                                         const char *format, ...)
{
    size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, BLER_TEXT_BYTES - length, format, arguments);
    va_end(arguments);
}

static void write_title(char *title, const struct bler_link *link)
{
    const struct phyd_ldpc *ldpc = &link->job.ldpc;
    append(title, "%u bits in %u, BG%u, ", ldpc->tbs, ldpc->coded_bits, ldpc->base_graph);
    if (ldpc->qm > 2)
        append(title, "%uQAM", 1U << ldpc->qm);
    else
        append(title, "%s", ldpc->qm == 2 ? "QPSK" : "BPSK");
    if (ldpc->layers > 1)
        append(title, ", %u layers", ldpc->layers);
    if (ldpc->nref)
        append(title, ", Nref %u", ldpc->nref);
    if (link->coding.rounds > 1 || link->coding.rv[0] != 0)
        append(title, ", rv %s", link->coding.given[CODING_RV]);
    if (link->awgn.fade_symbols)
        append(title, ", fades of %u", link->awgn.fade_symbols);
    if (link->awgn.wrong_llrs)
        append(title, ", %u wrong LLR%s", link->awgn.wrong_llrs, plural(link->awgn.wrong_llrs));
    if (link->awgn.silent)
        append(title, ", noise only");
}

static void write_label(char *label, const struct bler_request *request,
                        const struct bler_link *link)
{
    const struct phyd_ldpc *ldpc = &link->job.ldpc;
    append(label, "%s", effort_names[ldpc->effort]);
    if (ldpc->max_iterations)
        append(label, ", %u %siteration%s", ldpc->max_iterations,
               ldpc->effort == PHYD_EFFORT_DEEP ? "fast " : "", plural(ldpc->max_iterations));
    if (request->has_llr_options)
        append(label, ", %s at %g", bler_format_names[ldpc->llr_format], link->magnitude);
}

static void print_heading(const struct bler_curve *curve)
{
    printf("\n%s: %s\n%9s %10s %8s %9s  %-20s %12s %6s %10s\n", curve->title, curve->label,
           "Es/N0, dB", "blocks", "errors", "rate", "95% interval", "false passes", "rounds",
           "iterations");
    fflush(stdout);
}

static void print_row(const struct bler_point *point)
{
    struct bler_interval interval = bler_interval(point);
    printf("%9.2f %10" PRIu64 " %8" PRIu64 " %9.2e  %.2e to %.2e %12" PRIu64 " %6.2f %10.1f\n",
           point->esn0_db, point->blocks, point->errors, bler_rate(point), interval.low,
           interval.high, point->false_passes, (double)point->rounds / (double)point->blocks,
           (double)point->iterations / (double)point->rounds);
    fflush(stdout);
}

static void print_crossing(const struct bler_curve *curve, unsigned percent)
{
    double esn0_db = bler_crossing(curve->points, curve->count, percent / 100.0);
    if (isnan(esn0_db))
        printf("%u%%: not between two points that have errors\n", percent);
    else
        printf("%u%% at %.2f dB\n", percent, esn0_db);
}

static json_t *coding_json(const struct bler_link *link)
{
    const struct phyd_ldpc *ldpc = &link->job.ldpc;
    json_t *rv = json_array();
    for (unsigned round = 0; round < link->coding.rounds; round++)
        json_array_append_new(rv, json_integer(link->coding.rv[round]));
    return json_pack("{s:I, s:i, s:i, s:i, s:I, s:I, s:o}", "tbs", (json_int_t)ldpc->tbs, "bg",
                     ldpc->base_graph, "qm", ldpc->qm, "layers", ldpc->layers, "coded_bits",
                     (json_int_t)ldpc->coded_bits, "nref", (json_int_t)ldpc->nref, "rv", rv);
}

static void report_json(const struct bler_run *run, const struct bler_curve *curve)
{
    const struct bler_link *link = &run->link;
    const struct phyd_ldpc *ldpc = &link->job.ldpc;
    json_t *object = coding_json(link);
    json_add(object, "{s:I, s:I, s:b, s:s, s:f, s:I}", "fading",
             (json_int_t)link->awgn.fade_symbols, "wrong_llrs", (json_int_t)link->awgn.wrong_llrs,
             "noise_only", link->awgn.silent, "llr", bler_format_names[ldpc->llr_format],
             "magnitude", link->magnitude, "seed", (json_int_t)link->awgn.random);
    json_add(object, "{s:s, s:i, s:s, s:b}", "effort", effort_names[ldpc->effort], "max_iterations",
             ldpc->max_iterations, "backend", session_backend(&run->session), "daemon",
             run->session.connection != NULL);
    json_object_update_new(object, bler_curve_json(curve));
    print_json(object);
}

static void follow_sweep(const struct bler_request *request, struct bler_run *run,
                         struct bler_curve *curve)
{
    struct bler_sweep sweep = request->sweep;
    if (sweep.count == 0)
        bler_sweep_find(&sweep, run);
    while (curve->count < sweep.count) {
        struct bler_point *point = &curve->points[curve->count];
        *point = bler_run_point(run, sweep.esn0_db[curve->count++], request->limit,
                                effort_names[run->link.job.ldpc.effort]);
        if (!common_options.json)
            print_row(point);
        if (bler_rate(point) < request->down_to)
            break;
    }
}

static void measure_curve(const struct bler_request *request, struct bler_run *run,
                          struct bler_curve *curve)
{
    write_title(curve->title, &run->link);
    write_label(curve->label, request, &run->link);
    if (!common_options.json)
        print_heading(curve);
    follow_sweep(request, run, curve);

    if (common_options.json) {
        report_json(run, curve);
    } else if (!run->link.awgn.silent) {
        print_crossing(curve, 10);
        print_crossing(curve, 1);
    }
}

static void measure(const struct bler_request *request, struct bler_curves *curves)
{
    struct bler_run run = {0};
    bler_run_open(&run, &request->link, request->threads);
    for (unsigned i = 0; i < request->effort_count; i++) {
        run.link.job.ldpc.effort = request->efforts[i];
        measure_curve(request, &run, &curves->at[curves->count++]);
    }
    bler_run_close(&run);
}

int command_bler(int argc, char **argv)
{
    struct bler_request request;
    bler_parse(argc, argv, &request);

    const struct block_arguments *arguments = &request.arguments;
    struct bler_curves *curves = allocate(1, sizeof *curves);
    if (arguments->inputs.count == 0)
        measure(&request, curves);
    for (unsigned i = 0; i < arguments->inputs.count; i++)
        exit_unless_ok(bler_curves_read(curves, arguments->inputs.at[i]));
    int status = arguments->output ? bler_plot(curves, arguments->output) : STATUS_OK;
    free(curves);
    return status;
}
