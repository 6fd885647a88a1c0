/* An impossible grant names its field. */
#include "proto/pusch_layout.h"
#include "test/support/uplink_slot.h"

enum {
    PRECODED = PHYD_PUSCH_TRANSFORM_PRECODING,
    HOPS = PHYD_PUSCH_FREQUENCY_HOPPING,
    IN_TIME = PHYD_PUSCH_TIME_SAMPLES,
};

/* A Msg3 on 3 of 24 PRBs and 2 antennas, with DM-RS in symbols 2, 7 and 11, after some changes. */
#define ASSERT_FIELD(field, ...)                                                                   \
    do {                                                                                           \
        struct phyd_job job = slot_msg3(24, 2);                                                    \
        struct phyd_pusch *p = &job.pusch;                                                         \
        __VA_ARGS__;                                                                               \
        assert_string_equal(phyd_field_name(phyd_job_sizes(&job, &(struct phyd_sizes){0})),        \
                            field);                                                                \
    } while (0)

static void flags_and_input(void **state)
{
    (void)state;
    ASSERT_FIELD("ptrs", p->flags = PHYD_PUSCH_PTRS);
    ASSERT_FIELD("pusch.flags", p->flags = PHYD_PUSCH_NEW_DATA);
    ASSERT_FIELD("pusch.flags", p->flags = PHYD_PUSCH_GROUP_HOPPING);
    ASSERT_FIELD("pusch.flags", p->flags = 2 * PHYD_PUSCH_CONJUGATE);
    ASSERT_FIELD("harq_id", p->harq_id = 1);
    ASSERT_FIELD("margin_samples", p->margin_samples = 1);
    ASSERT_FIELD("evidence_bytes", p->evidence_bytes = sizeof(struct phyd_evidence) - 1);
    ASSERT_FIELD("evidence_bytes", p->evidence_bytes = PHYD_MAX_EVIDENCE_BYTES + 1);
    ASSERT_FIELD("grid.antennas", p->grid.antennas = 9);
    ASSERT_FIELD("grid.format", p->grid.format = PHYD_BFP9, p->grid.points = 512);
    ASSERT_FIELD("grid.format", p->grid.format = PHYD_CBF16, p->flags = IN_TIME);
    ASSERT_FIELD("grid.points", p->grid.points = 256);
    ASSERT_FIELD("grid.points", p->flags = IN_TIME);
    ASSERT_FIELD("symbol_stride", p->grid.symbol_stride = 24 * 48 - 4);
    ASSERT_FIELD("symbol_stride", p->grid.symbol_stride = 1U << 31);
    ASSERT_FIELD("antenna_stride", p->grid.antenna_stride = 100002);
    ASSERT_FIELD("antenna_stride", p->flags = IN_TIME, p->grid.points = 512,
                 p->grid.antenna_stride = 14 * 512 * 4);
    ASSERT_FIELD("window_advance", p->flags = IN_TIME, p->grid.points = 512,
                 p->window_advance = 37);

#define COMBINES p->flags = IN_TIME | PHYD_PUSCH_COMBINE, p->grid.points = 512
    ASSERT_FIELD("none", COMBINES, p->radio_antennas = 64, p->weights_id = 1);
    ASSERT_FIELD("radio_antennas", COMBINES, p->radio_antennas = 65);
    ASSERT_FIELD("radio_antennas", COMBINES);
    ASSERT_FIELD("radio_antennas", p->radio_antennas = 1);
    ASSERT_FIELD("grid.antennas", COMBINES, p->radio_antennas = 64, p->grid.antennas = 9);
    ASSERT_FIELD("pusch.flags", p->flags = PHYD_PUSCH_COMBINE, p->radio_antennas = 4);
    ASSERT_FIELD("pusch.flags", p->flags = PHYD_PUSCH_CONJUGATE);
    ASSERT_FIELD("pusch.flags", p->weights_id = 1);
}

static void allocation_and_dmrs(void **state)
{
    (void)state;
    ASSERT_FIELD("pusch.slot", p->slot = 20);
    ASSERT_FIELD("rb_start", p->rb_start = 22);
    ASSERT_FIELD("rb_count", p->flags = PRECODED, p->rb_count = 7);
    ASSERT_FIELD("none", p->hop_rb_start = 22);
    ASSERT_FIELD("hop_rb_start", p->flags = HOPS, p->hop_rb_start = 22);
    ASSERT_FIELD("pusch.symbols", p->start_symbol = 1);
    ASSERT_FIELD("dmrs_symbol_mask", p->symbols = 11);
    ASSERT_FIELD("dmrs_symbol_mask", p->dmrs_symbol_mask = 0);
    ASSERT_FIELD("dmrs_symbol_mask", p->dmrs_symbol_mask = 0x80c);
    ASSERT_FIELD("dmrs_symbol_mask", p->flags = HOPS, p->dmrs_symbol_mask = 0x44);
    ASSERT_FIELD("none", p->flags = HOPS, p->dmrs_symbol_mask = 0x8c4);
    ASSERT_FIELD("dmrs_type", p->dmrs_type = 0);
    ASSERT_FIELD("n_scid", p->n_scid = 2);
    ASSERT_FIELD("none", p->flags = PRECODED, p->n_scid = 2);
    ASSERT_FIELD("cdm_groups_no_data", p->cdm_groups_no_data = 3);
    ASSERT_FIELD("dmrs_ports", p->dmrs_ports = 3);
    ASSERT_FIELD("dmrs_ports", p->dmrs_ports = 1 << 4);
    ASSERT_FIELD("none", p->dmrs_ports = 1 << 4, p->dmrs_symbol_mask = 0xc);
    ASSERT_FIELD("dmrs_ports", p->dmrs_ports = 1 << 2, p->cdm_groups_no_data = 1);
}

