/* Stands in for OAI's header, with just the names that the plugin uses. Neither of its two shapes
 * has the strides of a prebuilt plugin. oai_call.c lays out the same memory by offsets. */
#ifndef TEST_SUPPORT_OAI_STAND_IN_H
#define TEST_SUPPORT_OAI_STAND_IN_H

#include <stdbool.h>
#include <stdint.h>

#define STAND_IN_SLOT                                                                              \
    int32_t frame, slot, nb_TBs;                                                                   \
    void *unused_pool
#define STAND_IN_ALLOCATION                                                                        \
    uint16_t nb_rb;                                                                                \
    uint8_t Qm, mcs, nb_layers, unused_graph, rv_index, max_ldpc_iterations

typedef struct {
    uint32_t harq_unique_pid;
    uint32_t *processedSegments;
    STAND_IN_ALLOCATION;
    void *unused_abort;
    uint32_t G, tbslbrm, A, K, Z, F, C;
#if STAND_IN_FLAT
    int32_t E, unused_rate, E2, unused_later_rate, first_rE2;
    int16_t *llr;
    uint8_t *c;
    int16_t *d;
    bool d_to_be_cleared, decodeSuccess[188];
    uint64_t unused_timers[188][2];
#else
    struct {
        int32_t E, unused_rate;
        int16_t *llr, *d;
        bool *d_to_be_cleared;
        uint8_t *c;
        bool decodeSuccess;
        uint64_t unused_timers[3][13];
    } * segments;
    void *unused_tail;
#endif
} nrLDPC_TB_decoding_parameters_t;

typedef struct {
    STAND_IN_SLOT;
    nrLDPC_TB_decoding_parameters_t *TBs;
#if STAND_IN_FLAT
    void (*done)(void *);
    void *done_arg;
#endif
} nrLDPC_slot_decoding_parameters_t;

typedef struct {
    uint32_t unused_process;
    STAND_IN_ALLOCATION;
    uint32_t G, tbslbrm, unused_size, unused_columns, K, Z, F, C;
    struct {
        int32_t E;
        uint8_t *c;
        uint64_t unused_timers[STAND_IN_FLAT ? 2 : 3 * 13];
    } * segments;
    uint8_t *output;
    void *unused_tail[1 + STAND_IN_FLAT];
} nrLDPC_TB_encoding_parameters_t;

typedef struct {
    STAND_IN_SLOT;
#if !STAND_IN_FLAT
    void *unused_timers[4];
#endif
    nrLDPC_TB_encoding_parameters_t *TBs;
} nrLDPC_slot_encoding_parameters_t;

typedef int32_t nrLDPC_coding_decoder_t(nrLDPC_slot_decoding_parameters_t *);
typedef int32_t nrLDPC_coding_encoder_t(nrLDPC_slot_encoding_parameters_t *);

#endif
