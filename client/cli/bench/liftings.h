/* The lifting sizes that phyctl bench --kernel measures. */
#ifndef CLIENT_CLI_BENCH_LIFTINGS_H
#define CLIENT_CLI_BENCH_LIFTINGS_H

#include <stdbool.h>

#include "proto/nr/code.h"

struct liftings {
    bool has[NR_MAX_LIFTING + 1];
};

/* Reads the value of --lifting. A bad one ends the program. */
struct liftings liftings_parse(const char *text);

#endif
