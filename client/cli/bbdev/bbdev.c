#include "client/cli/bbdev/bbdev.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/bbdev/entries.h"
#include "client/cli/report.h"
#include "proto/ldpc_layout.h"

#define FLAG_PREFIX "RTE_BBDEV_LDPC_"

enum op_flag {
    RATE_MATCH = 1 << 0,
    DROP_CRC = 1 << 1,
    HARQ_IN = 1 << 2,
    HARQ_OUT = 1 << 3,
    EARLY_STOP = 1 << 4,
};

/* Those with no effect say how a device is driven, which changes no result. */
static const struct flag_meaning {
    const char *name;
    enum phyd_kind kind;
    unsigned flag;
    enum phyd_crc crc;
} meanings[] = {
    {FLAG_PREFIX "RATE_MATCH", PHYD_LDPC_ENCODE_BLOCK, .flag = RATE_MATCH},
    {FLAG_PREFIX "CRC_16_ATTACH", PHYD_LDPC_ENCODE_BLOCK, .crc = PHYD_CRC_16},
    {FLAG_PREFIX "CRC_24A_ATTACH", PHYD_LDPC_ENCODE_BLOCK, .crc = PHYD_CRC_24A},
    {FLAG_PREFIX "CRC_24B_ATTACH", PHYD_LDPC_ENCODE_BLOCK, .crc = PHYD_CRC_24B},
    {FLAG_PREFIX "ENC_INTERRUPTS", PHYD_LDPC_ENCODE_BLOCK, .flag = 0},
    {FLAG_PREFIX "CRC_TYPE_16_CHECK", PHYD_LDPC_DECODE_BLOCK, .crc = PHYD_CRC_16},
    {FLAG_PREFIX "CRC_TYPE_24A_CHECK", PHYD_LDPC_DECODE_BLOCK, .crc = PHYD_CRC_24A},
    {FLAG_PREFIX "CRC_TYPE_24B_CHECK", PHYD_LDPC_DECODE_BLOCK, .crc = PHYD_CRC_24B},
    {FLAG_PREFIX "CRC_TYPE_24B_DROP", PHYD_LDPC_DECODE_BLOCK, .flag = DROP_CRC},
    {FLAG_PREFIX "HQ_COMBINE_IN_ENABLE", PHYD_LDPC_DECODE_BLOCK, .flag = HARQ_IN},
    {FLAG_PREFIX "HQ_COMBINE_OUT_ENABLE", PHYD_LDPC_DECODE_BLOCK, .flag = HARQ_OUT},
    {FLAG_PREFIX "ITERATION_STOP_ENABLE", PHYD_LDPC_DECODE_BLOCK, .flag = EARLY_STOP},
    {FLAG_PREFIX "DEC_INTERRUPTS", PHYD_LDPC_DECODE_BLOCK, .flag = 0},
};

enum parameter {
    BASEGRAPH,
    Z_C,
    N_CB,
    Q_M,
    N_FILLER,
    E,
    RV_INDEX,
    PARAMETERS,
};

static const struct {
    const char *key;
    enum phyd_field field;
    uint32_t most; /* that the field can store */
} parameters[PARAMETERS] = {
    [BASEGRAPH] = {"basegraph", PHYD_FIELD_BASE_GRAPH, UINT8_MAX},
    [Z_C] = {"z_c", PHYD_FIELD_LIFTING, UINT16_MAX},
    [N_CB] = {"n_cb", PHYD_FIELD_BUFFER_BITS, UINT16_MAX},
    [Q_M] = {"q_m", PHYD_FIELD_QM, UINT8_MAX},
    [N_FILLER] = {"n_filler", PHYD_FIELD_FILLER_BITS, UINT16_MAX},
    [E] = {"e", PHYD_FIELD_CODED_BITS, PHYD_MAX_CODED_BITS},
    [RV_INDEX] = {"rv_index", PHYD_FIELD_RV, UINT8_MAX},
};

