#include "client/cli/uplink/iq.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/output.h"
#include "proto/signal_layout.h"

static int open_samples(const struct samples_source *source, struct iq *iq)
{
    int status = output_add_input(source->path);
    if (status == STATUS_OK)
        status = samples_open(source, &iq->samples);
    if (status == STATUS_OK && iq->samples.is_real)
        return wrong_shape(&iq->samples, "its numbers are real, and IQ must be complex or have a "
                                         "last axis of I and Q");
    return status;
}

static int open_sigmf(const char *path, struct iq *iq)
{
    int status = sigmf_read(path, &iq->sigmf);
    if (status != STATUS_OK)
        return status;
    struct samples_source source = {.path = iq->sigmf.data_path, .raw = &iq->sigmf.numbers};
    if (iq->sigmf.channels > 1) {
        source.shape = (struct shape){2, {iq->sigmf.channels, 0}};
        source.shape_option = "core:num_channels";
    }
    return open_samples(&source, iq);
}

int iq_open(const char *path, struct iq *iq)
{
    *iq = (struct iq){0};
    if (sigmf_is_named(path))
        return open_sigmf(path, iq);
    return open_samples(&(struct samples_source){.path = path, .pairing = PAIRING_IQ}, iq);
}

void iq_close(struct iq *iq)
{
    samples_close(&iq->samples);
    free(iq->sigmf.data_path);
}

static int share_among(struct iq *iq, uint64_t antennas)
{
    iq->antennas = (unsigned)antennas;
    iq->antenna_samples = shape_count(&iq->samples.shape) / antennas;
    return STATUS_OK;
}

int iq_as_grid(struct iq *iq, unsigned symbols, unsigned subcarriers, const char *reason)
{
    const struct shape *shape = &iq->samples.shape;
    uint64_t count = shape_count(shape), each = (uint64_t)symbols * subcarriers;
    bool fits = shape->rank <= 3 && shape_from_end(shape, 0) == subcarriers &&
                (shape_from_end(shape, 1) == symbols || (symbols == 1 && shape->rank == 2));
    if (iq->sigmf.channels > 1)
        fits = shape_from_end(shape, 0) == each;
    else if (shape->rank == 1)
        fits = count % each == 0;
    if (!fits)
        return wrong_shape(&iq->samples, "must be (antennas, %u, %u), since %s", symbols,
                           subcarriers, reason);
    if (count / each > PHYD_MAX_UPLINK_ANTENNAS)
        return wrong_shape(&iq->samples, "that makes %" PRIu64 " antennas, and the limit is %d",
                           count / each, PHYD_MAX_UPLINK_ANTENNAS);
    return share_among(iq, count / each);
}

int iq_as_time(struct iq *iq, unsigned raw_antennas)
{
    const struct shape *shape = &iq->samples.shape;
    if (shape->rank > 2)
        return wrong_shape(&iq->samples, "time samples must be (antennas, samples)");
    if (shape->rank == 2 && !iq->sigmf.channels && shape->lengths[0] > shape->lengths[1])
        return wrong_shape(&iq->samples, "time samples must be (antennas, samples): transpose it");
    if (shape->rank == 2 || iq->sigmf.channels)
        return share_among(iq, shape_from_end(shape, 1));
    if (shape_count(shape) % raw_antennas)
        return wrong_shape(&iq->samples, "%u antennas can't share that equally", raw_antennas);
    return share_among(iq, raw_antennas);
}

void iq_print_antennas(const struct iq *iq)
{
    if (iq->samples.shape.rank != 1 || iq->sigmf.channels)
        return;
    print_line("read %s as %u antenna%s", iq->samples.path, iq->antennas, plural(iq->antennas));
}

int iq_copy(const struct iq *iq, uint64_t first, uint64_t count, void *destination)
{
    bool take_turns = iq->sigmf.channels > 1;
    uint8_t *next = destination;
    int status = STATUS_OK;
    for (uint64_t antenna = 0; antenna < iq->antennas; antenna++) {
        for (uint64_t n = first; status == STATUS_OK && n < first + count; n++) {
            uint64_t index =
                take_turns ? n * iq->antennas + antenna : antenna * iq->antenna_samples + n;
            status = samples_copy(&iq->samples, index, 1, next);
            next += sample_bytes(iq->samples.format);
        }
    }
    return status;
}
