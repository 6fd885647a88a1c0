/* The files in PHYD_TEST_DATA. One that is missing or malformed ends the test program. */
#ifndef TEST_SUPPORT_VECTORS_H
#define TEST_SUPPORT_VECTORS_H

#include <phyd/job.h>
#include <stddef.h>

#include "proto/nr/code.h"

enum {
    ENCODE_VECTORS = 600,
    OAI_VECTORS = 12,
    OAI_MAX_ROUNDS = 4,
    GRAPH_MAX_ENTRIES = 316,
};

/* A row of encode.tsv. */
struct encode_vector {
    struct phyd_ldpc coding;
    uint32_t seed;
    unsigned lifting, blocks, filler_bits;
    uint32_t crc32; /* zlib's, of the coded bits */
};

/* A row of oai/index.tsv. */
struct oai_vector {
    char name[64];
    struct phyd_ldpc coding;
    unsigned rounds;
    uint8_t rvs[OAI_MAX_ROUNDS];
};

/* A row of bg1.tsv or bg2.tsv. */
struct graph_entry {
    unsigned row, column, shifts[NR_LIFTING_SETS];
};

void read_encode_vectors(struct encode_vector vectors[ENCODE_VECTORS]);
void read_oai_vectors(struct oai_vector vectors[OAI_VECTORS]);
/* Returns how many. */
unsigned read_graph(unsigned base_graph, struct graph_entry entries[GRAPH_MAX_ENTRIES]);

/* Reads a file that must be exactly `bytes` long. */
__attribute__((format(printf, 3, 4))) void read_data_file(void *data, size_t bytes,
                                                          const char *name_format, ...);

/* Writes the row's tbs / 8 bytes. */
void encode_vector_payload(const struct encode_vector *vector, uint8_t *payload);

#endif