struct reader {
    struct bbdev_entries file;
    struct bbdev_vector *vector;
    struct ldpc_layout layout;
    unsigned flags; /* enum op_flag */
};

static bool decodes(const struct reader *reader)
{
    return reader->vector->job.kind == PHYD_LDPC_DECODE_BLOCK;
}

static int missing(const struct reader *reader, const char *key)
{
    return bad_input("%s has no entry '%s ='", reader->file.path, key);
}

/* Leaves *value as it is if the entry is absent. */
static int optional_number(struct reader *reader, const char *key, uint32_t most, uint32_t *value)
{
    struct bbdev_entry *entry = bbdev_entry_take(&reader->file, key);
    return entry ? bbdev_entry_number(&reader->file, entry, most, value) : STATUS_OK;
}

static int read_operation(struct reader *reader)
{
    struct bbdev_entry *entry = bbdev_entry_take(&reader->file, "op_type");
    const char *type = bbdev_entry_word(entry);
    if (type && strcmp(type, "RTE_BBDEV_OP_LDPC_ENC") == 0)
        reader->vector->job.kind = PHYD_LDPC_ENCODE_BLOCK;
    else if (type && strcmp(type, "RTE_BBDEV_OP_LDPC_DEC") == 0)
        reader->vector->job.kind = PHYD_LDPC_DECODE_BLOCK;
    else
        return bad_input("%s: op_type is '%.40s', but only RTE_BBDEV_OP_LDPC_ENC and "
                         "RTE_BBDEV_OP_LDPC_DEC are supported",
                         reader->file.path, type ? type : "");

    uint32_t mode = 1;
    int status = optional_number(reader, "code_block_mode", 1, &mode);
    if (status == STATUS_OK && mode == 0)
        return bad_input("%s: code_block_mode is 0, but only single code blocks (1) are supported",
                         reader->file.path);
    return status;
}

static int apply_flag(struct reader *reader, const char *name)
{
    struct phyd_job *job = &reader->vector->job;
    for (size_t i = 0; i < sizeof meanings / sizeof meanings[0]; i++) {
        const struct flag_meaning *meaning = &meanings[i];
        if (meaning->kind != job->kind || strcmp(meaning->name, name) != 0)
            continue;
        if (meaning->crc && job->ldpc.crc)
            return bad_input("%s: op_flags names two CRCs, but only one is supported",
                             reader->file.path);
        job->ldpc.crc |= meaning->crc;
        reader->flags |= meaning->flag;
        return STATUS_OK;
    }
    return bad_input("%s: the flag %.60s is not supported for %s", reader->file.path, name,
                     decodes(reader) ? "decoding" : "encoding");
}

static int read_flags(struct reader *reader)
{
    struct bbdev_entry *entry = bbdev_entry_take(&reader->file, "op_flags");
    for (const char *name; entry && (name = bbdev_entry_word(entry));) {
        int status = apply_flag(reader, name);
        if (status != STATUS_OK)
            return status;
    }
    if (!decodes(reader) && !(reader->flags & RATE_MATCH))
        return bad_input("%s: encoding without " FLAG_PREFIX "RATE_MATCH is not supported",
                         reader->file.path);
    /* The block comes out whole; a dropped CRC is just not compared. */
    if (decodes(reader) && reader->vector->job.ldpc.crc)
        reader->vector->job.ldpc.flags |= PHYD_LDPC_WITH_CRC;
    return STATUS_OK;
}

static int check_coding(struct reader *reader, const uint32_t values[PARAMETERS])
{
    enum phyd_field field = ldpc_layout_of(&reader->vector->job, &reader->layout);
    if (field == PHYD_FIELD_NONE)
        return STATUS_OK;
    for (int i = 0; i < PARAMETERS; i++)
        if (parameters[i].field == field)
            return bad_input("%s: %s is %u, but %s", reader->file.path, parameters[i].key,
                             values[i], phyd_field_rule(field));
    return bad_input("%s: %s %s", reader->file.path, phyd_field_name(field),
                     phyd_field_rule(field));
}

