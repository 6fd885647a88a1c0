/* What the daemon `phyd` holds while it has no job, for comparing two such moments. */
#ifndef TEST_INTEGRATION_FAULTS_CENSUS_H
#define TEST_INTEGRATION_FAULTS_CENSUS_H

#include "test/support/rig.h"

/* Stores so small that their first use, which makes them resident, hides little. */
#define CENSUS_SETTINGS "[recorder]\nmemory_mib = 4\nquota_mib = 4\n"

enum census_item {
    CENSUS_CLIENTS,
    CENSUS_DESCRIPTORS,
    CENSUS_THREADS,
    CENSUS_SHARED_MAPPINGS,
    CENSUS_HARQ_BYTES,
    CENSUS_WEIGHT_BYTES,
    CENSUS_DEVICE_BYTES,
    /* A sanitizer or a wrapper has memory of its own, so with one these are not compared. */
    CENSUS_MAPPINGS,
    CENSUS_ALLOCATED_BYTES, /* the heap and the other private mappings, touched or not */
    CENSUS_RESIDENT_BYTES,
    CENSUS_ITEMS,
};

struct census {
    int64_t of[CENSUS_ITEMS];
};

/* Waits until the daemon has let go of all but the clients and shared mappings of `bare`, and its
 * recorder has written what it could. With no `bare`, nobody may have left yet. */
struct census census_take(struct rig *observer, const struct census *bare);

/* Fails the test unless the daemon comes back to `usual`, and returns what it then holds. */
struct census census_await(struct rig *observer, const struct census *usual);

void census_print(const struct census *before, const struct census *after);

#endif
