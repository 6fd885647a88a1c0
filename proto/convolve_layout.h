/* The shapes of a convolve job, in one form for every rank. */
#ifndef PROTO_CONVOLVE_LAYOUT_H
#define PROTO_CONVOLVE_LAYOUT_H

#include <phyd/job.h>
#include <stdbool.h>

#include "proto/portable.h"

enum {
    CONVOLVE_AXES = PHYD_MAX_CONVOLVE_RANK,
    /* Clients size their arenas by these two, so neither may ever ask for more. */
    CONVOLVE_TAPS_WITHOUT_SCRATCH = 1024,
    CONVOLVE_SCRATCH_BYTES = 4 << 20,
};

/* Lengths in C order, with ones for the axes that are not used. */
struct extent {
    uint32_t of[CONVOLVE_AXES];
};

HOST_DEVICE_INLINE uint32_t extent_volume(struct extent extent)
{
    return extent.of[0] * extent.of[1] * extent.of[2];
}

/* A batch of items, each of which is one signal, filter or result. */
struct convolve_array {
    struct extent batch, item;
    enum phyd_element type;
};

struct convolve_layout {
    struct convolve_array signal, filter, output;
    struct extent skipped; /* elements of the full result that come before the output */
};

/* The field at fault, or PHYD_FIELD_NONE with `layout` filled. */
enum phyd_field convolve_layout_of(const struct phyd_convolve *convolve,
                                   struct convolve_layout *layout);

/* The output's length along one of the job's own axes. */
uint64_t convolve_output_length(const struct phyd_convolve *convolve, unsigned axis);

unsigned element_bytes(enum phyd_element type);

/* 2 for a complex type, and else 1. */
HOST_DEVICE_INLINE unsigned element_numbers(enum phyd_element type)
{
    return type <= PHYD_ELEMENT_CF64 ? 2 : 1;
}

static inline bool element_is_integer(enum phyd_element type)
{
    return type == PHYD_ELEMENT_CS16 || type >= PHYD_ELEMENT_I8;
}

uint64_t convolve_array_bytes(const struct convolve_array *array);

static inline uint32_t convolve_scratch_bytes(const struct convolve_layout *layout)
{
    bool is_long = extent_volume(layout->filter.item) > CONVOLVE_TAPS_WITHOUT_SCRATCH;
    return is_long ? CONVOLVE_SCRATCH_BYTES : 0;
}

#endif