static int read_coding(struct reader *reader)
{
    uint32_t values[PARAMETERS] = {0};
    for (int i = 0; i < PARAMETERS; i++) {
        if (i != RV_INDEX && !bbdev_entry_take(&reader->file, parameters[i].key))
            return missing(reader, parameters[i].key);
        int status = optional_number(reader, parameters[i].key, parameters[i].most, &values[i]);
        if (status != STATUS_OK)
            return status;
    }
    struct phyd_ldpc *ldpc = &reader->vector->job.ldpc;
    ldpc->base_graph = (uint8_t)values[BASEGRAPH];
    ldpc->lifting = (uint16_t)values[Z_C];
    ldpc->buffer_bits = (uint16_t)values[N_CB];
    ldpc->qm = (uint8_t)values[Q_M];
    ldpc->filler_bits = (uint16_t)values[N_FILLER];
    ldpc->coded_bits = values[E];
    ldpc->rv = (uint8_t)values[RV_INDEX];
    return check_coding(reader, values);
}

/* Unless it is 0, k0 overrides rv_index. */
static int read_start(struct reader *reader)
{
    uint32_t start = 0;
    int status = decodes(reader) ? optional_number(reader, "k0", UINT16_MAX, &start) : STATUS_OK;
    if (status != STATUS_OK || start == 0)
        return status;
    for (uint8_t rv = 1; rv <= 3; rv++) {
        if (nr_rv_start(&reader->layout.code, rv) == start) {
            reader->vector->job.ldpc.rv = rv;
            return STATUS_OK;
        }
    }
    return bad_input("%s: k0 is %u, but only the starts of the redundancy versions are supported",
                     reader->file.path, start);
}

static int read_status(struct reader *reader)
{
    struct bbdev_vector *vector = reader->vector;
    struct bbdev_entry *entry = bbdev_entry_take(&reader->file, "expected_status");
    bool expects_ok = false;
    vector->output_is_defined = true;
    for (const char *name; entry && (name = bbdev_entry_word(entry));) {
        bool syndrome = strcmp(name, "SYN") == 0 || strcmp(name, "SYNCRC") == 0;
        if (strcmp(name, "OK") == 0)
            expects_ok = true;
        else if (decodes(reader) && (syndrome || strcmp(name, "CRC") == 0))
            vector->expects_failure = true;
        else
            return bad_input("%s: expected_status is '%.40s', but only %s can be checked",
                             reader->file.path, name,
                             decodes(reader) ? "OK, SYN, CRC and SYNCRC" : "OK");
        vector->output_is_defined &= !syndrome;
    }
    if (entry && expects_ok == vector->expects_failure)
        return bad_input("%s, line %u: expected_status must be either OK or a failure",
                         reader->file.path, entry->line);
    return STATUS_OK;
}

static int read_iterations(struct reader *reader)
{
    if (!decodes(reader))
        return STATUS_OK;
    struct bbdev_vector *vector = reader->vector;
    uint32_t limit = 0;
    int status = optional_number(reader, "iter_max", PHYD_MAX_ITERATIONS, &limit);
    if (status == STATUS_OK)
        status =
            optional_number(reader, "expected_iter_count", UINT8_MAX, &vector->iteration_bound);

    /* A block that should stop by itself may run past its bound, to show by how much it missed. */
    bool stops = reader->flags & EARLY_STOP && !vector->expects_failure;
    if (limit == 0 && !stops)
        limit = min_unsigned(vector->iteration_bound, PHYD_MAX_ITERATIONS);
    vector->job.ldpc.max_iterations = (uint8_t)(limit ? limit : PHYD_MAX_ITERATIONS);
    if (!(reader->flags & EARLY_STOP))
        vector->job.ldpc.flags |= PHYD_LDPC_NO_EARLY_STOP;
    return status;
}

