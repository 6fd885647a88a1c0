/* Elements of any type, to and from complex numbers. The rules are those of loops.c. */
#ifndef KERNELS_CONVOLVE_ELEMENTS_CUH
#define KERNELS_CONVOLVE_ELEMENTS_CUH

#include <limits>

#include "kernels/fft/block.cuh"
#include "proto/convolve_layout.h"

template <class Number, unsigned Count>
struct alignas(Count * sizeof(Number)) element {
    Number numbers[Count];
};

/* Calls use() with a value of the C++ type. */
template <class Use>
__device__ void with_element(phyd_element type, Use use)
{
    switch (type) {
    case PHYD_ELEMENT_CS16:
        return use(element<int16_t, 2>{});
    case PHYD_ELEMENT_CF32:
        return use(element<float, 2>{});
    case PHYD_ELEMENT_CF64:
        return use(element<double, 2>{});
    case PHYD_ELEMENT_F32:
        return use(element<float, 1>{});
    case PHYD_ELEMENT_F64:
        return use(element<double, 1>{});
    case PHYD_ELEMENT_I8:
        return use(element<int8_t, 1>{});
    case PHYD_ELEMENT_I16:
        return use(element<int16_t, 1>{});
    case PHYD_ELEMENT_I32:
        return use(element<int32_t, 1>{});
    case PHYD_ELEMENT_I64:
        return use(element<int64_t, 1>{});
    case PHYD_ELEMENT_U8:
        return use(element<uint8_t, 1>{});
    case PHYD_ELEMENT_U16:
        return use(element<uint16_t, 1>{});
    case PHYD_ELEMENT_U32:
        return use(element<uint32_t, 1>{});
    case PHYD_ELEMENT_U64:
        return use(element<uint64_t, 1>{});
    }
}

template <class Real, class Number, unsigned Count>
__device__ complex_of<Real> widened(element<Number, Count> stored)
{
    return {static_cast<Real>(stored.numbers[0]),
            Count == 2 ? static_cast<Real>(stored.numbers[Count - 1]) : 0};
}

/* A negative index gives zero. With the type a constant, the loads are in flight together. */
template <class Real, unsigned Count>
__device__ void load_elements(complex_of<Real> (&values)[Count], const void *array,
                              phyd_element type, const int (&indices)[Count])
{
    with_element(type, [&](auto zero) {
        auto *elements = static_cast<const decltype(zero) *>(array);
#pragma unroll
        for (unsigned i = 0; i < Count; i++) {
            auto stored = zero;
            if (indices[i] >= 0)
                stored = elements[indices[i]];
            values[i] = widened<Real>(stored);
        }
    });
}

template <class Number>
__device__ Number narrowed(double value, bool *is_clipped)
{
    using limits = std::numeric_limits<Number>;
    if constexpr (limits::is_integer) {
        value = rint(value);
        bool is_low = value < static_cast<double>(limits::min());
        bool is_high = value >= static_cast<double>(limits::max()) + 1;
        if (is_low || is_high || isnan(value)) {
            *is_clipped = true;
            return is_low ? limits::min() : is_high ? limits::max() : 0;
        }
    }
    return static_cast<Number>(value);
}

template <class Number, unsigned Count>
__device__ void narrow(element<Number, Count> *stored, complex_of<double> value, bool *is_clipped)
{
    element<Number, Count> result = {{narrowed<Number>(value.re, is_clipped)}};
    if constexpr (Count == 2)
        result.numbers[1] = narrowed<Number>(value.im, is_clipped);
    *stored = result;
}

/* Returns whether it was clipped. */
static __device__ __noinline__ bool store_element(void *array, phyd_element type, int index,
                                                  complex_of<double> value)
{
    bool is_clipped = false;
    with_element(type, [&](auto zero) {
        narrow(static_cast<decltype(zero) *>(array) + index, value, &is_clipped);
    });
    return is_clipped;
}

#endif
