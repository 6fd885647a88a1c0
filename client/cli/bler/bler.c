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
#include "proto/nr/prach.h"

__attribute__((format(printf, 2, 3))) static void append(char text[BLER_TEXT_BYTES],
                                                         const char *format, ...)
{
    size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, BLER_TEXT_BYTES - length, format, arguments);
    va_end(arguments);
}

static void append_modulation(char *title, unsigned qm, unsigned layers)
{
    if (qm > 2)
        append(title, "%uQAM", 1U << qm);
    else
        append(title, "%s", qm == 2 ? "QPSK" : "BPSK");
    if (layers > 1)
        append(title, ", %u layers", layers);
}

static void append_coding(char *title, const struct phyd_ldpc *ldpc)
{
    append(title, "%u bits in %u, BG%u, ", ldpc->tbs, ldpc->coded_bits, ldpc->base_graph);
    append_modulation(title, ldpc->qm, ldpc->layers);
    if (ldpc->nref)
        append(title, ", Nref %u", ldpc->nref);
}

static void append_pusch(char *title, const struct phyd_pusch *pusch)
{
    append(title, "%u bits on %u PRB%s, %s", pusch->tbs, pusch->rb_count, plural(pusch->rb_count),
           pusch->flags & PHYD_PUSCH_TRANSFORM_PRECODING ? "DFT-s " : "");
    append_modulation(title, pusch->qm, pusch->layers);
}

static void append_prach(char *title, const struct phyd_prach *prach)
{
    append(title, "Format %s at %g kHz, zone %u", nr_prach_formats[prach->format].name,
           prach->scs_hz / 1e3, prach->zero_correlation_zone);
    if (prach->restricted_set)
        append(title, ", set %s", prach->restricted_set == PHYD_RESTRICTED_A ? "A" : "B");
}

static unsigned antennas_of(const struct bler_link *link)
{
    return bler_is_prach(link) ? link->job.prach.grid.antennas
                               : link->grants->job.pusch.grid.antennas;
}

static void append_radio(char *title, const struct bler_link *link)
{
    const struct fading *channel = &link->channel;
    char *name = radio_channel_text(channel);
    append(title, ", %u antenna%s, %s", antennas_of(link), plural(antennas_of(link)), name);
    free(name);
    if (channel->delay_us)
        append(title, ", %s%+g us", bler_is_prach(link) ? "up to " : "", channel->delay_us);
    if (channel->cfo_hz)
        append(title, ", %+g Hz", channel->cfo_hz);
}

static void write_title(char *title, const struct bler_link *link)
{
    const struct coding *coding = &link->coding;
    if (bler_is_pusch(link))
        append_pusch(title, &link->grants->job.pusch);
    else if (bler_is_prach(link))
        append_prach(title, &link->job.prach);
    else
        append_coding(title, &link->job.ldpc);
    if (bler_is_from_iq(link))
        append_radio(title, link);
    for (unsigned round = 0; round < coding->rounds && (coding->rounds > 1 || coding->rv[0]);
         round++)
        append(title, "%s%u", round ? "," : ", rv ", coding->rv[round]);
    if (link->awgn.fade_symbols)
        append(title, ", fades of %u", link->awgn.fade_symbols);
    if (link->awgn.wrong_llrs)
        append(title, ", %u wrong LLR%s", link->awgn.wrong_llrs, plural(link->awgn.wrong_llrs));
    if (link->awgn.silent)
        append(title, ", noise only");
}

static double false_alarm_target(const struct phyd_prach *prach)
{
    return prach->false_alarms ? prach->false_alarms : PHYD_PRACH_FALSE_ALARMS;
}

