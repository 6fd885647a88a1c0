/* Layered min-sum as one thread runs it for two code blocks of the largest Zc: check z of every
 * row, with a block in each half of a half2.
 *
 * Near memory, and what follows it, is an array of Zc lanes. Lane z holds bit z of each core
 * column, then what thread z alone uses. An odd lane size keeps a warp on distinct banks. */
#ifndef KERNELS_LDPC_CUDA_LANE_PAIR_CUH
#define KERNELS_LDPC_CUDA_LANE_PAIR_CUH

#include "kernels/ldpc/cuda/decode_graph.cuh"
#include "kernels/ldpc/cuda/half_integers.cuh"
#include "kernels/worker/team.cuh"

namespace gpu
{

/* Where a row keeps its messages between iterations, fastest first. */
enum class Storage {
    WIDE,   /* a register an edge */
    PACKED, /* as bytes, a register for two edges */
    SHARED, /* as bytes, in the lane */
};

/* One decoder: its codes, and how its messages fit 168 registers a thread. The first
 * WIDE_ROWS rows are wide. */
template <unsigned BASE_GRAPH_, unsigned ROWS_, int WIDE_ROWS, Storage CORE = Storage::PACKED>
struct PairShape {
    static constexpr unsigned BASE_GRAPH = BASE_GRAPH_, ROWS = ROWS_;

    static constexpr const Graph &graph()
    {
        return GRAPH<BASE_GRAPH, ROWS>;
    }

    static constexpr Storage storage(unsigned row, bool large)
    {
        if (int(row) < WIDE_ROWS)
            return Storage::WIDE;
        return row < NR_CORE_ROWS && large ? CORE : Storage::PACKED;
    }

    /* The words that the rows before `row` keep in the lane, or else in registers. */
    static constexpr unsigned words_before(unsigned row, bool in_lane, bool large)
    {
        unsigned words = 0;
        for (unsigned i = 0; i < row; i++) {
            unsigned degree = graph().rows[i].degree;
            if ((storage(i, large) == Storage::SHARED) == in_lane)
                words += storage(i, large) == Storage::WIDE ? degree : (degree + 1) / 2;
        }
        return words;
    }

    /* Where shared memory is small, the other parity columns are the thread's own too. */
    static constexpr unsigned lane_columns(bool large)
    {
        return large ? graph().info_columns + ROWS : graph().core_columns;
    }

    static constexpr unsigned lane_bytes(bool large)
    {
        return 4 * ((lane_columns(large) + words_before(ROWS, true, large)) | 1);
    }
};

template <class S>
class PairLane
{
    static constexpr bool LARGE = SHARED_IS_LARGE;
    static constexpr unsigned BYTES = S::lane_bytes(LARGE);

  public:
    static constexpr unsigned BLOCKS = 2, BASE_GRAPH = S::BASE_GRAPH, ROWS = S::ROWS;
    static constexpr unsigned INFO_COLUMNS = S::graph().info_columns;
    static constexpr unsigned lifting = NR_MAX_LIFTING, MEMORY_BYTES = lifting * BYTES;
    static constexpr bool is_active = true;

    __device__ PairLane(unsigned, const uint4 *)
    {
    }

    /* This thread's bit of a column. */
    template <unsigned COLUMN>
    __device__ uint32_t &posterior() const
    {
        return word(fixed_lane<COLUMN, 0>(), COLUMN);
    }

    template <unsigned COLUMN>
    __device__ void set_prior(half2 prior)
    {
        if constexpr (COLUMN < LANE_COLUMNS)
            posterior<COLUMN>() = bits_of(prior);
        else
            parity_priors[COLUMN - LANE_COLUMNS] = prior;
    }

    __device__ void begin()
    {
        unrolled<S::ROWS>([&](auto row) {
            constexpr unsigned DEGREE = S::graph().rows[row].degree;
            constexpr bool WIDE = S::storage(row, LARGE) == Storage::WIDE;
#pragma unroll
            for (unsigned i = 0; i < (WIDE ? DEGREE : (DEGREE + 1) / 2); i++)
                messages<row>(i) = WIDE ? 0 : PACKED_ZEROS;
        });
    }