static int read_data(struct reader *reader, const char *key, struct bbdev_data *data)
{
    struct bbdev_entry *entry = bbdev_entry_take(&reader->file, key);
    return entry ? bbdev_entry_data(&reader->file, entry, data) : missing(reader, key);
}

static int read_sized_data(struct reader *reader, const char *key, size_t size,
                           struct bbdev_data *data)
{
    int status = read_data(reader, key, data);
    if (status == STATUS_OK && data->size != size)
        return bad_input("%s: %s holds %zu bytes, but the file's parameters and flags call for %zu",
                         reader->file.path, key, data->size, size);
    return status;
}

static int read_block(struct reader *reader)
{
    struct bbdev_vector *vector = reader->vector;
    unsigned data_bits = nr_data_bits(&reader->layout.code);
    unsigned dropped_bits = reader->flags & DROP_CRC ? nr_crc_bits(PHYD_CRC_24B) : 0;
    if (dropped_bits >= data_bits)
        return bad_input("%s: a block of %u bits has no CRC to drop", reader->file.path, data_bits);
    vector->output_bits = decodes(reader) ? data_bits - dropped_bits : vector->job.ldpc.coded_bits;

    struct phyd_sizes sizes = {0};
    phyd_job_sizes(&vector->job, &sizes);
    int status = read_sized_data(reader, "input0", sizes.input_bytes, &vector->input);
    if (status != STATUS_OK)
        return status;
    return read_sized_data(reader, "output0", divide_up(vector->output_bits, 8), &vector->output);
}

/* Devices pad these with zeros, even past the end of the circular buffer. */
static int read_soft_bits(struct reader *reader, const char *key, struct bbdev_data *data)
{
    int status = read_data(reader, key, data);
    unsigned slots = reader->layout.selection.slots;
    for (; status == STATUS_OK && data->size > slots; data->size--)
        if (data->bytes[data->size - 1] != 0)
            return bad_input("%s: %s holds %zu soft bits, but n_cb without the filler is %u",
                             reader->file.path, key, data->size, slots);
    return status;
}

static int read_harq(struct reader *reader)
{
    int status = STATUS_OK;
    if (reader->flags & HARQ_IN)
        status = read_soft_bits(reader, "harq_input0", &reader->vector->harq_input);
    if (status == STATUS_OK && reader->flags & HARQ_OUT)
        status = read_soft_bits(reader, "harq_output0", &reader->vector->harq_output);
    return status;
}

/* An entry that was passed over could hold an expectation, and then a PASS would be untrue. */
static int refuse_leftovers(struct reader *reader)
{
    for (unsigned i = 0; i < reader->file.count; i++) {
        const struct bbdev_entry *entry = &reader->file.entries[i];
        if (!entry->used)
            return bad_input("%s, line %u: the entry '%.40s' is not supported, or does not go with "
                             "this op_type and these op_flags",
                             reader->file.path, entry->line, entry->key);
    }
    return STATUS_OK;
}

int bbdev_read(const char *path, struct bbdev_vector *vector)
{
    static int (*const steps[])(struct reader *) = {
        read_operation,  read_flags, read_coding, read_start,       read_status,
        read_iterations, read_block, read_harq,   refuse_leftovers,
    };
    *vector = (struct bbdev_vector){0};
    struct reader reader = {.vector = vector};
    int status = bbdev_entries_read(path, &reader.file);
    for (size_t i = 0; status == STATUS_OK && i < sizeof steps / sizeof steps[0]; i++)
        status = steps[i](&reader);
    free(reader.file.storage);
    return status;
}

void bbdev_free(struct bbdev_vector *vector)
{
    free(vector->input.bytes);
    free(vector->output.bytes);
    free(vector->harq_input.bytes);
    free(vector->harq_output.bytes);
}
