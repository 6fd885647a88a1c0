/* The command line: the options that every command takes, and a table for each command's own. A bad
 * value ends the program. */
#ifndef CLIENT_CLI_OPTIONS_H
#define CLIENT_CLI_OPTIONS_H

#include <argp.h>
#include <stdbool.h>
#include <stddef.h>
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
extern struct common_options common_options;

/* Reads all of `text` as a decimal number, or a hexadecimal one after 0x. */
bool parse_unsigned(const char *text, uint32_t *value);

/* The value of the option --`name`. */
uint32_t option_number(const char *name, const char *text, uint32_t least, uint32_t most);
double option_real(const char *name, const char *text, double least, double most);

/* Ends the program with STATUS_BAD_INPUT unless the arguments are accepted. */
void parse_arguments(const struct argp *argp, int argc, char **argv, void *input);

/* One option: how --help shows it, and then a TO_ macro that says where its value goes. With no
 * `read`, it is only text for --help: a heading, or else an entry that is no option. */
struct option_row {
    const char *name;
    const char *value; /* such as "FILE"; NULL if it takes none */
    const char *help;
    char letter; /* of its short form, or 0 */
    int group;   /* as in argp, which sorts each by name; 0 continues the one before */

    void (*read)(const struct option_row *row, const char *text);
    void *target;
    size_t target_bytes;
    uint32_t bits;
    double least, most;
    const char *const *choices; /* by value, with NULL for one that can't be chosen */
    size_t choice_count;
};

#define TO_CALL(function, field) .read = (function), .target = &(field)
#define TO_TEXT(field) .target = (const char **){&(field)}, .read = read_text_option
#define TO_REAL(field, low, high)                                                                  \
    .read = read_real_option, .target = (double *){&(field)}, .least = (low), .most = (high)
/* These fields are integers of any width. */
#define TO_INTEGER(function, field) TO_CALL(function, field), .target_bytes = sizeof(field)
#define TO_FLAG(field) TO_BITS(field, true)
#define TO_BITS(field, mask) TO_INTEGER(read_bits_option, field), .bits = (mask)
#define TO_NUMBER(field, low, high)                                                                \
    TO_INTEGER(read_number_option, field), .least = (low), .most = (high)
#define TO_CHOICE(field, names)                                                                    \
    TO_INTEGER(read_choice_option, field), .choices = (names),                                     \
                                           .choice_count = sizeof(names) / sizeof *(names)

void read_text_option(const struct option_row *row, const char *text);
void read_real_option(const struct option_row *row, const char *text);
void read_bits_option(const struct option_row *row, const char *text);
void read_number_option(const struct option_row *row, const char *text);
void read_choice_option(const struct option_row *row, const char *text);

/* Adds rows, up to one that is {0}, to the command's options. */
void options_add(const struct option_row *rows);

struct command_help {
    const char *usage; /* NULL if it takes only options */
    const char *text;  /* what follows a \v comes after the options */
    bool has_local;    /* it works on files, and so takes --local */
};

/* Those that are not options. */
struct arguments {
    char **at;
    unsigned count;
};

/* Reads the common options and those that were added. */
struct arguments options_parse(const struct command_help *help, int argc, char **argv);

/* After that, of the options that were added: whether this one was given, and how many were. */
bool option_is_given(const char *name);
unsigned options_given(void);

#endif
