/* The command line of phyctl wave. A bad one ends the program. */
#ifndef CLIENT_CLI_CHANNEL_WAVE_OPTIONS_H
#define CLIENT_CLI_CHANNEL_WAVE_OPTIONS_H

#include <phyd/channel.h>
#include <stdbool.h>

/* A number that was not given, and has no default, is 0. */
struct wave_options {
    const char *plan, *output, *field;
    double cell_metres, speed, loss;
    double seconds;
    uint32_t steps;
    double rate_hz, carrier_hz;
    bool has_source;
    struct phyd_cell source, receivers[PHYD_MAX_WAVE_RECEIVERS];
    uint32_t receiver_count;
};

struct wave_options wave_options_parse(int argc, char **argv);

#endif
