#include "client/cli/bler/curve.h"

#include <math.h>
#include <stdlib.h>

#include "client/cli/file.h"
#include "client/cli/report.h"

enum {
    MAX_FILE_MIB = 16
};

static const char *level_key(const struct bler_curve *curve)
{
    return curve->kind == PHYD_LDPC_DECODE ? "esn0_db" : "snr_db";
}

static json_t *point_json(const struct bler_curve *curve, const struct bler_point *point)
{
    struct bler_interval interval = bler_interval(point);
    json_t *object =
        json_pack("{s:f, s:I, s:I, s:f, s:f, s:f}", level_key(curve), point->esn0_db, "blocks",
                  (json_int_t)point->blocks, "errors", (json_int_t)point->errors, "rate",
                  bler_rate(point), "rate_low", interval.low, "rate_high", interval.high);
    if (curve->kind == PHYD_PRACH)
        json_add(object, "{s:I, s:o, s:f}", "false_alarms", (json_int_t)point->false_passes,
                 "delay_error_us", json_finite(bler_delay_error_us(point)), "min_us",
                 microseconds(point->fastest_ns));
    else
        json_add(object, "{s:I, s:f, s:f}", "false_passes", (json_int_t)point->false_passes,
                 "mean_rounds", (double)point->rounds / (double)point->blocks, "mean_iterations",
                 (double)point->iterations / (double)point->rounds);
    if (curve->kind == PHYD_PUSCH)
        json_add(object, "{s:I}", "dtx_rounds", (json_int_t)point->dtx_rounds);
    return object;
}

static void add_crossing(json_t *object, const struct bler_curve *curve, unsigned percent)
{
    char key[32];
    snprintf(key, sizeof key, "%s_at_%u_percent", level_key(curve), percent);
    json_add(object, "{s:o}", key,
             json_finite(bler_crossing(curve->points, curve->count, percent / 100.0)));
}

json_t *bler_curve_json(const struct bler_curve *curve)
{
    json_t *points = json_array();
    for (unsigned i = 0; i < curve->count; i++)
        json_array_append_new(points, point_json(curve, &curve->points[i]));
    json_t *object = json_pack("{s:s, s:s}", "title", curve->title, "label", curve->label);
    add_crossing(object, curve, 10);
    add_crossing(object, curve, 1);
    json_add(object, "{s:o}", "points", points);
    return object;
}

/* These two return what is wrong, or NULL. */
static const char *read_point(struct bler_curve *curve, json_t *object, json_error_t *error)
{
    double esn0_db;
    json_int_t blocks, errors;
    if (json_unpack_ex(object, error, 0, "{s:F, s:I, s:I}", level_key(curve), &esn0_db, "blocks",
                       &blocks, "errors", &errors) < 0)
        return error->text;
    if (blocks < 1 || errors < 0 || errors > blocks)
        return "a point needs at least one block, and from no errors to one a block";
    if (fabs(esn0_db) > BLER_MAX_DB)
        return curve->kind != PHYD_LDPC_DECODE ? "snr_db must be from -100 to 100"
                                               : "esn0_db must be from -100 to 100";
    if (curve->count > 0 && esn0_db <= curve->points[curve->count - 1].esn0_db)
        return curve->kind != PHYD_LDPC_DECODE ? "snr_db must rise from point to point"
                                               : "esn0_db must rise from point to point";
    curve->points[curve->count++] = (struct bler_point){
        .esn0_db = esn0_db, .blocks = (uint64_t)blocks, .errors = (uint64_t)errors};
    return NULL;
}

static const char *read_curve(struct bler_curve *curve, json_t *object, json_error_t *error)
{
    const char *title, *label;
    json_t *points;
    int noise_only = 0;
    if (json_unpack_ex(object, error, 0, "{s:s, s:s, s:o, s?b}", "title", &title, "label", &label,
                       "points", &points, "noise_only", &noise_only) < 0)
        return error->text;
    if (noise_only)
        return "a run on noise alone has no curve";
    if (snprintf(curve->title, BLER_TEXT_BYTES, "%s", title) >= BLER_TEXT_BYTES ||
        snprintf(curve->label, BLER_TEXT_BYTES, "%s", label) >= BLER_TEXT_BYTES)
        return "a title or a label may have at most 127 bytes";
    if (json_array_size(points) == 0 || json_array_size(points) > BLER_MAX_POINTS)
        return "points must be an array of 1 to 200";

    curve->kind = json_object_get(object, "prach_format")                ? PHYD_PRACH
                  : json_object_get(json_array_get(points, 0), "snr_db") ? PHYD_PUSCH
                                                                         : PHYD_LDPC_DECODE;
    const char *fault = NULL;
    for (size_t i = 0; i < json_array_size(points) && !fault; i++)
        fault = read_point(curve, json_array_get(points, i), error);
    return fault;
}

static int read_lines(struct bler_curves *curves, const char *path, char *text)
{
    unsigned count_before = curves->count;
    unsigned number = 1;
    for (const char *line; (line = text_next_line(&text, "")); number++) {
        if (!*line)
            continue;
        if (curves->count == BLER_MAX_CURVES)
            return bad_input("%s:%u: a plot holds at most %d curves", path, number,
                             BLER_MAX_CURVES);
        json_error_t error;
        json_t *object = json_loads(line, 0, &error);
        const char *fault =
            object ? read_curve(&curves->at[curves->count++], object, &error) : error.text;
        json_decref(object);
        if (fault)
            return bad_input("%s:%u: %s (expected a curve, as phyctl bler --json prints)", path,
                             number, fault);
    }
    if (curves->count == count_before)
        return bad_input("%s holds no curves (phyctl bler --json prints them)", path);
    return STATUS_OK;
}

int bler_curves_read(struct bler_curves *curves, const char *path)
{
    struct file file;
    int status = file_read(path, (size_t)MAX_FILE_MIB << 20, &file);
    if (status != STATUS_OK)
        return status;
    if (!file.bytes)
        return bad_input("%s is over the limit of %d MiB for a file of curves", path, MAX_FILE_MIB);
    char *text = file_text(&file);
    status = text ? read_lines(curves, path, text)
                  : bad_input("%s is not text (expected what phyctl bler --json prints)", path);
    free(file.bytes);
    return status;
}