static void write_label(char *label, const struct bler_request *request,
                        const struct bler_link *link)
{
    if (bler_is_prach(link)) {
        append(label, "threshold for %g false alarms", false_alarm_target(&link->job.prach));
        if (link->job.prach.max_cfo_hz)
            append(label, ", search to %u Hz", link->job.prach.max_cfo_hz);
        return;
    }
    append(label, "%s", effort_names[link->effort]);
    if (link->max_iterations)
        append(label, ", %u %siteration%s", link->max_iterations,
               link->effort == PHYD_EFFORT_DEEP ? "fast " : "", plural(link->max_iterations));
    if (request->has_llr_options)
        append(label, ", %s at %g", bler_format_names[link->job.ldpc.llr_format], link->magnitude);
}

static void print_heading(const struct bler_curve *curve, bool is_noise)
{
    bool is_prach = curve->kind == PHYD_PRACH;
    printf("\n%s: %s\n%9s %10s %8s %9s  %-20s", curve->title, curve->label, bler_axis_name(curve),
           is_prach ? "occasions" : "blocks", is_prach && !is_noise ? "missed" : "errors", "rate",
           "95% interval");
    if (is_prach)
        printf(" %12s %15s %14s\n", "false alarms", "delay error, us", "least time, us");
    else
        printf(" %12s %6s %10s%s\n", "false passes", "rounds", "iterations",
               curve->kind == PHYD_PUSCH ? "      DTX" : "");
    fflush(stdout);
}

static void print_row(const struct bler_curve *curve, const struct bler_point *point)
{
    struct bler_interval interval = bler_interval(point);
    printf("%9.2f %10" PRIu64 " %8" PRIu64 " %9.2e  %.2e to %.2e %12" PRIu64, point->esn0_db,
           point->blocks, point->errors, bler_rate(point), interval.low, interval.high,
           point->false_passes);
    if (curve->kind != PHYD_PRACH)
        printf(" %6.2f %10.1f", (double)point->rounds / (double)point->blocks,
               (double)point->iterations / (double)point->rounds);
    else if (point->delivered)
        printf(" %15.3f %14.1f", bler_delay_error_us(point), microseconds(point->fastest_ns));
    else
        printf(" %15s %14.1f", "-", microseconds(point->fastest_ns));
    if (curve->kind == PHYD_PUSCH)
        printf(" %8" PRIu64, point->dtx_rounds);
    putchar('\n');
    fflush(stdout);
}

/* On noise alone, the slots that were not taken for DTX, as the errors of a point. */
static struct bler_point false_alarms(const struct bler_curve *curve)
{
    const struct bler_point *point = &curve->points[0];
    return (struct bler_point){.blocks = point->rounds,
                               .errors = point->rounds - point->dtx_rounds};
}

static void print_false_alarms(struct bler_point alarms)
{
    struct bler_interval interval = bler_interval(&alarms);
    printf("DTX false alarms: %" PRIu64 " in %" PRIu64 " slots, a rate of %.2e (%.2e to %.2e)\n",
           alarms.errors, alarms.blocks, bler_rate(&alarms), interval.low, interval.high);
}

static json_t *false_alarms_json(struct bler_point alarms)
{
    struct bler_interval interval = bler_interval(&alarms);
    return json_pack("{s:I, s:I, s:f, s:f, s:f}", "count", (json_int_t)alarms.errors, "slots",
                     (json_int_t)alarms.blocks, "rate", bler_rate(&alarms), "rate_low",
                     interval.low, "rate_high", interval.high);
}

static void print_crossing(const struct bler_curve *curve, unsigned percent)
{
    double esn0_db = bler_crossing(curve->points, curve->count, percent / 100.0);
    if (isnan(esn0_db))
        printf("%u%%: not between two points that have errors\n", percent);
    else
        printf("%u%% at %.2f dB\n", percent, esn0_db);
}

static json_t *ldpc_json(const struct bler_link *link)
{
    const struct phyd_ldpc *ldpc = &link->job.ldpc;
    json_t *object =
        json_pack("{s:I, s:i, s:i, s:i, s:I, s:I}", "tbs", (json_int_t)ldpc->tbs, "bg",
                  ldpc->base_graph, "qm", ldpc->qm, "layers", ldpc->layers, "coded_bits",
                  (json_int_t)ldpc->coded_bits, "nref", (json_int_t)ldpc->nref);
    json_add(object, "{s:I, s:I, s:s, s:f}", "fading", (json_int_t)link->awgn.fade_symbols,
             "wrong_llrs", (json_int_t)link->awgn.wrong_llrs, "llr",
             bler_format_names[ldpc->llr_format], "magnitude", link->magnitude);
    return object;
}

