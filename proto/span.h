/* Checks on ranges of an arena. Offsets and lengths come from a client, and may be anything. */
#ifndef PROTO_SPAN_H
#define PROTO_SPAN_H

#include <phyd/job.h>
#include <stdbool.h>

static inline bool span_is_unset(struct phyd_span span)
{
    return (span.offset | span.bytes) == 0;
}

/* True if the span lies in the arena and holds at least `bytes`. */
static inline bool span_holds(struct phyd_span span, uint64_t bytes, uint64_t arena_bytes)
{
    return span.bytes >= bytes && span.offset <= arena_bytes &&
           span.bytes <= arena_bytes - span.offset;
}

/* The part that a job touches, when it needs `bytes` of a span that may be longer or unset. */
static inline struct phyd_span span_head(struct phyd_span span, uint64_t bytes)
{
    return (struct phyd_span){span.offset, span.bytes < bytes ? span.bytes : bytes};
}

/* Both lie in the arena. */
static inline bool spans_overlap(struct phyd_span a, struct phyd_span b)
{
    return a.bytes && b.bytes && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

#endif
