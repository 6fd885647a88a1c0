#include "client/cli/signal/weights.h"

#include "client/cli/report.h"

enum {
    WEIGHTS_ID = 1,
    PRB_SUBCARRIERS = 12,
    MAX_GROUP_PRBS = 16,
};

int signal_weights_open(const struct signal_options *options, struct samples *weights,
                        struct phyd_weights *upload)
{
    struct samples_source source = {.path = options->weights,
                                    .shape = options->weights_shape,
                                    .shape_option = "--weights-shape",
                                    .pairing = options->pairing,
                                    .most_rank = 3,
                                    .real_rank = 2};
    exit_unless_ok(samples_open(&source, weights));
    const struct shape *shape = &weights->shape;
    uint64_t groups = shape->rank == 3 ? shape->lengths[2] : 1;
    if (shape->rank < 2 || shape->rank > 3 || shape->lengths[0] > PHYD_MAX_ANTENNAS ||
        shape->lengths[1] > PHYD_MAX_PORTS || groups > PHYD_MAX_SUBCARRIERS)
        return wrong_shape(weights,
                           "weights must be (antennas, ports) or (antennas, ports, groups), up to "
                           "(%d, %d, %d)%s",
                           PHYD_MAX_ANTENNAS, PHYD_MAX_PORTS, PHYD_MAX_SUBCARRIERS,
                           shape->rank == 1 ? " (see --weights-shape)" : "");
    *upload = (struct phyd_weights){.id = WEIGHTS_ID,
                                    .format = (uint8_t)weights->format,
                                    .antennas = (uint8_t)shape->lengths[0],
                                    .ports = (uint8_t)shape->lengths[1],
                                    .groups = (uint16_t)groups};
    return STATUS_OK;
}

static unsigned groups_of(unsigned subcarriers, unsigned size)
{
    return (subcarriers + size - 1) / size;
}

/* Groups are taken to be equal, or of 1, 2, 4, 8 or 16 PRBs with a short last one. 0 unless just
 * one size fits: 18 groups in 273 PRBs may have 182 subcarriers each, or 192. */
static unsigned only_size(unsigned subcarriers, unsigned groups)
{
    unsigned found = subcarriers % groups == 0 ? subcarriers / groups : 0;
    for (unsigned size = PRB_SUBCARRIERS; size <= MAX_GROUP_PRBS * PRB_SUBCARRIERS; size *= 2) {
        if (size == found || groups_of(subcarriers, size) != groups)
            continue;
        if (found)
            return 0;
        found = size;
    }
    return found;
}

int signal_weights_spread(const struct signal_options *options, const struct samples *weights,
                          unsigned subcarriers, struct phyd_weights *upload)
{
    unsigned size = options->group_subcarriers;
    if (size == 0 && upload->groups == 1)
        return STATUS_OK;
    if (upload->groups > subcarriers)
        return wrong_shape(weights, "there are only %u subcarriers for its groups", subcarriers);
    if (size == 0)
        size = only_size(subcarriers, upload->groups);
    if (size == 0)
        return bad_input("%s has %u groups, and it is not clear how they divide %u subcarriers "
                         "(add --group-subcarriers, which is 12 for each PRB of a group)",
                         weights->path, upload->groups, subcarriers);

    unsigned groups = groups_of(subcarriers + options->skipped_subcarriers, size);
    if (groups != upload->groups)
        return wrong_shape(weights, "%u subcarriers in groups of %u need (%u, %u, %u)", subcarriers,
                           size, upload->antennas, upload->ports, groups);
    upload->group_subcarriers = (uint16_t)size;
    upload->skipped_subcarriers = (uint16_t)options->skipped_subcarriers;
    return STATUS_OK;
}

int signal_weights_upload(struct session *session, const struct samples *weights,
                          const struct phyd_weights *upload, struct phyd_span span)
{
    int status =
        samples_copy(weights, 0, shape_count(&weights->shape), session->arena + span.offset);
    struct phyd_job job = {.kind = PHYD_WEIGHTS_UPLOAD,
                           .job_class = PHYD_CLASS_BACKGROUND,
                           .input = span,
                           .weights = *upload};
    struct timed_completion done;
    return status == STATUS_OK ? session_run(session, &job, &done) : status;
}
