/* Layered min-sum as one thread runs it for a lone code block: check z of every row, two edges at a
 * time in the halves of a half2. A warp's time goes by its instructions, and this needs under two
 * thirds of a pair's.
 *
 * Near memory has each column's posteriors, 16 bits each, at a constant offset whatever Zc is. */
#ifndef KERNELS_LDPC_CUDA_LANE_SINGLE_CUH
#define KERNELS_LDPC_CUDA_LANE_SINGLE_CUH

#include "kernels/ldpc/cuda/decode_graph.cuh"
#include "kernels/ldpc/cuda/half_integers.cuh"
#include "kernels/worker/team.cuh"

namespace gpu
{

/* For any Zc. To fit 168 registers, only the first HELD_ROWS keep their edges' addresses between
 * iterations, and only the first REGISTER_ROWS their messages: the rest, which the fewest blocks
 * have, keep them past the columns if there is room. */
template <unsigned BASE_GRAPH_, unsigned ROWS_, int HELD_ROWS, unsigned REGISTER_ROWS = ROWS_>
class SingleLane
{
    static constexpr const Graph &graph()
    {
        return GRAPH<BASE_GRAPH_, ROWS_>;
    }

    static constexpr unsigned pairs_before(unsigned row)
    {
        unsigned pairs = 0;
        for (unsigned i = 0; i < row; i++)
            pairs += (graph().rows[i].degree + 1) / 2;
        return pairs;
    }

    static constexpr unsigned COLUMN_BYTES = NR_MAX_LIFTING * sizeof(uint16_t);
    static constexpr unsigned SHELF_OFFSET = NR_MAX_COLUMNS * COLUMN_BYTES;
    static constexpr unsigned IN_REGISTERS = pairs_before(SHARED_IS_LARGE ? REGISTER_ROWS : ROWS_);

  public:
    static constexpr unsigned BLOCKS = 1, BASE_GRAPH = BASE_GRAPH_, ROWS = ROWS_;
    static constexpr unsigned INFO_COLUMNS = graph().info_columns;
    static constexpr unsigned MEMORY_BYTES =
        SHELF_OFFSET + (pairs_before(ROWS) - IN_REGISTERS) * NR_MAX_LIFTING * sizeof(half2);

    /* `shifts` has each edge's shift in bytes. Threads past Zc write nothing, and read among the
     * parity priors, which never change. */
    __device__ SingleLane(unsigned lifting, const uint4 *shifts)
        : lifting(lifting), is_active(threadIdx.x < lifting), shifts(shifts),
          own(is_active ? threadIdx.x * sizeof(uint16_t) : graph().core_columns * COLUMN_BYTES),
          own_wrapped(is_active ? own - lifting * sizeof(uint16_t) : own)
    {
        static_assert(graph().shift_count <= DECODER_SHIFTS);
    }

    /* This thread's bit of a column. */
    template <unsigned COLUMN>
    __device__ uint16_t &posterior() const
    {
        return posterior(COLUMN, threadIdx.x);
    }

    __device__ uint16_t &posterior(unsigned column, unsigned z) const
    {
        return near_memory<uint16_t>(column * COLUMN_BYTES)[z];
    }

    template <unsigned COLUMN>
    __device__ void set_prior(half2 prior)
    {
        posterior<COLUMN>() = uint16_t(bits_of(prior));
    }

    __device__ void begin()
    {
        unrolled<pairs_before(ROWS)>([&](auto pair) { messages<pair>() = 0; });
        unrolled<HELD_ROWS>([&](auto row) { look_up<row>(held + graph().rows[row].first_shift); });
        /* Else the compiler keeps the shifts, and works these out in each iteration. */
        unrolled<graph().rows[HELD_ROWS].first_shift>([&](auto i) {
            asm volatile("" : "+r"(held[i]));
        });
    }

    /* One iteration, between barriers. Most of the rows that a block lacks come first, so they are
     * passed over several at a time. */
    __device__ void iterate(unsigned rows)
    {
        constexpr unsigned LAYERS = graph().layer_count, STRETCH = 4;
        unrolled<(LAYERS + STRETCH - 1) / STRETCH>([&](auto stretch) {
            constexpr unsigned FIRST = stretch * STRETCH;
            constexpr unsigned COUNT = LAYERS - FIRST < STRETCH ? LAYERS - FIRST : STRETCH;
            if (is_used<FIRST, COUNT>(rows))
                unrolled<COUNT>([&](auto i) {
                    if (is_used<FIRST + i, 1>(rows))
                        update<FIRST + i>();
                });
        });
        team_sync(whole_warps(lifting));
    }

    /* Bit 15 tells whether this thread's check of a core row fails. */
    template <unsigned ROW>
    __device__ uint32_t syndrome() const
    {
        Check<ROW> check;
        locate(check);
        uint32_t sum = 0;
        unrolled<Check<ROW>::DEGREE>([&](auto edge) { sum ^= *at<edge>(check); });
        return is_active ? sum : 0;
    }

    const unsigned lifting;
    const bool is_active;

  private:
    template <unsigned ROW>
    struct Check {
        static constexpr unsigned DEGREE = graph().rows[ROW].degree, PAIRS = (DEGREE + 1) / 2;
        unsigned offsets[DEGREE]; /* in their columns */
        half2 seed, inputs[PAIRS];
    };

    /* A row past `rows` has zero priors in its own column, and so changes nothing. */
    template <unsigned FIRST, unsigned COUNT>
    __device__ static bool is_used(unsigned rows)
    {
        constexpr unsigned LOWEST = graph().lowest_row_of(FIRST, COUNT);
        return LOWEST < NR_CORE_ROWS || LOWEST < rows;
    }

