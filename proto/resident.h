/* Memory that the job path can touch without a page fault. */
#ifndef PROTO_RESIDENT_H
#define PROTO_RESIDENT_H

#include <stdlib.h>
#include <string.h>

/* Zeroed; release it with free(). */
static inline void *resident_alloc(size_t bytes)
{
    void *memory = malloc(bytes);
    /* Not memset(), which the compiler would merge into a calloc() that touches nothing. */
    if (memory)
        explicit_bzero(memory, bytes);
    return memory;
}

#endif
