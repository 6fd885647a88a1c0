#include "client/cli/prach/simulate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/bler/radio.h"
#include "client/cli/bler/rate.h"
#include "client/cli/options.h"
#include "client/cli/report.h"
#include "client/cli/session.h"
#include "kernels/awgn/awgn.h"
#include "kernels/prach/transmit.h"

enum {
    /* In counts of int16: of the noise and the preamble together. */
    INPUT_RMS = 2000,
    MAX_SNR_DB = 60,
    MAX_DELAY_US = 1000,
    MAX_CFO_HZ = 60000,
};

void simulation_add_options(struct simulation *simulation)
{
    *simulation = (struct simulation){.snr_db = NAN, .occasions = 1000, .seed = 1, .antennas = 1};
    options_add((struct option_row[]){
        {.help = "With --simulate:"},
        {"snr", "DB",
         "Send one random preamble, at this SNR in a subcarrier, symbol and antenna (default: "
         "noise alone)",
         TO_REAL(simulation->snr_db, -MAX_SNR_DB, MAX_SNR_DB)},
        {"antennas", "N", "Of the receiver, 1 to 8 (default: 1)",
         TO_NUMBER(simulation->antennas, 1, PHYD_MAX_UPLINK_ANTENNAS)},
        radio_channel_option(&simulation->channel),
        {"delay-us", "US", "The UE is late by a random time, up to this (default: 0)",
         TO_REAL(simulation->delay_us, 0, MAX_DELAY_US)},
        {"cfo-hz", "HZ", "How far its frequency is too high (default: 0)",
         TO_REAL(simulation->cfo_hz, -MAX_CFO_HZ, MAX_CFO_HZ)},
        {"occasions", "N", "How many to run (default: 1000)",
         TO_NUMBER(simulation->occasions, 1, INT32_MAX)},
        {"seed", "N", "Of the preambles, the channel and the noise (default: 1)",
         TO_NUMBER(simulation->seed, 0, UINT32_MAX)},
        {0}});
}

const char *simulation_given_option(void)
{
    static const char *const names[] = {"snr",    "antennas",  "channel", "delay-us",
                                        "cfo-hz", "occasions", "seed",    NULL};
    const char *const *name = names;
    while (*name && !option_is_given(*name))
        name++;
    return *name;
}

struct trial {
    const struct simulation *simulation;
    struct fading air;
    uint64_t sent; /* the preamble's bit, or 0 */
    struct sample received[PRACH_MOST_SAMPLES];
    /* Of all occasions so far. */
    uint64_t missed, false_alarms, fastest_ns, total_ns;
    double square_errors;
};

static void send(struct trial *trial, const struct phyd_prach *prach, void *input)
{
    bool is_sent = !isnan(trial->simulation->snr_db);
    float snr = is_sent ? powf(10, (float)trial->simulation->snr_db / 10) : 0;
    float noise = INPUT_RMS / sqrtf(1 + snr);
    size_t samples = prach_samples(prach);
    memset(trial->received, 0, samples * sizeof *trial->received);
    prach_add_noise(prach, noise, &trial->air.random, trial->received);
    if (is_sent) {
        uint64_t random = awgn_random(&trial->air.random);
        unsigned index = random % PHYD_PRACH_PREAMBLES;
        trial->sent = UINT64_C(1) << index;
        trial->air.delay_us = (float)((double)random * 0x1p-64 * trial->simulation->delay_us);
        prach_add_preamble(prach, index, noise * sqrtf(snr), &trial->air, trial->received);
    }
    unsigned clipped = 0;
    for (size_t n = 0; n < samples; n++)
        sample_store(input, PHYD_CS16, n, trial->received[n], &clipped);
}

static void count(struct trial *trial, const struct timed_completion *done,
                  const struct phyd_preamble *preambles)
{
    uint64_t found = done->completion.prach.found;
    trial->missed += (trial->sent & ~found) != 0;
    trial->false_alarms += (found & ~trial->sent) != 0;
    if (found & trial->sent) {
        const struct phyd_preamble *preamble =
            &preambles[__builtin_popcountll(found & (trial->sent - 1))];
        trial->square_errors += pow(preamble->delay_us - trial->air.delay_us, 2);
    }
    trial->total_ns += done->latency_ns;
    if (done->latency_ns < trial->fastest_ns)
        trial->fastest_ns = done->latency_ns;
}

static void print_rate(const char *name, uint64_t events, uint64_t occasions)
{
    struct bler_point point = {.blocks = occasions, .errors = events};
    struct bler_interval interval = bler_interval(&point);
    printf("%-13s %" PRIu64 " of %" PRIu64 ": %.2g (%.2g to %.2g, at 95%%)\n", name, events,
           occasions, bler_rate(&point), interval.low, interval.high);
}

static void report(const struct trial *trial)
{
    const struct simulation *simulation = trial->simulation;
    uint64_t occasions = simulation->occasions,
             detected = trial->sent ? occasions - trial->missed : 0;
    double error_us = detected ? sqrt(trial->square_errors / (double)detected) : NAN;
    double fastest_us = microseconds(trial->fastest_ns);
    double mean_us = microseconds(trial->total_ns) / (double)occasions;
    if (common_options.json) {
        char *channel = radio_channel_text(&simulation->channel);
        print_json(json_pack("{s:o, s:s, s:i, s:I, s:I, s:I, s:o, s:f, s:f}", "snr_db",
                             json_finite(simulation->snr_db), "channel", channel, "antennas",
                             simulation->antennas, "occasions", (json_int_t)occasions, "missed",
                             (json_int_t)trial->missed, "false_alarms",
                             (json_int_t)trial->false_alarms, "delay_error_us",
                             json_finite(error_us), "min_us", fastest_us, "mean_us", mean_us));
        free(channel);
        return;
    }
    if (trial->sent)
        print_rate("missed", trial->missed, occasions);
    print_rate("false alarms", trial->false_alarms, occasions);
    if (detected)
        printf("%-13s %.3f us RMS\n", "delay error", error_us);
    printf("%-13s %.1f us at least, %.1f us on average\n", "time", fastest_us, mean_us);
}

int simulation_run(const struct simulation *simulation, struct phyd_job job)
{
    job.flags = PHYD_JOB_UNRECORDED;
    job.prach.grid.antennas = simulation->antennas;
    uint64_t arena_bytes = 0;
    reserve_job(&arena_bytes, &job);
    struct session session;
    int status = session_open_either(&session, arena_bytes, 1);
    if (status != STATUS_OK)
        return status;

    struct trial *trial = allocate(1, sizeof *trial);
    trial->simulation = simulation;
    trial->air = simulation->channel;
    trial->air.random = simulation->seed;
    trial->air.cfo_hz = (float)simulation->cfo_hz;
    trial->fastest_ns = UINT64_MAX;
    for (uint32_t n = 0; status == STATUS_OK && n < simulation->occasions; n++) {
        struct timed_completion done;
        send(trial, &job.prach, session.arena + job.input.offset);
        status = session_run(&session, &job, &done);
        if (status == STATUS_OK)
            count(trial, &done, (const void *)(session.arena + job.output.offset));
    }
    if (status == STATUS_OK)
        report(trial);
    free(trial);
    session_close(&session);
    return status;
}
