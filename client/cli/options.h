/* The options that every command takes, and the reading of values. A bad one ends the program. */
#ifndef CLIENT_CLI_OPTIONS_H
#define CLIENT_CLI_OPTIONS_H

#include <argp.h>
#include <stdbool.h>
#include <stdint.h>

/* The first argp key that is not also a short option. */
enum {
    FIRST_LONG_OPTION = 256
};

struct common_options {
    const char *socket; /* NULL unless --socket was given */
    bool json;
    bool local; /* no daemon is looked for */
};

/* A child of every command's parser. These options may come before or after the command's name. */
extern const struct argp common_argp;
/* Instead, for a command that works on files: those options and --local. */
extern const struct argp local_argp;
extern struct common_options common_options;

/* Reads all of `text` as a decimal number, or a hexadecimal one after 0x. */
bool parse_unsigned(const char *text, uint32_t *value);

/* The value of the option --`name`. */
uint32_t option_number(const char *name, const char *text, uint32_t least, uint32_t most);
double option_real(const char *name, const char *text, double least, double most);

/* Ends the program with STATUS_BAD_INPUT unless the arguments are accepted. */
void parse_arguments(const struct argp *argp, int argc, char **argv, void *input);

/* For a command that takes the common options and nothing else. */
void parse_no_arguments(const char *help, int argc, char **argv);

#endif
