#include "client/cli/uplink/grant.h"

#include <phyd/nr.h>

#include "proto/nr/uci.h"

enum {
    MAX_SLOT = (NR_FRAME_SUBFRAMES << NR_MAX_NUMEROLOGY) - 1,
    MAX_DMRS_PORTS = 12,
    RATE_ONE_X1024 = 1024,
    /* Up to this size the base graph is 2 at any rate: TS 38.212 6.2.2. */
    ALWAYS_GRAPH_2_BITS = 292,
    /* The shorter prefix is 9/128 of a symbol. An eighth of it admits a UE that is a little early,
     * and leaves the rest for one that is late. */
    ADVANCE_PER_1024_POINTS = 9,
};

/* What a table of test cases has beside the grant. */
static const char *const ignored_keys[] = {"name",        "comment",      "mcs_table",   "mcs",
                                           "code_blocks", "lifting_size", "n_cb",        "g_*",
                                           "ack_bits",    "csi1_bits",    "csi2_bits",   "channel",
                                           "snr_db",      "delay_us",     "cfo_hz",      "scale",
                                           "ocudu_*",     "tpmi",         "dmrs_length", NULL};

/* Keys */

#define REQUIRED .is_required = true
#define VARIES .varies = true
#define ONLY_IF(condition) .is_unused = !(condition)

