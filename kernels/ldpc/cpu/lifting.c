#include "kernels/ldpc/cpu/lifting.h"

static void lift(uint16_t *shifts, unsigned base_graph, unsigned lifting)
{
    const struct ldpc_graph *graph = ldpc_graph_of(base_graph);
    int set = nr_lifting_set(lifting);
    for (unsigned edge = 0; edge < graph->row_start[nr_rows(base_graph)]; edge++)
        shifts[edge] = (uint16_t)(graph->edges[edge].shifts[set] % lifting);
}

void lifting_init(struct lifting_tables *tables)
{
    for (unsigned i = 0; i < NR_LIFTINGS; i++) {
        tables->index[nr_liftings[i]] = (uint8_t)i;
        lift(tables->shifts[0][i], 1, nr_liftings[i]);
        lift(tables->shifts[1][i], 2, nr_liftings[i]);
    }
}

struct lifted_graph lifting_graph_of(const struct lifting_tables *tables,
                                     const struct nr_code *code)
{
    const struct ldpc_graph *graph = ldpc_graph_of(code->base_graph);
    return (struct lifted_graph){
        .edges = graph->edges,
        .row_start = graph->row_start,
        .shifts = tables->shifts[code->base_graph - 1][tables->index[code->lifting]],
        .lifting = code->lifting,
        .info_columns = nr_info_columns(code->base_graph)};
}
