#include "kernels/job/workspace.h"

#include <stddef.h>
#include <sys/param.h>

bool workspace_take(struct workspace *workspace, struct room *room, uint64_t bytes)
{
    bytes = roundup(bytes, ROOM_ALIGNMENT);
    uint64_t offset = 0;
    struct room *before = NULL, *after = LIST_FIRST(&workspace->rooms);
    while (after && (uint64_t)(after->memory - workspace->memory) - offset < bytes) {
        offset = (uint64_t)(after->memory - workspace->memory) + after->bytes;
        before = after;
        after = LIST_NEXT(after, by_address);
    }
    if (workspace->bytes - offset < bytes)
        return false;

    *room = (struct room){.memory = workspace->memory + offset, .bytes = bytes};
    if (before)
        LIST_INSERT_AFTER(before, room, by_address);
    else
        LIST_INSERT_HEAD(&workspace->rooms, room, by_address);
    return true;
}

void room_release(struct room *room)
{
    if (room->memory)
        LIST_REMOVE(room, by_address);
    room->memory = NULL;
}
