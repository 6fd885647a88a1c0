#include "client/cli/options.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/report.h"

enum {
    OPTION_SOCKET = FIRST_LONG_OPTION,
    OPTION_JSON,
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

/* Values */

/* Integers are little-endian, so the field's bytes are the value's first. */
static void store(const struct option_row *row, uint64_t value)
{
    memcpy(row->target, &value, row->target_bytes);
}

void read_text_option(const struct option_row *row, const char *text)
{
    *(const char **)row->target = text;
}

void read_real_option(const struct option_row *row, const char *text)
{
    *(double *)row->target = option_real(row->name, text, row->least, row->most);
}

void read_bits_option(const struct option_row *row, const char *text)
{
    (void)text;
    uint64_t bits = 0;
    memcpy(&bits, row->target, row->target_bytes);
    store(row, bits | row->bits);
}

void read_number_option(const struct option_row *row, const char *text)
{
    store(row, option_number(row->name, text, (uint32_t)row->least, (uint32_t)row->most));
}

void read_choice_option(const struct option_row *row, const char *text)
{
    char list[128] = "", *end = list;
    for (size_t value = 0; value < row->choice_count; value++) {
        if (!row->choices[value])
            continue;
        if (strcmp(text, row->choices[value]) == 0) {
            store(row, value);
            return;
        }
        if (end != list)
            end = stpcpy(end, value + 1 < row->choice_count ? ", " : " or ");
        end = stpcpy(end, row->choices[value]);
    }
    exit(bad_input("--%s is '%s', but must be %s", row->name, text, list));
}

/* The command's options */

static struct known_option {
    struct option_row row;
    int key;
    bool is_given;
} * known;
static size_t known_count;
static struct arguments arguments;

void options_add(const struct option_row *rows)
{
    for (; rows->help; rows++) {
        int key = rows->letter ? rows->letter : FIRST_LONG_OPTION + (int)known_count;
        known = grow_array(known, known_count, sizeof *known);
        known[known_count++] = (struct known_option){.row = *rows, .key = rows->read ? key : 0};
    }
}

static error_t parse_known(int key, char *text, struct argp_state *state)
{
    const struct command_help *help = state->input;
    if (key == ARGP_KEY_ARG) {
        if (!help->usage)
            return ARGP_ERR_UNKNOWN;
        arguments.at = grow_array(arguments.at, arguments.count, sizeof text);
        arguments.at[arguments.count++] = text;
        return 0;
    }
    for (size_t i = 0; i < known_count; i++) {
        if (known[i].key == key) {
            known[i].is_given = true;
            known[i].row.read(&known[i].row, text);
            return 0;
        }
    }
    return ARGP_ERR_UNKNOWN;
}

struct arguments options_parse(const struct command_help *help, int argc, char **argv)
{
    if (help->has_local)
        options_add(
            (struct option_row[]){{"local", NULL, "Run in this process, even if there is a daemon",
                                   TO_FLAG(common_options.local), .group = -1},
                                  {0}});
    struct argp_option *options = allocate(known_count + 1, sizeof *options);
    for (size_t i = 0; i < known_count; i++) {
        const struct option_row *row = &known[i].row;
        int flags = row->name && !row->read ? OPTION_DOC | OPTION_NO_USAGE : 0;
        options[i] =
            (struct argp_option){row->name, known[i].key, row->value, flags, row->help, row->group};
    }
    const struct argp_child children[] = {{.argp = &common_argp}, {0}};
    /* glibc leaks when it prints the help for an empty list. */
    const struct argp argp = {.options = known_count ? options : NULL,
                              .parser = parse_known,
                              .args_doc = help->usage,
                              .doc = help->text,
                              .children = children};
    parse_arguments(&argp, argc, argv, (void *)help);
    free(options);
    if (common_options.local && common_options.socket)
        exit(bad_input("--local uses no daemon: leave out either --local or --socket"));
    return arguments;
}

bool option_is_given(const char *name)
{
    for (size_t i = 0; i < known_count; i++)
        if (known[i].is_given && strcmp(known[i].row.name, name) == 0)
            return true;
    return false;
}

unsigned options_given(void)
{
    unsigned count = 0;
    for (size_t i = 0; i < known_count; i++)
        count += known[i].is_given;
    return count;
}
