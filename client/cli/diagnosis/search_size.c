/* Hypotheses on the code's dimensions: modulation, size, base graph and limited buffer. */
#include <math.h>
#include <phyd/nr.h>

#include "client/cli/diagnosis/reading.h"
#include "client/cli/diagnosis/search.h"
#include "client/cli/diagnosis/shortlist.h"
#include "proto/hash.h"

enum {
    MAX_QM = 10,
    MAX_PRBS = 275,
    PRB_RES = 156, /* what TS 38.214 5.1.3.2 counts at most */
    RATE_ONE = 2048,
    MAX_SIZES = 1024,
    LARGEST_ONE_BLOCK = NR_MAX_BLOCK_BITS - TRANSPORT_CRC_BITS, /* no grant has it; tests do */
    NEAR_SIZES = 64,                                            /* on each side, in bytes */

    LAG_WINDOW = 2048,
    LAG_LIMIT = 64, /* for products that fit an int32 */
    MAX_LAG = NR_MAX_BUFFER_BITS + LAG_WINDOW,
    LIKELY_LAGS = 8,
    SEEN_BUFFERS = 1 << 12,
};

/* Layers only share out the bits between code blocks, so for one block any that fit will do. */
static bool try_modulation(struct inquiry *inquiry, unsigned qm, unsigned layers)
{
    struct hypothesis hypothesis = inquiry->given;
    ROUNDS_FOREACH (round, inquiry->given.rounds) {
        struct phyd_ldpc *coding = &hypothesis.codings[round];
        coding->qm = qm ? (uint8_t)qm : coding->qm;
        coding->layers = layers ? (uint8_t)layers : coding->layers;
        if (coding->tbs && coding->coded_bits % (coding->qm * coding->layers) != 0)
            coding->layers = 1;
    }
    return search_try(inquiry, NULL, &hypothesis);
}

bool search_modulation(struct inquiry *inquiry)
{
    for (unsigned layers = 1; layers <= NR_MAX_LAYERS && inquiry->result->blocks > 1; layers++)
        if (try_modulation(inquiry, 0, layers))
            return true;
    for (unsigned qm = 1; qm <= MAX_QM; qm++)
        if (nr_is_modulation_order(qm) && try_modulation(inquiry, qm, 0))
            return true;
    return false;
}

/* Size and base graph */

static struct phyd_nr_grant full_grant(unsigned prbs, unsigned qm, unsigned layers, unsigned rate)
{
    return (struct phyd_nr_grant){.prbs = (uint16_t)prbs,
                                  .rate_x2048 = (uint16_t)rate,
                                  .symbols = 14,
                                  .dmrs_res = 14 * 12 - PRB_RES,
                                  .qm = (uint8_t)qm,
                                  .layers = (uint8_t)layers};
}

/* The nearer to the given size the likelier, and the more so if a grant can have that size. */
static void offer_size(struct shortlist *sizes, uint32_t given, uint32_t size, bool standard)
{
    for (unsigned i = 0; i < sizes->count; i++)
        if (sizes->items[i].value == size)
            return;
    float distance = fabsf(logf((float)size / (float)given));
    float bytes = fabsf((float)size - (float)given) / 8;
    shortlist_offer(sizes, 1 / (1 + (standard ? 24 * distance : bytes)), size);
}

/* What an allocation of about `coded_bits` carries at each code rate. */
static void list_transport_sizes(struct shortlist *sizes, uint32_t tbs, uint32_t coded_bits)
{
    unsigned columns = divide_up(coded_bits, PRB_RES);
    unsigned qm = columns > MAX_PRBS ? MAX_QM : 1;
    unsigned layers = min_unsigned(divide_up(columns, MAX_PRBS * qm), NR_MAX_LAYERS);
    unsigned prbs = min_unsigned(divide_up(columns, qm * layers), MAX_PRBS);
    for (unsigned rate = 1, last = 0; rate < RATE_ONE; rate++) {
        struct phyd_nr_grant grant = full_grant(prbs, qm, layers, rate);
        struct phyd_ldpc coding;
        if (phyd_nr_grant_coding(&grant, &coding) != 0 || coding.tbs == last)
            continue;
        offer_size(sizes, tbs, coding.tbs, true);
        last = coding.tbs;
    }
}

