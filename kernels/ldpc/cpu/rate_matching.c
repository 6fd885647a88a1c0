#include "kernels/ldpc/cpu/rate_matching.h"

_Static_assert((int)RATE_MATCHING_BITS <= OUTPUT_MAX_PIECE_BITS, "the output must take a piece");

void rate_matching_init(struct rate_matching_tables *tables)
{
    for (unsigned qm = 2; qm <= RATE_MATCHING_MAX_QM; qm += 2) {
        for (unsigned byte = 0; byte < 256; byte++) {
            uint64_t spread = 0;
            for (unsigned bit = 0; bit < 8 && bit * qm < 64; bit++)
                spread |= (uint64_t)(byte >> bit & 1) << bit * qm;
            tables->spread[qm / 2 - 1][byte] = spread;
        }
    }
}

/* Bits `first` to `first + count` of the selection, e in 5.4.2.1. */
static void select_bits(uint8_t *bits, const struct ldpc_block *block, const uint8_t *codeword,
                        uint32_t first, unsigned count)
{
    unsigned punctured = NR_PUNCTURED_COLUMNS * block->code.lifting;
    unsigned slots = block->selection.slots;
    unsigned slot = (block->selection.first_slot + first) % slots;
    for (unsigned done = 0; done < count; slot = 0) {
        unsigned run = min_unsigned(count - done, slots - slot);
        bits_append(bits, done, codeword, punctured + slot, run);
        done += run;
    }
}

/* Symbol j takes bit j of each row, so a byte of each row makes qm bytes. */
static ALWAYS_INLINE void interleave_rows(struct rate_matcher *matcher, const uint64_t *spread,
                                          unsigned symbols, unsigned qm)
{
    unsigned parts = qm > 8 ? 2 : 1; /* of those bytes, so that each fits a word */
    unsigned part_symbols = 8 / parts;
    uint8_t *to = matcher->piece;
    for (size_t byte = 0; byte * 8 < symbols; byte++) {
        for (unsigned part = 0; part < parts; part++, to += qm / parts) {
            uint64_t word = 0;
            for (unsigned row = 0; row < qm; row++) {
                unsigned bits = matcher->rows[row][byte] >> part * part_symbols;
                word |= spread[bits & ((1U << part_symbols) - 1)] << row;
            }
            bits_store_word(to, word);
        }
    }
}

static void interleave(struct rate_matcher *matcher, const struct rate_matching_tables *tables,
                       unsigned symbols, unsigned qm)
{
    const uint64_t *spread = tables->spread[qm / 2 - 1];
    if (qm == 2)
        interleave_rows(matcher, spread, symbols, 2);
    else if (qm == 4)
        interleave_rows(matcher, spread, symbols, 4);
    else if (qm == 6)
        interleave_rows(matcher, spread, symbols, 6);
    else if (qm == 8)
        interleave_rows(matcher, spread, symbols, 8);
    else
        interleave_rows(matcher, spread, symbols, 10);
}

static void scramble(uint8_t *bits, unsigned count, struct scrambler *scrambler, uint8_t *sequence)
{
    scrambling_generate(scrambler, sequence, count);
    for (size_t i = 0; i * 8 < count; i += VECTOR_BYTES)
        vector_store_u64(bits + i, vector_load_u64(bits + i) ^ vector_load_u64(sequence + i));
}

void rate_matching_send(struct rate_matcher *matcher, const struct rate_matching_tables *tables,
                        const struct ldpc_block *block, const uint8_t *codeword,
                        struct scrambler *scrambler, struct output *output)
{
    unsigned qm = block->qm;
    uint32_t all_symbols = block->coded_bits / qm;
    uint8_t *piece = qm == 1 ? matcher->rows[0] : matcher->piece;

    for (uint32_t first = 0; first < all_symbols; first += RATE_MATCHING_SYMBOLS) {
        unsigned symbols = min_unsigned(all_symbols - first, RATE_MATCHING_SYMBOLS);
        for (unsigned row = 0; row < qm; row++)
            select_bits(matcher->rows[row], block, codeword, row * all_symbols + first, symbols);
        if (qm > 1)
            interleave(matcher, tables, symbols, qm);
        if (scrambler)
            scramble(piece, symbols * qm, scrambler, matcher->sequence);
        output_add(output, piece, symbols * qm);
    }
}
