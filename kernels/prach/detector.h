/* The detector's state and stages, for the files that are built once for each instruction set.
 *
 * It is a matching pursuit. A row is L subcarriers. The residual starts as the input's rows, and
 * each waveform that explains some of it, a tone or a path of a preamble, is projected out. Paths
 * are sought in a view of the residual. */
#ifndef KERNELS_PRACH_DETECTOR_H
#define KERNELS_PRACH_DETECTOR_H

#include "kernels/fft/cpu_lanes.h"
#include "kernels/fft/cpu_plan.h"
#include "kernels/prach/peak.h"

#define correlate_measure ISA_SYMBOL(prach_correlate_measure)
#define correlate_prepare ISA_SYMBOL(prach_correlate_prepare)
#define correlate_profile ISA_SYMBOL(prach_correlate_profile)
#define correlate_share ISA_SYMBOL(prach_correlate_share)
#define correlate_zones ISA_SYMBOL(prach_correlate_zones)
#define residual_keep_novelty ISA_SYMBOL(prach_residual_keep_novelty)
#define residual_read ISA_SYMBOL(prach_residual_read)
#define residual_remove ISA_SYMBOL(prach_residual_remove)
#define residual_remove_tones ISA_SYMBOL(prach_residual_remove_tones)
#define residual_view ISA_SYMBOL(prach_residual_view)
#define waveform_modulate ISA_SYMBOL(prach_waveform_modulate)
#define waveform_of_path ISA_SYMBOL(prach_waveform_of_path)
#define waveform_of_root ISA_SYMBOL(prach_waveform_of_root)

enum {
    LONG_STRIDE = 864, /* floats in a plane of a row: whole vectors, and one more */
    SHORT_STRIDE = 160,
    LONG_ROW_FLOATS = 2 * LONG_STRIDE,
    MOST_LONG_SYMBOLS = 4, /* which take more room than any short format's */
    MOST_WAVEFORMS = 160,
    /* A long root with one preamble needs few lags: at most these, from a vector before lag 0. */
    NARROW_POINTS = 256,
    COLUMN_POINTS = LONG_POINTS / VECTOR_SAMPLES,
    ANTENNAS = PHYD_MAX_UPLINK_ANTENNAS,
};

struct sequence_tables {
    unsigned stride;
    struct fft_plan *plan;
    struct sample turns[NR_PRACH_LONG]; /* exp(2 pi i n / L) */
};

/* A long transform that stops short. Each lane transforms its column of the subcarriers, and only
 * the lags that are wanted are summed from those. */
struct narrow_transform {
    struct fft_lanes columns;
    struct sample roots[COLUMN_POINTS];
    uint32_t sources[COLUMN_POINTS];
    struct vector_sample twiddles[NARROW_POINTS];
};

/* Made once, for all of a process's detectors. */
struct shared_tables {
    struct sequence_tables by_length[2];
    struct narrow_transform narrow;
    _Alignas(VECTOR_BYTES) unsigned char plans[];
};

/* One preamble, at the frequency where it is strongest. */
struct sender {
    unsigned index;
    int tuning;
    float origin;
    struct peak peak;
    /* Once it is found. */
    float margin;
    float energy; /* of all its waveforms */
    bool is_dispersed;
    bool was_examined; /* for echoes, so that its paths are all known */
};

struct path {
    struct sender *sender;
    float delay;
    unsigned degree; /* of the polynomial in time that its gain is allowed to be */
};

struct detector {
    const struct shared_tables *shared;
    const struct sequence_tables *tables;
    struct prach_search search;
    float scale; /* that the input was multiplied by */
    float floor; /* the least energy that noise is taken to have in a row of the view */
    struct view view;

    unsigned waveforms, tones, path_count, trials;
    float unexplained; /* the share of the view that is left since the last search */
    uint64_t found;
    struct sender senders[PHYD_PRACH_PREAMBLES];
    struct path paths[MOST_WAVEFORMS];