static json_t *pusch_json(const struct bler_link *link)
{
    const struct phyd_pusch *pusch = &link->grants->job.pusch;
    return json_pack("{s:I, s:i, s:i, s:i, s:I}", "tbs", (json_int_t)pusch->tbs, "bg",
                     pusch->base_graph, "qm", pusch->qm, "layers", pusch->layers, "coded_bits",
                     (json_int_t)bler_sizes(link).coded_bits);
}

static json_t *prach_json(const struct phyd_prach *prach)
{
    return json_pack("{s:s, s:I, s:i, s:i, s:i}", "prach_format",
                     nr_prach_formats[prach->format].name, "prach_scs_hz",
                     (json_int_t)prach->scs_hz, "root_sequence_index", prach->root_sequence_index,
                     "zero_correlation_zone", prach->zero_correlation_zone, "restricted_set",
                     prach->restricted_set);
}

static void add_radio(json_t *object, const struct bler_link *link)
{
    char *channel = radio_channel_text(&link->channel);
    json_add(object, "{s:i, s:s, s:f, s:f}", "antennas", (int)antennas_of(link), "channel", channel,
             "delay_us", link->channel.delay_us, "cfo_hz", link->channel.cfo_hz);
    free(channel);
}

static void add_decoder(json_t *object, const struct bler_link *link)
{
    json_t *rv = json_array();
    for (unsigned round = 0; round < link->coding.rounds; round++)
        json_array_append_new(rv, json_integer(link->coding.rv[round]));
    json_add(object, "{s:o, s:s, s:i}", "rv", rv, "effort", effort_names[link->effort],
             "max_iterations", link->max_iterations);
}

static void report_json(const struct bler_run *run, const struct bler_curve *curve)
{
    const struct bler_link *link = &run->link;
    json_t *object = bler_is_prach(link)   ? prach_json(&link->job.prach)
                     : bler_is_pusch(link) ? pusch_json(link)
                                           : ldpc_json(link);
    if (bler_is_from_iq(link))
        add_radio(object, link);
    if (!bler_is_prach(link))
        add_decoder(object, link);
    json_add(object, "{s:b, s:I, s:s, s:b}", "noise_only", link->awgn.silent, "seed",
             (json_int_t)link->awgn.random, "backend", session_backend(&run->session), "daemon",
             run->session.connection != NULL);
    json_object_update_new(object, bler_curve_json(curve));
    if (bler_is_pusch(link) && link->awgn.silent)
        json_add(object, "{s:o}", "dtx_false_alarms", false_alarms_json(false_alarms(curve)));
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
                                effort_names[run->link.effort]);
        if (!common_options.json)
            print_row(curve, point);
        if (bler_rate(point) < request->down_to)
            break;
    }
}

static void measure_curve(const struct bler_request *request, struct bler_run *run,
                          struct bler_curve *curve)
{
    curve->kind = run->link.job.kind;
    write_title(curve->title, &run->link);
    write_label(curve->label, request, &run->link);
    if (!common_options.json)
        print_heading(curve, run->link.awgn.silent);
    follow_sweep(request, run, curve);

    if (common_options.json) {
        report_json(run, curve);
    } else if (!run->link.awgn.silent) {
        print_crossing(curve, 10);
        print_crossing(curve, 1);
    } else if (bler_is_pusch(&run->link)) {
        print_false_alarms(false_alarms(curve));
    }
}

static void measure(const struct bler_request *request, struct bler_curves *curves)
{
    struct bler_run run = {0};
    bler_run_open(&run, &request->link, request->threads);
    for (unsigned i = 0; i < request->effort_count; i++) {
        run.link.effort = request->efforts[i];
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
