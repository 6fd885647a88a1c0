#include "test/unit/cli/fault_cases.h"

#include <math.h>
#include <phyd/nr.h>

#include "test/support/check.h"
#include "test/support/coding.h"
#include "test/support/reception.h"

enum {
    DRAWS_A_CODE = 20 /* before it is taken not to suffer from the fault */
};

/* With the Es/N0 at which effort deep loses about 1% of blocks, from runs of the decoder. */
static const struct code {
    uint32_t tbs, coded_bits;
    uint8_t base_graph, qm, rounds;
    double threshold_db;
} codes[] = {
    {56, 864, 2, 2, 1, -6.25},    {56, 864, 2, 2, 4, -12.3},     {288, 1920, 2, 2, 1, -4.4},
    {288, 1920, 2, 2, 2, -7.4},   {24, 288, 2, 2, 1, -3.5},      {72, 264, 2, 2, 2, -3.3},
    {208, 1008, 2, 1, 1, -5.6},   {528, 816, 2, 4, 4, 0.25},     {1032, 3456, 2, 2, 1, -1.7},
    {1032, 2016, 2, 4, 2, 2.3},   {2408, 3168, 1, 6, 1, 15.8},   {2024, 2560, 1, 8, 3, 9.3},
    {4352, 18000, 2, 2, 1, -3.0}, {8712, 11520, 1, 4, 1, 10.35}, {56, 144, 2, 2, 1, 2.9},
    {8424, 9504, 1, 2, 1, 6.1},   {120, 576, 2, 2, 3, -7.0},
};

struct draw {
    struct fault_case *made;
    const struct code *code;
    uint64_t *random;
    struct phyd_ldpc taken[DIAGNOSIS_MAX_ROUNDS];
    struct awgn awgn;
    double magnitude; /* the LLRs' mean */
};

static unsigned below(const struct draw *draw, unsigned count)
{
    return (unsigned)(awgn_random(draw->random) % count);
}

static double between(const struct draw *draw, double low, double high)
{
    return low + (high - low) * below(draw, 1001) / 1000;
}

static uint32_t any_seed(const struct draw *draw)
{
    return phyd_nr_scrambling_seed(1 + below(draw, 0xffef), below(draw, 1008));
}

/* A fault-free plan, which each fault then changes. */
static void plan(struct draw *draw)
{
    static const uint8_t rvs[] = {0, 2, 3, 1};
    const struct code *code = draw->code;
    bool wide = code->qm > 4 || below(draw, 2);
    bool scrambled = below(draw, 2);
    struct phyd_ldpc coding = {.flags = scrambled ? PHYD_LDPC_SCRAMBLED : 0,
                               .scrambling_seed = scrambled ? any_seed(draw) : 0,
                               .tbs = code->tbs,
                               .coded_bits = code->coded_bits,
                               .base_graph = code->base_graph,
                               .qm = code->qm,
                               .layers = 1,
                               .llr_format = wide ? PHYD_LLR_I16 : PHYD_LLR_I8,
                               .effort = below(draw, 2) ? PHYD_EFFORT_DEEP : PHYD_EFFORT_FAST};
    for (unsigned round = 0; round < code->rounds; round++) {
        coding.rv = rvs[round];
        draw->made->sent[round] = draw->taken[round] = coding;
    }
    draw->magnitude = wide ? exp2(between(draw, 6, 10)) : between(draw, 6, 24);
    draw->made->threshold_db = code->threshold_db;
}

/* `margin_db` is over the code's threshold. */
static void set_channel(struct draw *draw, double margin_db)
{
    draw->made->snr_db = draw->made->threshold_db + margin_db;
    draw->awgn.random = awgn_random(draw->random);
    draw->awgn.esn0_db = draw->made->snr_db;
    draw->awgn.qm = draw->made->sent[0].qm;
    /* Rounding at this scale is slight, and send() brings it to the magnitude wanted. */
    draw->awgn.scale = fmin(exp2(8 - draw->made->snr_db / 3), 400);
}

static double mean_magnitude(const struct diagnosis_round *round)
{
    double sum = 0;
    for (uint32_t i = 0; i < round->coding.coded_bits; i++)
        sum += abs(llr_at(&round->coding, round->llrs, i));
    return sum / round->coding.coded_bits;
}