/* Which keys apply is taken from what `grant` already holds. */
static int read_keys(const struct key_file *file, struct grant_use use, unsigned round,
                     struct grant *grant)
{
    struct phyd_pusch *p = &grant->job.pusch;
    bool is_real = !use.is_simulated, is_precoded = pusch_is_precoded(p);
    bool hops = p->flags & PHYD_PUSCH_FREQUENCY_HOPPING, is_time = p->grid.points;
    bool is_cp_ofdm = p->symbols && !is_precoded; /* and not merely unread */
    const struct key_row rows[] = {
        {"numerology", REQUIRED, KEY_NUMBER(p->numerology, 0, NR_MAX_NUMEROLOGY)},
        {"slot", .is_required = is_real, VARIES, KEY_NUMBER(p->slot, 0, MAX_SLOT)},
        {"carrier_prbs", KEY_NUMBER(p->carrier_prbs, 1, PHYD_MAX_PRBS)},
        {"antennas", KEY_NUMBER(grant->antennas, 1, PHYD_MAX_UPLINK_ANTENNAS)},
        {"rb_start", .is_required = is_real, VARIES, KEY_NUMBER(p->rb_start, 0, PHYD_MAX_PRBS - 1)},
        {"rb_count", REQUIRED, VARIES, KEY_NUMBER(p->rb_count, 1, PHYD_MAX_PRBS)},
        {"start_symbol", KEY_NUMBER(p->start_symbol, 0, NR_SLOT_SYMBOLS - 1)},
        {"symbols", REQUIRED, KEY_NUMBER(p->symbols, 1, NR_SLOT_SYMBOLS)},
        {"frequency_hopping", KEY_BITS(p->flags, PHYD_PUSCH_FREQUENCY_HOPPING)},
        {"hop_rb_start", ONLY_IF(hops), REQUIRED, VARIES,
         KEY_NUMBER(p->hop_rb_start, 0, PHYD_MAX_PRBS - 1)},

        {"dmrs_symbol_mask", REQUIRED,
         KEY_NUMBER(p->dmrs_symbol_mask, 1, (1 << NR_SLOT_SYMBOLS) - 1)},
        {"dmrs_type", KEY_NUMBER(p->dmrs_type, 1, 2)},
        {"cdm_groups_no_data", KEY_NUMBER(p->cdm_groups_no_data, 1, 3)},
        {"dmrs_ports", KEY_NUMBER(p->dmrs_ports, 1, (1 << MAX_DMRS_PORTS) - 1)},
        {"dmrs_scrambling_id", ONLY_IF(is_cp_ofdm), .is_required = is_real,
         KEY_NUMBER(p->dmrs_scrambling_id, 0, UINT16_MAX)},
        {"n_scid", KEY_NUMBER(p->n_scid, 0, 1)},
        {"transform_precoding", KEY_BITS(p->flags, PHYD_PUSCH_TRANSFORM_PRECODING)},
        {"pusch_identity", ONLY_IF(is_precoded), .is_required = is_real,
         KEY_NUMBER(p->pusch_identity, 0, NR_MAX_PUSCH_IDENTITY)},
        {"group_hopping", KEY_BITS(p->flags, PHYD_PUSCH_GROUP_HOPPING)},
        {"sequence_hopping", KEY_BITS(p->flags, PHYD_PUSCH_SEQUENCE_HOPPING)},
        {"ptrs", KEY_BITS(p->flags, PHYD_PUSCH_PTRS)},

        {"rnti", .is_required = is_real, KEY_NUMBER(p->rnti, 0, UINT16_MAX)},
        {"n_id", .is_required = is_real, KEY_NUMBER(p->n_id, 0, NR_MAX_N_ID)},
        {"qm", REQUIRED, VARIES, KEY_NUMBER(p->qm, 1, 8)},
        {"target_rate_x1024", .in_halves = true,
         KEY_NUMBER(grant->rate_x2048, 1, RATE_ONE_X1024 - 1)},
        {"layers", KEY_NUMBER(p->layers, 1, NR_MAX_LAYERS)},
        {"tbs_bits", KEY_NUMBER(p->tbs, 8, PHYD_MAX_TBS)},
        {"base_graph", KEY_NUMBER(p->base_graph, 1, 2)},
        {"rv", .is_required = use.rounds > 1, VARIES, KEY_NUMBER(p->rv, 0, 3)},
        {"tbs_lbrm_bits", KEY_NUMBER(p->tbs_lbrm, 0, UINT32_MAX)},

        {"ack_len", VARIES, KEY_NUMBER(p->ack_len, 0, UCI_MAX_BITS)},
        {"csi1_len", VARIES, KEY_NUMBER(p->csi1_len, 0, UCI_MAX_BITS)},
        {"csi2_len", VARIES, KEY_NUMBER(p->csi2_len, 0, UCI_MAX_BITS)},
        {"alpha", ONLY_IF(pusch_has_uci(p)), REQUIRED, KEY_FACTOR(p->alpha_index, uci_alphas)},
        {"beta_ack", ONLY_IF(pusch_has_uci(p)), REQUIRED, VARIES,
         KEY_FACTOR(p->beta_ack_index, uci_ack_betas)},
        {"beta_csi1", ONLY_IF(p->csi1_len), REQUIRED, VARIES,
         KEY_FACTOR(p->beta_csi1_index, uci_csi_betas)},
        {"beta_csi2", ONLY_IF(p->csi2_len), REQUIRED, VARIES,
         KEY_FACTOR(p->beta_csi2_index, uci_csi_betas)},

        {"fft_points", ONLY_IF(is_real), KEY_NUMBER(p->grid.points, 128, PHYD_MAX_OFDM_POINTS)},
        {"carrier_hz", ONLY_IF(is_time), REQUIRED,
         KEY_NUMBER(p->carrier_hz, 0, OFDM_MAX_CARRIER_HZ)},
        {"slot_start", ONLY_IF(is_time), VARIES, KEY_NUMBER(grant->slot_start, 0, UINT32_MAX)},
        {"window_advance", ONLY_IF(is_time), KEY_NUMBER(p->window_advance, 0, UINT16_MAX)},
        {0}};
    return keys_read(file, rows, ignored_keys, round, use.rounds);
}

/* Keys that were left out */

bool grant_size_block(struct phyd_pusch *pusch, unsigned rate_x2048)
{
    unsigned group_res = NR_PRB_SUBCARRIERS / (pusch->dmrs_type + 1U);
    struct phyd_nr_grant grant = {.prbs = pusch->rb_count,
                                  .rate_x2048 = (uint16_t)rate_x2048,
                                  .symbols = pusch->symbols,
                                  .dmrs_res =
                                      (uint8_t)(group_res * pusch->cdm_groups_no_data *
                                                __builtin_popcount(pusch->dmrs_symbol_mask)),
                                  .qm = pusch->qm,
                                  .layers = pusch->layers};
    struct phyd_ldpc coding;
    if (phyd_nr_grant_coding(&grant, &coding) < 0)
        return false;
    pusch->tbs = coding.tbs;
    pusch->base_graph = coding.base_graph;
    return true;
}

