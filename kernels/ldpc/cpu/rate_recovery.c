/* The loops here are plain C for the compiler to vectorise, in each instruction set. */
#include "kernels/ldpc/cpu/rate_recovery.h"

#include <stdlib.h>

#include "kernels/ldpc/arithmetic.h"

/* Copying first reads each of the client's LLRs once. */
static void fetch(int16_t *restrict llrs, const struct ldpc_decode_task *task, size_t first,
                  size_t count)
{
    if (task->block.flags & LDPC_LLR_I16) {
        memcpy(llrs, (const int16_t *)task->llrs + first, count * sizeof *llrs);
        return;
    }
    const int8_t *narrow = (const int8_t *)task->llrs + first;
    for (size_t i = 0; i < count; i++)
        llrs[i] = narrow[i]; // NOLINT(bugprone-signed-char-misuse,cert-str34-c): a number
}

/* Moving LLRs in pairs halves the shuffling, and leaves them in the lanes of their sums. */
static ALWAYS_INLINE void split_symbols(struct rate_recovery *recovery, size_t symbols, unsigned qm,
                                        bool scrambled)
{
    for (size_t symbol = 0; symbol < symbols; symbol++) {
        for (unsigned bit = 0; bit < qm; bit += 2) {
            uint32_t pair = (uint16_t)recovery->llrs[symbol];
            if (qm > 1)
                memcpy(&pair, &recovery->llrs[symbol * qm + bit], sizeof pair);
            recovery->pairs[bit / 2][symbol] = pair;
        }
    }
    for (size_t group = 0; scrambled && group * 8 < symbols; group++) {
        const uint8_t *bytes = recovery->sequence + group * qm;
        uint32_t first = (uint32_t)bits_load_word(bytes); /* up to 16QAM, all eight symbols' */
#pragma GCC unroll 1
        for (unsigned i = 0; i < 8; i++)
            recovery->flips[group * 8 + i] =
                qm <= 4 ? first >> i * qm : bits_load_word(bytes + i * qm / 8) >> i * qm % 8;
    }
}

static void deinterleave(struct rate_recovery *recovery, size_t symbols, unsigned qm,
                         bool scrambled)
{
    if (qm == 1)
        split_symbols(recovery, symbols, 1, scrambled);
    else if (qm == 2)
        split_symbols(recovery, symbols, 2, scrambled);
    else if (qm == 4)
        split_symbols(recovery, symbols, 4, scrambled);
    else if (qm == 6)
        split_symbols(recovery, symbols, 6, scrambled);
    else if (qm == 8)
        split_symbols(recovery, symbols, 8, scrambled);
    else
        split_symbols(recovery, symbols, 10, scrambled);
}

static void add_run(int32_t *restrict sums, const uint32_t *pairs, const uint32_t *flips,
                    unsigned bit, size_t count)
{
    unsigned to_high_half = bit % 2 ? 0 : 16;
    for (size_t i = 0; i < count; i++) {
        int32_t llr = (int32_t)(pairs[i] << to_high_half) >> 16;
        int32_t flip = (int32_t)(flips[i] << (31 - bit)) >> 31;
        sums[i] += (llr ^ flip) - flip;
    }
}

/* Adds one LLR of each symbol of the piece: those from `first` in the selection. */
static void add_row(struct rate_recovery *recovery, const struct nr_selection *selection,
                    unsigned bit, uint32_t first, unsigned symbols)
{
    unsigned slot = (selection->first_slot + first) % selection->slots;
    for (unsigned done = 0; done < symbols; slot = 0) {
        unsigned run = min_unsigned(symbols - done, selection->slots - slot);
        add_run(recovery->sums + slot, recovery->pairs[bit / 2] + done, recovery->flips + done, bit,
                run);
        done += run;
    }
}

static void sum_round(struct rate_recovery *recovery, const struct ldpc_decode_task *task,
                      struct scrambler *scrambler)
{
    unsigned qm = task->block.qm;
    uint32_t all_symbols = task->block.coded_bits / qm;

    memset(recovery->sums, 0, task->soft_count * sizeof *recovery->sums);
    if (!scrambler)
        memset(recovery->flips, 0, sizeof recovery->flips);
    for (uint32_t first = 0; first < all_symbols; first += RATE_RECOVERY_SYMBOLS) {
        unsigned symbols = min_unsigned(all_symbols - first, RATE_RECOVERY_SYMBOLS);
        fetch(recovery->llrs, task, first * qm, symbols * qm);
        if (scrambler)
            scrambling_generate(scrambler, recovery->sequence, symbols * qm);
        deinterleave(recovery, symbols, qm, scrambler);
        for (unsigned bit = 0; bit < qm; bit++)
            add_row(recovery, &task->block.selection, bit, bit * all_symbols + first, symbols);
    }
}

static void weigh(int32_t *sums, size_t count, unsigned gain, unsigned halvings)
{
    for (size_t i = 0; i < count; i++)
        sums[i] = ldpc_total(0, sums[i], gain, halvings);
}

static bool any_sum(const int32_t *sums, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (sums[i])
            return true;
    return false;
}

/* Turns the sums into totals, and the soft bits into those, saturated. Returns their largest
 * magnitude. */
static uint32_t add_earlier(int16_t *restrict soft, int32_t *restrict sums, size_t count)
{
    int32_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t total = sums[i] += soft[i];
        largest = abs(total) > largest ? abs(total) : largest;
        total = total < INT16_MAX ? total : INT16_MAX;
        soft[i] = total > -INT16_MAX ? total : -INT16_MAX;
    }
    return (uint32_t)largest;
}

static void halve(int16_t *restrict soft, const int32_t *totals, size_t count, unsigned halvings)
{
    for (size_t i = 0; i < count; i++)
        soft[i] = ldpc_soft_bit(totals[i], halvings);
}

