#include "kernels/ldpc/base_graph.h"

#include "kernels/ldpc/base_graph_table.h"

static const struct ldpc_edge bg1_edges[] = {LDPC_BG1_EDGE_LIST};
static const struct ldpc_edge bg2_edges[] = {LDPC_BG2_EDGE_LIST};

static const struct ldpc_graph graphs[] = {
    {bg1_edges, {0,   19,  38,  57,  76,  79,  87,  96,  103, 113, 122, 129, 137, 144, 150, 157,
                 164, 170, 176, 182, 188, 194, 200, 205, 210, 216, 221, 226, 230, 235, 240, 245,
                 250, 255, 260, 265, 270, 275, 279, 284, 289, 293, 298, 302, 307, 312, 316}},
    {bg2_edges, {0,   8,   18,  26,  36,  40,  46,  52,  58,  62,  67,  72,  77,  81,  86,
                 91,  95,  100, 105, 109, 113, 117, 121, 124, 128, 132, 135, 140, 143, 147,
                 150, 155, 158, 162, 166, 170, 174, 178, 181, 185, 189, 193, 197}},
};

const struct ldpc_graph *ldpc_graph_of(unsigned base_graph)
{
    return &graphs[base_graph - 1];
}