/* What can't be told stays 0, for the job's check to find after any fault that explains it. */
static void derive_block(struct phyd_pusch *pusch, unsigned rate_x2048)
{
    struct phyd_pusch sized = *pusch;
    grant_size_block(&sized, rate_x2048);
    if (!pusch->tbs)
        pusch->tbs = sized.tbs;
    if (!pusch->base_graph && pusch->tbs == sized.tbs)
        pusch->base_graph = sized.base_graph;
    if (!pusch->base_graph && pusch->tbs <= ALWAYS_GRAPH_2_BITS)
        pusch->base_graph = 2;
}

static void derive(const struct key_file *file, struct grant_use use, struct grant *grant)
{
    struct phyd_pusch *pusch = &grant->job.pusch;
    if (!pusch->layers)
        pusch->layers = pusch->dmrs_ports ? (uint8_t)__builtin_popcount(pusch->dmrs_ports) : 1;
    if (!pusch->dmrs_ports)
        pusch->dmrs_ports = (uint16_t)((1 << pusch->layers) - 1);
    if (use.is_simulated)
        use.carrier_prbs = min_unsigned(
            max_unsigned(pusch->rb_start, pusch->hop_rb_start) + pusch->rb_count, PHYD_MAX_PRBS);
    if (!pusch->carrier_prbs && !pusch->grid.points)
        pusch->carrier_prbs = (uint16_t)use.carrier_prbs;
    if (pusch->grid.points)
        pusch->flags |= PHYD_PUSCH_TIME_SAMPLES;
    if (!keys_has(file, "window_advance"))
        pusch->window_advance = pusch->grid.points * ADVANCE_PER_1024_POINTS / 1024;
    derive_block(pusch, grant->rate_x2048);
}

/* Faults */

/* Those whose name or rule in the library is not the file's. */
static const struct {
    enum phyd_field field;
    const char *key, *rule;
} faults[] = {
    {PHYD_FIELD_PUSCH_SLOT, "slot", NULL},
    {PHYD_FIELD_PUSCH_SYMBOLS, "symbols", NULL},
    {PHYD_FIELD_PUSCH_QM, "qm", NULL},
    {PHYD_FIELD_PUSCH_LAYERS, "layers",
     "must be 1 to 4, one for each bit of dmrs_ports, and 1 with transform precoding"},
    {PHYD_FIELD_PUSCH_TBS, "tbs_bits", NULL},
    {PHYD_FIELD_TBS, "tbs_bits",
     "must be a multiple of 8 that divides into equal code blocks on this base graph, or else "
     "follow from target_rate_x1024"},
    {PHYD_FIELD_BASE_GRAPH, "base_graph",
     "must be 1 or 2, unless target_rate_x1024 gives this tbs_bits"},
    {PHYD_FIELD_TBS_LBRM, "tbs_lbrm_bits", NULL},
    {PHYD_FIELD_NREF, "tbs_lbrm_bits", "must leave each code block a larger buffer, or be 0"},
    /* The lengths are in range by now, so these three lack room. */
    {PHYD_FIELD_ACK_LEN, "beta_ack",
     "the places of HARQ-ACK, which are reserved even if ack_len is 0, don't fit after each hop's "
     "first DM-RS (lower beta_ack or alpha, or add symbols there)"},
    {PHYD_FIELD_CSI1_LEN, "csi1_len",
     "the places used or reserved for HARQ-ACK leave too few for it, of alpha's share or of a hop "
     "(lower beta_ack or beta_csi1, or widen the allocation)"},
    {PHYD_FIELD_CSI2_LEN, "csi2_len",
     "HARQ-ACK and CSI part 1 leave too few places for it, of alpha's share or of a hop (lower the "
     "betas, or widen the allocation)"},
    {PHYD_FIELD_GRID_POINTS, "fft_points",
     "must be a multiple of 128 that holds the 12 x carrier_prbs subcarriers"},
    {PHYD_FIELD_WINDOW_ADVANCE, "window_advance", "must be at most the shorter prefix's samples"},
};

