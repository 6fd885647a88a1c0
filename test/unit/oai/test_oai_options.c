/* The plugins' settings. Reading them connects to nothing. */
#include <errno.h>
#include <stdio.h>

#include "client/oai/plugin.h"
#include "test/support/oai_plugin.h"

extern const char shipped_config[];

static struct options options;

/* Leaves the file as the only source. */
static void use_file(const char *text)
{
    oai_log_clear();
    oai_configure("", text);
    unsetenv("PHYD_OAI_TIMEOUT_US");
}

static struct options options_from(const char *text)
{
    use_file(text);
    struct options read;
    assert_true(options_read(&read));
    return read;
}

static void assert_refused(const char *message)
{
    assert_false(options_read(&options));
    assert_int_equal(oai_log_count(message), 1);
    assert_int_equal(oai_log_count("[PHYD]"), 1);
}

static const char every_key[] = "[plugin]\nsocket = /a/b.sock\ncell = north\ntimeout_us = 300\n"
                                "fallback = off\nthreads = 3\nharq_mib = 5\nshared_buffers = 9\n"
                                "[msg3]\nprbs = 12\nmax_mcs = 2\n";

static void reads_and_prints_every_key(void **state)
{
    (void)state;
    options = options_from(every_key);
    assert_int_equal(oai_log_count(getenv("PHYD_OAI_CONFIG")), 1);
    assert_int_equal(oai_log_count("socket /a/b.sock, cell north, timeout 300 us, fallback off, "
                                   "3 threads, 5 MiB for HARQ"),
                     1);
    assert_int_equal(oai_log_count("LLR buffers shared with phyd: up to 9"), 1);
    assert_int_equal(oai_log_count("Msg3 rule: 12 PRBs, one layer, MCS up to 2"), 1);
}

static void the_environment_overrides_every_key(void **state)
{
    (void)state;
    use_file(every_key);
    setenv("PHYD_SOCKET", "/c.sock", true);
    setenv("PHYD_OAI_CELL", "south", true);
    setenv("PHYD_OAI_TIMEOUT_US", "400", true);
    setenv("PHYD_OAI_FALLBACK", "on", true);
    setenv("PHYD_OAI_THREADS", "4", true);
    setenv("PHYD_OAI_HARQ_MIB", "6", true);
    setenv("PHYD_OAI_SHARED_BUFFERS", "off", true);
    setenv("PHYD_OAI_MSG3_PRBS", "off", true);
    setenv("PHYD_OAI_MSG3_MAX_MCS", "7", true);
    setenv("PHYD_OAI_MSG3_CAPTURE", "off", true);
    setenv("PHYD_OAI_MSG3_CAPTURES_PER_MINUTE", "8", true);
    setenv("PHYD_OAI_FRONT_END_RECEIVE", "on", true);
    setenv("PHYD_OAI_FRONT_END_TRANSMIT", "off", true);
    setenv("PHYD_OAI_PUSCH", "on", true);
    setenv("PHYD_OAI_PRACH", "off", true);
    assert_true(options_read(&options));
    assert_true(!options.capture && options.captures_per_minute == 8 && options.receive_fft == 1 &&
                !options.transmit_fft && options.pusch && !options.prach);
    assert_int_equal(oai_log_count("socket /c.sock, cell south, timeout 400 us, fallback on, "
                                   "4 threads, 6 MiB for HARQ"),
                     1);
    assert_int_equal(oai_log_count("Msg3 rule: off"), 1);
    assert_int_equal(options.msg3_max_mcs, 7);
    assert_int_equal(options.shared_buffers, 0);
}

static void an_empty_variable_overrides_nothing(void **state)
{
    (void)state;
    use_file(every_key);
    setenv("PHYD_OAI_CELL", "", true);
    assert_true(options_read(&options));
    assert_string_equal(options.cell, "north");
}

static void reads_files_as_people_save_them(void **state)
{
    (void)state;
    static const char *const files[] = {
        "[plugin]\r\ncell = north\r\n\r\n[msg3]\r\nprbs = 12\r\n",
        "\xef\xbb\xbf[plugin]\r\ncell = north\r\n[msg3]\r\nprbs = 12",
        "\xef\xbb\xbf# ours\n[plugin]\ncell = north\n[msg3]\nprbs = 12\n",
        "[msg3]\n\tprbs=12 # min_grant_prb\n[plugin]\n  cell = north \t\n\n",
    };
    struct options clean = options_from("[plugin]\ncell = north\n[msg3]\nprbs = 12\n");
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        options = options_from(files[i]);
        assert_memory_equal(&options, &clean, sizeof options);
    }
}

static void a_bad_file_gets_its_line_and_the_remedy(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"[plugin]\ntimeout_us = 2ms\n", ":2: timeout_us is '2ms', but must be a whole number"},
        {"[plugin]\ntimeout_us = 0\n", "from 1 to 600000000"},
        {"[plugin]\n\nfallback = yes\n", ":3: fallback is 'yes', but must be on or off"},
        {"[plugin]\nthreads = 65\n", "from 1 to 64"},
        {"[plugin]\nsocket = phyd.sock\n", "must be an absolute path"},
        {"[plugin]\nprbs = 8\n", "prbs belongs under [msg3]"},
        {"[plugin]\ntimeout = 8\n", "unknown key 'timeout'"},
        {"[msg3]\nprbs = 276\n", "must be off or a whole number from 1 to 275"},
        {"[plugin]\rcell = a\r", "save the file with LF or CRLF"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        use_file(cases[i][0]);
        assert_refused(cases[i][1]);
    }
}

static void a_bad_variable_is_named(void **state)
{
    (void)state;
    use_file("");
    setenv("PHYD_OAI_THREADS", "-1", true);
    assert_refused("PHYD_OAI_THREADS: threads is '-1', but must be");

    use_file("");
    setenv("PHYD_OAI_CELL", "north\r", true);
    assert_refused("PHYD_OAI_CELL: cell has a control character at byte 6");

    use_file("");
    setenv("PHYD_OAI_CONFIG", "/dev/null/oai.conf", true);
    assert_refused("can't read /dev/null/oai.conf");
}

static void the_shipped_file_shows_every_default(void **state)
{
    (void)state;
    for (const struct setting *key = options_keys; key->name; key++) {
        char line[64];
        snprintf(line, sizeof line, "\n#%s = ", key->name);
        assert_contains(shipped_config, line);
    }
    for (const struct options_override *entry = options_overrides; entry->variable; entry++)
        assert_contains(shipped_config, entry->variable);

    char *text = strdup(shipped_config);
    for (char *hash = text; (hash = strstr(hash, "\n#")); hash++)
        if (hash[2] != ' ')
            hash[1] = ' ';
    static char softmodem[] = "nr-softmodem";
    program_invocation_short_name = softmodem;
    struct options defaults = options_from("");
    options = options_from(text);
    assert_memory_equal(&options, &defaults, sizeof options);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_and_prints_every_key),
        cmocka_unit_test(the_environment_overrides_every_key),
        cmocka_unit_test(an_empty_variable_overrides_nothing),
        cmocka_unit_test(reads_files_as_people_save_them),
        cmocka_unit_test(a_bad_file_gets_its_line_and_the_remedy),
        cmocka_unit_test(a_bad_variable_is_named),
        cmocka_unit_test(the_shipped_file_shows_every_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
