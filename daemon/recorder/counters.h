/* What the recorder's threads count. Any thread may read it. */
#ifndef DAEMON_RECORDER_COUNTERS_H
#define DAEMON_RECORDER_COUNTERS_H

#include <stdatomic.h>
#include <stdint.h>

struct recorder_counters {
    _Atomic uint64_t written, dropped, removed; /* captures; the quota removes them */
    _Atomic uint64_t lost;           /* captures that something else took from the folder */
    _Atomic uint64_t rounds_dropped; /* missing from their captures, or their data is */
    _Atomic uint64_t index_dropped;  /* urgent jobs */
    _Atomic uint64_t open_chains;
    _Atomic uint64_t files, bytes; /* captures that count toward the quota */
    _Atomic uint64_t checked, unchecked, disagreements;
};

#endif
