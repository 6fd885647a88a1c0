/* The PRACH kind's entries in its row of proto/kinds.c. */
#ifndef PROTO_PRACH_CHECK_H
#define PROTO_PRACH_CHECK_H

#include "proto/grid_layout.h"
#include "proto/nr/prach.h"

/* Checks the occasion. Returns the field that is at fault, if any. */
enum phyd_field prach_layout_of(const struct phyd_prach *prach, struct grid_layout *input);

enum phyd_field prach_check_parameters(const struct phyd_job *job, struct phyd_sizes *sizes);
enum phyd_field prach_check_spans(const struct phyd_job *job, const struct phyd_sizes *sizes,
                                  uint64_t arena_bytes);

#endif
