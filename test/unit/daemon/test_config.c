#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/config.h"
#include "daemon/fft_sizes.h"
#include "kernels/ldpc/cpu.h"
#include "test/support/probe.h"

/* systemd/phyd.conf, put here by the build. */
extern const char shipped_config[];

static struct config config;
static char error[SETTINGS_ERROR_BYTES];

static bool load_bytes(const char *text, size_t bytes)
{
    char path[] = "/tmp/phyd-test-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, text, bytes), bytes);
    close(fd);
    bool loaded = config_load(&config, path, error);
    unlink(path);
    if (!loaded)
        assert_contains(error, path);
    return loaded;
}

static bool load(const char *text)
{
    config = config_defaults();
    return load_bytes(text, strlen(text));
}

static void reads_every_key(void **state)
{
    (void)state;
    assert_true(load("[daemon]\nsocket = /run/a#b.sock\nbackend = cuda\npoll_us = 0\n"
                     "[cuda]\ndevice = 1\nwatchdog_ms = 2\n"
                     "[cpu]\nworkers = 3\nkernels = portable\n"
                     "[harq]\nmemory_mib = 4\nclient_quota_mib = 5\nexpiry_ms = 6\n"
                     "[ldpc]\ndefault_iterations = 7\n"
                     "[limits]\nclients = 8\nclient_queues = 9\nclient_arena_mib = 10\n"
                     "deferred_arena_mib = 11\nhello_timeout_ms = 12\n"
                     "[weights]\nmemory_mib = 13\nclient_quota_mib = 14\n"
                     "[channel]\nmemory_mib = 15\n[cuda]\nurgent_multiprocessors = 16\n"));
    assert_string_equal(config.socket, "/run/a#b.sock");
    assert_int_equal(config.backend, PHYD_BACKEND_CUDA);
    assert_int_equal(config.cpu_kernels, ISA_PORTABLE);
    const unsigned numbers[] = {
        config.poll_us,
        config.cuda_device,
        config.watchdog_ms,
        config.cpu_workers,
        config.harq_mib,
        config.harq_quota_mib,
        config.harq_expiry_ms,
        config.default_iterations,
        config.max_clients,
        config.max_client_queues,
        config.max_client_arena_mib,
        config.max_deferred_arena_mib,
        config.hello_timeout_ms,
        config.weights_mib,
        config.weights_quota_mib,
        config.channel_mib,
        config.urgent_multiprocessors,
    };
    for (unsigned i = 0; i < COUNT_OF(numbers); i++)
        assert_int_equal(numbers[i], i);
}

static void reads_files_as_people_save_them(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "\xef\xbb\xbf[cpu]\r\nworkers = 3\r\nkernels = avx2\r\n",
        "\xef\xbb\xbf# a comment\n[cpu]\nworkers=3\nkernels=avx2",
        "  [cpu]\n\tworkers = 3\n\n    kernels = avx2   \n",
        "[cpu] # threads\nworkers = 3 # of 8\n; or 4\nkernels = avx2 ; fastest\n",
        "[cpu]\nworkers = 03\n[harq]\n[cpu]\nkernels: avx2\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_true(load(texts[i]));
        assert_int_equal(config.cpu_workers, 3);
        assert_int_equal(config.cpu_kernels, ISA_AVX2);
    }
}

static void names_the_line_the_value_and_the_remedy(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[cpu]\n\nthreads = 4\n",
         ":3: unknown key 'threads' in [cpu]; the keys there are: workers kernels"},
        {"[gpu]\nindex = 0\n",
         ":2: unknown key 'index' in [gpu]; the sections are: [daemon] [scheduler]"},
        {"workers = 4\n", ":1: workers belongs under [cpu]"},
        {"[cpu]\nworkers = 0\n",
         ":2: workers is '0', but must be auto or a whole number from 1 to 256"},
        {"[daemon]\nbackend = gpu\n", ":2: backend is 'gpu', but must be auto or cuda or cpu"},
        {"[daemon]\nbackend = 0\n", ":2: backend is '0'"},
        {"[harq]\nmemory_mib = 1G\n", ":2: memory_mib is '1G'"},
        {"[harq]\nexpiry_ms = 2,000\n", ":2: expiry_ms is '2,000'"},
        {"[cuda]\ndevice =\n", ":2: device is ''"},
        {"[cuda]\ndevice = -0\n", ":2: device is '-0'"},
        {"[cuda]\ndevice = 18446744073709551617\n", ":2: device is '18446744073709551617'"},
        {"[ldpc]\ndefault_iterations = 51\n", "from 1 to 50"},
        {"[daemon]\nsocket = \"run/a\"\n", ":2: socket is 'run/a', but must be an absolute path"},
        {"[cpu]\nworkers = 1\nworkers = 2\n", ":3: workers is already set on line 2"},
        {"[cpu]\nworkers 4\nkernels = none\n", ":2: expected [section], key = value"},
        {"# site\r[cpu]\rworkers = 4\r", ":1: lines end in a bare CR"},
        {"[fft]\nsizes = ofdm, 98305\n",
         ":2: sizes is '98305', but must be ofdm or prach or "
         "transform-precoding or none or a whole number from 1 to 98304"},
        {"[fft]\nsizes = 128;256\n", ":2: sizes is '128;256'"},
        {"[fft]\nsizes = ,\n", ":2: sizes is ''"},
        {"[realtime]\nworker_cpus = 0-1\n",
         ":2: worker_cpus is '0-1', but must be any or a whole number from 0 to 1023; to give "
         "several, list each one, separated by commas"},
        {"[weights]\nmemory_mib = 0\n", ":2: memory_mib is '0'"},
        {"[cpu\n", ":1: expected [section]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(load(cases[i][0]));
        assert_contains(error, cases[i][1]);
    }
}

