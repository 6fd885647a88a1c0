/* Fading spreads the magnitudes until they look like noise. But both LLRs of a QPSK symbol share
 * its gain, so their angle still gathers at the diagonals, where that of noise is uniform. */
#include "client/cli/diagnosis/reading.h"
#include "client/cli/diagnosis/snr.h"

enum {
    SMALLEST_RADIUS = 4, /* in steps of the quantiser; below it, rounding decides the angle */
    MIN_KEPT_PART = 2,   /* at least one symbol in this many must be of use */
    LOWEST_DB = -15,
    HIGHEST_DB = 40,
    STEPS = 12,
};

/* The lattice of small integers is not quite round. */
static const double lattice_error = 0.05;

/* The mean cosine of four times a symbol's error of phase, from the Rician distribution. */
static double alignment_at(void *context, double snr_db)
{
    (void)context;
    double noise = pow(10, -snr_db / 10);
    return 1 - 4 * noise + 6 * noise * noise - 2 * exp(-1 / noise) * (noise + 3 * noise * noise);
}

static double snr_db_at(double alignment)
{
    return curve_crossing((struct curve){alignment_at, NULL}, alignment, LOWEST_DB, HIGHEST_DB,
                          STEPS);
}

/* A faded round has some LLRs as near to zero as its quantiser allows. */
static int step_of(const struct diagnosis_round *round)
{
    int step = INT16_MAX;
    for (size_t i = 0; i < round->coding.coded_bits; i++) {
        int magnitude = abs(reading_raw(round, i));
        step = magnitude && magnitude < step ? magnitude : step;
    }
    return step;
}

struct angles snr_angles_of(const struct inquiry *inquiry, unsigned round)
{
    const struct diagnosis_round *given = &inquiry->input->rounds[round];
    int saturation = inquiry->saturation[round];
    return (struct angles){given, SMALLEST_RADIUS * step_of(given),
                           saturation ? (double)saturation : INFINITY};
}

bool snr_alignment_at(const struct angles *angles, size_t point, double *alignment)
{
    double x = reading_raw(angles->round, 2 * point);
    double y = reading_raw(angles->round, 2 * point + 1);
    double square = x * x + y * y;
    if (square < angles->smallest * angles->smallest || square >= angles->limit * angles->limit)
        return false;
    *alignment = 8 * (x * y / square) * (x * y / square) - 1;
    return true;
}

struct blind_estimate snr_from_angles(const struct inquiry *inquiry, unsigned round)
{
    const struct diagnosis_round *given = &inquiry->input->rounds[round];
    struct angles angles = snr_angles_of(inquiry, round);
    double sum = 0;
    double count = 0;
    for (size_t point = 0; given->coding.qm == 2 && point < given->coding.coded_bits / 2; point++) {
        double own;
        if (snr_alignment_at(&angles, point, &own)) {
            sum += own;
            count++;
        }
    }
    /* A thin ring of the lattice has angles of its own. */
    if (count * MIN_KEPT_PART * 2 < given->coding.coded_bits || sum <= lattice_error * count)
        return (struct blind_estimate){.snr = snr_unseen(INFINITY)};

    double alignment = sum / count;
    double error = 2 * sqrt(0.5 / count);
    return (struct blind_estimate){
        .snr = {.source = DIAGNOSIS_SNR_SHAPE,
                .db = snr_db_at(alignment),
                .low_db = snr_db_at(alignment - error),
                .high_db = alignment + error < 1 ? snr_db_at(alignment + error) : INFINITY},
        .evidence_nats = count * (alignment - lattice_error) * (alignment - lattice_error)};
}
