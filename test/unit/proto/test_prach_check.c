/* An occasion's validation, and the preambles that TS 38.211 6.3.3.1 gives it. */
#include <math.h>

#include "proto/prach_check.h"
#include "test/support/check.h"

static const struct phyd_job b4 = {
    .kind = PHYD_PRACH,
    .input = {0, 2 * 12 * 139 * 4},
    .output = {1 << 16, 2048},
    .prach = {.grid.antennas = 2, .format = PHYD_PRACH_B4, .scs_hz = 30000}};

#define REFUSES(field, ...)                                                                        \
    do {                                                                                           \
        struct phyd_job job = b4;                                                                  \
        struct phyd_prach *p = &job.prach;                                                         \
        (void)p, __VA_ARGS__;                                                                      \
        assert_int_equal(phyd_job_check(&job, 1 << 17), PHYD_FIELD_##field);                       \
    } while (0)

static void an_impossible_occasion_names_its_field(void **state)
{
    (void)state;
    REFUSES(NONE, p->root_sequence_index = 137, p->false_alarms = 1e-9F);
    REFUSES(PRACH_FORMAT, p->format = NR_PRACH_FORMATS);
    REFUSES(PRACH_SCS, p->scs_hz = 1250);
    REFUSES(PRACH_SCS, p->format = PHYD_PRACH_3, p->scs_hz = 1250);
    REFUSES(ROOT_SEQUENCE_INDEX, p->root_sequence_index = 138);
    REFUSES(RESTRICTED_SET, p->restricted_set = PHYD_RESTRICTED_A);
    REFUSES(RESTRICTED_SET, p->format = PHYD_PRACH_0, p->scs_hz = 1250, p->restricted_set = 3);
    REFUSES(ZERO_CORRELATION_ZONE, p->zero_correlation_zone = 16);
    REFUSES(ZERO_CORRELATION_ZONE, p->format = PHYD_PRACH_0, p->scs_hz = 1250,
            p->restricted_set = PHYD_RESTRICTED_B, p->zero_correlation_zone = 13);
    REFUSES(NUMEROLOGY, p->numerology = 4);
    REFUSES(FALSE_ALARMS, p->false_alarms = NAN);
    REFUSES(FALSE_ALARMS, p->false_alarms = 0.2F);
    REFUSES(GRID_POINTS, p->grid.points = 256);
    REFUSES(GRID_ANTENNAS, p->grid.antennas = 9);
    REFUSES(SYMBOL_STRIDE, p->grid.symbol_stride = 139 * 4, p->first_subcarrier = 2);
    REFUSES(RESERVED, p->reserved[87] = 1);
    REFUSES(INPUT, p->first_subcarrier = 1);
    REFUSES(INPUT, job.input.offset = 2);
    REFUSES(OUTPUT, job.output.bytes--);
    REFUSES(OUTPUT, job.output.offset = 64);
}

/* A restricted set keeps each zone, and its copies at the offsets that it is for, clear of all the
 * root's others. */
static void assert_zones_are_apart(const struct phyd_prach *prach, int step)
{
    struct nr_preamble preambles[PHYD_PRACH_PREAMBLES];
    bool is_taken[NR_PRACH_LONG] = {0};
    nr_prach_preambles(prach, preambles);
    for (const struct nr_preamble *p = preambles; p < preambles + PHYD_PRACH_PREAMBLES; p++) {
        assert_int_equal(p->root * p->inverse % NR_PRACH_LONG, 1);
        if (p > preambles && p->root != p[-1].root)
            memset(is_taken, 0, sizeof is_taken);
        for (int alias = 0; alias <= 2 * prach->restricted_set; alias++) {
            for (int delay = 0; delay < step; delay++) {
                bool *place = &is_taken[(p->shift + alias * p->inverse + delay) % NR_PRACH_LONG];
                if (*place)
                    fail_msg("set %d, step %d, root %d", prach->restricted_set, step, p->root);
                *place = true;
            }
        }
    }
}

static void no_two_zones_overlap(void **state)
{
    (void)state;
    for (unsigned n = 0; n < 2 * 3 * NR_PRACH_ZONES; n++) {
        struct phyd_prach prach = {.format = n % 2 ? PHYD_PRACH_3 : PHYD_PRACH_0,
                                   .scs_hz = n % 2 ? 5000 : 1250,
                                   .restricted_set = n / 2 % 3,
                                   .zero_correlation_zone = n / 6};
        int step =
            nr_prach_shift_step(prach.scs_hz, prach.restricted_set, prach.zero_correlation_zone);
        for (; step > 0 && prach.root_sequence_index < NR_PRACH_LONG - 1;
             prach.root_sequence_index += 2)
            assert_zones_are_apart(&prach, step);
    }
}

/* The answers come from the clause's formulas as they are written, one root in each range of d_u.
 */
static void restricted_sets_follow_the_standard(void **state)
{
    (void)state;
    static const struct {
        unsigned set, logical, index, root, shift;
    } cases[] = {
        {1, 84, 15, 137, 715}, {1, 26, 13, 112, 390}, {2, 52, 8, 24, 680},   {2, 264, 10, 5, 150},
        {2, 334, 7, 220, 330}, {2, 388, 7, 22, 486},  {2, 342, 6, 193, 190}, {2, 80, 7, 190, 317},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct nr_preamble preambles[PHYD_PRACH_PREAMBLES];
        nr_prach_preambles(&(struct phyd_prach){.scs_hz = 1250,
                                                .restricted_set = cases[i].set,
                                                .root_sequence_index = cases[i].logical},
                           preambles);
        assert_int_equal(preambles[cases[i].index].root, cases[i].root);
        assert_int_equal(preambles[cases[i].index].shift, cases[i].shift);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_impossible_occasion_names_its_field),
        cmocka_unit_test(no_two_zones_overlap),
        cmocka_unit_test(restricted_sets_follow_the_standard),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
