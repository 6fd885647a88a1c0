#include "client/cli/bench/slots.h"

#include <math.h>
#include <phyd/nr.h>
#include <stdio.h>
#include <sys/param.h>

#include "client/cli/bench/cases.h"
#include "client/cli/report.h"
#include "kernels/awgn/awgn.h"

enum {
    CELL_PRBS = 273,
    SLOT_SYMBOLS = 14,
    FEWEST_SYMBOLS = 4,
    DMRS_SYMBOL_RES = 12,
    MAX_LAYERS = 4,
    ITERATIONS = 8, /* stated, so that each side's own default does not count */
    MIXED_UES = 16,
    ONE_IN_PRACH = 4,
    LAST_ZONE = 15,
    PRACH_SNR_DB = -6,
    ONE_IN_WEAK = 10, /* and as many are repeated */
};

#define WEAK_DB 1.0       /* below capacity */
#define MOST_SPARE_DB 3.0 /* of a random UE, above what it needs */
#define ESTIMATE_DB 1.5   /* what a PUSCH needs on top, for its channel estimate */
#define HIGHEST_RATE 0.95 /* that a UE must decode: TS 38.214 5.1.3 */

/* The range of each modulation in TS 38.214 Tables 5.1.3.1-1 and -2. */
static const struct {
    uint8_t qm;
    uint16_t least_x2048, most_x2048;
} modulations[] = {{2, 240, 1358}, {4, 680, 1316}, {6, 876, 1896}, {8, 1365, 1896}};

static unsigned between(uint64_t *random, unsigned least, unsigned most)
{
    return least + (unsigned)(awgn_random(random) % (most - least + 1));
}

static double fraction(uint64_t *random)
{
    return (double)awgn_random(random) / (double)UINT64_MAX;
}

/* From 1 to `most`, with each doubling as likely as the next. */
static unsigned on_log_scale(uint64_t *random, unsigned most)
{
    return (unsigned)lround(pow(most, fraction(random)));
}

static double rate_of(const struct phyd_ldpc *ldpc)
{
    return (ldpc->tbs + 16.0) / ldpc->coded_bits;
}

static struct phyd_ldpc coding_of(struct phyd_nr_grant grant)
{
    struct phyd_ldpc ldpc = {0};
    phyd_nr_grant_coding(&grant, &ldpc);
    return ldpc;
}

/* Chooses its modulation and rate. */
static struct phyd_nr_grant with_random_mcs(uint64_t *random, struct phyd_nr_grant grant)
{
    struct phyd_ldpc ldpc;
    do {
        unsigned row = between(random, 0, sizeof modulations / sizeof *modulations - 1);
        grant.qm = modulations[row].qm;
        grant.rate_x2048 =
            (uint16_t)between(random, modulations[row].least_x2048, modulations[row].most_x2048);
        ldpc = coding_of(grant);
    } while (rate_of(&ldpc) > HIGHEST_RATE);
    return grant;
}

static struct phyd_ldpc random_coding(uint64_t *random, unsigned prbs, unsigned symbols,
                                      unsigned layers)
{
    return coding_of(with_random_mcs(random, (struct phyd_nr_grant){.prbs = prbs,
                                                                    .symbols = symbols,
                                                                    .dmrs_res = DMRS_SYMBOL_RES,
                                                                    .layers = layers}));
}

static void add_encode(struct slot *slot, struct phyd_ldpc ldpc)
{
    slot->blocks[slot->count++].job = (struct phyd_job){.kind = PHYD_LDPC_ENCODE, .ldpc = ldpc};
}

static void add_received(struct slot *slot, struct phyd_job job, const struct phyd_ldpc *ldpc,
                         enum reception reception, double spare_db)
{
    double capacity_db = 10 * log10(exp2(ldpc->qm * rate_of(ldpc)) - 1);
    /* About where 99% of blocks decode. */
    double needed_db = capacity_db + 2.5 + ldpc->qm / 4.0;
    bool is_good = reception == RECEPTION_GOOD;
    job.flags = is_good ? 0 : PHYD_JOB_UNRECORDED;
    slot->blocks[slot->count++] =
        (struct slot_block){job, reception, is_good ? needed_db + spare_db : capacity_db - WEAK_DB};
}

static void add_decode(struct slot *slot, struct phyd_ldpc ldpc, enum reception reception,
                       double spare_db)
{
    ldpc.flags = PHYD_LDPC_HARQ | PHYD_LDPC_NEW_DATA;
    ldpc.harq_id = slot->count;
    ldpc.max_iterations = ITERATIONS;
    add_received(slot, (struct phyd_job){.kind = PHYD_LDPC_DECODE, .ldpc = ldpc}, &ldpc, reception,
                 spare_db);
}

/* Random slots */

