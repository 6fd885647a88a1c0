/* Each file in this folder is compiled once for each instruction set. The names below keep those
 * builds apart in one binary. */
#ifndef KERNELS_LDPC_CPU_NAMES_H
#define KERNELS_LDPC_CPU_NAMES_H

#include "kernels/cpu/isa.h"

#define crc_append ISA_SYMBOL(ldpc_crc_append)
#define crc_init ISA_SYMBOL(ldpc_crc_init)
#define crc_of_bits ISA_SYMBOL(ldpc_crc_of_bits)
#define crc_of_packed ISA_SYMBOL(ldpc_crc_of_packed)
#define crc_value ISA_SYMBOL(ldpc_crc_value)
#define decoder_core_holds ISA_SYMBOL(ldpc_decoder_core_holds)
#define decoder_core_unsatisfied ISA_SYMBOL(ldpc_decoder_core_unsatisfied)
#define decoder_decide ISA_SYMBOL(ldpc_decoder_decide)
#define decoder_iterate ISA_SYMBOL(ldpc_decoder_iterate)
#define decoder_start ISA_SYMBOL(ldpc_decoder_start)
#define encoder_add_parity ISA_SYMBOL(ldpc_encoder_add_parity)
#define lifting_graph_of ISA_SYMBOL(ldpc_lifting_graph_of)
#define lifting_init ISA_SYMBOL(ldpc_lifting_init)
#define output_add ISA_SYMBOL(ldpc_output_add)
#define output_close ISA_SYMBOL(ldpc_output_close)
#define output_open ISA_SYMBOL(ldpc_output_open)
#define priors_from_soft ISA_SYMBOL(ldpc_priors_from_soft)
#define rate_matching_init ISA_SYMBOL(ldpc_rate_matching_init)
#define rate_matching_send ISA_SYMBOL(ldpc_rate_matching_send)
#define rate_recovery_combine ISA_SYMBOL(ldpc_rate_recovery_combine)
#define scrambling_generate ISA_SYMBOL(ldpc_scrambling_generate)
#define scrambling_init ISA_SYMBOL(ldpc_scrambling_init)
#define scrambling_start ISA_SYMBOL(ldpc_scrambling_start)

#endif
