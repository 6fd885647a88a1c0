/* Overlap-save. A tile's sums are a spectrum, so each piece costs one transform, and the tile one
 * inverse. Where all is real, a tile is twice as wide, and its two halves travel as the real and
 * the imaginary part. */
#include <assert.h>
#include <kiss_fft.h>
#include <pthread.h>
#include <string.h>

#include "kernels/convolve/method.h"

#define POINT_STAGE_NS 0.7
#define TRANSFORM_CALL_NS 8.0
#define POINT_NS 1.0

enum direction {
    FORWARD,
    INVERSE,
};

enum {
    PLAN_HEAD_BYTES = 512, /* what KissFFT keeps beside a twiddle factor for each point */
    PLANS_BYTES = 2 * (CONVOLVE_WINDOW_LOG2 * PLAN_HEAD_BYTES +
                       2 * CONVOLVE_WINDOW_ELEMENTS * sizeof(kiss_fft_cpx)),
    HALF_BUFFER_FLOATS = CONVOLVE_WINDOW_ELEMENTS,
};

static_assert(sizeof(kiss_fft_cpx) == 2 * sizeof(float), "KissFFT is built for float");

/* By the logarithm of the size. All threads share them. */
static kiss_fft_cfg plans[2][CONVOLVE_WINDOW_LOG2 + 1];

static void make_plans(void)
{
    static alignas(max_align_t) char memory[PLANS_BYTES];
    char *next = memory;
    for (enum direction direction = FORWARD; direction <= INVERSE; direction++) {
        for (unsigned log2 = 1; log2 <= CONVOLVE_WINDOW_LOG2; log2++) {
            size_t room = PLAN_HEAD_BYTES + (sizeof(kiss_fft_cpx) << log2), bytes = room;
            plans[direction][log2] = kiss_fft_alloc(1 << log2, direction == INVERSE, next, &bytes);
            assert(plans[direction][log2]);
            next += room;
        }
    }
}

void overlap_save_plan(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_plans);
}

/* Each sweep transforms the slowest axis and makes it the fastest, so they end in their first
 * order. The sweeps write to `spare` and `other` in turn, and `other` may be the input. Returns the
 * one with the result, or the input if the window is one point. */
static const void *transform(struct extent window, enum direction direction, const void *input,
                             void *spare, void *other)
{
    for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++) {
        uint32_t points = window.of[axis], lines = extent_volume(window) / points;
        if (points == 1)
            continue;
        kiss_fft_cfg plan = plans[direction][__builtin_ctz(points)];
        for (uint32_t line = 0; line < lines; line++)
            kiss_fft_stride(plan, (const kiss_fft_cpx *)input + line,
                            (kiss_fft_cpx *)spare + line * points, (int)lines);
        void *written = spare;
        input = written;
        spare = other;
        other = written;
    }
    return input;
}

static double transform_ns(struct extent window)
{
    double ns = 0, volume = extent_volume(window);
    for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++)
        if (window.of[axis] > 1)
            ns += volume * __builtin_ctz(window.of[axis]) * POINT_STAGE_NS +
                  volume / window.of[axis] * TRANSFORM_CALL_NS;
    return ns;
}

static bool is_folded(const struct convolve_layout *layout)
{
    return element_numbers(layout->output.type) == 1;
}

static struct method_costs fit(const struct convolve_layout *layout, struct tiling *tiling)
{
    for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++)
        tiling->tile.of[axis] = tiling->window.of[axis] - tiling->piece.of[axis] + 1;
    tiling->tile.of[2] *= is_folded(layout) ? 2 : 1;
    tiling->sums_bytes = extent_volume(tiling->window) * sizeof(kiss_fft_cpx);

    double ns = transform_ns(tiling->window) + extent_volume(tiling->window) * POINT_NS;
    return (struct method_costs){ns, ns, ns};
}

/* Where the real and the imaginary parts of a window lie while they are apart. */
static float *half_buffer(const struct method_context *context, unsigned half)
{
    return (float *)context->buffers->second + half * HALF_BUFFER_FLOATS;
}

