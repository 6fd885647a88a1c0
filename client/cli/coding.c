#include "client/cli/coding.h"

#include <phyd/nr.h>
#include <stdlib.h>

#include "client/cli/report.h"
#include "proto/ldpc_layout.h"

const char *const effort_names[] = {[PHYD_EFFORT_FAST] = "fast", [PHYD_EFFORT_DEEP] = "deep"};

static const struct {
    const char *name, *value, *help;
    enum phyd_field field;
} options[CODING_OPTIONS] = {
    [CODING_TBS] = {"tbs", "BITS", "Transport block size, without its CRC", PHYD_FIELD_TBS},
    [CODING_BG] = {"bg", "1|2", "LDPC base graph", PHYD_FIELD_BASE_GRAPH},
    [CODING_QM] = {"qm", "Q", "Bits a symbol: 1, 2, 4, 6, 8 or 10", PHYD_FIELD_QM},
    [CODING_LAYERS] = {"layers", "L", "Layers, 1 to 4", PHYD_FIELD_LAYERS},
    [CODING_CODED_BITS] = {"coded-bits", "G", "Coded bits in one transmission",
                           PHYD_FIELD_CODED_BITS},
    [CODING_NREF] = {"nref", "BITS", "Limited buffer, N_ref (default: the full buffer)",
                     PHYD_FIELD_NREF},
    [CODING_RNTI] =
        {"rnti", "X",
         "With --nid: the coded bits are scrambled for this RNTI (decimal, or hexadecimal as "
         "0x4601)",
         PHYD_FIELD_NONE},
    [CODING_NID] = {"nid", "N", "With --rnti: the scrambling identity, 0 to 1023", PHYD_FIELD_NONE},
    [CODING_RV] = {"rv", "R", "Redundancy version, 0 to 3", PHYD_FIELD_NONE},
};

static void read_rv_option(const struct option_row *row, const char *text)
{
    if (*(const char **)row->target)
        exit(bad_input("--rv is given twice (list the rounds in one, as in --rv 0,2,3,1)"));
    read_text_option(row, text);
}

void coding_add_options(struct coding *coding)
{
    for (int i = 0; i < CODING_OPTIONS; i++)
        options_add((struct option_row[]){
            {options[i].name, options[i].value, options[i].help, .group = i + 1,
             TO_CALL(i == CODING_RV ? read_rv_option : read_text_option, coding->given[i])},
            {0}});
}

static int require_options(const struct coding *coding)
{
    char missing[128] = "";
    size_t length = 0;
    for (int option = 0; option < CODING_OPTIONS; option++) {
        bool optional = option == CODING_NREF || option == CODING_RNTI || option == CODING_NID;
        if (!optional && !coding->given[option])
            length += (size_t)snprintf(missing + length, sizeof missing - length, " --%s %s",
                                       options[option].name, options[option].value);
    }
    if (length > 0)
        return bad_input("the coding is incomplete: add%s", missing);
    if (!coding->given[CODING_RNTI] != !coding->given[CODING_NID])
        return bad_input("--rnti and --nid go together: give both for scrambled bits, or neither");
    return STATUS_OK;
}

static int read_rounds(struct coding *coding)
{
    const char *list = coding->given[CODING_RV];
    for (const char *next = list;; next += 2) {
        if (next[0] < '0' || next[0] > '3' || (next[1] && next[1] != ','))
            return bad_input("--rv is '%s', but must be 0 to 3, with commas between rounds", list);
        if (coding->rounds == MAX_ROUNDS)
            return bad_input("--rv lists more than the limit of %d rounds", MAX_ROUNDS);
        coding->rv[coding->rounds++] = (uint8_t)(next[0] - '0');
        if (!next[1])
            return STATUS_OK;
    }
}

/* The library's rule for the others. For these it also speaks of jobs that phyctl never makes. */
static const char *rule_of(enum coding_option option)
{
    switch (option) {
    case CODING_TBS:
        return "must be a multiple of 8, from 8 to 1573768, that divides into equal code blocks on "
               "this base graph (it counts bits, not bytes, and leaves out the CRC)";
    case CODING_LAYERS:
        return "must be 1 to 4";
    case CODING_NREF:
        return "must be a number of bits, or 0 for the full buffer";
    default:
        return phyd_field_rule(options[option].field);
    }
}

static int refuse_option(const struct coding *coding, enum coding_option option)
{
    return bad_input("--%s is %s, but %s", options[option].name, coding->given[option],
                     rule_of(option));
}

static int refuse_field(const struct coding *coding, enum phyd_field field)
{
    for (int option = 0; option < CODING_OPTIONS; option++)
        if (options[option].field == field && coding->given[option])
            return refuse_option(coding, option);
    return bad_input("this coding is impossible: %s %s", phyd_field_name(field),
                     phyd_field_rule(field));
}

/* 0 if the option is absent. `most` is what its field can store; the job's check does the rest. */
static uint32_t field_value(const struct coding *coding, enum coding_option option, uint32_t most)
{
    const char *text = coding->given[option];
    uint32_t value = 0;
    if (text && !parse_unsigned(text, &value))
        exit(bad_input("--%s is '%s', which is not a 32-bit whole number; it %s",
                       options[option].name, text, rule_of(option)));
    if (value > most)
        exit(refuse_option(coding, option));
    return value;
}

int coding_apply(struct coding *coding, struct phyd_job *job)
{
    int status = require_options(coding);
    if (status == STATUS_OK)
        status = read_rounds(coding);
    if (status != STATUS_OK)
        return status;

    struct phyd_ldpc *ldpc = &job->ldpc;
    ldpc->tbs = field_value(coding, CODING_TBS, UINT32_MAX);
    ldpc->base_graph = (uint8_t)field_value(coding, CODING_BG, UINT8_MAX);
    ldpc->qm = (uint8_t)field_value(coding, CODING_QM, UINT8_MAX);
    ldpc->layers = (uint8_t)field_value(coding, CODING_LAYERS, UINT8_MAX);
    ldpc->coded_bits = field_value(coding, CODING_CODED_BITS, UINT32_MAX);
    ldpc->nref = field_value(coding, CODING_NREF, UINT32_MAX);
    ldpc->rv = coding->rv[0];
    if (coding->given[CODING_RNTI]) {
        uint32_t nid = option_number("nid", coding->given[CODING_NID], 0, NR_MAX_N_ID);
        job->rnti = (uint16_t)option_number("rnti", coding->given[CODING_RNTI], 0, UINT16_MAX);
        job->flags |= PHYD_JOB_HAS_RNTI;
        ldpc->flags |= PHYD_LDPC_SCRAMBLED;
        ldpc->scrambling_seed = phyd_nr_scrambling_seed(job->rnti, (uint16_t)nid);
    }

    struct phyd_sizes sizes;
    enum phyd_field field = phyd_job_sizes(job, &sizes);
    return field == PHYD_FIELD_NONE ? STATUS_OK : refuse_field(coding, field);
}

struct phyd_job coding_round_job(const struct coding *coding, struct phyd_job job, unsigned round)
{
    job.ldpc.rv = coding->rv[round];
    if (coding->rounds > 1)
        job.ldpc.flags |= PHYD_LDPC_HARQ | (round == 0 ? PHYD_LDPC_NEW_DATA : 0);
    return job;
}
