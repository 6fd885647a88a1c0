#include "kernels/ldpc/model.h"

#include <string.h>

#include "kernels/ldpc/model_bits.h"

static unsigned append_crc(uint8_t *bits, unsigned count, uint32_t remainder, unsigned crc)
{
    for (unsigned i = nr_crc_bits(crc); i-- > 0;)
        bits[count++] = remainder >> i & 1;
    return count;
}

/* TS 38.212 7.2.1 and 5.2.2 */
static void gather_data(uint8_t *bits, const struct ldpc_encode_task *task)
{
    const struct nr_code *code = &task->block.code;
    unsigned count = task->input_bits;
    for (unsigned i = 0; i < count; i++)
        bits[i] = model_bit_at(task->input, task->input_first_bit + i);

    if (task->transport_bytes) {
        uint32_t remainder = 0;
        for (uint32_t i = 0; i < 8 * task->transport_bytes; i++)
            remainder = model_crc_step(remainder, model_bit_at(task->input, i), PHYD_CRC_24A);
        count = append_crc(bits, count, remainder, PHYD_CRC_24A);
    }
    if (count < nr_data_bits(code))
        append_crc(bits, count, model_crc(bits, count, code->crc), code->crc);
}

static uint8_t check_sum(const uint8_t *bits, const struct nr_code *code, unsigned row, unsigned z)
{
    const struct ldpc_graph *graph = ldpc_graph_of(code->base_graph);
    uint8_t sum = 0;
    for (unsigned edge = graph->row_start[row]; edge < graph->row_start[row + 1]; edge++)
        sum ^= bits[model_edge_bit(&graph->edges[edge], code->lifting, z)];
    return sum;
}

/* In the sum of the core rows, all parity cancels but one shift of the first parity column. */
static void solve_first_parity(uint8_t *bits, const struct nr_code *code)
{
    const struct ldpc_graph *graph = ldpc_graph_of(code->base_graph);
    unsigned column = nr_info_columns(code->base_graph);
    uint8_t parity[NR_MAX_LIFTING] = {0};

    for (unsigned z = 0; z < code->lifting; z++) {
        /* Two of the column's three edges have one shift, so they cancel here too. */
        unsigned bit = 0;
        for (unsigned edge = 0; edge < graph->row_start[NR_CORE_ROWS]; edge++)
            if (graph->edges[edge].column == column)
                bit ^= model_edge_bit(&graph->edges[edge], code->lifting, z);
        for (unsigned row = 0; row < NR_CORE_ROWS; row++)
            parity[bit % code->lifting] ^= check_sum(bits, code, row, z);
    }
    memcpy(bits + nr_block_bits(code), parity, code->lifting);
}

/* TS 38.212 5.3.2. After the first parity column, each row's last edge is its only unknown; the
 * last core row has none. */
static void add_parity(uint8_t *bits, const struct nr_code *code)
{
    const struct ldpc_graph *graph = ldpc_graph_of(code->base_graph);
    solve_first_parity(bits, code);
    for (unsigned row = 0; row < nr_rows(code->base_graph); row++) {
        const struct ldpc_edge *last = &graph->edges[graph->row_start[row + 1] - 1];
        for (unsigned z = 0; z < code->lifting; z++)
            bits[model_edge_bit(last, code->lifting, z)] ^= check_sum(bits, code, row, z);
    }
}

struct ldpc_result ldpc_model_encode(struct ldpc_model *model, const struct ldpc_encode_task *task)
{
    const struct ldpc_block *block = &task->block;
    unsigned punctured = NR_PUNCTURED_COLUMNS * block->code.lifting;

    memset(model->bits, 0, punctured + nr_full_buffer_bits(&block->code));
    gather_data(model->bits, task);
    add_parity(model->bits, &block->code);

    struct model_scrambler scrambler = model_scrambler_of(block);
    struct model_writer writer = {.output = task->output,
                                  .first = block->first_coded_bit,
                                  .end = block->first_coded_bit + block->coded_bits,
                                  .lsb_first = block->flags & LDPC_LSB_FIRST};
    for (uint32_t i = 0; i < block->coded_bits; i++)
        model_write(&writer, model->bits[punctured + model_position_sent(block, i)] ^
                                 model_scrambler_next(&scrambler));

    return (struct ldpc_result){.outcome = LDPC_PASSED,
                                .edges = {writer.edges[0], writer.edges[1]}};
}
