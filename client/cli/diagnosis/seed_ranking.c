/* A key's score is the weight of the equations that it satisfies, less that of the others.
 *
 * Keys are scored in a basis whose first vectors are the surest independent equations. The leading
 * coordinates of the right key are then mostly what those equations say, so they are guessed, the
 * likeliest guess first, and a transform scores all values of the other 16. */
#include <math.h>
#include <string.h>

#include "client/cli/diagnosis/seed.h"

enum {
    TRANSFORM_BITS = 16,
    /* The best of 2^27 wrong keys scores about 6 standard deviations, or 8 for a short block. */
    WINNING_DEVIATIONS = 12,
    LANE_BITS = 3,
    LANES = 1 << LANE_BITS,
    MAX_GUESSES = 1 << (KEY_BITS - TRANSFORM_BITS),
};

/* Weights rest on an assumed SNR, and on LLRs that may be saturated. */
static const float surest_guess = 0.95F;

typedef int16_t lanes __attribute__((vector_size(LANES * sizeof(int16_t))));

struct basis {
    unsigned size;
    float weights[KEY_BITS];
    uint32_t odd; /* a bit for each vector: what its equation says */
    /* In reduced echelon form, by pivot: a row, and the vectors that add up to it. */
    uint32_t rows[KEY_BITS], sums[KEY_BITS];
    uint32_t pivots;
};

/* An equation in the basis. */
struct projected {
    uint16_t guessed, scored;
    int16_t weight;
};

struct ranking {
    lanes scores[1 << (TRANSFORM_BITS - LANE_BITS)];
    lanes signs[LANES];            /* the Hadamard matrix across a vector's lanes */
    int16_t parities[MAX_GUESSES]; /* 1 for even, -1 for odd */
    struct projected equations[SEED_EQUATIONS];
    unsigned equation_count;
    struct basis basis;
    unsigned guessed_bits, scored_bits;
    struct weighed guesses[MAX_GUESSES];
    double winning_score;
    bool has_winner;
};

static bool is_odd(uint32_t bits)
{
    return __builtin_parity(bits);
}

/* Whether the equation says that its free bits add up to one. */
static bool says_odd(uint32_t equation, struct key_family family)
{
    return is_odd(equation & (family.base | EQUATION_ODD));
}

/* Returns the coordinates of what the basis spans of a vector, and leaves the rest of it. */
static uint32_t reduce(const struct basis *basis, uint32_t *vector)
{
    uint32_t coordinates = 0;
    for (uint32_t pivots = *vector & basis->pivots; pivots; pivots &= pivots - 1) {
        *vector ^= basis->rows[__builtin_ctz(pivots)];
        coordinates ^= basis->sums[__builtin_ctz(pivots)];
    }
    return coordinates;
}

static void extend(struct basis *basis, uint32_t vector, float weight, bool odd)
{
    uint32_t row = vector;
    uint32_t sum = reduce(basis, &row) | 1U << basis->size;
    if (row == 0)
        return;
    unsigned pivot = (unsigned)__builtin_ctz(row);
    for (unsigned other = 0; other < KEY_BITS; other++) {
        if (basis->rows[other] >> pivot & 1) {
            basis->rows[other] ^= row;
            basis->sums[other] ^= sum;
        }
    }
    basis->rows[pivot] = row;
    basis->sums[pivot] = sum;
    basis->pivots |= 1U << pivot;
    basis->odd |= (uint32_t)odd << basis->size;
    basis->weights[basis->size++] = weight;
}

static void choose_basis(struct basis *basis, const struct shortlist *equations,
                         struct key_family family)
{
    for (unsigned i = 0; i < equations->count && basis->pivots != family.free_bits; i++) {
        struct weighed equation = equations->items[i];
        extend(basis, equation.value & family.free_bits, equation.weight,
               says_odd(equation.value, family));
    }
    for (unsigned bit = 0; bit < KEY_BITS; bit++)
        extend(basis, family.free_bits & 1U << bit, 0, false);
}

/* The basis is complete, so each row is a single key bit. */
static uint32_t key_at(const struct basis *basis, uint32_t coordinates)
{
    uint32_t key = 0;
    for (unsigned bit = 0; bit < KEY_BITS; bit++)
        key |= (uint32_t)is_odd(basis->sums[bit] & coordinates) << bit;
    return key;
}

/* The weights add up to no more than an int16 holds, so no score overflows. */
static void project(struct ranking *ranking, const struct shortlist *equations,
                    struct key_family family)
{
    double total = 0;
    for (unsigned i = 0; i < equations->count; i++)
        total += equations->items[i].weight;
    double room = INT16_MAX - 1 - equations->count / 2.0;