static enum reception random_reception(uint64_t *random)
{
    unsigned draw = between(random, 1, ONE_IN_WEAK);
    return draw == 1 ? RECEPTION_WEAK : draw == 2 ? RECEPTION_REPEATED : RECEPTION_GOOD;
}

/* Some or all of the cell's PRBs, shared among a random number of UEs. */
struct shares {
    unsigned ues;        /* that are yet to take theirs */
    unsigned spare_prbs; /* beyond one for each */
};

static struct shares random_shares(uint64_t *random)
{
    unsigned ues = on_log_scale(random, SLOT_MAX_UES);
    return (struct shares){
        ues, (between(random, 0, 1) ? CELL_PRBS : between(random, ues, CELL_PRBS)) - ues};
}

static unsigned take_prbs(struct shares *shares, uint64_t *random)
{
    unsigned spare = shares->spare_prbs;
    unsigned prbs = shares->ues == 1 ? spare : between(random, 0, 2 * spare / shares->ues);
    shares->spare_prbs -= prbs;
    shares->ues--;
    return 1 + prbs;
}

/* Returns how many. */
static unsigned add_ues(struct slot *slot, uint64_t *random, enum phyd_kind kind,
                        enum phyd_llr_format format)
{
    struct shares shares = random_shares(random);
    unsigned ues = shares.ues;
    while (shares.ues > 0) {
        unsigned prbs = take_prbs(&shares, random);
        unsigned symbols = between(random, FEWEST_SYMBOLS, SLOT_SYMBOLS);
        unsigned layers = on_log_scale(random, MAX_LAYERS);
        struct phyd_ldpc ldpc = random_coding(random, prbs, symbols, layers);
        if (kind == PHYD_LDPC_ENCODE) {
            add_encode(slot, ldpc);
            continue;
        }
        ldpc.llr_format = format;
        enum reception reception = random_reception(random);
        add_decode(slot, ldpc, reception, MOST_SPARE_DB * fraction(random));
    }
    return ues;
}

static unsigned count_of(const struct slot *slot, enum reception reception)
{
    unsigned count = 0;
    for (unsigned i = 0; i < slot->count; i++)
        count += slot->blocks[i].reception == reception;
    return count;
}

struct slot slot_at_random(uint64_t seed)
{
    enum {
        UPLINK = 1,
        DOWNLINK = 2
    };
    struct slot slot = {.seed = seed};
    unsigned directions = between(&seed, UPLINK, UPLINK | DOWNLINK);
    enum phyd_llr_format format = between(&seed, PHYD_LLR_I8, PHYD_LLR_I16);
    unsigned decodes = directions & UPLINK ? add_ues(&slot, &seed, PHYD_LDPC_DECODE, format) : 0;
    unsigned encodes = directions & DOWNLINK ? add_ues(&slot, &seed, PHYD_LDPC_ENCODE, format) : 0;

    if (decodes)
        snprintf(slot.text, sizeof slot.text, "%u down, %u up in int%u: %u weak, %u repeated",
                 encodes, decodes, format == PHYD_LLR_I8 ? 8 : 16, count_of(&slot, RECEPTION_WEAK),
                 count_of(&slot, RECEPTION_REPEATED));
    else
        snprintf(slot.text, sizeof slot.text, "%u down", encodes);
    return slot;
}

/* Random grids */

static void add_pusch(struct slot *slot, uint64_t *random, struct phyd_pusch pusch)
{
    /* By the allocation's length: TS 38.211 Table 6.4.1.1.3-3, type A with one additional position.
     */
    static const uint16_t masks[SLOT_SYMBOLS + 1] = {[4] = 0x4, 0x4,   0x4,   0x4,   0x84, 0x84,
                                                     0x204,     0x204, 0x204, 0x804, 0x804};
    pusch.symbols = (uint8_t)between(random, FEWEST_SYMBOLS, SLOT_SYMBOLS);
    pusch.dmrs_symbol_mask = masks[pusch.symbols];
    pusch.layers = (uint8_t)on_log_scale(random, MIN(MAX_LAYERS, pusch.grid.antennas));
    pusch.max_iterations = ITERATIONS;
    struct phyd_nr_grant grant = with_random_mcs(
        random, (struct phyd_nr_grant){.prbs = pusch.rb_count,
                                       .symbols = pusch.symbols,
                                       .dmrs_res = DMRS_SYMBOL_RES *
                                                   __builtin_popcount(pusch.dmrs_symbol_mask),
                                       .layers = pusch.layers});
    pusch.qm = grant.qm;
    struct phyd_ldpc ldpc = coding_of(grant);
    enum reception reception = random_reception(random);
    add_received(slot, bench_pusch_job(pusch, grant.rate_x2048, slot->count), &ldpc, reception,
                 ESTIMATE_DB + MOST_SPARE_DB * fraction(random));
    /* A layer has its share of the power, and the gain of all antennas. */
    slot->blocks[slot->count - 1].esn0_db += 10 * log10((double)pusch.layers / pusch.grid.antennas);
}