    /* One iteration, between barriers.
     *
     * The barrier between two layers is needed only for the columns that they share, so a layer
     * reads its other columns before it: that fills the wait. */
    __device__ void iterate(unsigned rows)
    {
        constexpr unsigned LAYERS = S::graph().layer_count;
        bool previous_ran = false;
        unrolled<LAYERS>([&](auto layer) {
            constexpr unsigned SIZE = S::graph().layers[layer].size;
            constexpr unsigned LOWEST = S::graph().layers[layer].lowest_row;
            /* A row past `rows` has zero priors in its own column, and so changes nothing. */
            bool runs = LOWEST < NR_CORE_ROWS || LOWEST < rows;
            if (previous_ran && !runs)
                team_sync(lifting);
            if (runs)
                update<layer>(previous_ran, std::make_integer_sequence<unsigned, SIZE>{});
            previous_ran = runs;
        });
        team_sync(lifting);
    }

    /* The sign bit of each half tells whether this thread's check of a core row fails. */
    template <unsigned ROW>
    __device__ uint32_t syndrome() const
    {
        constexpr unsigned DEGREE = S::graph().rows[ROW].degree;
        uint32_t *posteriors[DEGREE];
        locate<ROW>(posteriors);
        uint32_t sum = 0;
#pragma unroll
        for (unsigned i = 0; i < DEGREE; i++)
            sum ^= *posteriors[i];
        return sum;
    }

  private:
    static constexpr unsigned LANE_COLUMNS = S::lane_columns(LARGE);
    static constexpr unsigned SET = lifting / (lifting & -lifting) / 2;

    __device__ uint32_t &word(unsigned lane_offset, unsigned index) const
    {
        return *near_memory<uint32_t>(lane_offset + 4 * index);
    }

    template <unsigned ROW>
    __device__ uint32_t &messages(unsigned index)
    {
        constexpr bool IN_LANE = S::storage(ROW, LARGE) == Storage::SHARED;
        constexpr unsigned FIRST = S::words_before(ROW, IN_LANE, LARGE);
        if constexpr (IN_LANE)
            return word(own, LANE_COLUMNS + FIRST + index);
        else
            return registers[FIRST + index];
    }

    /* Each column is stored rotated so that one of its edges has no shift. Of the shifted lane and
     * the same less Zc, the smaller as unsigned is the one that exists. */
    template <unsigned COLUMN, unsigned V>
    __device__ unsigned fixed_lane() const
    {
        constexpr unsigned ROTATION = S::graph().first_shift_of(COLUMN, SET) % lifting;
        constexpr unsigned SHIFT = (V + lifting - ROTATION) % lifting * BYTES;
        return SHIFT ? min(own + SHIFT, own + SHIFT - lifting * BYTES) : own;
    }

    template <unsigned ROW, unsigned DEGREE>
    __device__ void locate(uint32_t *(&posteriors)[DEGREE]) const
    {
        unrolled<DEGREE>([&](auto i) {
            constexpr unsigned COLUMN = S::graph().rows[ROW].columns[i];
            constexpr unsigned V = S::graph().rows[ROW].shifts[i][SET];
            posteriors[i] = &word(fixed_lane<COLUMN, V>(), COLUMN);
        });
    }

    /* What every output of a row is limited by: its own parity bit, which is within the limit. */
    template <unsigned ROW>
    __device__ half2 seed() const
    {
        if constexpr (ROW < NR_CORE_ROWS)
            return __float2half2_rn(LDPC_LIMIT);
        else if constexpr (LARGE)
            return half2_of(word(own, INFO_COLUMNS + ROW));
        else
            return parity_priors[ROW - NR_CORE_ROWS];
    }

    /* A row's update in progress. Arrays are in the order that it takes the edges. */
    template <unsigned ROW>
    struct Check {
        static constexpr unsigned DEGREE = S::graph().rows[ROW].degree;
        uint32_t *posteriors[DEGREE]; /* these alone are by edge */
        uint32_t loaded[DEGREE];
        half2 seed;
    };

