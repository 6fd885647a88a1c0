#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/commands.h"
#include "client/cli/options.h"
#include "client/cli/report.h"
#include "client/cli/status.h"

enum {
    OPTION_FLUSH = FIRST_LONG_OPTION
};

struct request {
    enum phyd_record_mode mode;
    unsigned flags;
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

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == OPTION_FLUSH)
        request->flags |= PHYD_RECORD_FLUSH;
    else if (key == ARGP_KEY_ARG && state->arg_num == 0)
        request->mode = mode_named(text);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static int change(struct session *session, const struct request *request)
{
    int error = phyd_daemon_record(session->connection, request->mode, request->flags);
    if (error == -ENOTCONN)
        return no_daemon("%s", phyd_error());
    return error ? check_failed("%s", phyd_error()) : STATUS_OK;
}

static int show(struct session *session)
{
    json_t *daemon;
    int status = status_fetch(session, &daemon);
    if (status != STATUS_OK)
        return status;
    json_t *recorder = json_object_get(daemon, "recorder");
    if (!recorder)
        status = check_failed("this daemon has no recorder (restart it from this release)");
    else if (common_options.json)
        print_json(json_incref(recorder));
    else
        status_print_recorder(daemon);
    json_decref(daemon);
    return status;
}

int command_record(int argc, char **argv)
{
    const struct argp argp = {
        .options = (const struct argp_option[]){{"flush", OPTION_FLUSH, NULL, 0,
                                                 "Close open HARQ chains, and wait until their "
                                                 "captures and the index are on the disk",
                                                 0},
                                                {0}},
        .parser = parse_option,
        .args_doc = "[off|urgent|failures|all]",
        .doc = "Show the flight recorder, or set what it captures until the daemon ends: nothing, "
               "urgent jobs that fail or are late, all jobs that do, or all jobs.\v"
               "A change or a flush needs root or the daemon's user.",
        .children = (const struct argp_child[]){{.argp = &common_argp}, {0}},
    };
    struct request request = {PHYD_RECORD_UNCHANGED, 0};
    parse_arguments(&argp, argc, argv, &request);

    /* A flush may wait for a slow disk, for longer than a connection's usual patience. */
    struct phyd_options options = {.timeout_ms =
                                       request.flags ? SESSION_PATIENCE_SECONDS * 1000 : 0};
    struct session session;
    if (!session_connect(&session, options, 0))
        return no_daemon("%s", phyd_error());
    int status = STATUS_OK;
    if (request.mode != PHYD_RECORD_UNCHANGED || request.flags)
        status = change(&session, &request);
    if (status == STATUS_OK)
        status = show(&session);
    session_close(&session);
    return status;
}
