/* Convolve and wave jobs in a rig, and their files in phyctl's folder. */
#ifndef TEST_INTEGRATION_CHANNEL_CHANNEL_RIG_H
#define TEST_INTEGRATION_CHANNEL_CHANNEL_RIG_H

#include "kernels/emulator/task.h"
#include "test/support/check.h"
#include "test/support/rig.h"

/* Both take every span, the one for progress included. The first leaves the arrays to the caller.
 * The second's mask is all inside, and its field, source and receivers are zero. */
struct phyd_job rig_convolve(struct rig *rig, struct phyd_convolve convolve);
struct phyd_job rig_wave(struct rig *rig, struct phyd_wave wave);

/* Requires success on the CPU, complete progress, and no change outside the spans that it writes.
 */
struct phyd_completion rig_run_long(struct rig *rig, const struct phyd_job *job);

/* On the CPU kernels, in this process. */
struct phyd_completion run_long_locally(struct emulator_cpu *cpu, const struct phyd_job *job,
                                        uint8_t *arena);

/* From -1 to 1. */
double rig_uniform(struct rig *rig);
void rig_fill_floats(struct rig *rig, struct phyd_span span);

/* The data of a NumPy file, which must have this type, shape and size. The caller frees it. */
void *get_array(const char *name, const char *type, const char *shape, size_t bytes);

#endif
