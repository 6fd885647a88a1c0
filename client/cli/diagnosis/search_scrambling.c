/* Hypotheses on the scrambling. A key, as in seed.h, is what the receiver left on the LLRs. */
#include "client/cli/diagnosis/search.h"
#include "client/cli/diagnosis/seed.h"

enum {
    SEED_RNTI_SHIFT = 15,
    MAX_KEYS = 8192,
};

static const float quickly_neglected = 0.01F;

struct seed_search {
    struct inquiry *inquiry;
    struct shortlist equations;
    struct weighed equation_items[SEED_EQUATIONS];
    struct weighed key_items[MAX_KEYS];
};

static bool is_scrambled(const struct phyd_ldpc *coding)
{
    return coding->flags & PHYD_LDPC_SCRAMBLED;
}

/* Takes the LLRs to be under x2 of `seed`, and under x1 too if `scrambled`. */
static bool try_seed(struct inquiry *inquiry, const struct allowance *allowance, bool scrambled,
                     uint32_t seed)
{
    struct hypothesis hypothesis = inquiry->given;
    hypothesis.leftover_seed = scrambled ? 0 : seed;
    ROUNDS_FOREACH (round, hypothesis.rounds) {
        struct phyd_ldpc *coding = &hypothesis.codings[round];
        coding->flags = scrambled ? PHYD_LDPC_SCRAMBLED : 0;
        coding->scrambling_seed = scrambled ? seed : 0;
    }
    return search_try_counted(inquiry, allowance, &hypothesis);
}

static bool try_key(struct inquiry *inquiry, const struct allowance *allowance, uint32_t key)
{
    const struct phyd_ldpc *given = coding_of(&inquiry->given);
    bool scrambled = key & KEY_X1 ? !is_scrambled(given) : is_scrambled(given);
    return key != 0 &&
           try_seed(inquiry, allowance, scrambled, given->scrambling_seed ^ seed_of_key(key));
}

static bool try_family(struct seed_search *search, uint32_t base, uint32_t free_bits)
{
    struct inquiry *inquiry = search->inquiry;
    struct allowance allowance = search_allowance(inquiry);
    struct shortlist keys = {.items = search->key_items,
                             .capacity = min_unsigned(allowance.about_hypotheses, MAX_KEYS)};
    inquiry->result->hypotheses += UINT64_C(1) << __builtin_popcount(free_bits);
    seed_ranking(&search->equations, (struct key_family){base & ~free_bits, free_bits},
                 inquiry->input->depth == DIAGNOSIS_QUICK ? quickly_neglected : 0, &keys);
    for (unsigned i = 0; i < keys.count && search_may_go_on(inquiry, &allowance); i++)
        if (try_key(inquiry, &allowance, keys.items[i].value))
            return true;
    return false;
}

/* The smaller a family, the weaker the signal at which its key stands out. */
static bool try_families(struct seed_search *search, uint32_t named)
{
    const struct diagnosis_input *input = search->inquiry->input;
    bool unscrambled = !is_scrambled(coding_of(&search->inquiry->given));
    seed_equations(search->inquiry, &search->equations);
    return try_family(search, 0, KEY_NID) ||
           (unscrambled && input->has_rnti && try_family(search, named, KEY_NID)) ||
           try_family(search, 0, KEY_RNTI) ||
           (unscrambled && input->has_nid && try_family(search, named, KEY_RNTI)) ||
           try_family(search, 0, KEY_NID | KEY_RNTI | KEY_X1);
}

bool search_scrambling(struct inquiry *inquiry)
{
    const struct diagnosis_input *input = inquiry->input;
    const struct phyd_ldpc *given = coding_of(&inquiry->given);
    if (!given->tbs)
        return false;

    uint32_t named = KEY_X1 | (input->has_rnti ? (uint32_t)input->rnti << KEY_NID_BITS : 0) |
                     (input->has_nid ? input->nid & KEY_NID : 0);
    inquiry->result->hypotheses++;
    if (is_scrambled(given) ? try_seed(inquiry, NULL, false, 0) : try_key(inquiry, NULL, named))
        return true;

    struct seed_search *search = allocate(1, sizeof *search);
    search->inquiry = inquiry;
    search->equations =
        (struct shortlist){.items = search->equation_items, .capacity = SEED_EQUATIONS};
    bool found = try_families(search, named);
    free(search);
    return found;
}

static struct diagnosis_scrambling sender_of(enum diagnosis_scrambling_fault fault, uint32_t seed,
                                             uint32_t difference)
{
    return (struct diagnosis_scrambling){.fault = fault,
                                         .has_rnti = true,
                                         .has_nid = true,
                                         .rnti = (uint16_t)(seed >> SEED_RNTI_SHIFT),
                                         .nid = seed & KEY_NID,
                                         .rnti_xor = (uint16_t)(difference >> SEED_RNTI_SHIFT),
                                         .nid_xor = difference & KEY_NID};
}

struct diagnosis_scrambling search_scrambling_fault(const struct inquiry *inquiry)
{
    const struct diagnosis_input *input = inquiry->input;
    const struct phyd_ldpc *given = coding_of(&inquiry->given);
    const struct phyd_ldpc *found = coding_of(&inquiry->finding->hypothesis);
    uint32_t seed = found->scrambling_seed;
    uint32_t leftover = inquiry->finding->hypothesis.leftover_seed;

    if (is_scrambled(found) && is_scrambled(given))
        return sender_of(DIAGNOSIS_SCRAMBLING_OTHER_SEED, seed, seed ^ given->scrambling_seed);
    if (is_scrambled(found))
        return sender_of(DIAGNOSIS_SCRAMBLING_NOT_UNDONE, seed, 0);
    if (!leftover)
        return (struct diagnosis_scrambling){.fault = DIAGNOSIS_SCRAMBLING_ABSENT};

    uint32_t used = phyd_nr_scrambling_seed(input->rnti, input->nid & KEY_NID);
    struct diagnosis_scrambling fault =
        sender_of(DIAGNOSIS_SCRAMBLING_UNDONE_WRONGLY, used ^ leftover, leftover);
    fault.has_rnti = input->has_rnti;
    fault.has_nid = input->has_nid;
    fault.rnti = fault.has_rnti ? fault.rnti : 0;
    fault.nid = fault.has_nid ? fault.nid : 0;
    return fault;
}
