#include "client/cli/bler/radio.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_DOPPLER_HZ = 10000,
    MAX_DELAY_US = 100,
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

struct option_row radio_channel_option(struct fading *channel)
{
    return (struct option_row){
        "channel", "AWGN|TDLA30-10|TDLB100-400|TDLC300-100",
        "The last number is the Doppler shift in Hz, up to 10000 (default: AWGN)",
        TO_CALL(read_channel, *channel)};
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
        {.help = "A whole PUSCH, in place of the coding and the LLRs:"},
        {"grant", "GRANT.json", "Its grant, as for phyctl pusch", TO_TEXT(options->grant_path)},
        {"antennas", "N", "Of the receiver, 1 to 8 (default: the grant's, or one a layer)",
         TO_NUMBER(options->antennas, 1, PHYD_MAX_UPLINK_ANTENNAS)},
        radio_channel_option(&link->channel),
        {"delay-us", "US", "How late the UE is (default: 0)",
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

int radio_apply(const struct radio_options *options, struct bler_link *link)
{
    const char *stray;
    if (!options->grant_path) {
        stray =
            first_given((const char *[]){"antennas", "channel", "delay-us", "cfo-hz", "snr", NULL});
        return stray ? bad_input("--%s goes with --grant: add that", stray) : STATUS_OK;
    }
    stray = first_given((const char *[]){"tbs", "bg", "qm", "layers", "coded-bits", "nref", "rnti",
                                         "nid", "fading", "wrong-llrs", "llr", "magnitude", NULL});
    if (stray)
        return bad_input(
            "--grant gives the coding, and the receiver makes the LLRs: leave out --%s", stray);

    struct key_file file;
    int status = keys_load(options->grant_path, &file);
    if (status == STATUS_OK)
        status = keys_override(&file, "rv", link->coding.given[CODING_RV], 0);
    if (status == STATUS_OK)
        status = read_rounds(&file, options->antennas, link);
    json_decref(file.object);
    link->job.kind = PHYD_PUSCH;
    link->channel.delay_us = (float)options->delay_us;
    link->channel.cfo_hz = (float)options->cfo_hz;
    return status;
}
