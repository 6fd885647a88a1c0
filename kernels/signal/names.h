/* The CPU code for samples is compiled once for each instruction set. The names below keep those
 * builds apart in one binary. */
#ifndef KERNELS_SIGNAL_NAMES_H
#define KERNELS_SIGNAL_NAMES_H

#include "kernels/cpu/isa.h"

#define beamform_row ISA_SYMBOL(beamform_row)
#define fft_lanes_init ISA_SYMBOL(fft_lanes_init)
#define fft_lanes_transform ISA_SYMBOL(fft_lanes_transform)
#define fft_plan_bytes ISA_SYMBOL(fft_plan_bytes)
#define fft_plan_init ISA_SYMBOL(fft_plan_init)
#define fft_transform ISA_SYMBOL(fft_transform)
#define ofdm_demodulate ISA_SYMBOL(ofdm_demodulate)
#define ofdm_modulate ISA_SYMBOL(ofdm_modulate)
#define planes_read ISA_SYMBOL(planes_read)
#define planes_read_grid ISA_SYMBOL(planes_read_grid)
#define planes_write ISA_SYMBOL(planes_write)

#endif
