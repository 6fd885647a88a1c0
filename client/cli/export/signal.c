/* NumPy has no complex int16, so such an array gets a last dimension of I and Q. */
#include <string.h>

#include "client/cli/export/export.h"
#include "client/cli/npy.h"
#include "client/cli/replay/findings.h"
#include "client/cli/replay/signal.h"
#include "client/cli/report.h"

static int write_array(struct export *export, unsigned pieces, const struct signal_array *array)
{
    struct shape shape = array->shape;
    bool is_pairs = array->format == PHYD_CS16;
    if (is_pairs)
        shape.lengths[shape.rank++] = 2;
    struct array_file file = array_file_new(is_pairs ? "<i2" : "<c8", &shape, is_pairs ? 2 : 8);
    memcpy(file.values, array->section.data, array->section.bytes);
    return export_piece(export, pieces, file.bytes, file.size);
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
        status = write_array(export, pieces, &arrays[i]);
        add_sentence(export->notes, "File %u holds the %s.", i, arrays[i].name);
    }
    return status;
}
