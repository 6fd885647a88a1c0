/* A size with no prime factor above 5 is smooth. Its samples are read as rows, each of which fits a
 * vector. The columns are transformed in their lanes, multiplied by twiddle factors, and transposed
 * a square at a time; then the rows are transformed in their lanes too.
 *
 * Any other size goes by Bluestein's algorithm: a convolution with a chirp, through a smooth one.
 */
#include "kernels/fft/cpu_plan.h"

#include "kernels/fft/cpu_lanes.h"

struct fft_plan {
    uint32_t points, smooth_points;
    struct fft_lanes column, row;
    struct vector_sample *twiddles; /* by row */
    struct planes chirp;            /* exp(-i pi n^2 / points) */
    struct planes response;         /* the transform of its conjugate, over smooth_points */
};

static bool is_smooth(uint32_t points)
{
    for (uint32_t prime = 2; prime <= 5; prime++)
        while (points % prime == 0)
            points /= prime;
    return points == 1;
}

static uint32_t smooth_points_for(uint32_t points)
{
    if (is_smooth(points))
        return points;
    uint32_t vectors = divide_up(2 * points - 1, VECTOR_SAMPLES);
    while (!is_smooth(vectors))
        vectors++;
    return vectors * VECTOR_SAMPLES;
}

static struct fft_plan shape_of(uint32_t points)
{
    struct fft_plan plan = {points, smooth_points_for(points), .row.length = VECTOR_SAMPLES};
    while (plan.smooth_points % plan.row.length)
        plan.row.length--;
    plan.column.length = plan.smooth_points / plan.row.length;
    return plan;
}

/* Hands out a plan's memory, or with no `base` only counts it. */
struct tables {
    char *base;
    size_t bytes;
};

static void *take(struct tables *tables, size_t bytes)
{
    void *memory = tables->base ? tables->base + tables->bytes : NULL;
    tables->bytes += bytes + -bytes % VECTOR_BYTES;
    return memory;
}

static void take_lanes(struct tables *tables, struct fft_lanes *lanes)
{
    lanes->roots = take(tables, lanes->length * sizeof *lanes->roots);
    lanes->sources = take(tables, lanes->length * sizeof *lanes->sources);
}

static void take_planes(struct tables *tables, struct planes *planes, size_t samples)
{
    planes->i = take(tables, samples * sizeof(float));
    planes->q = take(tables, samples * sizeof(float));
}

static size_t lay_out(struct fft_plan *plan, char *base)
{
    struct tables tables = {base, 0};
    take(&tables, sizeof *plan);
    take_lanes(&tables, &plan->column);
    take_lanes(&tables, &plan->row);
    plan->twiddles = take(&tables, plan->column.length * sizeof *plan->twiddles);
    if (plan->smooth_points != plan->points) {
        take_planes(&tables, &plan->chirp, plan->points);
        take_planes(&tables, &plan->response, plan->smooth_points);
    }
    return tables.bytes;
}

size_t fft_plan_bytes(uint32_t points)
{
    struct fft_plan most = {PHYD_MAX_FFT_POINTS, FFT_MOST_SMOOTH_POINTS,
                            .column.length = FFT_MOST_VECTORS, .row.length = VECTOR_SAMPLES};
    struct fft_plan plan = points ? shape_of(points) : most;
    return lay_out(&plan, NULL);
}

/* Smooth sizes */

static ALWAYS_INLINE void transpose(vector_f32 square[VECTOR_SAMPLES])
{
#pragma GCC unroll 4
    for (size_t round = 1; round < VECTOR_SAMPLES; round *= 2) {
        vector_f32 before[VECTOR_SAMPLES];
        memcpy(before, square, sizeof before);
#pragma GCC unroll 8
        for (size_t row = 0; row < VECTOR_SAMPLES / 2; row++)
            vector_interleave(before[row], before[row + VECTOR_SAMPLES / 2], &square[2 * row]);
    }
}