static void coding_and_uci(void **state)
{
    (void)state;
    ASSERT_FIELD("pusch.qm", p->qm = 1);
    ASSERT_FIELD("pusch.qm", p->qm = 10);
    ASSERT_FIELD("pusch.layers", p->layers = 3, p->dmrs_ports = 7);
    ASSERT_FIELD("tbs", p->tbs = 57);
    ASSERT_FIELD("pusch.tbs", p->symbols = 1, p->dmrs_symbol_mask = 1);
    ASSERT_FIELD("tbs_lbrm", p->tbs_lbrm = 48);
    ASSERT_FIELD("base_graph", p->base_graph = 0);
    ASSERT_FIELD("alpha_index", p->ack_len = 1, p->alpha_index = 4);
    ASSERT_FIELD("beta_csi1_index", p->csi1_len = 1, p->beta_csi1_index = 19);
    ASSERT_FIELD("ack_len", p->ack_len = 1, p->dmrs_symbol_mask = 1 << 13);
    ASSERT_FIELD("ack_len", p->ack_len = 1, p->flags = HOPS, p->symbols = 8,
                 p->dmrs_symbol_mask = 1 << 3 | 1 << 4);
    ASSERT_FIELD("pusch.tbs", p->ack_len = 2, p->csi1_len = 500, p->alpha_index = 3);
    ASSERT_FIELD("csi2_len", p->csi2_len = 5);
    ASSERT_FIELD("pusch.tbs", p->ack_len = 3, p->csi1_len = 500, p->alpha_index = 3);
}

/* TS 38.212 6.2.7. With K = 120 and 360 elements, Q' is 15, 83 and 11, and 30 are reserved. */
static void the_second_hop_takes_the_larger_half_of_the_uci(void **state)
{
    (void)state;
    static const uint16_t counts[NR_SLOT_SYMBOLS][UCI_PARTS] = {
        [0] = {0, 36, 0}, [1] = {0, 5, 5}, [3] = {7, 0, 0}, [8] = {8, 21, 6}, [9] = {0, 21, 0}};
    struct phyd_job job = slot_msg3(24, 2);
    struct phyd_pusch *p = &job.pusch;
    p->flags = HOPS;
    p->dmrs_symbol_mask = 1 << 2 | 1 << 6 | 1 << 7 | 1 << 11;
    p->alpha_index = 3;
    p->ack_len = 1, p->beta_ack_index = 5;
    p->csi1_len = 11, p->beta_csi1_index = 7;
    p->csi2_len = 3;
    struct pusch_layout layout;
    assert_int_equal(pusch_layout_of(&job, &layout), PHYD_FIELD_NONE);
    for (unsigned l = 0; l < NR_SLOT_SYMBOLS; l++) {
        assert_memory_equal(layout.symbol[l].uci, counts[l], sizeof counts[l]);
        assert_int_equal(layout.symbol[l].reserved, l == 3 || l == 8 ? 15 : 0);
    }
}

static void spans(void **state)
{
    (void)state;
    struct phyd_job job = slot_of_data(10, 2);
    uint64_t end = slot_lay_out(&job, 0);
    assert_int_equal(phyd_job_check(&job, end), PHYD_FIELD_NONE);
    job.pusch.uci.bytes -= 2;
    assert_int_equal(phyd_job_check(&job, end), PHYD_FIELD_UCI);
    job.pusch.uci = (struct phyd_span){job.output.offset, 2000};
    assert_int_equal(phyd_job_check(&job, 2 * end), PHYD_FIELD_UCI);
    job.output.offset = job.input.bytes - 1;
    assert_int_equal(phyd_job_check(&job, end), PHYD_FIELD_OUTPUT);
    job.input.offset = 2;
    assert_int_equal(phyd_job_check(&job, end), PHYD_FIELD_INPUT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_and_input),
        cmocka_unit_test(allocation_and_dmrs),
        cmocka_unit_test(coding_and_uci),
        cmocka_unit_test(the_second_hop_takes_the_larger_half_of_the_uci),
        cmocka_unit_test(spans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
