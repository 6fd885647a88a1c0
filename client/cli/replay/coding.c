#include "client/cli/replay/coding.h"

#include <stdio.h>
#include <stdlib.h>

#include "client/cli/file.h"
#include "client/cli/report.h"

static void add_round(struct chain_coding *coding, struct phyd_ldpc round)
{
    if (coding->rounds == 0)
        coding->first = round;
    coding->rv[coding->rounds++] = round.rv;
}

struct chain_coding chain_coding_used(const struct capture *capture, bool with_input_only)
{
    struct chain_coding coding = {0};
    for (unsigned i = replay_block_start(capture); i < capture->round_count; i++)
        if (!with_input_only || capture_round_has_input(&capture->rounds[i]))
            add_round(&coding, replay_effective_coding(&capture->rounds[i]));
    return coding;
}

struct chain_coding chain_coding_corrected(const struct replay_case *item)
{
    struct chain_coding coding = {0};
    enum diagnosis_verdict verdict = replay_verdict(item);
    bool has_remedy = verdict != DIAGNOSIS_DECODES && verdict != DIAGNOSIS_NOT_DEMODULATED &&
                      verdict != DIAGNOSIS_UNDETERMINED;
    const struct diagnosis_scrambling *scrambling = &item->diagnosis.scrambling;
    has_remedy &= scrambling->fault != DIAGNOSIS_SCRAMBLING_OTHER_SEED || scrambling->has_rnti;
    if (!item->diagnosed || !item->diagnosis.explained || !item->diagnosis.changes || !has_remedy)
        return coding;
    for (unsigned i = 0; i < item->capture.round_count; i++) {
        const struct diagnosis_round_report *report = replay_round_report(item, i);
        if (report && !report->left_out)
            add_round(&coding, report->corrected);
    }
    return coding;
}

static const char *effort_name(const struct phyd_ldpc *ldpc)
{
    return effort_names[ldpc->effort == PHYD_EFFORT_DEEP ? PHYD_EFFORT_DEEP : PHYD_EFFORT_FAST];
}

static void print_flags(FILE *stream, const struct phyd_ldpc *ldpc, const char *rvs)
{
    fprintf(stream, "--tbs %u --bg %u --qm %u --layers %u --coded-bits %u", ldpc->tbs,
            ldpc->base_graph, ldpc->qm, ldpc->layers, ldpc->coded_bits);
    if (ldpc->nref)
        fprintf(stream, " --nref %u", ldpc->nref);
    if (ldpc->flags & PHYD_LDPC_SCRAMBLED)
        fprintf(stream, " --rnti 0x%04x --nid %u", seed_rnti(ldpc->scrambling_seed),
                seed_nid(ldpc->scrambling_seed));
    fprintf(stream, " --rv %s", rvs);
    if (ldpc->max_iterations)
        fprintf(stream, " --effort %s --iterations %u", effort_name(ldpc), ldpc->max_iterations);
}

static void print_entries(FILE *stream, const struct phyd_ldpc *ldpc, const char *rvs)
{
    fprintf(stream, "basegraph %u, z_c %u, n_filler %u, ", ldpc->base_graph, ldpc->lifting,
            ldpc->filler_bits);
    if (ldpc->buffer_bits)
        fprintf(stream, "n_cb %u, ", ldpc->buffer_bits);
    fprintf(stream, "q_m %u, e %u, rv_index %s", ldpc->qm, ldpc->coded_bits, rvs);
    if (ldpc->max_iterations)
        fprintf(stream, ", iter_max %u, effort %s", ldpc->max_iterations, effort_name(ldpc));
}

char *chain_coding_text(const struct chain_coding *coding)
{
    char rvs[2 * CAPTURE_MAX_ROUNDS] = "";
    for (size_t i = 0; i < coding->rounds; i++) {
        rvs[2 * i] = (char)('0' + coding->rv[i]);
        rvs[2 * i + 1] = i + 1 < coding->rounds ? ',' : '\0';
    }
    struct memory_file text;
    (coding->first.tbs ? print_flags : print_entries)(memory_file_open(&text), &coding->first, rvs);
    return memory_file_close(&text);
}

static json_t *form_json(const struct phyd_ldpc *ldpc)
{
    if (!ldpc->tbs)
        return json_pack("{s:i, s:i, s:i}", "lifting", ldpc->lifting, "filler_bits",
                         ldpc->filler_bits, "buffer_bits", ldpc->buffer_bits);
    json_t *form = json_pack("{s:i, s:i, s:I}", "tbs", (int)ldpc->tbs, "layers", ldpc->layers,
                             "nref", (json_int_t)ldpc->nref);
    if (ldpc->flags & PHYD_LDPC_SCRAMBLED)
        json_add(form, "{s:i, s:i}", "rnti", (int)seed_rnti(ldpc->scrambling_seed), "nid",
                 (int)seed_nid(ldpc->scrambling_seed));
    return form;
}

json_t *chain_coding_json(const struct chain_coding *coding)
{
    const struct phyd_ldpc *ldpc = &coding->first;
    json_t *rvs = json_array();
    for (unsigned i = 0; i < coding->rounds; i++)
        json_array_append_new(rvs, json_integer(coding->rv[i]));
    json_t *object = form_json(ldpc);
    json_add(object, "{s:i, s:i, s:i, s:o}", "bg", ldpc->base_graph, "qm", ldpc->qm, "coded_bits",
             (int)ldpc->coded_bits, "rv", rvs);
    if (ldpc->max_iterations)
        json_add(object, "{s:s, s:i}", "effort", effort_name(ldpc), "iterations",
                 ldpc->max_iterations);
    char *text = chain_coding_text(coding);
    if (ldpc->tbs)
        json_add(object, "{s:s}", "flags", text);
    free(text);
    return object;
}
