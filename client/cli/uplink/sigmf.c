#include "client/cli/uplink/sigmf.h"

#include <phyd/job.h>
#include <string.h>

#include "client/cli/fields.h"
#include "client/cli/uplink/keys.h"

#define META ".sigmf-meta"
#define DATA ".sigmf-data"

bool sigmf_is_named(const char *path)
{
    return has_extension(path, META) || has_extension(path, DATA);
}

static int read_global(const struct key_file *global, struct sigmf *recording)
{
    static const char *const types[] = {"ci8",     "ci16_le", "ci16_be", "ci32_le", "ci32_be",
                                        "cf32_le", "cf32_be", "cf64_le", "cf64_be"};
    unsigned type = 0;
    const struct key_row rows[] = {
        {"core:datatype", .is_required = true, KEY_CHOICE(type, types)},
        {"core:num_channels", KEY_NUMBER(recording->channels, 1, PHYD_MAX_ANTENNAS)},
        {0}};
    int status = keys_read(global, rows, (const char *[]){"*", NULL}, 0, 1);
    const char *name = types[type];
    recording->numbers = (struct npy){.kind = name[1] == 'f' ? NPY_FLOAT : NPY_SIGNED,
                                      .number_bytes = (unsigned)strtoul(name + 2, NULL, 10) / 8,
                                      .big_endian = has_extension(name, "_be")};
    recording->sample_rate_hz =
        json_number_value(json_object_get(global->object, "core:sample_rate"));
    if (status == STATUS_OK && keys_has(global, "core:dataset"))
        return bad_input("%s has core:dataset, but the samples must be alone in a " DATA " file",
                         global->path);
    return status;
}

int sigmf_read(const char *path, struct sigmf *recording)
{
    int stem = (int)(strlen(path) - strlen(META));
    *recording = (struct sigmf){.data_path = new_text("%.*s" DATA, stem, path), .channels = 1};
    char *meta_path = new_text("%.*s" META, stem, path);
    struct key_file meta;
    int status = keys_load(meta_path, &meta);
    if (status == STATUS_OK)
        status = read_global(
            &(struct key_file){.path = meta_path, .object = json_object_get(meta.object, "global")},
            recording);
    json_decref(meta.object);
    free(meta_path);
    return status;
}
