#include "proto/nr/prach.h"
#include "client/cli/commands.h"
#include "client/cli/options.h"
#include "client/cli/prach/occasion.h"
#include "client/cli/session.h"
#include "client/cli/uplink/iq.h"

static const struct command_help help = {
    .usage = "--occasion OCCASION.json IQ",
    .text = "Find the preambles in a PRACH occasion. (phyctl bler --occasion measures how often "
            "the detector errs.)\v"
            "IQ is (antennas, symbols, 839 or 139): one transform of each repetition, without "
            "prefix or guard subcarriers:\n" IQ_FORMATS_HELP "\n"
            "The occasion is a JSON object:\n"
            "  always    format root_sequence_index zero_correlation_zone\n"
            "  short     prach_scs_hz\n"
            "  optional  restricted_set (0, 1 for type A, 2 for type B)\n"
            "            numerology (of the Msg3, for the timing advance) max_cfo_hz\n"
            "            false_alarms\n\n"
            "Example:\n"
            "  phyctl prach --occasion b4.json occasion.npy",
    .has_local = true,
};

static void report_json(const struct timed_completion *done, const struct phyd_preamble *preambles)
{
    const struct phyd_prach_result *result = &done->completion.prach;
    json_t *list = json_array();
    for (const struct phyd_preamble *p = preambles; p < preambles + result->preambles; p++)
        json_array_append_new(
            list, json_pack("{s:i, s:o, s:i, s:o, s:o, s:o}", "index", p->index, "delay_us",
                            json_finite(p->delay_us), "timing_advance", p->timing_advance, "snr_db",
                            json_finite(p->snr_db), "power", json_finite(p->power), "margin_db",
                            json_finite(p->margin_db)));
    print_json(json_pack("{s:o, s:o, s:i, s:o, s:s, s:s, s:f}", "preambles", list, "noise_power",
                         json_finite(result->noise_power), "tones", result->tones, "max_delay_us",
                         json_finite(result->max_delay_us), "status",
                         phyd_status_name(done->completion.status), "backend",
                         phyd_backend_name(done->completion.backend), "latency_us",
                         microseconds(done->latency_ns)));
}

static void report_text(const struct timed_completion *done, const struct phyd_preamble *preambles)
{
    const struct phyd_prach_result *result = &done->completion.prach;
    for (const struct phyd_preamble *p = preambles; p < preambles + result->preambles; p++)
        printf("preamble %u: delay %.2f us (timing advance %u), SNR %.1f dB, %.1f dB over the "
               "threshold\n",
               p->index, p->delay_us, p->timing_advance, p->snr_db, p->margin_db);
    if (result->tones)
        puts("a tone was taken out");
    if (!result->preambles && result->noise_power == 0)
        puts("the samples hold no noise: check that they are the radio's");
    printf("%u preamble%s with a delay of up to %.1f us, %.0f us on %s\n", result->preambles,
           plural(result->preambles), result->max_delay_us, microseconds(done->latency_ns),
           phyd_backend_name(done->completion.backend));
}

static int run(const struct iq *iq, struct phyd_job job)
{
    job.prach.grid = (struct phyd_grid){.format = iq->samples.format, .antennas = iq->antennas};
    uint64_t arena_bytes = 0;
    reserve_job(&arena_bytes, &job);
    struct session session;
    int status = session_open_either(&session, arena_bytes, 1);
    if (status != STATUS_OK)
        return status;

    if (!common_options.json)
        iq_print_antennas(iq);
    struct timed_completion done;
    status = iq_copy(iq, 0, iq->antenna_samples, session.arena + job.input.offset);
    if (status == STATUS_OK)
        status = session_run(&session, &job, &done);
    if (status == STATUS_OK)
        (common_options.json ? report_json : report_text)(
            &done, (const void *)(session.arena + job.output.offset));
    session_close(&session);
    return status;
}

static int detect(const char *path, struct phyd_job job)
{
    const struct nr_prach_format *format = &nr_prach_formats[job.prach.format];
    char reason[32];
    snprintf(reason, sizeof reason, "the format is %s", format->name);
    struct iq iq;
    int status = iq_open(path, &iq);
    if (status == STATUS_OK)
        status = iq_as_grid(&iq, format->symbols, format->length, reason);
    if (status == STATUS_OK)
        status = run(&iq, job);
    iq_close(&iq);
    return status;
}

int command_prach(int argc, char **argv)
{
    const char *occasion_path = NULL;
    double false_alarms = 0;
    options_add((struct option_row[]){
        {"occasion", "OCCASION.json", "The occasion, with the keys below", TO_TEXT(occasion_path)},
        occasion_false_alarms_option(&false_alarms),
        {0}});
    struct arguments inputs = options_parse(&help, argc, argv);
    if (!occasion_path)
        return bad_input("the occasion is missing: add --occasion OCCASION.json");
    if (inputs.count != 1)
        return bad_input("give one IQ file");

    struct phyd_job job;
    exit_unless_ok(occasion_read(occasion_path, false_alarms, &job));
    return detect(inputs.at[0], job);
}