static void send_round(struct draw *draw, unsigned round, const uint8_t *payload, double gain)
{
    struct phyd_ldpc wide = draw->taken[round];
    wide.llr_format = PHYD_LLR_I16;
    add_round(&draw->made->input, &draw->awgn, payload, draw->made->sent[round], wide);
    struct diagnosis_round *added = &draw->made->input.rounds[round];
    bool narrow = draw->taken[round].llr_format == PHYD_LLR_I8;
    scale_round(added, gain * draw->magnitude / mean_magnitude(added),
                narrow ? INT8_MAX : INT16_MAX);
    added->coding = draw->taken[round];
    for (uint32_t i = 0; narrow && i < wide.coded_bits; i++)
        set_llr(&added->coding, (void *)added->llrs, i, llr_at(&wide, added->llrs, i));
}

static void send(struct draw *draw, double margin_db)
{
    set_channel(draw, margin_db);
    draw->made->payload = random_payload(draw->random, draw->made->sent[0]);
    for (unsigned round = 0; round < draw->code->rounds; round++)
        send_round(draw, round, draw->made->payload, 1);
}

/* From just enough to decode up to a clean signal. */
static double workable_db(const struct draw *draw)
{
    return below(draw, 4) ? between(draw, 1.5, 6) : between(draw, 6, 25);
}

static bool decodes_as(const struct fault_case *made, const struct phyd_ldpc *codings,
                       uint8_t iterations)
{
    struct diagnosis_input input = made->input;
    for (unsigned round = 0; round < input.round_count; round++) {
        input.rounds[round].coding = codings[round];
        input.rounds[round].coding.effort = PHYD_EFFORT_DEEP;
        input.rounds[round].coding.max_iterations = iterations;
    }
    return rounds_decode(&input);
}

static bool fails_with_any_effort(const struct draw *draw)
{
    return !decodes_as(draw->made, draw->taken, PHYD_MAX_ITERATIONS);
}

static bool only_parameters_stop_it(const struct draw *draw)
{
    return !rounds_decode(&draw->made->input) && decodes_as(draw->made, draw->made->sent, 0);
}

/* The faults. Each returns whether the draw has it. */

static bool make_decodes(struct draw *draw)
{
    draw->awgn.fade_symbols = draw->made->variant % 4 == 3 ? 24 : 0;
    send(draw, below(draw, 2) ? between(draw, -0.5, 1.5) : workable_db(draw));
    return rounds_decode(&draw->made->input);
}

static bool make_no_signal(struct draw *draw)
{
    draw->awgn.silent = true;
    send(draw, between(draw, -6, 3));
    for (unsigned round = 0; round < draw->code->rounds; round++)
        if (draw->made->variant % 5 == 0 || (draw->made->variant % 5 == 1 && round == 1))
            scale_round(&draw->made->input.rounds[round], 0, 0);
    return true;
}

static bool make_too_weak(struct draw *draw)
{
    draw->awgn.fade_symbols = draw->made->variant % 4 == 3 ? 24 : 0;
    send(draw, between(draw, -6, -1));
    return fails_with_any_effort(draw);
}

static bool make_too_few_iterations(struct draw *draw)
{
    bool only_deep = draw->made->variant % 4 == 3;
    uint8_t iterations = only_deep ? 0 : (uint8_t)(1 + below(draw, 4));
    for (unsigned round = 0; round < draw->code->rounds; round++) {
        draw->taken[round].effort = PHYD_EFFORT_FAST;
        draw->taken[round].max_iterations = iterations;
    }
    send(draw, only_deep ? between(draw, -0.7, 0.2) : between(draw, 0.5, 2.5));
    return only_parameters_stop_it(draw);
}

static bool make_clipped(struct draw *draw)
{
    draw->magnitude = fmax(draw->magnitude, 20);
    send(draw, between(draw, 0, draw->code->qm > 2 ? 2.5 : 1));
    if (fails_with_any_effort(draw))
        return false;
    int limit = draw->taken[0].llr_format == PHYD_LLR_I8 || below(draw, 2) ? INT8_MAX : 2047;
    double overdrive = draw->made->variant % 2 ? 1e4 : between(draw, 3, 8);
    for (unsigned round = 0; round < draw->code->rounds; round++)
        scale_round(&draw->made->input.rounds[round], overdrive * limit / draw->magnitude, limit);
    return fails_with_any_effort(draw);
}

