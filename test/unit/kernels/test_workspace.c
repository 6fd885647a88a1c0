/* Long jobs' rooms in device memory. */
#include "kernels/awgn/awgn.h"
#include "kernels/job/workspace.h"
#include "test/support/check.h"

enum {
    GRAINS = 64,
    ROOMS = 12,
};

/* -1 if there is none. */
static int first_gap(const bool is_taken[GRAINS], int grains)
{
    for (int end = 0, length = 0; end < GRAINS; end++) {
        length = is_taken[end] ? 0 : length + 1;
        if (length == grains)
            return end + 1 - grains;
    }
    return -1;
}

static void rooms_take_the_first_gap_that_fits(void **state)
{
    (void)state;
    static uint8_t memory[GRAINS * ROOM_ALIGNMENT];
    struct workspace workspace = {.memory = memory, .bytes = sizeof memory};
    struct room rooms[ROOMS] = {0};
    bool is_taken[GRAINS] = {0};
    unsigned refusals = 0;
    uint64_t random = 1;
    for (unsigned turn = 0; turn < 10000; turn++) {
        struct room *room = &rooms[awgn_random(&random) % ROOMS];
        if (room->memory) {
            memset(is_taken + (room->memory - memory) / ROOM_ALIGNMENT, false,
                   room->bytes / ROOM_ALIGNMENT);
            room_release(room);
            room_release(room);
            continue;
        }
        uint64_t bytes = 1 + awgn_random(&random) % (sizeof memory / 3);
        int grains = (int)((bytes - 1) / ROOM_ALIGNMENT + 1), gap = first_gap(is_taken, grains);
        assert_int_equal(workspace_take(&workspace, room, bytes), gap >= 0);
        assert_ptr_equal(room->memory, gap < 0 ? NULL : memory + gap * ROOM_ALIGNMENT);
        if (gap >= 0)
            memset(is_taken + gap, true, grains);
        refusals += gap < 0;
    }
    assert_in_range(refusals, 100, 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rooms_take_the_first_gap_that_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
