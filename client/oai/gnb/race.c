#include "client/oai/gnb/race.h"

#include <stdlib.h>

bool race_is_daemons_turn(struct race *race, uint32_t generation)
{
    if (race->generation != generation)
        race->slots = race->failures = 0;
    race->generation = generation;
    if (race->slots == RACE_SLOTS)
        return race->failures < RACE_MOST_FAILURES && race->medians_ns[1] < race->medians_ns[0];
    return race->slots / RACE_RUN_SLOTS % 2;
}

static int compare_times(const void *one, const void *other)
{
    uint32_t a = *(const uint32_t *)one, b = *(const uint32_t *)other;
    return (a > b) - (a < b);
}

bool race_record(struct race *race, uint64_t ns)
{
    if (race->slots == RACE_SLOTS)
        return false;
    unsigned run = race->slots / RACE_RUN_SLOTS;
    race->times_ns[run % 2][run / 2 * RACE_RUN_SLOTS + race->slots % RACE_RUN_SLOTS] =
        ns < UINT32_MAX ? (uint32_t)ns : UINT32_MAX;
    if (++race->slots < RACE_SLOTS)
        return false;
    for (unsigned side = 0; side < 2; side++) {
        qsort(race->times_ns[side], RACE_SLOTS / 2, sizeof(uint32_t), compare_times);
        race->medians_ns[side] = race->times_ns[side][RACE_SLOTS / 4];
    }
    return true;
}

bool race_record_failure(struct race *race)
{
    if (race->slots == RACE_SLOTS || ++race->failures < RACE_MOST_FAILURES)
        return false;
    race->slots = RACE_SLOTS;
    return true;
}
