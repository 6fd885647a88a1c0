#include <new>

#include "kernels/signal/slice.cuh"

struct signal_lane {
    fft_cuda_plans *plans;
    cudaStream_t stream;
    sample *scratch;
    void *work;
    reporter report;
};

namespace
{

/* A slice costs the dispatcher three launches. Smaller ones measured slower. */
constexpr uint64_t LEAST_SLICE_BYTES = 2400 << 10;

/* A row has a transform for each. */
unsigned antennas_of(const signal_layout &layout)
{
    return layout.combines ? layout.inputs : layout.outputs;
}

unsigned even_slices(const signal_layout &layout)
{
    uint64_t bytes =
        uint64_t{layout.inputs} * layout.input_samples * sample_bytes(layout.input_format) +
        uint64_t{layout.outputs} * layout.output_samples * sample_bytes(layout.output_format);
    auto slices = static_cast<unsigned>(bytes / LEAST_SLICE_BYTES);
    unsigned most_rows =
        FFT_SCRATCH_SAMPLES / (antennas_of(layout) * max_unsigned(layout.points, 1));
    if (unsigned fused_rows = ofdm_fused_rows(layout))
        most_rows = fused_rows;
    return min_unsigned(max_unsigned(slices, divide_up(layout.rows, most_rows)), layout.rows);
}

/* The bus is idle while the first slice is computed, and after the last one's input. So the cuts
 * move by half a slice, which leaves a short one at either end. */
bool is_tapered(const signal_layout &layout, unsigned even_slices)
{
    return even_slices > 1 && layout.rows >= 2 * even_slices;
}

/* A fused launch overlaps its own stages. */
unsigned long_slices(const signal_layout &layout, bool may_be_long)
{
    unsigned most_rows = may_be_long ? ofdm_fused_rows(layout) : 0;
    return most_rows ? divide_up(layout.rows, most_rows) : 0;
}

__global__ void report_alone(reporter report)
{
    report.finish(0);
}

cudaError_t allocate(signal_lane *lane, size_t *device_bytes)
{
    size_t scratch_bytes = FFT_SCRATCH_SAMPLES * sizeof(sample);
    size_t work_bytes = fft_cuda_work_bytes(lane->plans) + 1; /* cuFFT refuses NULL */
    *device_bytes += scratch_bytes + work_bytes;
    cudaError_t error = cudaMalloc(&lane->scratch, scratch_bytes);
    if (!error)
        error = cudaMalloc(&lane->work, work_bytes);
    if (!error)
        error = cudaMalloc(&lane->report.device, sizeof(tally));
    if (!error)
        error = cudaHostAlloc((void **)&lane->report.host, sizeof(uint64_t), cudaHostAllocMapped);
    if (!error)
        error = cudaMemsetAsync(lane->scratch, 0, scratch_bytes, lane->stream);
    return error ? error : cudaMemsetAsync(lane->report.device, 0, sizeof(tally), lane->stream);
}

cudaError_t warm(signal_lane *lane)
{
    for (auto load : {fft_load, ofdm_load, ofdm_fused_load, beamform_load})
        if (cudaError_t error = load())
            return error;
    cudaError_t error = signal_lane_report(lane);
    if (!error)
        error = fft_cuda_warm(lane->plans, lane->scratch, lane->work, lane->stream);
    return error ? error : cudaStreamSynchronize(lane->stream);
}

} // namespace

cudaError_t signal_lane_create(fft_cuda_plans *plans, cudaStream_t stream, size_t *device_bytes,
                               signal_lane **lane)
{
    *lane = new (std::nothrow) signal_lane{};
    if (!*lane)
        return cudaErrorMemoryAllocation;
    (*lane)->plans = plans;
    (*lane)->stream = stream;
    cudaError_t error = allocate(*lane, device_bytes);
    return error ? error : warm(*lane);
}

void signal_lane_destroy(signal_lane *lane)
{
    if (!lane)
        return;
    cudaFree(lane->scratch);
    cudaFree(lane->work);
    cudaFree(lane->report.device);
    cudaFreeHost(const_cast<uint64_t *>(lane->report.host));
    delete lane;
}

cudaStream_t signal_lane_stream(const signal_lane *lane)
{
    return lane->stream;
}

unsigned signal_cuda_slices(const signal_layout *layout, bool may_be_long)
{
    if (unsigned slices = long_slices(*layout, may_be_long))
        return slices;
    unsigned slices = even_slices(*layout);
    return slices + is_tapered(*layout, slices);
}

row_range signal_cuda_rows(const signal_task *task, unsigned slice, bool may_be_long)
{
    if (unsigned slices = long_slices(task->layout, may_be_long))
        return row_range_of(task->layout.rows, slice, slices);
    unsigned slices = even_slices(task->layout);
    if (!is_tapered(task->layout, slices))
        return row_range_of(task->layout.rows, slice, slices);
    row_range before = row_range_of(task->layout.rows, slice ? 2 * slice - 1 : 0, 2 * slices);
    row_range after =
        row_range_of(task->layout.rows, min_unsigned(2 * slice, 2 * slices - 1), 2 * slices);
    return {before.first, after.first + after.count - before.first};
}

cudaError_t signal_lane_launch(signal_lane *lane, const signal_task *task, row_range rows)
{
    const slice slice{*task, rows, lane->scratch, lane->report};
    const signal_layout &layout = task->layout;
    *lane->report.host = 0;
    if (layout.kind == PHYD_BEAMFORM) {
        beamform_launch(slice, lane->stream);
        return cudaGetLastError();
    }
    if (ofdm_fused_rows(layout)) {
        ofdm_launch_fused(slice, lane->stream);
        return cudaGetLastError();
    }

    bool is_fft = layout.kind == PHYD_FFT;
    auto before = is_fft           ? fft_launch_gather
                  : layout.inverse ? ofdm_launch_map
                                   : ofdm_launch_window;
    auto after = is_fft           ? fft_launch_scatter
                 : layout.inverse ? ofdm_launch_prefix
                                  : ofdm_launch_demap;
    before(slice, lane->stream);
    cudaError_t error = cudaGetLastError();
    if (!error)
        error = fft_cuda_transform(lane->plans, layout.points, rows.count * antennas_of(layout),
                                   layout.inverse, lane->scratch, lane->work, lane->stream);
    if (error)
        return error;
    after(slice, lane->stream);
    return cudaGetLastError();
}

cudaError_t signal_lane_copy(signal_lane *lane, const void *from, void *to, void *also_to,
                             size_t bytes)
{
    *lane->report.host = 0;
    weights_launch_copy(from, to, also_to, bytes, lane->report, lane->stream);
    return cudaGetLastError();
}

unsigned *signal_lane_clipped(const signal_lane *lane)
{
    return &lane->report.device->clipped;
}

cudaError_t signal_lane_report(signal_lane *lane)
{
    *lane->report.host = 0;
    report_alone<<<1, 1, 0, lane->stream>>>(lane->report);
    return cudaGetLastError();
}

bool signal_lane_result(const signal_lane *lane, unsigned *clipped)
{
    uint64_t report = __atomic_load_n(lane->report.host, __ATOMIC_ACQUIRE);
    *clipped = static_cast<unsigned>(report);
    return report & REPORTED;
}
