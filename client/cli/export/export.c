#include "client/cli/export/export.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/file.h"
#include "client/cli/report.h"
#include "proto/ldpc_layout.h"

static int check_path(const struct export *export, const char *path)
{
    return output_check("--export", path, file_kind_by_name(export->path));
}

int export_check(const struct export *export)
{
    if (!has_extension(export->path, ".npy") && !has_extension(export->path, ".data"))
        return bad_input("--export is '%s', but must end in .npy (NumPy) or .data (bbdev)",
                         export->path);
    return check_path(export, export->path);
}

void export_add(struct export *export, char *path, void *bytes, size_t size)
{
    export->pieces = grow_array(export->pieces, export->piece_count, sizeof *export->pieces);
    export->pieces[export->piece_count++] = (struct output_file){path, bytes, size};
    json_array_append_new(export->files, json_text(path));
}

int export_piece(struct export *export, unsigned pieces, void *bytes, size_t size)
{
    const char *dot = strrchr(export->path, '.');
    char *path = pieces == 1 ? new_text("%s", export->path)
                             : new_text("%.*s.%zu%s", (int)(dot - export->path), export->path,
                                        export->piece_count, dot);
    export_add(export, path, bytes, size);
    return pieces == 1 ? STATUS_OK : check_path(export, path);
}

int export_case(struct export *export, const struct replay_case *item)
{
    export->files = json_array();
    export->notes = json_array();
    const struct capture *capture = &item->capture;
    if (capture_is_signal(capture))
        return export_signal(export, item);
    bool has_iq = replay_is_pusch(item) || capture_family(capture) == FAMILY_PRACH;
    if (has_iq && has_extension(export->path, ".npy"))
        return export_iq(export, item);
    struct export_rounds rounds = {0};
    for (unsigned i = replay_block_start(capture); i < capture->round_count; i++)
        if (ldpc_is_decode(&capture->rounds[i].job) && capture_round_has_input(&capture->rounds[i]))
            rounds.of[rounds.count++] = &capture->rounds[i];
    if (rounds.count == 0)
        return bad_input("--export: %s holds no LLRs", item->path);

    int status = (has_extension(export->path, ".npy") ? export_npy : export_bbdev)(export, &rounds);
    if (rounds.count < capture->round_count)
        add_sentence(export->notes, "Rounds with no LLRs, or of another block, are left out.");
    return status;
}

void export_free(struct export *export)
{
    for (size_t i = 0; i < export->piece_count; i++) {
        free((void *)export->pieces[i].path);
        free((void *)export->pieces[i].bytes);
    }
    free(export->pieces);
    json_decref(export->files);
    json_decref(export->notes);
}
