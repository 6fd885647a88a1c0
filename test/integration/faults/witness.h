/* The well-behaved client. In a process of its own it runs courses without end, and dies of the
 * first result that is wrong or comes twice. */
#ifndef TEST_INTEGRATION_FAULTS_WITNESS_H
#define TEST_INTEGRATION_FAULTS_WITNESS_H

#include "test/support/rig.h"

struct witness;

/* Returns once it has run each of its courses, and rests. */
struct witness *witness_start(uint64_t seed);

/* Waits until it has begun and checked another course. Each of these fails the test if it has died.
 */
void witness_await_course(struct witness *witness);

/* Waits until it has no job in the daemon, and has found that the daemon counts as many completions
 * as it has collected. It then rests until it is resumed. */
void witness_rest(struct witness *witness);
void witness_resume(struct witness *witness);

/* After a rest. Returns the jobs that it has checked. */
uint64_t witness_stop(struct witness *witness);

#endif
