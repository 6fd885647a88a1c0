/* The decoders that are built, and the choice among them. */
#include "kernels/ldpc/cuda/decode_pair.cuh"

namespace ldpc
{
namespace
{

struct Decoder {
    unsigned base_graph, rows, lifting;
    unsigned small_lane_bytes, large_lane_bytes;
    void (*kernel)(const Tables *tables, const Recovered *pairs, bool lets_next_start);
};

template <class S>
constexpr Decoder decoder_of()
{
    return {S::BASE_GRAPH,       S::ROWS,  S::LIFTING, S::lane_bytes(false),
            S::lane_bytes(true), decode<S>};
}

template <unsigned LIFTING>
using Bg1HighRate = Shape<1, 6, LIFTING, 6>;
template <unsigned LIFTING>
using Bg1MiddleRate = Shape<1, 13, LIFTING, 5>;
template <unsigned LIFTING>
using Bg1AnyRate = Shape<1, 46, LIFTING, 0, Storage::SHARED>;
template <unsigned LIFTING>
using Bg2AnyRate = Shape<2, 42, LIFTING, 12>;

/* A block goes to the first that takes it. */
const Decoder DECODER_TABLE[] = {
    decoder_of<Bg1HighRate<NR_MAX_LIFTING>>(),   decoder_of<Bg1HighRate<0>>(),
    decoder_of<Bg1MiddleRate<NR_MAX_LIFTING>>(), decoder_of<Bg1MiddleRate<0>>(),
    decoder_of<Bg1AnyRate<NR_MAX_LIFTING>>(),    decoder_of<Bg1AnyRate<0>>(),
    decoder_of<Bg2AnyRate<NR_MAX_LIFTING>>(),    decoder_of<Bg2AnyRate<0>>(),
};
static_assert(sizeof DECODER_TABLE / sizeof *DECODER_TABLE == DECODERS);

/* Dynamic shared memory starts somewhere between the end of the pair and the lanes' address. */
unsigned shared_bytes(const Decoder &decoder, unsigned lifting, bool large)
{
    return LANES_ADDRESS - sizeof(Pair) +
           lifting * (large ? decoder.large_lane_bytes : decoder.small_lane_bytes);
}

bool takes(const Decoder &decoder, const nr_code &code, unsigned rows)
{
    return decoder.base_graph == code.base_graph && decoder.rows >= rows &&
           (decoder.lifting == 0 || decoder.lifting == code.lifting);
}

} // namespace

unsigned decoder_for(const nr_code &code, unsigned rows)
{
    unsigned decoder = 0;
    while (!takes(DECODER_TABLE[decoder], code, rows))
        decoder++;
    return decoder;
}

cudaError_t decoder_load(unsigned decoder)
{
    const Decoder &entry = DECODER_TABLE[decoder];
    return load_kernel(entry.kernel, shared_bytes(entry, NR_MAX_LIFTING, false),
                       shared_bytes(entry, NR_MAX_LIFTING, true));
}

cudaError_t decoder_launch(unsigned decoder, int arch, const Tables *tables, const Recovered *pairs,
                           unsigned pair_count, unsigned lifting, bool lets_next_start,
                           cudaStream_t stream)
{
    const Decoder &entry = DECODER_TABLE[decoder];
    /* From sm_90 a decoder is set up while rate recovery runs, and waits for it on the device. */
    return launch_kernel(entry.kernel,
                         {pair_count, whole_warps(lifting),
                          shared_bytes(entry, lifting, shared_is_large(arch)),
                          can_start_early(arch)},
                         stream, tables, pairs, lets_next_start);
}

} // namespace ldpc