    template <uint32_t BUSY, unsigned FIRST, unsigned END, unsigned ROW>
    __device__ void load(Check<ROW> &check) const
    {
        unrolled<END - FIRST>([&](auto i) {
            constexpr unsigned EDGE = S::graph().nth_edge(ROW, BUSY, FIRST + i);
            check.loaded[FIRST + i] = *check.posteriors[EDGE];
        });
    }

    /* Reads the columns that are not BUSY. */
    template <uint32_t BUSY, unsigned ROW>
    __device__ void prepare(Check<ROW> &check) const
    {
        locate<ROW>(check.posteriors);
        load<BUSY, 0, S::graph().edges_outside(ROW, BUSY)>(check);
        check.seed = seed<ROW>();
    }

    template <uint32_t BUSY, unsigned ROW>
    __device__ void load_busy(Check<ROW> &check) const
    {
        load<BUSY, S::graph().edges_outside(ROW, BUSY), Check<ROW>::DEGREE>(check);
    }

    /* An edge's output joins the inputs before it with those after it. */
    template <uint32_t BUSY, unsigned ROW>
    __device__ void finish(Check<ROW> &check)
    {
        constexpr unsigned DEGREE = Check<ROW>::DEGREE;
        constexpr bool WIDE = S::storage(ROW, LARGE) == Storage::WIDE;
        half2 inputs[DEGREE], before[DEGREE];

        before[0] = check.seed;
#pragma unroll
        for (unsigned i = 0; i < DEGREE; i++) {
            half2 old = WIDE ? half2_of(messages<ROW>(i)) : unpack(messages<ROW>(i / 2), i % 2);
            inputs[i] = __hsub2_rn(half2_of(check.loaded[i]), old);
            if (i + 1 < DEGREE)
                before[i + 1] = min_sum(before[i], inputs[i]);
        }

        half2 after = inputs[DEGREE - 1];
        uint32_t next_biased = 0;
        unrolled<DEGREE>([&](auto from_end) {
            constexpr unsigned I = DEGREE - 1 - from_end;
            constexpr unsigned EDGE = S::graph().nth_edge(ROW, BUSY, I);
            half2 biased = normalise_biased(from_end ? min_sum(before[I], after) : before[I]);
            half2 message = unbias(biased);
            *check.posteriors[EDGE] = bits_of(__hadd2_rn(inputs[I], message));
            if (from_end)
                after = min_sum(after, inputs[I]);
            if (WIDE)
                messages<ROW>(I) = bits_of(message);
            else if (I % 2 == 0)
                messages<ROW>(I / 2) = __byte_perm(bits_of(biased), next_biased, 0x6420);
            next_biased = bits_of(biased);
        });
    }

    /* All of a layer's rows are loaded before any is stored, so that they can overlap. */
    template <unsigned LAYER, unsigned... NTH>
    __device__ void update(bool previous_ran, std::integer_sequence<unsigned, NTH...>)
    {
        constexpr uint32_t BUSY = LAYER ? S::graph().layers[LAYER ? LAYER - 1 : 0].columns : 0;
        struct : Check<S::graph().layers[LAYER].rows[NTH]>... {
        } checks;
        /* Else the compiler keeps addresses from one layer to another, and spills messages. */
        if constexpr (ROWS > 13)
            asm volatile("" : "+r"(own));
        (prepare<BUSY, S::graph().layers[LAYER].rows[NTH]>(checks), ...);
        if (previous_ran)
            team_sync(lifting);
        (load_busy<BUSY, S::graph().layers[LAYER].rows[NTH]>(checks), ...);
        (finish<BUSY, S::graph().layers[LAYER].rows[NTH]>(checks), ...);
    }

    unsigned own = threadIdx.x * BYTES;
    uint32_t registers[S::words_before(S::ROWS, false, LARGE)];
    half2 parity_priors[LARGE ? 1 : S::ROWS - NR_CORE_ROWS];
};

} // namespace gpu

#endif