static bool try_size(struct inquiry *inquiry, const struct allowance *allowance, uint32_t size,
                     bool other_graph)
{
    struct hypothesis hypothesis = inquiry->given;
    hypothesis.with_soft_in = false;
    ROUNDS_FOREACH (round, inquiry->given.rounds) {
        struct phyd_ldpc *coding = &hypothesis.codings[round];
        if (other_graph)
            coding->base_graph = 3 - coding->base_graph;
        unsigned block_bits = nr_info_columns(coding->base_graph) * coding->lifting;
        if (coding->tbs)
            coding->tbs = size;
        else if (size <= block_bits)
            coding->filler_bits = (uint16_t)(block_bits - size);
        else
            return false;
    }
    return search_try(inquiry, allowance, &hypothesis);
}

/* A size is a transport block's tbs, or a code block's K'. The other base graph lags behind the
 * given one, being a second fault, unless the size is the given. */
bool search_size(struct inquiry *inquiry)
{
    const struct phyd_ldpc *coding = coding_of(&inquiry->given);
    struct nr_code code = reading_code(&inquiry->given);
    uint32_t given = coding->tbs ? coding->tbs : nr_data_bits(&code);

    struct weighed items[MAX_SIZES];
    struct shortlist sizes = {.items = items, .capacity = MAX_SIZES};
    offer_size(&sizes, given, given, true);
    /* Sizes at rates up to 1/4 are rounded in a way of their own, so these reach each from both
     * sides. */
    if (coding->tbs) {
        list_transport_sizes(&sizes, given, max_unsigned(coding->coded_bits, 2 * given));
        list_transport_sizes(&sizes, given, 2 * given);
        offer_size(&sizes, given, LARGEST_ONE_BLOCK, true);
    }
    for (unsigned step = 8; step <= 8 * NEAR_SIZES; step += 8) {
        offer_size(&sizes, given, given + step, false);
        if (step < given)
            offer_size(&sizes, given, given - step, false);
    }
    shortlist_sort(&sizes);

    struct allowance allowance = search_allowance(inquiry);
    for (unsigned i = 0; i < 2 * sizes.count; i++) {
        if (i < sizes.count && try_size(inquiry, &allowance, items[i].value, false))
            return true;
        if (i % 2 == 0 && try_size(inquiry, &allowance, items[i / 2].value, true))
            return true;
    }
    return false;
}

/* Limited buffer */

struct lag {
    int32_t sum;
    uint32_t products;
};

struct buffer_search {
    struct inquiry *inquiry;
    struct allowance allowance;
    struct nr_code code;
    uint32_t seen[SEEN_BUFFERS]; /* a cache of the selections tried, by their hash */
};

void search_set_buffer(const struct inquiry *inquiry, struct hypothesis *hypothesis,
                       unsigned buffer_bits)
{
    struct nr_code code = reading_code(hypothesis);
    unsigned limit = buffer_bits < nr_full_buffer_bits(&code) ? buffer_bits : 0;
    ROUNDS_FOREACH (round, inquiry->given.rounds) {
        struct phyd_ldpc *coding = &hypothesis->codings[round];
        if (coding->tbs)
            coding->nref = limit;
        else
            coding->buffer_bits = (uint16_t)limit;
    }
    hypothesis->with_soft_in = false;
}

/* Buffers that give every round the same start, and the same end if it gets there, are one. */
static bool is_new_buffer(struct buffer_search *search, unsigned buffer_bits)
{
    struct nr_code code = search->code;
    code.buffer_bits = (uint16_t)buffer_bits;
    uint32_t hash = 1;
    ROUNDS_FOREACH (round, search->inquiry->given.rounds) {
        const struct phyd_ldpc *coding = &search->inquiry->given.codings[round];
        struct ldpc_layout layout;
        reading_layout(coding, &layout);
        struct nr_selection selection = nr_select(&code, coding->rv);
        bool wraps = selection.first_slot + layout.long_bits > selection.slots;
        hash =
            hash_pair(hash, (uint32_t)selection.first_slot << 16 | (wraps ? selection.slots : 0));
    }
    bool seen = search->seen[hash % SEEN_BUFFERS] == hash;
    search->seen[hash % SEEN_BUFFERS] = hash;
    return !seen;
}

static bool try_buffer(struct buffer_search *search, unsigned buffer_bits)
{
    if (!search_may_go_on(search->inquiry, &search->allowance) ||
        buffer_bits > nr_full_buffer_bits(&search->code) ||
        buffer_bits < nr_data_bits(&search->code) || !is_new_buffer(search, buffer_bits))
        return false;
    struct hypothesis hypothesis = search->inquiry->given;
    search_set_buffer(search->inquiry, &hypothesis, buffer_bits);
    return search_try(search->inquiry, &search->allowance, &hypothesis);
}

