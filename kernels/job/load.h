/* How much work a job is, as far as its request tells. */
#ifndef KERNELS_JOB_LOAD_H
#define KERNELS_JOB_LOAD_H

#include <stdint.h>

/* Jobs of one sort have the same costs for each unit of their load. */
enum load_sort {
    LOAD_DECODE,
    LOAD_ENCODE,
    LOAD_RECEIVE, /* a decode from a grid */
    /* Of preambles. Its `edges` are transforms of so many `lanes`, and its `coded_bits` the samples
     * of a view. */
    LOAD_DETECT,
    LOAD_SORTS,
};

struct job_load {
    enum load_sort sort;
    uint32_t bytes; /* of input and output */
    uint32_t parts;
    /* Of one part. */
    uint32_t coded_bits;
    uint32_t edges; /* of the base graph, which an iteration visits */
    uint32_t lanes; /* of each edge: Zc */
    uint32_t usual_iterations, most_iterations;
    uint32_t deep_iterations; /* of the second pass that may follow; or 0 */
};

#endif
