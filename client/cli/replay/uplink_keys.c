/* A captured job's parameters, under the keys of a grant's or an occasion's file. */
#include "client/cli/replay/uplink.h"
#include "client/cli/report.h"
#include "proto/nr/prach.h"
#include "proto/nr/uci.h"

static void add_number(json_t *object, const char *key, uint64_t value)
{
    json_object_set_new(object, key, json_integer((json_int_t)value));
}

#define ADD_FIELD(object, from, field) add_number(object, #field, (from)->field)

/* The index of a factor that does not apply may be anything. */
static void add_factor(json_t *object, const char *key, const uint32_t *factors, unsigned count,
                       unsigned index)
{
    double factor = factors[index < count ? index : 0];
    json_object_set_new(object, key, json_real(factor / UCI_FACTOR_ONE));
}

static void add_allocation(json_t *grant, const struct phyd_pusch *pusch)
{
    ADD_FIELD(grant, pusch, numerology);
    ADD_FIELD(grant, pusch, slot);
    ADD_FIELD(grant, pusch, carrier_prbs);
    ADD_FIELD(grant, &pusch->grid, antennas);
    ADD_FIELD(grant, pusch, rb_start);
    ADD_FIELD(grant, pusch, rb_count);
    if (pusch->flags & PHYD_PUSCH_FREQUENCY_HOPPING)
        ADD_FIELD(grant, pusch, hop_rb_start);
    ADD_FIELD(grant, pusch, start_symbol);
    ADD_FIELD(grant, pusch, symbols);
}

static void add_dmrs(json_t *grant, const struct phyd_pusch *pusch)
{
    ADD_FIELD(grant, pusch, dmrs_symbol_mask);
    ADD_FIELD(grant, pusch, dmrs_type);
    ADD_FIELD(grant, pusch, cdm_groups_no_data);
    ADD_FIELD(grant, pusch, dmrs_ports);
    ADD_FIELD(grant, pusch, n_scid);
    add_number(grant, "transform_precoding", pusch_is_precoded(pusch));
    if (pusch_is_precoded(pusch))
        ADD_FIELD(grant, pusch, pusch_identity);
    else
        ADD_FIELD(grant, pusch, dmrs_scrambling_id);
    if (pusch->flags & PHYD_PUSCH_GROUP_HOPPING)
        add_number(grant, "group_hopping", 1);
    if (pusch->flags & PHYD_PUSCH_SEQUENCE_HOPPING)
        add_number(grant, "sequence_hopping", 1);
}

static void add_coding(json_t *grant, const struct phyd_pusch *pusch)
{
    ADD_FIELD(grant, pusch, rnti);
    ADD_FIELD(grant, pusch, n_id);
    ADD_FIELD(grant, pusch, qm);
    ADD_FIELD(grant, pusch, layers);
    add_number(grant, "tbs_bits", pusch->tbs);
    ADD_FIELD(grant, pusch, base_graph);
    ADD_FIELD(grant, pusch, rv);
    add_number(grant, "tbs_lbrm_bits", pusch->tbs_lbrm);
}

static void add_uci(json_t *grant, const struct phyd_pusch *pusch)
{
    ADD_FIELD(grant, pusch, ack_len);
    ADD_FIELD(grant, pusch, csi1_len);
    ADD_FIELD(grant, pusch, csi2_len);
    add_factor(grant, "alpha", uci_alphas, UCI_ALPHAS, pusch->alpha_index);
    add_factor(grant, "beta_ack", uci_ack_betas, UCI_ACK_BETAS, pusch->beta_ack_index);
    add_factor(grant, "beta_csi1", uci_csi_betas, UCI_CSI_BETAS, pusch->beta_csi1_index);
    add_factor(grant, "beta_csi2", uci_csi_betas, UCI_CSI_BETAS, pusch->beta_csi2_index);
}

static json_t *round_grant(const struct phyd_pusch *pusch, bool with_uci)
{
    json_t *grant = json_object();
    add_allocation(grant, pusch);
    add_dmrs(grant, pusch);
    add_coding(grant, pusch);
    if (with_uci)
        add_uci(grant, pusch);
    if (pusch->flags & PHYD_PUSCH_TIME_SAMPLES) {
        add_number(grant, "fft_points", pusch->grid.points);
        ADD_FIELD(grant, pusch, carrier_hz);
        ADD_FIELD(grant, pusch, window_advance);
        if (pusch->margin_samples)
            add_number(grant, "slot_start", pusch->margin_samples);
    }
    return grant;
}

/* Of one key in all those grants: its one value, or else a list, with null where it is absent. */
static json_t *values_of(const json_t *grants, const char *key)
{
    json_t *list = json_array();
    bool changes = false;
    for (size_t i = 0; i < json_array_size(grants); i++) {
        json_t *value = json_object_get(json_array_get(grants, i), key);
        json_array_append(list, value ? value : json_null());
        changes |= !json_equal(json_array_get(list, i), json_array_get(list, 0));
    }
    json_t *values = json_incref(changes ? list : json_array_get(list, 0));
    json_decref(list);
    return values;
}

json_t *replay_pusch_grant(const struct replay_case *item, bool with_input_only)
{
    const struct capture *capture = &item->pusch;
    bool with_uci = false;
    for (unsigned i = 0; i < capture->round_count; i++)
        with_uci |= pusch_has_uci(&capture->rounds[i].job.pusch);
    json_t *grants = json_array(), *merged = json_object();
    for (unsigned i = replay_block_start(&item->capture); i < capture->round_count; i++) {
        if (with_input_only && !capture_round_has_input(&capture->rounds[i]))
            continue;
        json_t *grant = round_grant(&capture->rounds[i].job.pusch, with_uci);
        json_object_update(merged, grant);
        json_array_append_new(grants, grant);
    }
    for (void *at = json_object_iter(merged); at; at = json_object_iter_next(merged, at))
        json_object_iter_set_new(merged, at, values_of(grants, json_object_iter_key(at)));
    json_decref(grants);
    return merged;
}

json_t *replay_prach_occasion(const struct phyd_prach *prach)
{
    json_t *occasion = json_pack("{s:s}", "format", nr_prach_formats[prach->format].name);
    add_number(occasion, "prach_scs_hz", prach->scs_hz);
    ADD_FIELD(occasion, prach, root_sequence_index);
    ADD_FIELD(occasion, prach, zero_correlation_zone);
    ADD_FIELD(occasion, prach, restricted_set);
    ADD_FIELD(occasion, prach, numerology);
    if (prach->max_cfo_hz)
        ADD_FIELD(occasion, prach, max_cfo_hz);
    if (prach->false_alarms != 0)
        json_add(occasion, "{s:f}", "false_alarms", prach->false_alarms);
    return occasion;
}