    template <unsigned PAIR>
    __device__ uint32_t &messages()
    {
        if constexpr (PAIR < IN_REGISTERS)
            return registers[PAIR];
        else
            return near_memory<uint32_t>(
                SHELF_OFFSET)[(PAIR - IN_REGISTERS) * NR_MAX_LIFTING + threadIdx.x];
    }

    /* Of the shifted bit and the same less Zc, the smaller as unsigned is the one that exists. */
    template <unsigned ROW>
    __device__ void look_up(unsigned *offsets) const
    {
        constexpr unsigned FIRST = graph().rows[ROW].first_shift;
        uint4 four = {};
#pragma unroll
        for (unsigned i = 0; i < Check<ROW>::DEGREE; i++) {
            if (i % 4 == 0)
                four = shifts[(FIRST + i) / 4];
            offsets[i] = min(own + (&four.x)[i % 4], own_wrapped + (&four.x)[i % 4]);
        }
    }

    template <unsigned ROW>
    __device__ void locate(Check<ROW> &check) const
    {
        constexpr unsigned FIRST = graph().rows[ROW].first_shift;
        if constexpr (int(ROW) < HELD_ROWS)
            unrolled<Check<ROW>::DEGREE>([&](auto i) { check.offsets[i] = held[FIRST + i]; });
        else
            look_up<ROW>(check.offsets);
    }

    template <unsigned EDGE, unsigned ROW>
    __device__ static uint16_t *at(const Check<ROW> &check)
    {
        constexpr unsigned COLUMN = graph().rows[ROW].columns[EDGE];
        return near_memory<uint16_t>(COLUMN * COLUMN_BYTES + check.offsets[EDGE]);
    }

    /* As a condition in C++, this would cost a branch in every layer. */
    __device__ void store_if_active(uint16_t *to, uint32_t value) const
    {
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.u16 [%1], %2; }"
                     :
                     : "r"(unsigned(is_active)), "r"(unsigned(__cvta_generic_to_shared(to))),
                       "r"(value)
                     : "memory");
    }

    /* The seed limits every output: the row's own parity bit, if it has one, and LDPC_LIMIT. */
    template <unsigned ROW>
    __device__ void load(Check<ROW> &check)
    {
        check.seed = __float2half2_rn(LDPC_LIMIT);
        /* Not by setting one half: CUDA 13.0 then drops an abs from the sm_75 form of min_sum(). */
        if constexpr (ROW >= NR_CORE_ROWS)
            check.seed =
                half2_of(bits_of(check.seed) & 0xffff0000 | posterior<INFO_COLUMNS + ROW>());
        unrolled<Check<ROW>::PAIRS>([&](auto i) {
            uint32_t high = HALF_INFINITY;
            if constexpr (2 * i + 1 < Check<ROW>::DEGREE)
                high = *at<2 * i + 1>(check);
            check.inputs[i] = __hsub2_rn(half2_of(__byte_perm(*at<2 * i>(check), high, 0x5410)),
                                         half2_of(messages<pairs_before(ROW) + i>()));
        });
    }

    /* An edge's output joins the inputs before and after it in its half with all of the other. */
    template <unsigned ROW>
    __device__ void finish(const Check<ROW> &check)
    {
        constexpr unsigned PAIRS = Check<ROW>::PAIRS;
        half2 before[PAIRS + 1] = {check.seed};
#pragma unroll
        for (unsigned i = 0; i < PAIRS; i++)
            before[i + 1] = min_sum(before[i], check.inputs[i]);

        half2 after = __lowhigh2highlow(before[PAIRS]);
        unrolled<PAIRS>([&](auto from_end) {
            constexpr unsigned I = PAIRS - 1 - from_end;
            half2 message = unbias(normalise_biased(min_sum(before[I], after)));
            after = min_sum(after, check.inputs[I]);
            messages<pairs_before(ROW) + I>() = bits_of(message);
            store_if_active(at<2 * I>(check), bits_of(__hadd2_rn(check.inputs[I], message)));
            /* A second sum, since a shift would need the same unit as the minima. */
            if constexpr (2 * I + 1 < Check<ROW>::DEGREE)
                store_if_active(
                    at<2 * I + 1>(check),
                    bits_of(__hadd2_rn(__high2half2(check.inputs[I]), __high2half2(message))));
        });
    }

    /* All of a layer's rows are located before its barrier, and loaded before any is stored. */
    template <unsigned LAYER, unsigned... NTH>
    __device__ void update(std::integer_sequence<unsigned, NTH...>)
    {
        struct : Check<graph().layers[LAYER].rows[NTH]>... {
        } checks;
        (locate<graph().layers[LAYER].rows[NTH]>(checks), ...);
        team_sync(whole_warps(lifting));
        (load<graph().layers[LAYER].rows[NTH]>(checks), ...);
        (finish<graph().layers[LAYER].rows[NTH]>(checks), ...);
    }

    template <unsigned LAYER>
    __device__ void update()
    {
        update<LAYER>(std::make_integer_sequence<unsigned, graph().layers[LAYER].size>{});
    }

    const uint4 *const shifts;
    const unsigned own, own_wrapped; /* this bit's offset, and the same less a column's */
    uint32_t registers[IN_REGISTERS];
    unsigned held[graph().rows[HELD_ROWS].first_shift + 1];
};

} // namespace gpu

#endif
