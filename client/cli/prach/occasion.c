#include "client/cli/prach/occasion.h"

#include "client/cli/uplink/keys.h"
#include "proto/nr/prach.h"

/* What a table of test cases has beside the occasion. false_alarms is a fraction, so no row reads
 * it. */
static const char *const ignored_keys[] = {
    "name",  "comment",   "length",    "symbols",      "antennas", "n_cs",
    "count", "preambles", "delays_us", "snr_db",       "channel",  "cfo_hz",
    "scale", "noise_rms", "ocudu_*",   "false_alarms", NULL};

static int read_keys(const struct key_file *file, struct phyd_prach *prach)
{
    const char *formats[NR_PRACH_FORMATS];
    for (unsigned format = 0; format < NR_PRACH_FORMATS; format++)
        formats[format] = nr_prach_formats[format].name;
    const struct key_row rows[] = {
        {"format", .is_required = true, KEY_CHOICE(prach->format, formats)},
        {"prach_scs_hz", KEY_NUMBER(prach->scs_hz, 1, UINT32_MAX)},
        {"root_sequence_index", .is_required = true,
         KEY_NUMBER(prach->root_sequence_index, 0, NR_PRACH_LONG - 2)},
        {"zero_correlation_zone", .is_required = true,
         KEY_NUMBER(prach->zero_correlation_zone, 0, NR_PRACH_ZONES - 1)},
        {"restricted_set", KEY_NUMBER(prach->restricted_set, 0, PHYD_RESTRICTED_B)},
        {"numerology", KEY_NUMBER(prach->numerology, 0, 3)},
        {"max_cfo_hz", KEY_NUMBER(prach->max_cfo_hz, 0, UINT32_MAX)},
        {0}};
    return keys_read(file, rows, ignored_keys, 0, 1);
}

static int complete(const struct key_file *file, struct phyd_job *job)
{
    struct phyd_prach *prach = &job->prach;
    if (!prach->scs_hz)
        prach->scs_hz = nr_prach_formats[prach->format].scs_hz;
    if (!keys_has(file, "numerology"))
        while (prach->numerology < 3 && 15000U << prach->numerology < prach->scs_hz)
            prach->numerology++;
    if (keys_has(file, "false_alarms"))
        prach->false_alarms = (float)keys_number(json_object_get(file->object, "false_alarms"));

    struct phyd_sizes sizes;
    enum phyd_field field = phyd_job_sizes(job, &sizes);
    if (field == PHYD_FIELD_NONE)
        return STATUS_OK;
    return keys_refuse(file,
                       field == PHYD_FIELD_PRACH_SCS ? "prach_scs_hz" : phyd_field_name(field), 0,
                       phyd_field_rule(field));
}

int occasion_read(const char *path, double false_alarms, struct phyd_job *job)
{
    *job = (struct phyd_job){.kind = PHYD_PRACH, .prach.grid.antennas = 1};
    struct key_file file = {0};
    int status = keys_load(path, &file);
    if (status == STATUS_OK)
        status = read_keys(&file, &job->prach);
    if (status == STATUS_OK)
        status = complete(&file, job);
    if (false_alarms != 0)
        job->prach.false_alarms = (float)false_alarms;
    json_decref(file.object);
    return status;
}

struct option_row occasion_false_alarms_option(double *false_alarms)
{
    return (struct option_row){
        "false-alarms", "RATE",
        "The share of occasions in which noise may give a preamble (default: the occasion's, or "
        "0.001)",
        TO_REAL(*false_alarms, 1e-9, 0.1)};
}
