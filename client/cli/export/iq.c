/* A receiver's IQ, in the files that phyctl pusch and phyctl prach read. */
#include <stdlib.h>
#include <string.h>

#include "client/cli/export/export.h"
#include "client/cli/npy.h"
#include "client/cli/replay/uplink.h"
#include "client/cli/report.h"
#include "kernels/job/uplink_input.h"

/* Every format's samples are floats exactly. */
static int write_iq(struct export *export, unsigned pieces, const struct capture_round *round)
{
    struct uplink_input input = uplink_input_of(&round->job);
    bool is_time = round->job.kind == PHYD_PUSCH && input.symbols == 1;
    unsigned antennas = input.layout.antennas;
    struct shape shape = is_time ? (struct shape){2, {antennas, input.count}}
                                 : (struct shape){3, {antennas, input.symbols, input.count}};
    struct array_file file = array_file_new("<c8", &shape, sizeof(struct sample));
    uplink_input_unpack(&input, round->sections[JOB_INPUT].data, (struct sample *)file.values);
    return export_piece(export, pieces, file.bytes, file.size);
}

/* Takes the object. */
static int write_keys(struct export *export, json_t *keys)
{
    char *text = json_dumps(keys, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    if (!text)
        out_of_memory();
    char *content = new_text("%s\n", text);
    free(text);
    json_decref(keys);
    char *path =
        new_text("%.*s.json", (int)(strrchr(export->path, '.') - export->path), export->path);
    export_add(export, path, content, strlen(content));
    return output_check("--export", path, FILE_UNKNOWN);
}

int export_iq(struct export *export, const struct replay_case *item)
{
    const struct capture *capture = replay_submitted(item);
    struct export_rounds rounds = {0};
    for (unsigned i = replay_block_start(&item->capture); i < capture->round_count; i++)
        if (capture_round_has_input(&capture->rounds[i]))
            rounds.of[rounds.count++] = &capture->rounds[i];
    if (rounds.count == 0)
        return bad_input("--export: %s holds no IQ", item->path);

    int status = STATUS_OK;
    for (unsigned i = 0; status == STATUS_OK && i < rounds.count; i++)
        status = write_iq(export, rounds.count, rounds.of[i]);
    if (status != STATUS_OK)
        return status;
    if (!replay_is_pusch(item)) {
        add_sentence(export->notes, "They hold the IQ and the occasion, for phyctl prach.");
        return write_keys(export, replay_prach_occasion(&rounds.of[0]->job.prach));
    }
    add_sentence(export->notes, "They hold each round's IQ and the grant, for phyctl pusch.");
    if (rounds.count < capture->round_count)
        add_sentence(export->notes, "Rounds with no IQ, or of another block, are left out.");
    return write_keys(export, replay_pusch_grant(item, true));
}