    double squares = 0;
    ranking->equation_count = equations->count;
    for (unsigned i = 0; i < equations->count; i++) {
        struct weighed equation = equations->items[i];
        uint32_t vector = equation.value & family.free_bits;
        uint32_t coordinates = reduce(&ranking->basis, &vector);
        long weight = lround(equation.weight * room / total);
        squares += (double)(weight * weight);
        ranking->equations[i] = (struct projected){
            .guessed = (uint16_t)(coordinates & ((1U << ranking->guessed_bits) - 1)),
            .scored = (uint16_t)(coordinates >> ranking->guessed_bits),
            .weight = (int16_t)(says_odd(equation.value, family) ? -weight : weight)};
    }
    ranking->winning_score = WINNING_DEVIATIONS * sqrt(squares);
}

/* Lists them by probability, and drops the tail that is together less likely than `neglected`. */
static void list_guesses(const struct ranking *ranking, float neglected, struct shortlist *guesses)
{
    const struct basis *basis = &ranking->basis;
    for (uint32_t guess = 0; guess < 1U << ranking->guessed_bits; guess++) {
        float probability = 1;
        for (unsigned bit = 0; bit < ranking->guessed_bits; bit++) {
            float weight = fminf(basis->weights[bit], surest_guess);
            probability *= ((guess ^ basis->odd) >> bit & 1 ? 1 - weight : 1 + weight) / 2;
        }
        shortlist_offer(guesses, probability, guess);
    }
    shortlist_sort(guesses);
    while (guesses->count > 1 && (neglected -= guesses->items[guesses->count - 1].weight) > 0)
        guesses->count--;
}

static void butterfly(lanes *a, lanes *b)
{
    lanes difference = *a - *b;
    *a += *b;
    *b = difference;
}

/* Two stages to a pass, which halves the traffic to memory. */
static void transform(lanes *values, size_t count)
{
    size_t span = 1;
    for (; 4 * span <= count; span *= 4) {
        for (lanes *group = values; group < values + count; group += 4 * span) {
            for (lanes *at = group; at < group + span; at++) {
                lanes four[4] = {at[0], at[span], at[2 * span], at[3 * span]};
                butterfly(&four[0], &four[1]);
                butterfly(&four[2], &four[3]);
                butterfly(&four[0], &four[2]);
                butterfly(&four[1], &four[3]);
                for (size_t i = 0; i < 4; i++)
                    at[i * span] = four[i];
            }
        }
    }
    for (size_t i = 0; span < count && i < span; i++)
        butterfly(&values[i], &values[i + span]);
}

static bool any_lane(lanes mask)
{
    uint64_t words[2];
    memcpy(words, &mask, sizeof words);
    return words[0] | words[1];
}

static void score_guess(struct ranking *ranking, uint32_t guess, struct shortlist *keys)
{
    size_t vectors = (size_t)1 << (ranking->scored_bits - LANE_BITS);
    memset(ranking->scores, 0, vectors * sizeof(lanes));
    for (unsigned i = 0; i < ranking->equation_count; i++) {
        struct projected equation = ranking->equations[i];
        int16_t weight = (int16_t)(equation.weight * ranking->parities[equation.guessed & guess]);
        ranking->scores[equation.scored / LANES] +=
            ranking->signs[equation.scored % LANES] * weight;
    }
    transform(ranking->scores, vectors);

    int16_t floor = (int16_t)shortlist_floor(keys);
    for (uint32_t i = 0; i < vectors; i++) {
        if (!any_lane(ranking->scores[i] > floor))
            continue;
        for (uint32_t lane = 0; lane < LANES; lane++) {
            int16_t score = ranking->scores[i][lane];
            shortlist_offer(keys, score, (i * LANES + lane) << ranking->guessed_bits | guess);
            ranking->has_winner |= score > ranking->winning_score;
        }
        floor = (int16_t)shortlist_floor(keys);
    }
}

void seed_ranking(const struct shortlist *equations, struct key_family family, float neglected,
                  struct shortlist *keys)
{
    struct ranking *ranking = allocate(1, sizeof *ranking);
    for (unsigned bits = 0; bits < MAX_GUESSES; bits++)
        ranking->parities[bits] = is_odd(bits) ? -1 : 1;
    for (unsigned row = 0; row < LANES; row++)
        for (unsigned lane = 0; lane < LANES; lane++)
            ranking->signs[row][lane] = ranking->parities[row & lane];
    choose_basis(&ranking->basis, equations, family);
    ranking->scored_bits = min_unsigned(ranking->basis.size, TRANSFORM_BITS);
    ranking->guessed_bits = ranking->basis.size - ranking->scored_bits;
    project(ranking, equations, family);

    struct shortlist guesses = {.items = ranking->guesses, .capacity = MAX_GUESSES};
    list_guesses(ranking, neglected, &guesses);
    for (unsigned i = 0; i < guesses.count && !(neglected > 0 && ranking->has_winner); i++)
        score_guess(ranking, guesses.items[i].value, keys);

    shortlist_sort(keys);
    for (unsigned i = 0; i < keys->count; i++)
        keys->items[i].value = family.base ^ key_at(&ranking->basis, keys->items[i].value);
    free(ranking);
}