static const void *transform_first_buffer(const struct method_context *context)
{
    struct convolve_buffers *buffers = context->buffers;
    return transform(context->tiling->window, FORWARD, buffers->first, buffers->second,
                     buffers->first);
}

/* Loads a box as complex numbers. If it is real, its imaginary parts are in the second half buffer.
 */
static void load_complex(const struct method_context *context, const struct box *box, void *numbers)
{
    if (element_numbers(box->array->type) == 2) {
        box_load(box, context->loops, numbers);
        return;
    }
    box_load(box, context->loops, half_buffer(context, 0));
    context->loops->join(numbers, half_buffer(context, 0), half_buffer(context, 1),
                         extent_volume(box->extent), 1);
}

static void clear_imaginary_parts(const struct method_context *context)
{
    memset(half_buffer(context, 1), 0, extent_volume(context->tiling->window) * sizeof(float));
}

static void take_piece(const struct method_context *context, struct box piece)
{
    struct convolve_buffers *buffers = context->buffers;
    const struct tiling *tiling = context->tiling;
    kiss_fft_cpx *taps = (kiss_fft_cpx *)buffers->piece, *padded = (kiss_fft_cpx *)buffers->first;
    clear_imaginary_parts(context);
    load_complex(context, &piece, taps);

    memset(padded, 0, tiling->sums_bytes);
    for (uint32_t plane = 0; plane < piece.extent.of[0]; plane++)
        for (uint32_t row = 0; row < piece.extent.of[1]; row++)
            memcpy(padded + extent_index(tiling->window, plane, row, 0),
                   taps + extent_index(piece.extent, plane, row, 0),
                   piece.extent.of[2] * sizeof *taps);
    memcpy(buffers->piece, transform_first_buffer(context), tiling->sums_bytes);
}

static void add(const struct method_context *context, void *sums, struct box signal)
{
    const struct tiling *tiling = context->tiling;
    signal.extent = tiling->window;
    if (is_folded(context->layout)) {
        struct box second_half = signal;
        second_half.corner[2] += (int32_t)tiling->tile.of[2] / 2;
        box_load(&second_half, context->loops, half_buffer(context, 1));
    } else {
        clear_imaginary_parts(context);
    }
    load_complex(context, &signal, context->buffers->first);
    context->loops->add_products(sums, transform_first_buffer(context), context->buffers->piece,
                                 extent_volume(tiling->window));
}

static unsigned store_halves(const struct method_context *context, const kiss_fft_cpx *results,
                             size_t count, struct box output, double gain)
{
    /* Whichever buffer the results are in, they leave its upper half free. */
    float *half = half_buffer(context, 2);
    unsigned clipped = 0;
    output.extent.of[2] /= 2;
    for (unsigned part = 0; part < 2; part++) {
        for (size_t i = 0; i < count; i++)
            half[i] = ((const float *)results)[2 * i + part];
        clipped += box_store(&output, context->loops, half, context->tiling->window, gain);
        output.corner[2] += (int32_t)output.extent.of[2];
    }
    return clipped;
}

static unsigned finish(const struct method_context *context, const void *sums, struct box output,
                       double gain)
{
    struct extent window = context->tiling->window;
    const uint32_t *piece = context->tiling->piece.of;
    const kiss_fft_cpx *results =
        transform(window, INVERSE, sums, context->buffers->first, context->buffers->second);

    /* On each axis, the first results have wrapped around. */
    size_t wrapped = extent_index(window, piece[0] - 1, piece[1] - 1, piece[2] - 1);
    gain /= extent_volume(window);
    if (is_folded(context->layout))
        return store_halves(context, results + wrapped, extent_volume(window) - wrapped, output,
                            gain);
    return box_store(&output, context->loops, results + wrapped, window, gain);
}

const struct convolve_method convolve_overlap_save = {fit, take_piece, add, finish};