static bool make_inverted(struct draw *draw)
{
    send(draw, workable_db(draw));
    bool would_decode = decodes_as(draw->made, draw->taken, 0);
    for (unsigned round = 0; round < draw->code->rounds; round++)
        scale_round(&draw->made->input.rounds[round], -1, INT16_MAX);
    return would_decode && !rounds_decode(&draw->made->input);
}

static bool make_wrong_rv(struct draw *draw)
{
    unsigned rounds = draw->code->rounds;
    unsigned one = below(draw, 4);
    bool differs = false;
    for (unsigned round = 0; round < rounds; round++) {
        const uint8_t choices[] = {(uint8_t)one, (uint8_t)below(draw, 4),
                                   draw->taken[(round + 1) % rounds].rv};
        draw->made->sent[round].rv = choices[draw->made->variant % 3];
    }
    for (unsigned round = 0; round < rounds; round++) {
        if (rounds == 1 && draw->made->sent[0].rv == 0)
            draw->taken[0].rv = (uint8_t)(1 + below(draw, 3));
        differs |= draw->made->sent[round].rv != draw->taken[round].rv;
    }
    send(draw, workable_db(draw));
    return differs && only_parameters_stop_it(draw);
}

static void change_size(const struct draw *draw, struct phyd_ldpc *coding, uint64_t choice)
{
    struct nr_code code = layout_of(*coding).code;
    unsigned steps = 1 + choice / 2 % 3;
    unsigned step = coding->tbs > 3824 ? 128 : coding->tbs > 300 ? 32 : 8;
    unsigned reach =
        min_unsigned(nr_full_buffer_bits(&code),
                     draw->code->rounds * coding->coded_bits / layout_of(*coding).blocks);
    switch (draw->made->variant % 4) {
    case 0:
        coding->tbs = choice % 2 || coding->tbs < 48 ? coding->tbs + steps * step
                                                     : coding->tbs - steps * step;
        break;
    case 1:
        coding->base_graph = 3 - coding->base_graph;
        break;
    case 2:
        coding->qm = (uint8_t)(choice % 5 ? 2 * (choice % 5) : 1);
        break;
    default:
        coding->nref = (unsigned)(reach * (0.5 + (double)(choice % 1000) / 2500));
    }
}

/* The mistake is the sender's or the receiver's. */
static bool make_wrong_size(struct draw *draw)
{
    struct phyd_ldpc *changed =
        draw->made->variant % 4 == 3 && below(draw, 4) ? draw->made->sent : draw->taken;
    uint64_t choice = awgn_random(draw->random);
    for (unsigned round = 0; round < draw->code->rounds; round++)
        change_size(draw, &changed[round], choice);
    struct phyd_job job = decode_job_for(changed[0]);
    struct phyd_sizes sizes;
    if (phyd_job_sizes(&job, &sizes) != PHYD_FIELD_NONE)
        return false;
    send(draw, workable_db(draw));
    return only_parameters_stop_it(draw);
}

static void set_seed(struct phyd_ldpc *coding, uint32_t seed)
{
    coding->flags = seed ? PHYD_LDPC_SCRAMBLED : 0;
    coding->scrambling_seed = seed;
}

static bool make_wrong_scrambling(struct draw *draw)
{
    struct fault_case *made = draw->made;
    uint32_t seed = any_seed(draw);
    uint32_t other_rnti = seed ^ phyd_nr_scrambling_seed(1 + below(draw, 0xffff), 0);
    uint32_t other_nid = seed ^ phyd_nr_scrambling_seed(0, 1 + below(draw, 1023));
    const struct {
        uint32_t sent, taken, undone;
    } seeds[] = {{seed, other_rnti, 0}, {seed, other_nid, 0},      {seed, 0, 0},
                 {seed, 0, other_rnti}, {seed, any_seed(draw), 0}, {0, seed, 0},
                 {seed, 0, other_nid}};

    unsigned variant = made->variant % COUNT_OF(seeds);
    for (unsigned round = 0; round < draw->code->rounds; round++) {
        set_seed(&made->sent[round], seeds[variant].sent);
        set_seed(&draw->taken[round], seeds[variant].taken);
    }
    send(draw, workable_db(draw));
    bool has_fault = only_parameters_stop_it(draw);
    made->undone_seed = seeds[variant].undone;
    for (unsigned round = 0; round < draw->code->rounds && made->undone_seed; round++)
        descramble_round(&made->input.rounds[round], made->undone_seed);
    return has_fault;
}

