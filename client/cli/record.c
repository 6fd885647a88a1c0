#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/commands.h"
#include "client/cli/options.h"
#include "client/cli/report.h"
#include "client/cli/status.h"

static const struct command_help help = {
    .usage = "[off|urgent|failures|all]",
    .text = "Show the flight recorder, or set what it captures until the daemon ends: nothing, "
            "urgent jobs that fail or are late, all jobs that do, or all jobs.\v"
            "A change or a flush needs root or the daemon's user.",
};

static enum phyd_record_mode mode_named(const char *name)
{
    static const char *const names[] = {[PHYD_RECORD_OFF] = "off",
                                        [PHYD_RECORD_URGENT] = "urgent",
                                        [PHYD_RECORD_FAILURES] = "failures",
                                        [PHYD_RECORD_ALL] = "all"};
    for (enum phyd_record_mode mode = PHYD_RECORD_OFF; mode <= PHYD_RECORD_ALL; mode++)
        if (strcmp(names[mode], name) == 0)
            return mode;
    exit(bad_input("there is no mode '%s' (use off, urgent, failures or all)", name));
}

static int change(struct session *session, enum phyd_record_mode mode, unsigned flags)
{
    int error = phyd_daemon_record(session->connection, mode, flags);
    if (error == -ENOTCONN)
        return no_daemon("%s", phyd_error());
    return error ? check_failed("%s", phyd_error()) : STATUS_OK;
}

int command_record(int argc, char **argv)
{
    unsigned flags = 0;
    options_add((struct option_row[]){
        {"flush", NULL,
         "Close open HARQ chains, and wait until their captures and the index are on the disk",
         TO_BITS(flags, PHYD_RECORD_FLUSH)},
        {0}});
    struct arguments modes = options_parse(&help, argc, argv);
    enum phyd_record_mode mode = modes.count ? mode_named(modes.at[0]) : PHYD_RECORD_UNCHANGED;
    if (modes.count > 1)
        return bad_input("there are two modes, %s and %s: give one", modes.at[0], modes.at[1]);

    /* A flush may wait for a slow disk, for longer than a connection's usual patience. */
    struct phyd_options options = {.timeout_ms = flags ? SESSION_PATIENCE_SECONDS * 1000 : 0};
    struct session session;
    if (!session_connect(&session, options, 0))
        return no_daemon("%s", phyd_error());
    if (mode != PHYD_RECORD_UNCHANGED || flags)
        exit_unless_ok(change(&session, mode, flags));

    json_t *daemon;
    exit_unless_ok(status_fetch(&session, &daemon));
    if (common_options.json)
        print_json(json_incref(json_object_get(daemon, "recorder")));
    else
        status_print_recorder(daemon);
    json_decref(daemon);
    session_close(&session);
    return STATUS_OK;
}
