/* LLRs exactly as the decoder got them, or a job's complex samples, as NumPy arrays. */
#include <string.h>

#include "client/cli/export/export.h"
#include "client/cli/npy.h"
#include "client/cli/replay/signal.h"
#include "client/cli/report.h"

/* One round is a vector, and several are the rows of a matrix. */
static int write_llrs(struct export *export, unsigned pieces,
                      const struct capture_round *const *rounds, unsigned count)
{
    const struct phyd_ldpc *ldpc = &rounds[0]->job.ldpc;
    struct shape shape = count == 1 ? (struct shape){1, {ldpc->coded_bits}}
                                    : (struct shape){2, {count, ldpc->coded_bits}};
    bool is_wide = ldpc->llr_format == PHYD_LLR_I16;
    struct array_file file = array_file_new(is_wide ? "<i2" : "|i1", &shape, is_wide ? 2 : 1);
    uint8_t *row = file.values;
    for (unsigned i = 0; i < count; i++)
        row =
            mempcpy(row, rounds[i]->sections[JOB_INPUT].data, rounds[i]->sections[JOB_INPUT].bytes);
    return export_piece(export, pieces, file.bytes, file.size);
}

int export_npy(struct export *export, const struct export_rounds *rounds)
{
    const struct phyd_ldpc *first = &rounds->of[0]->job.ldpc;
    bool alike = true, weighed = false;
    for (unsigned i = 0; i < rounds->count; i++) {
        const struct phyd_ldpc *ldpc = &rounds->of[i]->job.ldpc;
        alike &= ldpc->coded_bits == first->coded_bits && ldpc->llr_format == first->llr_format;
        weighed |= ldpc->gain != first->gain;
    }
    add_sentence(export->notes, "The LLRs are exact, with a %s for each round.",
                 alike && rounds->count > 1 ? "row" : "file");
    if (weighed)
        add_sentence(export->notes, "The rounds' gains differ, and are not applied.");
    if (rounds->of[0]->sections[JOB_SOFT_IN].data)
        add_sentence(export->notes, "The soft bits that came with the job are left out.");
    if (alike)
        return write_llrs(export, 1, rounds->of, rounds->count);

    int status = STATUS_OK;
    for (unsigned i = 0; status == STATUS_OK && i < rounds->count; i++)
        status = write_llrs(export, rounds->count, &rounds->of[i], 1);
    return status;
}

struct array_file export_array(const struct signal_array *array)
{
    struct shape shape = array->shape;
    bool is_pairs = array->format == PHYD_CS16;
    if (is_pairs)
        shape.lengths[shape.rank++] = 2;
    struct array_file file = array_file_new(is_pairs ? "<i2" : "<c8", &shape, is_pairs ? 2 : 8);
    memcpy(file.values, array->section.data, array->section.bytes);
    return file;
}

int export_signal(struct export *export, const struct replay_case *item)
{
    const struct capture_round *round = &item->capture.rounds[0];
    if (!has_extension(export->path, ".npy"))
        return bad_input("--export is '%s', but bbdev has no form for the %s job in %s (name a "
                         ".npy file)",
                         export->path, replay_job_name(&round->job), item->path);

    struct signal_array arrays[SIGNAL_ARRAYS];
    unsigned pieces = 0;
    for (unsigned i = 0, count = replay_signal_arrays(round, arrays); i < count; i++)
        if (arrays[i].section.data)
            arrays[pieces++] = arrays[i];
    if (pieces == 0)
        return bad_input("--export: %s holds no samples", item->path);

    int status = STATUS_OK;
    for (unsigned i = 0; status == STATUS_OK && i < pieces; i++) {
        struct array_file file = export_array(&arrays[i]);
        status = export_piece(export, pieces, file.bytes, file.size);
        add_sentence(export->notes, "File %u holds the %s.", i, arrays[i].name);
    }
    return status;
}
