#include "client/cli/replay/signal.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/file.h"
#include "client/cli/moment.h"
#include "client/cli/replay/report.h"
#include "client/cli/report.h"

/* Of the samples that are finite. The peak is that of I and Q, since those are what clip. */
struct levels {
    double rms, peak;
    size_t not_finite;
};

static struct levels levels_of(const struct signal_array *array)
{
    struct levels levels = {0};
    size_t count = array->section.bytes / sample_bytes(array->format);
    double energy = 0;
    for (size_t i = 0; i < count; i++) {
        struct sample sample = sample_load(array->section.data, array->format, i);
        double power = (double)sample.i * sample.i + (double)sample.q * sample.q;
        if (isfinite(power)) {
            energy += power;
            levels.peak = fmax(levels.peak, fmaxf(fabsf(sample.i), fabsf(sample.q)));
        } else {
            levels.not_finite++;
        }
    }
    if (count > levels.not_finite)
        levels.rms = sqrt(energy / (double)(count - levels.not_finite));
    return levels;
}

/* Evidence */

static void explain_difference(const struct capture_round *round, const char *whose,
                               const struct signal_comparison *found, uint64_t clipped,
                               json_t *sentences)
{
    struct signal_array arrays[SIGNAL_ARRAYS];
    replay_signal_arrays(round, arrays);
    char where[64];
    if (round->job.kind == PHYD_FFT)
        snprintf(where, sizeof where, "transform %u", found->row);
    else
        snprintf(where, sizeof where, "symbol %u of %s %u", found->row,
                 arrays[SIGNAL_OUTPUT].dimensions[0], found->stream);
    if (found->differing_pieces)
        add_sentence(sentences,
                     "%s output differs from the CPU kernels' by up to %.3g. It is out of "
                     "tolerance in %" PRIu64 " of %" PRIu64 " pieces, and most in %s.",
                     whose, found->largest_difference, found->differing_pieces, found->pieces,
                     where);
    if (found->clipped_differs)
        add_sentence(sentences,
                     "%s count of clipped samples is %" PRIu64 ", and must be from %" PRIu64
                     " to %" PRIu64 ".",
                     whose, clipped, found->least_clipped, found->most_clipped);
}

void replay_signal_explain(const struct replay_case *item, json_t *sentences)
{
    const struct capture_round *round = &item->capture.rounds[0];
    const struct signal_comparison *found = &item->rerun[0].signal;
    if (round->completion.status == PHYD_DEVICE_FAULT)
        add_sentence(sentences, "The backend gave no result: a device fault.");
    if (!signal_differs(found) && found->uncompared_pieces < found->pieces)
        add_sentence(sentences, "The recorded output is the CPU kernels', within the tolerance.");
    explain_difference(round, "The recorded", found, round->completion.signal.clipped_samples,
                       sentences);
    if (signal_differs(found) && round->flags & CAPTURE_COPIED_BESIDE)
        add_sentence(sentences, "The data was copied from the client's memory beside the run, so a "
                                "client that wrote to a busy buffer would look the same.");
    explain_difference(round, "The running daemon's", &item->daemon.signal,
                       item->daemon.got.signal.clipped_samples, sentences);

    if (found->uncompared_pieces)
        add_sentence(sentences,
                     "%" PRIu64 " of %" PRIu64 " pieces can't be compared: their input or weights "
                     "are not finite, or could overflow a float.",
                     found->uncompared_pieces, found->pieces);
    if (capture_round_has_input(round) && !capture_round_can_run(round))
        add_sentence(sentences, "The job's id had no weights that suit it.");
    else if (capture_round_has_input(round) && capture_round_has_result(round) &&
             !capture_round_has_output(round))
        add_sentence(sentences, "The capture lacks the output, so that can't be compared.");
}

/* JSON */

static json_t *array_json(const struct signal_array *array)
{
    json_t *object = json_pack("{s:s, s:o}", "format", signal_format_name(array->format), "shape",
                               shape_json(&array->shape));
    if (array->section.data) {
        struct levels levels = levels_of(array);
        json_add(object, "{s:f, s:f, s:I}", "rms", levels.rms, "peak", levels.peak, "not_finite",
                 (json_int_t)levels.not_finite);
    }
    return object;
}

static void add_comparison(json_t *object, const struct signal_comparison *found)
{
    if (found->pieces == 0)
        return;
    json_t *differences = json_array();
    if (found->differing_pieces)
        json_array_append_new(differences, json_string("output"));
    if (found->clipped_differs)
        json_array_append_new(differences, json_string("clipped samples"));
    json_add(object, "{s:o, s:o, s:o, s:I, s:I, s:I}", "differences", differences,
             "largest_difference", json_finite(found->largest_difference), "tolerance_used",
             json_finite(found->tolerance_used), "pieces", (json_int_t)found->pieces,
             "differing_pieces", (json_int_t)found->differing_pieces, "uncompared_pieces",
             (json_int_t)found->uncompared_pieces);
}