/* A vector of rows, from `first`. Those past the last are not wanted, and repeat it. */
static void transform_rows(const struct fft_plan *plan, const struct vector_sample *rows,
                           size_t first, struct planes bins)
{
    vector_f32 i[VECTOR_SAMPLES], q[VECTOR_SAMPLES];
#pragma GCC unroll 16
    for (size_t lane = 0; lane < VECTOR_SAMPLES; lane++) {
        size_t row = min_unsigned(first + lane, plan->column.length - 1);
        struct vector_sample turned = vector_product(rows[row], plan->twiddles[row]);
        i[lane] = turned.i;
        q[lane] = turned.q;
    }
    transpose(i);
    transpose(q);

    struct vector_sample values[VECTOR_SAMPLES];
    for (size_t place = 0; place < plan->row.length; place++)
        values[place] =
            (struct vector_sample){i[plan->row.sources[place]], q[plan->row.sources[place]]};
    fft_lanes_transform(&plan->row, values);
    for (size_t bin = 0; bin < plan->row.length; bin++)
        planes_store(bins, bin * plan->column.length + first, values[bin]);
}

static void transform_smooth(const struct fft_plan *plan, struct planes samples,
                             struct vector_sample *rows)
{
    for (size_t place = 0; place < plan->column.length; place++)
        rows[place] = planes_load(samples, (size_t)plan->column.sources[place] * plan->row.length);
    fft_lanes_transform(&plan->column, rows);
    /* From the end, so that the unwanted rows' bins are overwritten. */
    for (size_t square = divide_up(plan->column.length, VECTOR_SAMPLES); square-- > 0;)
        transform_rows(plan, rows, square * VECTOR_SAMPLES, samples);
}

/* Other sizes */

static struct planes chirped_of(struct fft_memory *memory)
{
    return (struct planes){memory->chirped[0], memory->chirped[1]};
}

/* An inverse transform is a forward one with I and Q exchanged. */
static struct planes exchanged(struct planes planes)
{
    return (struct planes){planes.q, planes.i};
}

static void multiply(struct planes product, struct planes a, struct planes b, size_t count)
{
    for (size_t n = 0; n < count; n += VECTOR_SAMPLES)
        planes_store(product, n, vector_product(planes_load(a, n), planes_load(b, n)));
}

static void make_chirp(struct fft_plan *plan, struct fft_memory *memory)
{
    struct planes conjugate = chirped_of(memory);
    planes_clear(conjugate, plan->smooth_points);
    for (uint64_t n = 0; n < plan->points; n++) {
        struct sample chirp = fft_root(n * n, 2 * (uint64_t)plan->points);
        size_t negative = (plan->smooth_points - n) % plan->smooth_points;
        plan->chirp.i[n] = chirp.i;
        plan->chirp.q[n] = chirp.q;
        conjugate.i[n] = conjugate.i[negative] = chirp.i / (float)plan->smooth_points;
        conjugate.q[n] = conjugate.q[negative] = -chirp.q / (float)plan->smooth_points;
    }
    transform_smooth(plan, conjugate, memory->vectors);
    planes_copy(plan->response, conjugate, plan->smooth_points);
}

static void convolve_with_chirp(const struct fft_plan *plan, struct planes samples,
                                struct fft_memory *memory)
{
    struct planes chirped = chirped_of(memory);
    multiply(chirped, samples, plan->chirp, plan->points);
    planes_clear(planes_from(chirped, plan->points), plan->smooth_points - plan->points);
    transform_smooth(plan, chirped, memory->vectors);
    multiply(chirped, chirped, plan->response, plan->smooth_points);
    transform_smooth(plan, exchanged(chirped), memory->vectors);
    multiply(samples, chirped, plan->chirp, plan->points);
}

void fft_plan_init(struct fft_plan *plan, uint32_t points, struct fft_memory *memory)
{
    *plan = shape_of(points);
    lay_out(plan, (char *)plan);
    fft_lanes_init(&plan->column);
    fft_lanes_init(&plan->row);
    for (size_t row = 0; row < plan->column.length; row++) {
        for (size_t lane = 0; lane < VECTOR_SAMPLES; lane++) {
            struct sample twiddle = fft_root(row * lane, plan->smooth_points);
            plan->twiddles[row].i[lane] = twiddle.i;
            plan->twiddles[row].q[lane] = twiddle.q;
        }
    }
    if (plan->smooth_points != points)
        make_chirp(plan, memory);
}

void fft_transform(const struct fft_plan *plan, bool inverse, struct planes samples,
                   struct fft_memory *memory)
{
    samples = inverse ? exchanged(samples) : samples;
    if (plan->smooth_points == plan->points)
        transform_smooth(plan, samples, memory->vectors);
    else
        convolve_with_chirp(plan, samples, memory);
}