static int refuse_dmrs_symbols(const struct key_file *file, unsigned round, struct phyd_job job)
{
    struct phyd_sizes sizes;
    bool hops = job.pusch.flags & PHYD_PUSCH_FREQUENCY_HOPPING;
    job.pusch.flags |= PHYD_PUSCH_FREQUENCY_HOPPING;
    bool suits_hopping = !hops && job.pusch.symbols > 1 &&
                         phyd_job_sizes(&job, &sizes) != PHYD_FIELD_DMRS_SYMBOL_MASK;
    char symbols[4 * NR_SLOT_SYMBOLS], *end = symbols, rule[320];
    for (unsigned left = job.pusch.dmrs_symbol_mask; left; left &= left - 1)
        end += sprintf(end, "%s%d", end == symbols ? "" : ", ", __builtin_ctz(left));
    snprintf(rule, sizeof rule, "%s (0x%x names %s%s)",
             phyd_field_rule(PHYD_FIELD_DMRS_SYMBOL_MASK), job.pusch.dmrs_symbol_mask, symbols,
             suits_hopping ? ", which suit frequency hopping: if the UE hops, add hop_rb_start"
                           : "");
    return keys_refuse(file, "dmrs_symbol_mask", round, rule);
}

static int check(const struct key_file *file, unsigned round, struct phyd_job job)
{
    struct phyd_sizes sizes;
    job.pusch.grid.antennas = PHYD_MAX_UPLINK_ANTENNAS;
    enum phyd_field field = phyd_job_sizes(&job, &sizes);
    if (field == PHYD_FIELD_NONE)
        return STATUS_OK;
    if (field == PHYD_FIELD_PUSCH_FLAGS)
        return bad_input("%s: group_hopping and sequence_hopping need transform_precoding, and "
                         "exclude each other",
                         file->path);
    if (field == PHYD_FIELD_DMRS_SYMBOL_MASK)
        return refuse_dmrs_symbols(file, round, job);
    if (field == PHYD_FIELD_PUSCH_LAYERS && !keys_has(file, "layers"))
        return keys_refuse(file, "dmrs_ports", round,
                           "must be a mask with a bit for each layer: 1 to 4 bits, or one with "
                           "transform precoding (the first port is 1, and the first two are 3)");
    if (field == PHYD_FIELD_CSI2_LEN && !job.pusch.csi1_len)
        return keys_refuse(file, "csi2_len", round, "must be 0 without csi1_len");
    const char *key = phyd_field_name(field), *rule = phyd_field_rule(field);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        if (faults[i].field == field) {
            key = faults[i].key;
            rule = faults[i].rule ? faults[i].rule : rule;
        }
    }
    return keys_refuse(file, key, round, rule);
}

static int read_round(const struct key_file *file, struct grant_use use, unsigned round,
                      struct grant grants[])
{
    struct grant *grant = &grants[round];
    struct phyd_pusch *pusch = &grant->job.pusch;
    *grant = (struct grant){
        .job = {.kind = PHYD_PUSCH, .pusch = {.dmrs_type = 1, .cdm_groups_no_data = 2}}};
    if (keys_has(file, "hop_rb_start") && !keys_has(file, "frequency_hopping"))
        pusch->flags |= PHYD_PUSCH_FREQUENCY_HOPPING;
    if (use.rounds > 1)
        pusch->flags |= PHYD_PUSCH_HARQ | (round == 0 ? PHYD_PUSCH_NEW_DATA : 0);
    /* The first reading shows which other keys apply. */
    int status = read_keys(file, use, round, grant);
    if (status == STATUS_OK)
        status = read_keys(file, use, round, grant);
    if (status != STATUS_OK)
        return status;
    if (round > 0) {
        pusch->tbs = grants[0].job.pusch.tbs;
        pusch->base_graph = grants[0].job.pusch.base_graph;
    }
    derive(file, use, grant);
    return check(file, round, grant->job);
}

int grant_read(const struct key_file *file, struct grant_use use, struct grant grants[])
{
    int status = STATUS_OK;
    for (unsigned round = 0; status == STATUS_OK && round < use.rounds; round++)
        status = read_round(file, use, round, grants);
    return status;
}

int grant_set_antennas(const struct key_file *file, struct grant *grant, unsigned antennas,
                       const char *source)
{
    struct phyd_pusch *pusch = &grant->job.pusch;
    pusch->grid.antennas = (uint8_t)antennas;
    if (pusch->layers > antennas)
        return bad_input("%s: layers is %u, but %s gives %u antenna%s, and each layer needs one",
                         file->path, pusch->layers, source, antennas, plural(antennas));
    return STATUS_OK;
}