/* `count` soft bits, then zeros up to `total`. */
static void copy_padded(int16_t *to, size_t total, const int16_t *from, size_t count)
{
    if (count)
        memcpy(to, from, count * sizeof *to);
    if (total > count)
        memset(to + count, 0, (total - count) * sizeof *to);
}

/* Returns whether any of this round's sums is not zero, and in `all_halvings` how often the soft
 * bits have been halved. */
static bool add_round(struct rate_recovery *recovery, const struct ldpc_decode_task *task,
                      struct scrambler *scrambler, int16_t *soft, unsigned *all_halvings)
{
    const struct nr_selection *selection = &task->block.selection;
    unsigned count = task->soft_count;
    unsigned filler_start = min_unsigned(selection->filler_start, count);
    unsigned filler_end = min_unsigned(filler_start + selection->filler_count, count);
    int32_t *sums = recovery->sums, *later_sums = sums + filler_start;
    unsigned later = count - filler_end;
    unsigned earlier_halvings = ldpc_earlier_halvings(task);

    sum_round(recovery, task, scrambler);
    bool heard = any_sum(sums, filler_start + later);
    if (task->gain != PHYD_GAIN_ONE || earlier_halvings)
        weigh(sums, filler_start + later, task->gain, earlier_halvings);

    copy_padded(soft, count, task->soft_in, task->soft_in_count);
    memset(soft + filler_start, 0, (filler_end - filler_start) * sizeof *soft);
    unsigned halvings = ldpc_halvings(max_unsigned(
        add_earlier(soft, sums, filler_start), add_earlier(soft + filler_end, later_sums, later)));
    if (task->soft_out)
        copy_padded(task->soft_out, task->block.code.buffer_bits, soft, count);

    if (halvings) {
        halve(soft, sums, filler_start, halvings);
        halve(soft + filler_end, later_sums, later, halvings);
    }
    *all_halvings = earlier_halvings + halvings;
    return heard;
}

/* The usual round is a first one that sends no bit twice. It has nothing to add up, so its LLRs go
 * straight to their places. */

static bool needs_no_sums(const struct ldpc_decode_task *task)
{
    return !task->soft_in_count && !task->soft_out && task->gain == PHYD_GAIN_ONE &&
           task->block.coded_bits <= task->block.selection.slots;
}

/* Descrambles a piece, and returns all of its magnitudes or-ed together. */
static vector_i16 descramble(struct rate_recovery *recovery, size_t count, bool scrambled)
{
    vector_i16 magnitudes = {0};
    vector_store(recovery->llrs + count, magnitudes);
    for (size_t i = 0; i < count; i += VECTOR_LANES) {
        vector_i16 llrs = vector_load(recovery->llrs + i);
        magnitudes |= vector_abs(llrs);
        if (scrambled)
            vector_store(
                recovery->llrs + i,
                vector_flip_lanes(llrs, (uint32_t)bits_load_word(recovery->sequence + i / 8)));
    }
    return magnitudes;
}

static void place_row(const struct rate_recovery *recovery, const struct nr_selection *selection,
                      unsigned bit, uint32_t first, unsigned symbols, int16_t *soft)
{
    unsigned slot = (selection->first_slot + first) % selection->slots;
    for (unsigned done = 0, run; done < symbols; done += run) {
        unsigned end = slot < selection->filler_start ? selection->filler_start : selection->slots;
        run = min_unsigned(symbols - done, end - slot);
        const uint32_t *restrict pairs = recovery->pairs[bit / 2] + done;
        int16_t *restrict to = soft + nr_slot_position(selection, slot);
        for (size_t i = 0; i < run; i++)
            to[i] = (int16_t)(pairs[i] >> bit % 2 * 16);
        slot = slot + run < selection->slots ? slot + run : 0;
    }
}

/* Returns the round's magnitudes, or-ed together. That is negative if one does not fit 16 bits. */
static vector_i16 place_round(struct rate_recovery *recovery, const struct ldpc_decode_task *task,
                              const struct scrambler *start, int16_t *soft)
{
    unsigned qm = task->block.qm;
    uint32_t all_symbols = task->block.coded_bits / qm;
    struct scrambler scrambler = start ? *start : (struct scrambler){0};
    vector_i16 magnitudes = {0};

    memset(soft, 0, task->soft_count * sizeof *soft);
    for (uint32_t first = 0; first < all_symbols; first += RATE_RECOVERY_SYMBOLS) {
        unsigned symbols = min_unsigned(all_symbols - first, RATE_RECOVERY_SYMBOLS);
        fetch(recovery->llrs, task, first * qm, symbols * qm);
        if (start)
            scrambling_generate(&scrambler, recovery->sequence, symbols * qm);
        magnitudes |= descramble(recovery, symbols * qm, start);
        deinterleave(recovery, symbols, qm, false);
        for (unsigned bit = 0; bit < qm; bit++)
            place_row(recovery, &task->block.selection, bit, bit * all_symbols + first, symbols,
                      soft);
    }
    return magnitudes;
}

bool rate_recovery_combine(struct rate_recovery *recovery, const struct ldpc_decode_task *task,
                           struct scrambler *scrambler, int16_t *soft)
{
    vector_i16 magnitudes =
        needs_no_sums(task) ? place_round(recovery, task, scrambler, soft) : vector_of(INT16_MIN);
    unsigned halvings = 0;
    bool heard = vector_signs(magnitudes) ? add_round(recovery, task, scrambler, soft, &halvings)
                                          : vector_signs(magnitudes != 0);
    if (task->soft) {
        memcpy(task->soft->bits, soft, task->soft_count * sizeof *soft);
        task->soft->halvings = (uint8_t)halvings;
    }
    return heard;
}