static void quotes_around_a_value_are_no_part_of_it(void **state)
{
    (void)state;
    assert_true(load("[scheduler]\npriorities = \"macro-cell, b\" # first\norder = 'priority'\n"
                     "[daemon]\nsocket = '/home/José's/du#1.sock'\n"
                     "[cpu]\nworkers = \"3\"\r\n[fft]\nsizes = \"12, 24\"\n"));
    assert_string_equal(config.priorities, "macro-cell, b");
    assert_string_equal(config.socket, "/home/José's/du#1.sock");
    assert_int_equal(config.cpu_workers, 3);
    assert_int_equal(config.fft_sizes.count, 2);
    assert_true(config_read(&config, &(struct config_sources){.socket = "\"a.sock\""}, error));
    assert_string_equal(config.socket, "a.sock");
    assert_true(config_read(&config, &(struct config_sources){.socket = "C#/run #2;"}, error));
    assert_string_equal(config.socket, "C#/run #2;");
}

static void other_quotes_and_comments_never_become_part_of_a_name(void **state)
{
    (void)state;
    static const char *const values[] = {
        "\"/a",     "/a'",      "\"/a'",      "\"/a\", \"b\"", "'/a', 'b'",  "/a, 'b', c",
        "“/a”",     "‘/a’",     "„/a“",       "«/a»",          "`/a`",       "\"/a\";",
        "/a;",      "/a;note",  "/a# note",   "/a // note",    "/a /* b */", "\"/a #1\"",
        "[\"/a\"]", "/a\u00a0", "\x93/a\x94", "\"\"",          "\""};
    static const char *const keys[] = {"[scheduler]\npriorities", "[recorder]\ndirectory"};
    for (size_t i = 0; i < COUNT_OF(values) * COUNT_OF(keys); i++) {
        char text[128];
        snprintf(text, sizeof text, "%s = %s\n", keys[i % 2], values[i / 2]);
        if (load(text))
            fail_msg("accepted %s", text);
        const char *key = i % 2 ? ":2: directory " : ":2: priorities ";
        assert_contains(error, key);
    }
    assert_false(load("[scheduler]\npriorities = \"macro-cell\";\n"));
    assert_contains(error, "priorities is '\"macro-cell\";', but must have no quote");
}

static unsigned sizes_of_list(const char *list, unsigned sizes[MAX_FFT_SIZES])
{
    char text[256];
    snprintf(text, sizeof text, "[fft]\nsizes = %s\n", list);
    return load(text) ? fft_sizes_expand(&config.fft_sizes, sizes) : UINT_MAX;
}

static void transform_sizes_are_numbers_and_sets(void **state)
{
    (void)state;
    static const unsigned expected[] = {6144, 139, 571, 839, 1151, 1};
    unsigned sizes[MAX_FFT_SIZES] = {0};
    assert_int_equal(sizes_of_list("6144,prach\t839 , 1, # for tests", sizes), COUNT_OF(expected));
    assert_memory_equal(sizes, expected, sizeof expected);
    assert_int_equal(sizes_of_list("none", sizes), 0);
    assert_int_equal(sizes_of_list("ofdm", sizes), 8);
    assert_int_equal(sizes_of_list("transform-precoding", sizes), 53);
    assert_int_equal(sizes[52], 3240);

    char list[200] = "ofdm prach transform-precoding";
    for (unsigned i = 3; i < SETTING_MAX_ITEMS; i++)
        snprintf(list + strlen(list), sizeof list - strlen(list), " %u", 2 * i + 1);
    /* 1536 and 3072 are in two sets. */
    assert_int_equal(sizes_of_list(list, sizes), 8 + 4 + 53 - 2 + SETTING_MAX_ITEMS - 3);
    snprintf(list + strlen(list), sizeof list - strlen(list), " 2");
    assert_int_equal(sizes_of_list(list, sizes), UINT_MAX);
    assert_contains(error, ":2: sizes has more than 48 items");
}

static void a_long_comment_is_fine_but_not_a_long_value(void **state)
{
    (void)state;
    char text[1024];
    snprintf(text, sizeof text, "# %0900d\n[cpu]\nworkers = 3\n", 0);
    assert_true(load(text));
    snprintf(text, sizeof text, "[cpu]\nworkers = %0900d\n", 3);
    assert_false(load(text));
    assert_contains(error, ":2: this line is too long");
    snprintf(text, sizeof text, "[daemon]\nsocket = /%0107d\n", 0);
    assert_false(load(text));
    assert_contains(error, ":2: socket has 108 bytes");
}

