#include <locale.h>
#include <stdlib.h>

#include "client/cli/commands.h"
#include "client/cli/file.h"
#include "client/cli/options.h"
#include "client/cli/output.h"
#include "client/cli/report.h"
#include "client/cli/status.h"
#include "client/cli/watch/series.h"
#include "proto/control.h"

enum {
    OPTION_DAEMON = FIRST_LONG_OPTION
};

struct request {
    const char *output; /* NULL for standard output */
    const char *daemon;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == 'o')
        request->output = text;
    else if (key == OPTION_DAEMON && *text)
        request->daemon = text;
    else if (key == OPTION_DAEMON)
        exit(bad_input("--daemon is empty, but must be a name that no other daemon here has"));
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

/* As libphyd finds it. */
static const char *socket_path(void)
{
    const char *path = common_options.socket ? common_options.socket : getenv("PHYD_SOCKET");
    return path && *path ? path : CONTROL_DEFAULT_SOCKET;
}

static int write_metrics(const struct request *request, const json_t *daemon)
{
    struct memory_file text;
    memory_file_open(&text);
    /* What is escaped in a label must not depend on who runs this, or a series would change. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t own = uselocale(utf8);
    series_write(&(struct exposition){.stream = text.stream, .daemon = request->daemon}, daemon);
    uselocale(own);
    if (utf8)
        freelocale(utf8);
    memory_file_close(&text);

    int status = STATUS_OK;
    if (request->output)
        status = output_write(request->output, text.bytes, text.size);
    else
        fputs(text.bytes, stdout);
    free(text.bytes);
    return status;
}

int command_metrics(int argc, char **argv)
{
    const struct argp argp = {
        .options =
            (const struct argp_option[]){
                {"output", 'o', "FILE", 0, "Replace this file in one step, instead of printing", 0},
                {"daemon", OPTION_DAEMON, "NAME", 0,
                 "The label that tells this daemon from others (default: its socket's path)", 0},
                {0}},
        .parser = parse_option,
        .doc = "Give the daemon's counters in Prometheus's text format, as for the node exporter's "
               "textfile collector.\v"
               "If the daemon can't be reached, the output is phyd_up 0 and the exit status is 3.",
        .children = (const struct argp_child[]){{.argp = &common_argp}, {0}},
    };
    struct request request = {0};
    parse_arguments(&argp, argc, argv, &request);
    if (!request.daemon)
        request.daemon = socket_path();
    if (request.output && output_check("-o", request.output, FILE_METRICS) != STATUS_OK)
        return STATUS_BAD_INPUT;

    json_t *daemon = NULL;
    int fetched = status_fetch_once(&daemon);
    int written = write_metrics(&request, daemon);
    json_decref(daemon);
    return written != STATUS_OK ? written : fetched;
}
