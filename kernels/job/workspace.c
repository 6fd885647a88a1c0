#include "kernels/job/workspace.h"

#include <stddef.h>
#include <sys/param.h>

static bool take_below(struct workspace *workspace, struct room *room, uint64_t bytes, uint64_t end)
{
    bytes = roundup(bytes, ROOM_ALIGNMENT);
    uint64_t offset = 0;
    struct room *before = NULL, *after = LIST_FIRST(&workspace->rooms);
    while (after && (uint64_t)(after->memory - workspace->memory) - offset < bytes) {
        offset = (uint64_t)(after->memory - workspace->memory) + after->bytes;
        before = after;
        after = LIST_NEXT(after, by_address);
    }
    if (offset > end || end - offset < bytes)
        return false;

    *room = (struct room){.memory = workspace->memory + offset, .bytes = bytes};
    if (before)
        LIST_INSERT_AFTER(before, room, by_address);
    else
        LIST_INSERT_HEAD(&workspace->rooms, room, by_address);
    return true;
}

bool workspace_take(struct workspace *workspace, struct room *room, uint64_t bytes)
{
    return take_below(workspace, room, bytes, workspace->bytes);
}

bool workspace_take_share(struct workspace *workspace, struct room *room, uint64_t bytes,
                          struct room_tenant tenant)
{
    uint64_t end = workspace->bytes - (tenant.is_urgent ? 0 : workspace->urgent_bytes);
    uint64_t used = 0, held = 0;
    const struct room *each;
    LIST_FOREACH (each, &workspace->rooms, by_address) {
        used += each->bytes;
        if (each->tenant.client == tenant.client && each->tenant.is_urgent == tenant.is_urgent)
            held += each->bytes;
    }
    if ((held && used + held + 2 * bytes > end) || !take_below(workspace, room, bytes, end))
        return false;
    room->tenant = tenant;
    return true;
}

uint64_t workspace_used_bytes(const struct workspace *workspace)
{
    uint64_t used = 0;
    const struct room *each;
    LIST_FOREACH (each, &workspace->rooms, by_address)
        used += each->bytes;
    return used;
}

void room_release(struct room *room)
{
    if (room->memory)
        LIST_REMOVE(room, by_address);
    room->memory = NULL;
}