static void refuses_what_is_not_a_text_file(void **state)
{
    (void)state;
    static const char utf16[] = "\xff\xfe[\0c\0p\0u\0]\0\n\0";
    assert_false(load_bytes(utf16, sizeof utf16 - 1));
    assert_contains(error, "not UTF-8");
    assert_false(config_load(&config, "/", error));
    assert_contains(error, "can't read /: Is a directory");
    assert_false(config_load(&config, "/nonexistent/phyd.conf", error));
    assert_contains(error, "No such file");
}

static void the_shipped_file_shows_every_default(void **state)
{
    (void)state;
    char *text = strdup(shipped_config);
    for (char *hash = text; (hash = strstr(hash, "\n#")); hash++)
        if (hash[2] != ' ')
            hash[1] = ' ';
    /* The folder's default depends on the environment, and so is no line of the file. */
    memset(&config, 0, sizeof config);
    memset(&config.backend, 0x55,
           offsetof(struct config, named_folder) - offsetof(struct config, backend));
    assert_true(load_bytes(text, strlen(text)));
    struct config defaults = config_defaults();
    assert_memory_equal(&config, &defaults, sizeof config);
    free(text);
}

static void priorities_follow_the_list_of_names(void **state)
{
    (void)state;
    assert_true(load("[scheduler]\npriorities = cell a ,cell,, b,cell,\n"));
    assert_int_equal(config_priority_of(&config, "cell a"), 16);
    assert_int_equal(config_priority_of(&config, "cell"), 15);
    assert_int_equal(config_priority_of(&config, "b"), 13);
    assert_int_equal(config_priority_of(&config, "cel"), 0);
    assert_int_equal(config_priority_of(&config, ""), 0);

    assert_true(load("[scheduler]\npriorities = a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p\n"));
    assert_int_equal(config_priority_of(&config, "p"), 1);
    assert_false(load("[scheduler]\npriorities = a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q\n"));
    assert_contains(error, "has 17 names, but may have 16");
}

static void write_file(char *path_template, const char *text)
{
    int fd = mkstemp(path_template);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    close(fd);
}

static void each_source_overrides_those_before_it(void **state)
{
    (void)state;
    char common[] = "/tmp/phyd-test-XXXXXX", instance[] = "/tmp/phyd-test-XXXXXX";
    write_file(common, "[cuda]\ndevice = 1\nwatchdog_ms = 1\n[cpu]\nworkers = 1\n");
    write_file(instance, "[cuda]\ndevice = 2\nwatchdog_ms = 2\n");
    struct config_sources sources = {.file = common, .instance_file = instance, .device = "3"};
    assert_true(config_read(&config, &sources, error));
    assert_int_equal(config.cpu_workers, 1);
    assert_int_equal(config.watchdog_ms, 2);
    assert_int_equal(config.cuda_device, 3);

    unlink(instance);
    assert_true(config_read(&config, &sources, error));
    assert_int_equal(config.watchdog_ms, 1);
    assert_int_equal(symlink("/nonexistent", instance), 0);
    assert_false(config_read(&config, &sources, error));
    assert_contains(error, instance);
    unlink(instance);
    unlink(common);
    assert_false(config_read(&config, &sources, error));
}

static void a_reload_finds_each_changed_key_and_takes_only_some(void **state)
{
    (void)state;
    assert_true(load("[daemon]\nsocket = /run/phyd/0\n[fft]\nsizes = ofdm\n"
                     "[limits]\nqueues = 5\nclients = 64\n[recorder]\ndirectory = /a\n"));
    struct config running = config_defaults(), expected = running;
    expected.max_queues = 5;
    const struct setting *key = NULL;
    static const char *const changed[] = {"socket", "sizes", "queues", "directory"};
    for (size_t i = 0; i < COUNT_OF(changed); i++) {
        key = config_next_difference(&running, &config, key);
        assert_string_equal(key->name, changed[i]);
        assert_int_equal(config_reload_key(&running, &config, key), i == 2);
    }
    assert_null(config_next_difference(&running, &config, key));
    assert_null(config_next_difference(&running, &expected, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_key),
        cmocka_unit_test(reads_files_as_people_save_them),
        cmocka_unit_test(names_the_line_the_value_and_the_remedy),
        cmocka_unit_test(quotes_around_a_value_are_no_part_of_it),
        cmocka_unit_test(other_quotes_and_comments_never_become_part_of_a_name),
        cmocka_unit_test(transform_sizes_are_numbers_and_sets),
        cmocka_unit_test(a_long_comment_is_fine_but_not_a_long_value),
        cmocka_unit_test(refuses_what_is_not_a_text_file),
        cmocka_unit_test(the_shipped_file_shows_every_default),
        cmocka_unit_test(priorities_follow_the_list_of_names),
        cmocka_unit_test(each_source_overrides_those_before_it),
        cmocka_unit_test(a_reload_finds_each_changed_key_and_takes_only_some),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