static void add_prach(struct slot *slot, uint64_t *random, uint8_t antennas)
{
    const struct bench_case *like =
        bench_case_named(between(random, 0, 1) ? "prach-b4-4" : "prach-0");
    struct phyd_job job = like->job;
    job.prach.grid.antennas = antennas;
    job.prach.zero_correlation_zone = (uint8_t)between(random, 0, LAST_ZONE);
    slot->blocks[slot->count++] = (struct slot_block){job, .esn0_db = PRACH_SNR_DB};
}

struct slot slot_of_grid(uint64_t seed)
{
    struct slot slot = {.seed = seed};
    struct phyd_pusch pusch = {.grid.antennas = 1 << between(&seed, 0, 3)};
    for (struct shares shares = random_shares(&seed); shares.ues > 0;) {
        pusch.rb_count = (uint16_t)take_prbs(&shares, &seed);
        add_pusch(&slot, &seed, pusch);
        pusch.rb_start += pusch.rb_count;
    }
    bool has_prach = between(&seed, 1, ONE_IN_PRACH) == 1;
    snprintf(slot.text, sizeof slot.text,
             "%u up on %u PRBs and %u antenna%s: %u weak, %u repeated%s", slot.count,
             pusch.rb_start, pusch.grid.antennas, plural(pusch.grid.antennas),
             count_of(&slot, RECEPTION_WEAK), count_of(&slot, RECEPTION_REPEATED),
             has_prach ? "; a PRACH" : "");
    if (has_prach)
        add_prach(&slot, &seed, pusch.grid.antennas);
    return slot;
}

/* Fixed shapes */

struct shape {
    const char *text;
    unsigned prbs; /* 0 for the mixed UEs */
    unsigned layers, qm;
    double rate;
    enum phyd_kind kind;
    enum reception reception;
};

#define DECODE .kind = PHYD_LDPC_DECODE
#define ENCODE .kind = PHYD_LDPC_ENCODE
#define WIDTH(prbs, text, ...)                                                                     \
    {                                                                                              \
        text ", " #prbs " PRBs", prbs, 1, __VA_ARGS__                                              \
    }
#define FOUR_WIDTHS(...)                                                                           \
    WIDTH(4, __VA_ARGS__), WIDTH(24, __VA_ARGS__), WIDTH(106, __VA_ARGS__), WIDTH(273, __VA_ARGS__)

static const struct shape shapes[SLOT_SHAPES] = {
    FOUR_WIDTHS("decode QPSK at 0.3", 2, 0.3, DECODE),
    FOUR_WIDTHS("decode 16QAM at 0.6", 4, 0.6, DECODE),
    FOUR_WIDTHS("decode 256QAM at 0.9", 8, 0.9, DECODE),
    FOUR_WIDTHS("encode 16QAM at 0.6", 4, 0.6, ENCODE),
    {"decode 16 mixed UEs", DECODE},
    {"encode 16 mixed UEs", ENCODE},
    {"decode 256QAM at 0.9, 273 PRBs, 4 layers", 273, 4, 8, 0.9, DECODE},
    {"fail 64QAM at 0.75, 273 PRBs, 2 layers", 273, 2, 6, 0.75, DECODE, RECEPTION_WEAK},
    {"repeat 64QAM at 0.75, 273 PRBs, 2 layers", 273, 2, 6, 0.75, DECODE, RECEPTION_REPEATED},
};

static void add_to_shape(struct slot *slot, const struct shape *shape, struct phyd_ldpc ldpc)
{
    if (shape->kind == PHYD_LDPC_ENCODE) {
        add_encode(slot, ldpc);
        return;
    }
    ldpc.llr_format = PHYD_LLR_I16;
    add_decode(slot, ldpc, shape->reception, 0);
}

struct slot slot_of_shape(unsigned index)
{
    const struct shape *shape = &shapes[index];
    struct slot slot = {.seed = index};
    snprintf(slot.text, sizeof slot.text, "%s", shape->text);
    if (shape->prbs) {
        add_to_shape(&slot, shape,
                     coding_of((struct phyd_nr_grant){.prbs = shape->prbs,
                                                      .rate_x2048 = lround(2048 * shape->rate),
                                                      .symbols = SLOT_SYMBOLS,
                                                      .dmrs_res = DMRS_SYMBOL_RES,
                                                      .qm = shape->qm,
                                                      .layers = shape->layers}));
        return slot;
    }
    uint64_t random = 0;
    for (unsigned ue = 0; ue < MIXED_UES; ue++)
        add_to_shape(&slot, shape, random_coding(&random, 10 + ue, SLOT_SYMBOLS, 1));
    return slot;
}
