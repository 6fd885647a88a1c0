#include "client/cli/replay/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "client/cli/file.h"
#include "client/cli/file_kind.h"
#include "client/cli/report.h"

/* A capture that can't be read stays, to be refused in its turn. */
static bool is_filtered_out(const char *path, const struct replay_filter *filter)
{
    if (!filter->client && !filter->since_ns)
        return false;
    char error[CAPTURE_ERROR_BYTES];
    struct replay_case *item = replay_case_of_capture(path, error);
    if (!item)
        return false;
    bool out = (filter->client && strcmp(filter->client, item->capture.header.client) != 0) ||
               replay_last_round(&item->capture)->accepted.wall_ns < filter->since_ns;
    replay_case_free(item);
    return out;
}

static void append(struct replay_inputs *inputs, struct replay_input input, const char *path)
{
    inputs->items = grow_array(inputs->items, inputs->count, sizeof input);
    input.path = new_text("%s", path);
    inputs->items[inputs->count++] = input;
}

bool replay_is_index(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && file_kind_of(path) == FILE_INDEX;
}

static void add_file(struct replay_inputs *inputs, const char *path, bool listed,
                     const struct replay_filter *filter)
{
    if (!listed && replay_is_index(path))
        return;
    bool has_name =
        has_extension(path, CAPTURE_SUFFIX) || has_extension(path, CAPTURE_DRAFT_SUFFIX);
    enum file_kind kind = has_name ? FILE_CAPTURE : file_kind_of(path);
    if (kind != FILE_CAPTURE) {
        if (has_extension(path, ".data"))
            append(inputs, (struct replay_input){.kind = REPLAY_BBDEV}, path);
        else if (!listed)
            append(inputs,
                   (struct replay_input){.kind = kind == FILE_LOG ? REPLAY_LOG : REPLAY_BBDEV},
                   path);
    } else if (is_filtered_out(path, filter)) {
        inputs->filtered++;
    } else {
        append(inputs, (struct replay_input){.kind = REPLAY_CAPTURE, .listed = listed}, path);
    }
}

static int is_finished_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && !has_extension(entry->d_name, ".tmp");
}

static void add_folder(struct replay_inputs *inputs, const char *folder,
                       const struct replay_filter *filter)
{
    unsigned before = inputs->count + inputs->filtered;
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_finished_file, versionsort);
    int error = count < 0 ? errno : 0;

    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char *path = new_text("%s%s%s", folder, separator, entries[i]->d_name);
        add_file(inputs, path, true, filter);
        free(path);
        free(entries[i]);
    }
    free(entries);
    if (inputs->count + inputs->filtered == before)
        append(inputs, (struct replay_input){.kind = REPLAY_BAD_FOLDER, .error = error}, folder);
}

void replay_inputs_add(struct replay_inputs *inputs, const char *path,
                       const struct replay_filter *filter)
{
    struct stat info;
    if (stat(path, &info) == 0 && S_ISDIR(info.st_mode))
        add_folder(inputs, path, filter);
    else
        add_file(inputs, path, false, filter);
}

bool replay_inputs_have(const struct replay_inputs *inputs, enum replay_input_kind kind)
{
    for (unsigned i = 0; i < inputs->count; i++)
        if (inputs->items[i].kind == kind)
            return true;
    return false;
}

void replay_inputs_free(struct replay_inputs *inputs)
{
    for (unsigned i = 0; i < inputs->count; i++)
        free(inputs->items[i].path);
    free(inputs->items);
}
