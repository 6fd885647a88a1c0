/* Tries both methods on every window whose lengths are powers of two. */
#include "kernels/convolve/tiling.h"

#include <math.h>

#include "kernels/convolve/method.h"
#include "kernels/emulator/pass.h"
#include "proto/portable.h"

#define BOX_NS 60.0
#define ROW_NS 8.0
#define NUMBER_NS 0.5
#define ROUNDING_NS 1.0
#define STORED_BYTE_NS 0.4 /* mostly the first touch of the output's pages */

enum {
    /* Tiles that a worker can expect to take through one piece, in a pass that it shares. */
    PIECE_SHARERS = 8
};

struct search {
    const struct convolve_layout *layout;
    struct tiling best;
    double best_score;
};

static bool suits_single(enum phyd_element type)
{
    return type == PHYD_ELEMENT_CS16 || type == PHYD_ELEMENT_CF32 || type == PHYD_ELEMENT_F32;
}

bool convolve_is_single(const struct convolve_layout *layout)
{
    bool all_integers = element_is_integer(layout->signal.type) &&
                        element_is_integer(layout->filter.type) &&
                        element_is_integer(layout->output.type);
    return suits_single(layout->signal.type) && suits_single(layout->output.type) && !all_integers;
}

uint32_t tiling_piece_length(uint32_t window, uint32_t taps, uint32_t outputs)
{
    if (taps - 1 <= window * 3 / 4 || outputs + taps - 1 <= window)
        return taps;
    return divide_up(taps, divide_up(taps, window / 2 + 1));
}

static double box_ns(const struct convolve_array *array, struct extent extent, double number_ns)
{
    return BOX_NS + extent.of[0] * extent.of[1] * ROW_NS +
           extent_volume(extent) * element_numbers(array->type) * number_ns;
}

static double store_ns(const struct convolve_array *output, struct extent tile)
{
    return box_ns(output, tile, element_is_integer(output->type) ? ROUNDING_NS : NUMBER_NS) +
           extent_volume(tile) * element_bytes(output->type) * STORED_BYTE_NS;
}

/* Those that follow each other with the same filter. */
static uint32_t tiles_in_run(const struct convolve_layout *layout, const struct tiling *tiling)
{
    bool is_shared = extent_volume(layout->filter.batch) == 1;
    return extent_volume(tiling->tiles) * (is_shared ? extent_volume(layout->output.batch) : 1);
}

/* A worker keeps the last piece that it took. */
static double steps_for_each_piece_taken(const struct convolve_layout *layout,
                                         const struct tiling *tiling)
{
    if (extent_volume(tiling->pieces) == 1)
        return tiles_in_run(layout, tiling);
    return tiling->goes_by_piece ? PIECE_SHARERS : 1;
}

/* Completes the tiling, and returns its time for one item, many times over if a part is too long.
 */
static double score(const struct convolve_layout *layout, struct tiling *tiling)
{
    struct method_costs costs = tiling->method->fit(layout, tiling);
    for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++) {
        tiling->tiles.of[axis] = divide_up(layout->output.item.of[axis], tiling->tile.of[axis]);
        tiling->pieces.of[axis] = divide_up(layout->filter.item.of[axis], tiling->piece.of[axis]);
    }
    tiling->goes_by_piece =
        convolve_scratch_bytes(layout) && tiles_in_run(layout, tiling) >= PIECE_SHARERS;
    double piece_ns = costs.piece_ns + box_ns(&layout->filter, tiling->piece, NUMBER_NS);
    tiling->step_ns = (uint32_t)(costs.add_ns + box_ns(&layout->signal, tiling->window, NUMBER_NS) +
                                 piece_ns / steps_for_each_piece_taken(layout, tiling));
    tiling->finish_ns = (uint32_t)(costs.finish_ns + store_ns(&layout->output, tiling->tile));

    double tile_ns = (double)tiling_tile_ns(tiling);
    double part_ns = convolve_scratch_bytes(layout) ? tiling->step_ns + tiling->finish_ns : tile_ns;
    double excess = part_ns > LONGEST_PART_NS ? part_ns : 1;
    return extent_volume(tiling->tiles) * tile_ns * excess;
}

static void try_method(struct search *search, struct tiling tiling,
                       const struct convolve_method *method)
{
    tiling.method = method;
    double found = score(search->layout, &tiling);
    if (found < search->best_score) {
        search->best = tiling;
        search->best_score = found;
    }
}

static void try_window(struct search *search, struct extent window)
{
    const struct convolve_layout *layout = search->layout;
    struct tiling tiling = {.window = window, .is_single = convolve_is_single(layout)};
    for (unsigned axis = 0; axis < CONVOLVE_AXES; axis++) {
        uint32_t taps = layout->filter.item.of[axis], outputs = layout->output.item.of[axis];
        if (window.of[axis] / 2 >= outputs + taps - 1)
            return;
        tiling.piece.of[axis] = tiling_piece_length(window.of[axis], taps, outputs);
    }
    try_method(search, tiling, &convolve_direct);
    if (tiling.is_single)
        try_method(search, tiling, &convolve_overlap_save);
}

struct tiling tiling_choose(const struct convolve_layout *layout)
{
    struct search search = {.layout = layout, .best_score = INFINITY};
    for (uint32_t planes = 1; planes <= CONVOLVE_WINDOW_ELEMENTS; planes *= 2)
        for (uint32_t rows = 1; planes * rows <= CONVOLVE_WINDOW_ELEMENTS; rows *= 2)
            for (uint32_t columns = 1; planes * rows * columns <= CONVOLVE_WINDOW_ELEMENTS;
                 columns *= 2)
                try_window(&search, (struct extent){{planes, rows, columns}});
    return search.best;
}