    /* Rows: a plane of I and then one of Q, each with zeros to the end of its last vector. */
    _Alignas(VECTOR_BYTES) float waveform[LONG_ROW_FLOATS];
    float view_rows[ANTENNAS * LONG_ROW_FLOATS];
    float transform[2][LONG_POINTS + 2 * VECTOR_SAMPLES];
    float profile[LONG_POINTS];
    float residual[ANTENNAS * MOST_LONG_SYMBOLS * LONG_ROW_FLOATS];
    float basis[MOST_WAVEFORMS * LONG_ROW_FLOATS]; /* orthonormal, of all that was removed */
    struct fft_memory fft;
};

static inline struct planes row_of(const struct detector *self, float *rows, size_t row)
{
    size_t stride = self->tables->stride;
    return (struct planes){rows + 2 * row * stride, rows + (2 * row + 1) * stride};
}

static inline struct planes waveform_row(struct detector *self)
{
    return row_of(self, self->waveform, 0);
}

static inline struct planes transform_row(struct detector *self)
{
    return (struct planes){self->transform[0], self->transform[1]};
}

/* 0, 1, 2 and so on. */
static inline vector_f32 lane_numbers(void)
{
    static const float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vector_load_f32(numbers);
}

static inline float largest_lane(vector_f32 values)
{
    float largest = 0;
    for (unsigned lane = 0; lane < VECTOR_SAMPLES; lane++)
        largest = values[lane] > largest ? values[lane] : largest;
    return largest;
}

/* The sum of a conj(b). Four sums, so that each waits for one product at a time. */
static inline struct sample row_product(struct planes a, struct planes b, size_t length)
{
    vector_f32 ii = {0}, qq = {0}, qi = {0}, iq = {0};
    for (size_t k = 0; k < length; k += VECTOR_SAMPLES) {
        struct vector_sample x = planes_load(a, k), y = planes_load(b, k);
        ii += x.i * y.i, qq += x.q * y.q, qi += x.q * y.i, iq += x.i * y.q;
    }
    return sample_of(vector_total(ii + qq), vector_total(qi - iq));
}

static inline float row_energy(struct planes row, size_t length)
{
    return row_product(row, row, length).i;
}

/* waveform.c. The first two fill the waveform's row, at an amplitude of one. */

void waveform_of_root(struct detector *self, unsigned index);
void waveform_of_path(struct detector *self, unsigned index, float lag);
/* Raises the row's frequency, and multiplies it in time by a Legendre polynomial of unit power. */
void waveform_modulate(struct detector *self, struct planes row, float offset, unsigned degree);

/* residual.c */

/* False if the input is all zeros. */
bool residual_read(struct detector *self, const void *input, const struct grid_layout *grid,
                   unsigned first_subcarrier);
/* Cuts the waveform's row down to what the basis lacks, at an energy of one. False if that is
 * nothing, or if the basis is full. */
bool residual_keep_novelty(struct detector *self);
/* After that: projects it out, and returns the energy that a view at that tuning loses. */
float residual_remove(struct detector *self, int tuning);
/* Both leave a view at that tuning. */
void residual_remove_tones(struct detector *self, int tuning);
void residual_view(struct detector *self, int tuning);

static inline bool residual_is_full(const struct detector *self)
{
    return self->waveforms >= min_unsigned(MOST_WAVEFORMS, self->search.length / 2);
}

/* correlate.c. All are of the view. */

void correlate_prepare(struct narrow_transform *narrow);
/* Fills the profile with the shares of a preamble's root, at `points` lags. Returns the highest. */
float correlate_profile(struct detector *self, unsigned index);
/* The same, but it may leave out lags that lie in no zone. */
float correlate_zones(struct detector *self, unsigned index);
/* Climbs from a rough delay and share to the peak beside it. Gives a share of 0 if there is none.
 */
struct peak correlate_measure(struct detector *self, unsigned index, float origin,
                              struct peak near);
/* That of the waveform's row after residual_keep_novelty(), which this spoils. */
float correlate_share(struct detector *self);

#endif
