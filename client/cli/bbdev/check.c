#include "client/cli/bbdev/check.h"

#include <string.h>

#include "client/cli/report.h"
#include "client/cli/session.h"
#include "proto/ldpc_layout.h"

enum {
    POISON = 0xa5
};

static struct ldpc_layout layout_of(const struct bbdev_vector *vector)
{
    struct ldpc_layout layout = {0};
    ldpc_layout_of(&vector->job, &layout);
    return layout;
}

struct phyd_job bbdev_prepare(const struct bbdev_vector *vector, uint8_t *arena)
{
    struct phyd_job job = vector->job;
    struct ldpc_layout layout = layout_of(vector);
    uint64_t soft_bytes = layout.code.buffer_bits * sizeof(int16_t);
    uint64_t used = 0;
    reserve_job(&used, &job);
    if (vector->harq_output.bytes)
        job.ldpc.soft_out = reserve_span(&used, soft_bytes);
    /* Nothing left by an earlier vector may pass for this one's result. */
    memset(arena, POISON, used);
    memcpy(arena + job.input.offset, vector->input.bytes, vector->input.size);

    if (vector->harq_input.bytes) {
        /* The decoder uses the rows that soft_in reaches, so its padding is left out. */
        unsigned slots = (unsigned)vector->harq_input.size;
        while (slots > 1 && vector->harq_input.bytes[slots - 1] == 0)
            slots--;
        unsigned reach = nr_slot_position(&layout.selection, slots - 1) + 1;
        job.ldpc.soft_in = reserve_span(&used, reach * sizeof(int16_t));
        int16_t *soft = memset(arena + job.ldpc.soft_in.offset, 0, job.ldpc.soft_in.bytes);
        for (unsigned slot = 0; slot < slots; slot++)
            soft[nr_slot_position(&layout.selection, slot)] =
                (int16_t)(int8_t)vector->harq_input.bytes[slot];
    }
    return job;
}

static void compare_status(const struct bbdev_vector *vector,
                           const struct phyd_completion *completion, json_t *differences)
{
    if ((completion->status != PHYD_OK) != vector->expects_failure)
        add_sentence(differences, "status is %s, expected %s", phyd_status_name(completion->status),
                     vector->expects_failure ? "a failure" : "ok");
    if (vector->iteration_bound && completion->ldpc.iterations > vector->iteration_bound)
        add_sentence(differences, "%u iterations, expected at most %u", completion->ldpc.iterations,
                     vector->iteration_bound);
}

static void compare_output(const struct bbdev_vector *vector, const uint8_t *output,
                           json_t *differences)
{
    unsigned wrong = 0;
    unsigned first = 0;
    for (unsigned bit = vector->output_bits; bit-- > 0;) {
        if ((output[bit / 8] ^ vector->output.bytes[bit / 8]) & 0x80 >> bit % 8) {
            wrong++;
            first = bit;
        }
    }
    if (wrong > 0)
        add_sentence(differences, "output0 differs in %u of %u bits, first at bit %u", wrong,
                     vector->output_bits, first);
}

/* A file's sums saturate at 8 bits, at -127 or at -128 as the device likes; ours do not. */
static int saturated(int soft)
{
    if (soft > INT8_MAX)
        return INT8_MAX;
    return soft < -INT8_MAX ? -INT8_MAX : soft;
}

static void compare_harq_output(const struct bbdev_vector *vector, const int16_t *soft,
                                json_t *differences)
{
    const struct bbdev_data *expected = &vector->harq_output;
    struct nr_selection selection = layout_of(vector).selection;
    unsigned wrong = 0;
    unsigned first = 0;
    for (unsigned slot = selection.slots; slot-- > 0;) {
        int wanted = saturated(slot < expected->size ? (int8_t)expected->bytes[slot] : 0);
        if (saturated(soft[nr_slot_position(&selection, slot)]) != wanted) {
            wrong++;
            first = slot;
        }
    }
    if (wrong > 0)
        add_sentence(differences, "harq_output0 differs in %u soft bit%s, first at byte %u", wrong,
                     plural(wrong), first);
}

json_t *bbdev_differences(const struct bbdev_vector *vector, const struct phyd_job *job,
                          const uint8_t *arena, const struct phyd_completion *completion)
{
    json_t *differences = json_array();
    compare_status(vector, completion, differences);
    if (vector->output_is_defined)
        compare_output(vector, arena + job->output.offset, differences);
    if (vector->harq_output.bytes)
        compare_harq_output(vector, (const int16_t *)(arena + job->ldpc.soft_out.offset),
                            differences);
    return differences;
}
