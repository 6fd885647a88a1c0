/* A receiver's IQ, in the files that phyctl pusch and phyctl prach read. */
#include <stdlib.h>
#include <string.h>

#include "client/cli/export/export.h"
#include "client/cli/npy.h"
#include "client/cli/replay/uplink.h"
#include "client/cli/report.h"
#include "kernels/job/uplink_input.h"

/* Every format's samples are floats exactly. */
static struct array_file iq_file(const struct capture_round *round)
{
    struct uplink_input input = uplink_input_of(&round->job);
    bool is_time = round->job.kind == PHYD_PUSCH && input.symbols == 1;
    unsigned antennas = input.layout.antennas;
    struct shape shape = is_time ? (struct shape){2, {antennas, input.count}}
                                 : (struct shape){3, {antennas, input.symbols, input.count}};
    struct array_file file = array_file_new("<c8", &shape, sizeof(struct sample));
    uplink_input_unpack(&input, round->sections[JOB_INPUT].data, (struct sample *)file.values);
    return file;
}

static int stem_length(const struct export *export)
{
    return (int)(strrchr(export->path, '.') - export->path);
}

/* Takes the object. */
static int write_keys(struct export *export, const char *ending, json_t *keys)
{
    char *text = json_dumps(keys, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    if (!text)
        out_of_memory();
    char *content = new_text("%s\n", text);
    free(text);
    json_decref(keys);
    char *path = new_text("%.*s%s", stem_length(export), export->path, ending);
    export_add(export, path, content, strlen(content));
    return output_check("--export", path, FILE_UNKNOWN);
}

static bool has_same_weights(const struct capture_round *one, const struct capture_round *other)
{
    for (unsigned role = JOB_WEIGHTS_UPLOAD; role <= JOB_WEIGHTS; role++) {
        struct capture_section a = one->sections[role], b = other->sections[role];
        if (a.bytes != b.bytes || memcmp(a.data, b.data, a.bytes) != 0)
            return false;
    }
    return !((one->job.pusch.flags ^ other->job.pusch.flags) & PHYD_PUSCH_CONJUGATE);
}

/* Of one round, unless they are those of the round before. */
static int write_weights(struct export *export, const struct export_rounds *rounds, unsigned i)
{
    const struct capture_round *round = rounds->of[i];
    if (!capture_round_has_weights(round) || (i > 0 && has_same_weights(round, rounds->of[i - 1])))
        return STATUS_OK;
    struct signal_array array = replay_weights_array(round);
    struct array_file file = export_array(&array);
    char *path = new_text("%.*s.weights%u.npy", stem_length(export), export->path, i);
    export_add(export, path, file.bytes, file.size);

    struct phyd_weights upload = capture_round_upload(round);
    char groups[64] = "";
    if (upload.group_subcarriers)
        snprintf(groups, sizeof groups, " --group-subcarriers %u --skipped-subcarriers %u",
                 upload.group_subcarriers, upload.skipped_subcarriers);
    add_sentence(export->notes,
                 "From round %u of these, the IQ needs --weights with the file that ends in "
                 "weights%u.npy%s%s%s.",
                 i, i, *groups || round->job.pusch.flags & PHYD_PUSCH_CONJUGATE ? ", and" : "",
                 groups, round->job.pusch.flags & PHYD_PUSCH_CONJUGATE ? " --conjugate" : "");
    return output_check("--export", path, FILE_NPY);
}

/* The one in a gNB's evidence, if there is any. */
static int write_occasion(struct export *export, const struct export_rounds *rounds)
{
    struct capture_round occasion;
    unsigned i = 0;
    while (i < rounds->count && !lost_occasion_of(rounds->of[i], &occasion))
        i++;
    if (i == rounds->count)
        return STATUS_OK;
    struct array_file file = iq_file(&occasion);
    char *path = new_text("%.*s.prach.npy", stem_length(export), export->path);
    export_add(export, path, file.bytes, file.size);
    add_sentence(export->notes, "Those that end in prach.npy and prach.json hold the PRACH "
                                "occasion, for phyctl prach.");
    int status = output_check("--export", path, FILE_NPY);
    if (status != STATUS_OK)
        return status;
    return write_keys(export, ".prach.json", replay_prach_occasion(&occasion.job.prach));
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
    for (unsigned i = 0; status == STATUS_OK && i < rounds.count; i++) {
        struct array_file file = iq_file(rounds.of[i]);
        status = export_piece(export, rounds.count, file.bytes, file.size);
    }
    for (unsigned i = 0; status == STATUS_OK && i < rounds.count; i++)
        status = write_weights(export, &rounds, i);
    if (status != STATUS_OK)
        return status;
    if (!replay_is_pusch(item)) {
        add_sentence(export->notes, "They hold the IQ and the occasion, for phyctl prach.");
        return write_keys(export, ".json", replay_prach_occasion(&rounds.of[0]->job.prach));
    }
    add_sentence(export->notes, "They hold each round's IQ and the grant, for phyctl pusch.");
    if (rounds.count < capture->round_count)
        add_sentence(export->notes, "Rounds with no IQ, or of another block, are left out.");
    status = write_keys(export, ".json", replay_pusch_grant(item, true));
    return status == STATUS_OK ? write_occasion(export, &rounds) : status;
}
