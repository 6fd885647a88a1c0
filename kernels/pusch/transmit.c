#include "kernels/pusch/transmit.h"

#include <phyd/nr.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/awgn/awgn.h"
#include "kernels/ldpc/model_bits.h"
#include "kernels/pusch/dmrs.h"
#include "kernels/pusch/uci.h"

struct transmitter {
    const struct phyd_pusch *pusch;
    struct pusch_layout layout;
    const uint8_t *coded, *uci, *gold;
    uint32_t next[UCI_PARTS + 1]; /* bit of `uci`, or for UCI_NONE of `coded` */
    uint32_t sent;                /* bits */
};

/* TS 38.212 6.2.1 to 6.2.6. The payload lies at the start of the arena, and the coded bits next. */
static void encode(const struct cpu_workspace *cpu, const struct pusch_layout *layout,
                   uint8_t *arena)
{
    const struct phyd_ldpc *coding = &layout->decode.ldpc;
    struct phyd_job job = {.kind = PHYD_LDPC_ENCODE, .output.offset = coding->tbs / 8};
    job.ldpc = (struct phyd_ldpc){.tbs = coding->tbs,
                                  .coded_bits = coding->coded_bits,
                                  .nref = coding->nref,
                                  .base_graph = coding->base_graph,
                                  .qm = coding->qm,
                                  .layers = coding->layers,
                                  .rv = coding->rv};
    struct ldpc_work work;
    ldpc_work_init(&work, &job, arena, 0);
    for (unsigned block = 0; block < work.layout.blocks; block++)
        ldpc_work_run_part(&work, block, cpu->ldpc);
    ldpc_work_finish(&work, &(struct phyd_completion){0});
}

/* TS 38.211 6.3.1.1 and 6.3.1.2: the part's next modulation symbol. */
static struct sample modulate(struct transmitter *self, unsigned part)
{
    unsigned qm = self->pusch->qm, labels[2] = {0}, bit = 0;
    bool is_odd = self->sent % 2;
    for (unsigned n = 0; n < qm; n++, self->sent++) {
        uint32_t index = self->next[part]++;
        unsigned coded =
            part == UCI_NONE ? model_bit_at(self->coded, index) : self->uci && self->uci[index];
        enum uci_bit sort = uci_bit_of(self->pusch, part, n);
        if (sort != UCI_REPEATS)
            bit = sort == UCI_FIXED ? 1 : coded ^ gold_bit(self->gold, self->sent);
        labels[n % 2] |= bit << n / 2;
    }
    if (qm == 1)
        return sample_scaled(sample_of(is_odd ? -1 : 1, 1), (float)M_SQRT1_2 * (bit ? -1.0F : 1));
    return sample_scaled(
        sample_of(awgn_amplitude(labels[0], qm / 2), awgn_amplitude(labels[1], qm / 2)),
        1 / sqrtf(qam_power(qm)));
}

/* 6.3.1.3 and 6.3.1.6. `row` is the allocation's part of one symbol of the first layer. */
static void map_data(struct transmitter *self, unsigned symbol, struct sample *row)
{
    const struct phyd_pusch *pusch = self->pusch;
    struct uci_walk walk = uci_walk_of(pusch, &self->layout.symbol[symbol]);
    for (unsigned k = 0; k < pusch->rb_count * NR_PRB_SUBCARRIERS; k++) {
        if (!(pusch_data_mask(pusch, &self->layout, symbol) >> k % NR_PRB_SUBCARRIERS & 1))
            continue;
        struct uci_element element = uci_next_element(&walk);
        if (element.is_overwritten)
            self->next[element.part] += pusch_element_bits(pusch);
        for (unsigned layer = 0; layer < pusch->layers; layer++)
            row[layer * pusch_grid_samples(pusch) + k] =
                modulate(self, element.is_overwritten ? UCI_ACK : element.part);
    }
}

/* 6.4.1.1.3 */
static void map_dmrs(const struct phyd_pusch *pusch, const struct pusch_hop *hop, unsigned symbol,
                     struct sample *row)
{
    bool is_second = symbol > hop->first_symbol && pusch_is_dmrs_symbol(pusch, symbol - 1);
    for (unsigned ports = pusch->dmrs_ports; ports; ports &= ports - 1) {
        struct dmrs_port port = dmrs_port_of(pusch->dmrs_type, (unsigned)__builtin_ctz(ports));
        for (unsigned prb = 0; prb < pusch->rb_count; prb++) {
            struct sample values[NR_PRB_SUBCARRIERS];
            dmrs_sequence(pusch, hop, symbol, prb, 1, values);
            for (unsigned n = 0; n < dmrs_prb_pilots(pusch); n++) {
                bool flips =
                    (port.flips_in_frequency && n % 2) != (port.flips_in_time && is_second);
                row[prb * NR_PRB_SUBCARRIERS + dmrs_place(pusch->dmrs_type, n) +
                    dmrs_group_shift(pusch, port.cdm_group)] =
                    sample_scaled(values[n], sqrtf(dmrs_boost(pusch)) * (flips ? -1.0F : 1));
            }
        }
        row += pusch_grid_samples(pusch);
    }
}

static void map_hop(const struct cpu_workspace *cpu, struct transmitter *self,
                    const struct pusch_hop *hop, struct sample *layers)
{
    const struct phyd_pusch *pusch = self->pusch;
    for (unsigned symbol = hop->first_symbol; symbol < hop->end_symbol; symbol++) {
        struct sample *row =
            layers + (symbol * pusch->carrier_prbs + hop->rb_start) * NR_PRB_SUBCARRIERS;
        map_data(self, symbol, row);
        if (pusch_is_dmrs_symbol(pusch, symbol))
            map_dmrs(pusch, hop, symbol, row);
        else if (pusch_is_precoded(pusch))
            signal_cpu_transform(cpu->signal, row, pusch->rb_count * NR_PRB_SUBCARRIERS, false);
    }
}

bool pusch_transmit(const struct cpu_workspace *cpu, const struct phyd_job *job,
                    const uint8_t *payload, const uint8_t *uci, struct sample *layers)
{
    const struct phyd_pusch *pusch = &job->pusch;
    struct transmitter self = {pusch, .uci = uci};
    pusch_layout_of(job, &self.layout);
    uint32_t bits = self.layout.elements * pusch_element_bits(pusch);
    uint8_t *arena = malloc(pusch->tbs / 8 + 2 * GOLD_BYTES(bits));
    if (!arena)
        return false;
    memcpy(arena, payload, pusch->tbs / 8);
    encode(cpu, &self.layout, arena);
    uint8_t *gold = arena + pusch->tbs / 8 + GOLD_BYTES(bits);
    pusch_gold_bits(phyd_nr_scrambling_seed(pusch->rnti, pusch->n_id), 0, bits, gold);
    self.coded = arena + pusch->tbs / 8;
    self.gold = gold;
    for (unsigned part = 1; part < UCI_PARTS; part++)
        self.next[part] =
            self.next[part - 1] + self.layout.uci[part - 1] * pusch_element_bits(pusch);

    memset(layers, 0, pusch->layers * pusch_grid_samples(pusch) * sizeof *layers);
    for (unsigned hop = 0; hop < self.layout.hops; hop++)
        map_hop(cpu, &self, &self.layout.hop[hop], layers);
    free(arena);
    return true;
}
