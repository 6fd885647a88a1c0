#include "test/support/vectors.h"

#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct table {
    const char *name;
    FILE *file;
    char line[256];
    char *cursor;
};

static _Noreturn void reject(const char *name, const char *problem)
{
    fprintf(stderr, "%s %s (PHYD_TEST_DATA must name the folder test/data)\n", name, problem);
    exit(EXIT_FAILURE);
}

static FILE *open_data(const char *name)
{
    const char *folder = getenv("PHYD_TEST_DATA");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "test/data", name);
    FILE *file = fopen(path, "rb");
    if (!file)
        reject(path, "can't be opened");
    return file;
}

static bool next_row(struct table *table)
{
    table->cursor = fgets(table->line, sizeof table->line, table->file);
    return table->cursor;
}

static void require_row(struct table *table)
{
    if (!next_row(table))
        reject(table->name, "has too few rows");
}

/* Passes over the heading. */
static void open_table(struct table *table, const char *name)
{
    table->name = name;
    table->file = open_data(name);
    require_row(table);
}

static void close_table(struct table *table)
{
    if (next_row(table))
        reject(table->name, "has too many rows");
    fclose(table->file);
}

static uint32_t next_number(struct table *table, int base)
{
    char *start = table->cursor;
    unsigned long value = strtoul(start, &table->cursor, base);
    if (table->cursor == start)
        reject(table->name, "lacks a number");
    return (uint32_t)value;
}

static struct phyd_ldpc next_coding(struct table *table)
{
    struct phyd_ldpc coding = {.tbs = next_number(table, 10)};
    coding.base_graph = (uint8_t)next_number(table, 10);
    coding.qm = (uint8_t)next_number(table, 10);
    coding.layers = (uint8_t)next_number(table, 10);
    coding.coded_bits = next_number(table, 10);
    return coding;
}

void read_encode_vectors(struct encode_vector vectors[ENCODE_VECTORS])
{
    struct table table;
    open_table(&table, "encode.tsv");
    for (struct encode_vector *vector = vectors; vector < vectors + ENCODE_VECTORS; vector++) {
        require_row(&table);
        vector->coding = next_coding(&table);
        vector->coding.rv = (uint8_t)next_number(&table, 10);
        vector->coding.nref = next_number(&table, 10);
        vector->seed = next_number(&table, 10);
        vector->lifting = next_number(&table, 10);
        vector->blocks = next_number(&table, 10);
        vector->filler_bits = next_number(&table, 10);
        vector->crc32 = next_number(&table, 16);
    }
    close_table(&table);
}

void read_oai_vectors(struct oai_vector vectors[OAI_VECTORS])
{
    struct table table;
    open_table(&table, "oai/index.tsv");
    for (struct oai_vector *vector = vectors; vector < vectors + OAI_VECTORS; vector++) {
        require_row(&table);
        int name_length = (int)strcspn(table.line, "\t");
        snprintf(vector->name, sizeof vector->name, "%.*s", name_length, table.line);
        table.cursor += name_length;
        vector->coding = next_coding(&table);
        vector->coding.nref = next_number(&table, 10);
        vector->rounds = 0;
        do
            vector->rvs[vector->rounds++] = (uint8_t)next_number(&table, 10);
        while (*table.cursor++ == ',' && vector->rounds < OAI_MAX_ROUNDS);
    }
    close_table(&table);
}

unsigned read_graph(unsigned base_graph, struct graph_entry entries[GRAPH_MAX_ENTRIES])
{
    struct table table;
    open_table(&table, base_graph == 1 ? "bg1.tsv" : "bg2.tsv");
    unsigned count = 0;
    for (; count < GRAPH_MAX_ENTRIES && next_row(&table); count++) {
        entries[count].row = next_number(&table, 10);
        entries[count].column = next_number(&table, 10);
        for (unsigned set = 0; set < NR_LIFTING_SETS; set++)
            entries[count].shifts[set] = next_number(&table, 10);
    }
    close_table(&table);
    return count;
}

void read_data_file(void *data, size_t bytes, const char *name_format, ...)
{
    char name[NAME_MAX];
    va_list arguments;
    va_start(arguments, name_format);
    vsnprintf(name, sizeof name, name_format, arguments);
    va_end(arguments);

    FILE *file = open_data(name);
    if (fread(data, 1, bytes, file) != bytes || fgetc(file) != EOF)
        reject(name, "has another length than its coding implies");
    fclose(file);
}

/* The low byte of each xorshift32 step. */
void encode_vector_payload(const struct encode_vector *vector, uint8_t *payload)
{
    uint32_t state = vector->seed;
    for (uint32_t i = 0; i < vector->coding.tbs / 8; i++) {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        payload[i] = (uint8_t)state;
    }
}
