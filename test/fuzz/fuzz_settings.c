/* What an operator types: settings in a file and as options, and times. Also the names of the
 * files that the daemon finds in its capture folder. */
#include <phyd/job.h>

#include "client/cli/moment.h"
#include "daemon/config.h"
#include "daemon/policy/scheduler.h"
#include "daemon/recorder/folder.h"
#include "proto/clock.h"
#include "test/fuzz/fuzz.h"

/* Settings. The daemon's table has every type of key. */

static void seed_files(void)
{
    fuzz_seed_text("[scheduler]\norder = priority\npriorities = du 1 , gnb,,x\n");
    fuzz_seed_text("[daemon]\nsocket = /run/a.sock\nbackend = cpu ; note\npoll_us = auto\n");
    fuzz_seed_text("\xef\xbb\xbf# note\r\n[fft]\r\n  sizes: ofdm, 12 139\r\n[recorder]\r\n"
                   "mode=all\r\ndirectory = /a#b\r\n[shadow]\r\nfailed_urgent = off\r\none_in = 0");
}

/* --socket, --backend, --device and --capture-dir, between bars. */
static void seed_options(void)
{
    fuzz_seed_text("a.sock|cpu|255|captures");
    fuzz_seed_text("/run/a.sock|auto|0|/var/a");
}

static void check_path(const char *path, size_t capacity)
{
    assert_non_null(memchr(path, '\0', capacity));
    for (; *path; path++)
        assert_true((uint8_t)*path >= ' ');
}

/* The error goes to a terminal or the journal as it is. */
static bool check_outcome(bool accepted, const struct config *config, const char *error)
{
    assert_int_equal(accepted, error[0] == '\0');
    assert_printable(error, "");
    if (!accepted)
        return false;
    check_path(config->socket, sizeof config->socket);
    check_path(config->named_folder, sizeof config->named_folder);
    unsigned priority = config_priority_of(config, "gnb");
    assert_true(priority <= (strstr(config->priorities, "gnb") ? SCHEDULER_MAX_PRIORITY : 0));
    assert_in_range(config->fft_sizes.count, 1, SETTING_MAX_ITEMS);
    assert_in_range(config->record_mode, PHYD_RECORD_OFF, PHYD_RECORD_ALL);
    assert_in_range(config->default_iterations, 1, PHYD_MAX_ITERATIONS);
    assert_true(config->cpu_workers == CONFIG_AUTO || config->cpu_workers - 1 < 256);
    return true;
}

static bool read_file(struct fuzz_input input)
{
    char error[SETTINGS_ERROR_BYTES];
    struct config config = config_defaults();
    fuzz_put_file("phyd.conf", input);
    if (!check_outcome(config_load(&config, "phyd.conf", error), &config, error)) {
        assert_ptr_equal(strstr(error, "phyd.conf:"), error);
        return false;
    }
    assert_int_equal(config.socket[0], '/');
    /* What follows one would have been dropped unseen. */
    assert_null(memchr(input.bytes, '\0', input.size));
    return true;
}

/* 1 if a pair of them is around the text, else 0. */
static size_t opening_quotes(const char *text)
{
    size_t length = strlen(text);
    return length >= 2 && (*text == '"' || *text == '\'') && text[length - 1] == *text;
}

static bool read_options(struct fuzz_input input)
{
    char *texts[4];
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        texts[i] = fuzz_text(fuzz_take_until(&input, "|"));
    struct config_sources sources = {
        .socket = texts[0], .backend = texts[1], .device = texts[2], .capture_dir = texts[3]};
    char error[SETTINGS_ERROR_BYTES] = "";
    struct config config;
    bool accepted = check_outcome(config_read(&config, &sources, error), &config, error);
    if (accepted) {
        size_t quotes = opening_quotes(sources.socket);
        assert_int_equal(strlen(config.socket), strlen(sources.socket) - 2 * quotes);
        assert_memory_equal(config.socket, sources.socket + quotes, strlen(config.socket));
        assert_int_equal(config.cuda_device,
                         strtoull(sources.device + opening_quotes(sources.device), NULL, 10));
    }
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    return accepted;
}

/* Times */

static void seed_moments(void)
{
    fuzz_seed_text("90min");
    fuzz_seed_text("2026-03-14");
    fuzz_seed_text("2026-03-14T09:30:05.120 +0100");
}

static bool read_moment(struct fuzz_input input)
{
    char *text = fuzz_text(input), printed[MOMENT_BYTES];
    uint64_t ns, again;
    bool accepted = moment_parse(text, &ns);
    free(text);
    if (accepted) {
        assert_true(ns > 0);
        assert_true(moment_parse(moment_text(ns, printed), &again));
        assert_true((ns > again ? ns - again : again - ns) <= NS_PER_MS);
    }
    return accepted;
}

/* The quota removes the files that it takes for its own, so it must know no other name. */

static void seed_names(void)
{
    fuzz_seed_text("20260314T093005.120000000Z-ok.phycap");
    fuzz_seed_text(".19700101T000000.000000001Z.phyidx.tmp");
}

static bool read_name(struct fuzz_input input)
{
    char *text = fuzz_text(input);
    struct file_id id;
    bool temporary;
    bool accepted = file_name_parse(text, &id, &temporary);
    if (accepted) {
        assert_true(id.file_class < FILE_CLASSES);
        assert_string_equal(file_name_of(id, temporary).text, text);
    }
    free(text);
    return accepted;
}

const struct fuzz_reader fuzz_readers[] = {
    {"settings_file", seed_files, read_file, 1500},
    {"options", seed_options, read_options, 1500},
    {"moment", seed_moments, read_moment, 1500},
    {"file_name", seed_names, read_name, 1500},
};
const size_t fuzz_reader_count = COUNT_OF(fuzz_readers);