/* The first round is of another payload, or loud noise. */
static bool make_stale(struct draw *draw)
{
    struct fault_case *made = draw->made;
    unsigned rounds = max_unsigned(draw->code->rounds, 2);
    for (unsigned round = rounds - 1; round > 0; round--)
        made->sent[round] = draw->taken[round] = draw->taken[round - 1];
    draw->magnitude = fmin(draw->magnitude, 500);
    set_channel(draw, workable_db(draw) + 2);
    made->payload = random_payload(draw->random, made->sent[0]);

    uint8_t *stale = random_payload(draw->random, made->sent[0]);
    draw->awgn.silent = made->variant % 4 == 3;
    send_round(draw, 0, stale, between(draw, 1, 4));
    free(stale);
    draw->awgn.silent = false;
    for (unsigned round = 1; round < rounds; round++)
        send_round(draw, round, made->payload, 1);

    struct diagnosis_input fresh = made->input;
    fresh.rounds[0].llrs = NULL;
    return rounds_decode(&fresh) && fails_with_any_effort(draw);
}

/* A strong signal whose bits are in an order that no hypothesis has: its symbols are reversed. */
static bool make_undetermined(struct draw *draw)
{
    send(draw, fmax(between(draw, 5, 15), between(draw, 6, 15) - draw->code->threshold_db));
    for (unsigned round = 0; round < draw->code->rounds; round++) {
        const struct phyd_ldpc *coding = &draw->taken[round];
        void *llrs = (void *)draw->made->input.rounds[round].llrs;
        unsigned symbols = coding->coded_bits / coding->qm;
        for (uint32_t i = 0; i < symbols / 2 * coding->qm; i++) {
            uint32_t mirror = (symbols - 1 - i / coding->qm) * coding->qm + i % coding->qm;
            int llr = llr_at(coding, llrs, i);
            set_llr(coding, llrs, i, llr_at(coding, llrs, mirror));
            set_llr(coding, llrs, mirror, llr);
        }
    }
    return fails_with_any_effort(draw);
}

void fault_case_make(struct fault_case *made, enum diagnosis_verdict fault, unsigned number,
                     uint64_t *random)
{
    static bool (*const makers[DIAGNOSIS_VERDICTS])(struct draw *) = {
        [DIAGNOSIS_DECODES] = make_decodes,
        [DIAGNOSIS_NO_SIGNAL] = make_no_signal,
        [DIAGNOSIS_TOO_WEAK] = make_too_weak,
        [DIAGNOSIS_TOO_FEW_ITERATIONS] = make_too_few_iterations,
        [DIAGNOSIS_LLR_CLIPPED] = make_clipped,
        [DIAGNOSIS_LLR_INVERTED] = make_inverted,
        [DIAGNOSIS_WRONG_RV] = make_wrong_rv,
        [DIAGNOSIS_WRONG_SIZE] = make_wrong_size,
        [DIAGNOSIS_WRONG_SCRAMBLING] = make_wrong_scrambling,
        [DIAGNOSIS_STALE_HARQ] = make_stale,
        [DIAGNOSIS_UNDETERMINED] = make_undetermined};

    for (unsigned draws = 0; draws < DRAWS_A_CODE * COUNT_OF(codes); draws++) {
        *made = (struct fault_case){.variant = number};
        struct draw draw = {.made = made,
                            .code = &codes[(number + draws / DRAWS_A_CODE) % COUNT_OF(codes)],
                            .random = random};
        plan(&draw);
        if (makers[fault](&draw))
            return;
        fault_case_free(made);
    }
    fail_msg("no code suffers from %s", diagnosis_verdict_name(fault));
}

void fault_case_free(struct fault_case *made)
{
    free_rounds(&made->input);
    free(made->payload);
    made->payload = NULL;
}
