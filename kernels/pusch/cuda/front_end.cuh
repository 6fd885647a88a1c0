/* The PUSCH front end as a gang's stages. Most have an item for each window. Whatever needs all
 * windows is worked out again by each worker of the next stage, which is quicker than one more.
 *
 * The DM-RS crosses the bus first. The other symbols follow while the channel is estimated. */
#ifndef KERNELS_PUSCH_CUDA_FRONT_END_CUH
#define KERNELS_PUSCH_CUDA_FRONT_END_CUH

#include "kernels/pusch/cuda/equalise.cuh"
#include "kernels/pusch/cuda/precoding.cuh"
#include "kernels/pusch/cuda/uci.cuh"
#include "kernels/pusch/cuda/whiten.cuh"

namespace gpu::pusch
{

constexpr unsigned KEPT_LLRS = 16 << 10; /* in one item */

__device__ inline void keep_llrs(unsigned item)
{
    constexpr unsigned WIDE = sizeof(uint4) / sizeof(int16_t);
    const unsigned first = item * KEPT_LLRS;
    const unsigned count = min(KEPT_LLRS, task().layout.decode.ldpc.coded_bits - first);
    const int16_t *from = task().llrs + first;
    int16_t *to = brief().kept_llrs + first;
    for_each(count / WIDE, [&](unsigned n) {
        reinterpret_cast<uint4 *>(to)[n] = reinterpret_cast<const uint4 *>(from)[n];
    });
    for_each(count % WIDE, [&](unsigned n) { to[count - 1 - n] = from[count - 1 - n]; });
}

/* Returns the stage that ends the estimate, with the one that brings the data in `data`. */
__device__ inline Stage estimate(Gang &gang, Stage *data)
{
    const unsigned windows = pusch_all_windows(&task());
    const Stage demodulated = gang.share(
        grant().symbols * grant().radio_antennas, true, [] {}, demodulate);
    const Stage arrived = gang.share(
        arrivals(), true, [&] { gang.await(demodulated); }, arrive);
    *data = gang.share(
        pusch_run_count(&brief().plain), true, [] {},
        [](unsigned run) { fetch_run(brief().plain, run); });
    const Stage analysed = gang.share(
        windows, true,
        [&] {
            prepare_analysis();
            gang.await(arrived);
            gang_bench<AnalysisBench>().search.run();
        },
        [](unsigned index) {
            if (index == 0)
                clear_products();
            analyse(Window(index));
        });
    return gang.share(
        windows, true, [&] { gang.await(analysed); },
        [](unsigned index) { whiten(Window(index)); });
}

__device__ inline void run_front_end(Gang &gang)
{
    if (threadIdx.x == 0)
        brief().task.pusch = &brief().pusch;
    __syncthreads();
    const unsigned windows = pusch_all_windows(&task());
    const unsigned precoded = pusch_is_precoded(&grant()) ? grant().symbols : 0;
    const unsigned separated =
        pusch_has_uci(&grant()) ? divide_up(task().layout.elements, SEPARATED_ELEMENTS) : 0;
    const unsigned kept =
        brief().kept_llrs ? divide_up(task().layout.decode.ldpc.coded_bits, KEPT_LLRS) : 0;

    Stage data;
    const Stage whitened = estimate(gang, &data);
    Stage last = gang.share(
        windows + 1, precoded || separated || kept,
        [&] {
            gang.await(whitened);
            smooth();
            gang.await(data);
        },
        [&](unsigned index) {
            if (index < windows)
                equalise(Window(index));
            else if (threadIdx.x < WARP)
                report_measurements();
        });
    auto await_last = [&] { gang.await(last); };
    if (precoded)
        last = gang.share(precoded, separated || kept, await_last, undo_precoding);
    if (separated)
        last = gang.share(separated, kept, await_last, separate);
    gang.share(kept, false, await_last, keep_llrs);
}

} // namespace gpu::pusch

#endif