static json_t *round_json(const struct replay_case *item)
{
    const struct capture_round *round = &item->capture.rounds[0];
    const struct phyd_completion *done = &round->completion;
    char moment[MOMENT_BYTES];
    json_t *object = json_pack("{s:s, s:{s:s, s:b, s:s, s:I}, s:s}", "time",
                               moment_text(round->accepted.wall_ns, moment), "recorded", "status",
                               phyd_status_name(done->status), "late", replay_round_is_late(round),
                               "backend", phyd_backend_name(done->backend), "clipped_samples",
                               (json_int_t)done->signal.clipped_samples, "comparison",
                               replay_comparison_name(item->rerun[0].comparison));
    if (round->job.flags & PHYD_JOB_HAS_SLOT)
        json_add(object, "{s:i, s:i}", "frame", round->job.frame, "slot", round->job.slot);
    add_comparison(object, &item->rerun[0].signal);
    return object;
}

void replay_signal_json(const struct replay_case *item, json_t *object)
{
    const struct capture_round *round = &item->capture.rounds[0];
    json_add(object, "{s:o, s:n}", "parameters", replay_signal_parameters(&round->job), "weights");
    struct signal_array arrays[SIGNAL_ARRAYS];
    for (unsigned i = 0, count = replay_signal_arrays(round, arrays); i < count; i++) {
        json_t *array = array_json(&arrays[i]);
        if (i == SIGNAL_WEIGHTS)
            json_object_update_new(array, replay_signal_weights(round));
        json_object_set_new(object, arrays[i].name, array);
    }
    json_object_set_new(object, "rounds", json_pack("[o]", round_json(item)));
    add_comparison(json_object_get(object, "daemon_rerun"), &item->daemon.signal);
}

/* Text */

/* Takes the object. */
static void write_settings(FILE *stream, json_t *settings)
{
    write_json_members(stream, settings);
    json_decref(settings);
}

static void write_array(FILE *stream, const struct signal_array *array)
{
    for (unsigned i = 0; i < array->shape.rank; i++)
        fprintf(stream, "%s%" PRIu64 " %s%s", i ? " x " : "", array->shape.lengths[i],
                array->dimensions[i], plural(array->shape.lengths[i]));
    fprintf(stream, ", %s", signal_format_name(array->format));
    if (!array->section.data)
        return;
    struct levels levels = levels_of(array);
    fprintf(stream, "; rms %.5g, peak %.5g", levels.rms, levels.peak);
    if (levels.not_finite)
        fprintf(stream, ", %zu not finite", levels.not_finite);
}

static void write_result(FILE *stream, const struct replay_case *item)
{
    const struct capture_round *round = &item->capture.rounds[0];
    const struct phyd_completion *done = &round->completion;
    const struct signal_comparison *found = &item->rerun[0].signal;
    if (round->job.flags & PHYD_JOB_HAS_SLOT)
        fprintf(stream, "slot %u.%u: ", round->job.frame, round->job.slot);
    fprintf(stream, "%s%s%s", phyd_status_name(done->status),
            done->flags & PHYD_DONE_LATE ? ", late" : "",
            done->flags & PHYD_DONE_UNPLANNED ? ", unplanned and so on cpu" : "");
    if (capture_round_has_result(round))
        fprintf(stream, ", %" PRIu64 " clipped", done->signal.clipped_samples);
    if (found->uncompared_pieces < found->pieces)
        fprintf(stream, "; the CPU %s: largest difference %.3g, %.2g times the tolerance",
                signal_differs(found) ? "DIFFERS" : "agrees", found->largest_difference,
                found->tolerance_used);
}

static void print_wrapped(const char *label, struct memory_file *line)
{
    replay_print_sentence(label, memory_file_close(line));
    free(line->bytes);
}

void replay_signal_print(const struct replay_case *item)
{
    const struct capture_round *round = &item->capture.rounds[0];
    struct memory_file line;
    write_settings(memory_file_open(&line), replay_signal_parameters(&round->job));
    print_wrapped("settings", &line);

    struct signal_array arrays[SIGNAL_ARRAYS];
    for (unsigned i = 0, count = replay_signal_arrays(round, arrays); i < count; i++) {
        write_array(memory_file_open(&line), &arrays[i]);
        if (i == SIGNAL_WEIGHTS && arrays[i].shape.lengths[2] > 1) {
            fputs("; ", line.stream);
            write_settings(line.stream, replay_signal_weights(round));
        }
        print_wrapped(arrays[i].name, &line);
    }
    write_result(memory_file_open(&line), item);
    print_wrapped("result", &line);
}
