#include "client/cli/bler/radio.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/prach/occasion.h"

enum {
    MAX_DOPPLER_HZ = 10000,
    MAX_DELAY_US = 1000,
    MAX_CFO_HZ = 60000,
};

static void read_channel(const struct option_row *row, const char *text)
{
    struct fading *channel = row->target;
    for (enum fading_profile profile = 0; profile < FADING_PROFILES; profile++) {
        size_t length = strlen(fading_name(profile));
        if (strncasecmp(text, fading_name(profile), length) != 0)
            continue;
        const char *rest = text + length;
        uint32_t doppler_hz = 0;
        bool has_doppler =
            *rest == '-' && parse_unsigned(rest + 1, &doppler_hz) && doppler_hz <= MAX_DOPPLER_HZ;
        *channel = (struct fading){.profile = profile, .doppler_hz = (float)doppler_hz};
        if (profile == FADING_NONE ? !*rest : has_doppler)
            return;
    }
    exit(bad_input("--channel is '%s', but must be AWGN, or TDLA30, TDLB100 or TDLC300 with a "
                   "Doppler shift of up to %d Hz, as in TDLC300-100",
                   text, MAX_DOPPLER_HZ));
}

char *radio_channel_text(const struct fading *channel)
{
    const char *name = fading_name(channel->profile);
    return channel->profile == FADING_NONE ? new_text("%s", name)
                                           : new_text("%s-%g", name, channel->doppler_hz);
}

void radio_add_options(struct radio_options *options, struct bler_link *link)
{
    options_add((struct option_row[]){
        {.help = "A whole PUSCH or a PRACH, in place of the coding and the LLRs:"},
        {"grant", "GRANT.json", "A PUSCH's grant, as for phyctl pusch",
         TO_TEXT(options->grant_path)},
        {"occasion", "OCCASION.json",
         "A PRACH occasion, as for phyctl prach. Each counts as a block",
         TO_TEXT(options->occasion_path)},
        occasion_false_alarms_option(&options->false_alarms),
        {"antennas", "N",
         "Of the receiver, 1 to 8 (default: the grant's, or one a layer; for a PRACH 1)",
         TO_NUMBER(options->antennas, 1, PHYD_MAX_UPLINK_ANTENNAS)},
        {"channel", "AWGN|TDLA30-10|TDLB100-400|TDLC300-100",
         "The last number is the Doppler shift in Hz, up to 10000 (default: AWGN)",
         TO_CALL(read_channel, link->channel)},
        {"delay-us", "US",
         "How late the UE is; a preamble, by a random time up to this (default: 0)",
         TO_REAL(options->delay_us, -MAX_DELAY_US, MAX_DELAY_US)},
        {"cfo-hz", "HZ", "How far its frequency is too high (default: 0)",
         TO_REAL(options->cfo_hz, -MAX_CFO_HZ, MAX_CFO_HZ)},
        {0}});
}

static const char *first_given(const char *const *names)
{
    while (*names && !option_is_given(*names))
        names++;
    return *names;
}

static int read_rounds(const struct key_file *file, unsigned antennas, struct bler_link *link)
{
    size_t listed = json_array_size(json_object_get(file->object, "rv"));
    if (listed > MAX_ROUNDS)
        return bad_input("rv lists more than the limit of %d rounds", MAX_ROUNDS);
    struct grant_use use = {.rounds = listed ? (unsigned)listed : 1, .is_simulated = true};
    int status = grant_read(file, use, link->grants);
    const char *source = antennas ? "--antennas" : "its key antennas";
    if (!antennas)
        antennas = link->grants->antennas ? link->grants->antennas : link->grants->job.pusch.layers;
    for (unsigned round = 0; status == STATUS_OK && round < use.rounds; round++) {
        struct grant *grant = &link->grants[round];
        grant->job.pusch.grid.format = PHYD_CF32;
        link->coding.rv[round] = grant->job.pusch.rv;
        status = grant_set_antennas(file, grant, antennas, source);
    }
    link->coding.rounds = use.rounds;
    return status;
}

static int apply_grant(const struct radio_options *options, struct bler_link *link)
{
    struct key_file file;
    int status = keys_load(options->grant_path, &file);
    if (status == STATUS_OK)
        status = keys_override(&file, "rv", link->coding.given[CODING_RV], 0);
    if (status == STATUS_OK)
        status = read_rounds(&file, options->antennas, link);
    json_decref(file.object);
    link->job.kind = PHYD_PUSCH;
    return status;
}

static int apply_occasion(const struct radio_options *options, struct bler_link *link)
{
    struct phyd_job job;
    int status = occasion_read(options->occasion_path, options->false_alarms, &job);
    link->job.kind = PHYD_PRACH;
    link->job.prach = job.prach;
    link->job.prach.grid = (struct phyd_grid){
        .format = PHYD_CF32, .antennas = options->antennas ? options->antennas : 1};
    link->coding.rounds = 1;
    return status;
}

int radio_apply(const struct radio_options *options, struct bler_link *link)
{
    const char *stray;
    if (!options->occasion_path && option_is_given("false-alarms"))
        return bad_input("--false-alarms goes with --occasion");
    if (!options->grant_path && !options->occasion_path) {
        stray =
            first_given((const char *[]){"antennas", "channel", "delay-us", "cfo-hz", "snr", NULL});
        return stray ? bad_input("--%s goes with --grant or --occasion: add one", stray)
                     : STATUS_OK;
    }
    link->channel.delay_us = (float)options->delay_us;
    link->channel.cfo_hz = (float)options->cfo_hz;
    stray = first_given((const char *[]){"tbs", "bg", "qm", "layers", "coded-bits", "nref", "rnti",
                                         "nid", "fading", "wrong-llrs", "llr", "magnitude", NULL});
    if (!options->occasion_path)
        return stray ? bad_input("--grant gives the coding, and the receiver makes the LLRs: leave "
                                 "out --%s",
                                 stray)
                     : apply_grant(options, link);
    if (!stray)
        stray = first_given((const char *[]){"grant", "rv", "effort", "iterations", NULL});
    return stray ? bad_input("--occasion sends a preamble, and no transport block: leave out --%s",
                             stray)
                 : apply_occasion(options, link);
}
