#include "client/cli/options.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/report.h"

enum {
    OPTION_SOCKET = FIRST_LONG_OPTION,
    OPTION_JSON,
    OPTION_LOCAL,
};

struct common_options common_options;

static error_t parse_common(int key, char *text, struct argp_state *state)
{
    switch (key) {
    case OPTION_SOCKET:
        if (!*text)
            exit(bad_input("--socket is empty, but must be the path of the daemon's socket"));
        common_options.socket = text;
        return 0;
    case OPTION_JSON:
        common_options.json = true;
        return 0;
    case 'h':
        argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp common_argp = {
    .options =
        (const struct argp_option[]){
            {"socket", OPTION_SOCKET, "PATH", 0,
             "The daemon's socket (default: $PHYD_SOCKET, else /run/phyd/0.sock)", -1},
            {"json", OPTION_JSON, NULL, 0, "Print one JSON object a line", -1},
            {NULL, 'h', NULL, OPTION_HIDDEN, NULL, -1},
            {0},
        },
    .parser = parse_common,
};

static error_t parse_local(int key, char *text, struct argp_state *state)
{
    (void)text, (void)state;
    if (key == ARGP_KEY_END && common_options.local && common_options.socket)
        exit(bad_input("--local uses no daemon: leave out it or --socket"));
    if (key != OPTION_LOCAL)
        return ARGP_ERR_UNKNOWN;
    common_options.local = true;
    return 0;
}

const struct argp local_argp = {
    .options =
        (const struct argp_option[]){
            {"local", OPTION_LOCAL, NULL, 0, "Run in this process, even if there is a daemon", -1},
            {0},
        },
    .parser = parse_local,
    .children = (const struct argp_child[]){{.argp = &common_argp}, {0}},
};

bool parse_unsigned(const char *text, uint32_t *value)
{
    bool hexadecimal = strncasecmp(text, "0x", 2) == 0;
    const char *digits = hexadecimal ? text + 2 : text;
    if (!*digits || digits[strspn(digits, hexadecimal ? "0123456789abcdefABCDEF" : "0123456789")])
        return false;
    unsigned long long number = strtoull(digits, NULL, hexadecimal ? 16 : 10);
    *value = (uint32_t)number;
    return number <= UINT32_MAX;
}

uint32_t option_number(const char *name, const char *text, uint32_t least, uint32_t most)
{
    uint32_t value;
    if (!parse_unsigned(text, &value) || value < least || value > most)
        exit(bad_input("--%s is '%s', but must be a whole number from %u to %u (decimal, or "
                       "hexadecimal after 0x)",
                       name, text, least, most));
    return value;
}

double option_real(const char *name, const char *text, double least, double most)
{
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= least && value <= most))
        exit(bad_input("--%s is '%s', but must be from %g to %g", name, text, least, most));
    return value;
}

void parse_arguments(const struct argp *argp, int argc, char **argv, void *input)
{
    if (argp_parse(argp, argc, argv, 0, NULL, input))
        exit(STATUS_BAD_INPUT);
}

void parse_no_arguments(const char *help, int argc, char **argv)
{
    const struct argp_child children[] = {{.argp = &common_argp}, {0}};
    parse_arguments(&(struct argp){.doc = help, .children = children}, argc, argv, NULL);
}