/* Adds a round's correlation with itself, and the products that it rests on, by lag. */
static void correlate(struct inquiry *inquiry, unsigned round, unsigned shortest, struct lag *lags)
{
    struct ldpc_decode_task task =
        reading_task(inquiry, &inquiry->given, round, inquiry->screened_block);
    const int16_t *selected = reading_selected(inquiry, &inquiry->given, round, &task);
    unsigned count = min_unsigned(task.block.coded_bits, MAX_LAG);

    int16_t *limited = inquiry->llrs;
    double unit = LAG_LIMIT / (3 * inquiry->result->rounds[round].mean_magnitude);
    for (unsigned i = 0; i < count; i++)
        limited[i] = (int16_t)fmin(fmax(selected[i] * unit, -LAG_LIMIT), LAG_LIMIT);
    for (unsigned lag = shortest; lag < count; lag++) {
        size_t overlap = min_unsigned(count - lag, LAG_WINDOW);
        int32_t sum = 0;
        for (size_t i = 0; i < overlap; i++)
            sum += limited[i] * limited[i + lag];
        lags[lag].sum += sum;
        lags[lag].products += overlap;
    }
}

/* A round that goes all the way round the buffer repeats itself, at a lag of the buffer's slots. */
static void list_lags(struct inquiry *inquiry, unsigned shortest, struct shortlist *likeliest)
{
    struct lag *lags = allocate(MAX_LAG, sizeof *lags);
    ROUNDS_FOREACH (round, inquiry->given.rounds)
        correlate(inquiry, round, shortest, lags);
    for (unsigned lag = shortest; lag < MAX_LAG && lags[lag].products; lag++)
        shortlist_offer(likeliest, (float)lags[lag].sum / sqrtf((float)lags[lag].products), lag);
    shortlist_sort(likeliest);
    free(lags);
}

static bool try_repeating_buffers(struct buffer_search *search)
{
    struct weighed items[LIKELY_LAGS];
    struct shortlist lags = {.items = items, .capacity = LIKELY_LAGS};
    list_lags(search->inquiry, nr_data_bits(&search->code), &lags);
    for (unsigned i = 0; i < lags.count; i++)
        if (try_buffer(search, items[i].value + search->code.filler_bits))
            return true;
    return false;
}

/* N_ref of TS 38.212 5.4.2.1, for every bandwidth, highest modulation and number of layers. */
static bool try_standard_buffers(struct buffer_search *search)
{
    static const uint16_t prbs[] = {273, 217, 162, 135, 107, 66, 32}; /* Table 5.4.2.1-1 */
    const unsigned highest_rate = 2 * 948;
    for (size_t i = 0; i < sizeof prbs / sizeof *prbs; i++) {
        for (unsigned choice = 0; choice < 3 * NR_MAX_LAYERS; choice++) {
            struct phyd_nr_grant grant = full_grant(prbs[i], 6 + 2 * (choice / NR_MAX_LAYERS),
                                                    1 + choice % NR_MAX_LAYERS, highest_rate);
            struct phyd_ldpc largest;
            if (phyd_nr_grant_coding(&grant, &largest) == 0 &&
                try_buffer(search, 3 * largest.tbs / (2 * search->inquiry->result->blocks)))
                return true;
        }
    }
    return false;
}

static bool try_buffers_in_steps(struct buffer_search *search, unsigned step)
{
    for (unsigned bits = nr_full_buffer_bits(&search->code); bits > step; bits -= step)
        if (try_buffer(search, bits))
            return true;
    return false;
}

bool search_buffer(struct inquiry *inquiry)
{
    struct nr_code code = reading_code(&inquiry->given);
    struct buffer_search search = {
        .inquiry = inquiry, .allowance = search_allowance(inquiry), .code = code};
    is_new_buffer(&search, code.buffer_bits);

    if (try_buffer(&search, nr_full_buffer_bits(&code)) || try_repeating_buffers(&search) ||
        try_standard_buffers(&search))
        return true;
    search.allowance = search_allowance(inquiry);
    return try_buffers_in_steps(&search, code.lifting) || try_buffers_in_steps(&search, 1);
}
