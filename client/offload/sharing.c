#include "client/offload/sharing.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/lib/connection.h"
#include "client/offload/realtime.h"

void sharing_init(struct sharing *sharing, struct phyd *connection, unsigned capacity,
                  struct log *log)
{
    struct phyd_span room;
    phyd_arena_take(connection, (uint64_t)capacity * SHARED_BUFFER_BYTES, &room);
    *sharing = (struct sharing){.log = log,
                                .arena_fd = connection->arena_fd,
                                .arena = phyd_arena(connection),
                                .page_bytes = (size_t)sysconf(_SC_PAGESIZE),
                                .first_offset = room.offset,
                                .capacity = capacity};
    realtime_lock_init(&sharing->lock);
}

/* Before the first whole page. */
static size_t head_bytes(const struct sharing *sharing, const uint8_t *start)
{
    return -(uintptr_t)start % sharing->page_bytes;
}

/* NULL if these bytes overlap another buffer, which would lose its pages unawares. */
static struct shared_buffer *find_buffer(struct sharing *sharing, uint8_t *llrs, size_t bytes)
{
    struct shared_buffer *found = NULL, *end = sharing->buffers + sharing->count;
    for (struct shared_buffer *buffer = sharing->buffers; buffer < end; buffer++) {
        uintptr_t moved = (uintptr_t)buffer->start + head_bytes(sharing, buffer->start);
        if (buffer->start == llrs)
            found = buffer;
        else if ((uintptr_t)llrs < moved + buffer->moved_bytes && moved < (uintptr_t)llrs + bytes)
            return NULL;
    }
    if (found)
        return found;
    if (sharing->count == sharing->capacity) {
        log_seldom(sharing->log, LOG_NOT_SHARED,
                   "a block's LLRs are copied: all %u shared_buffers are taken", sharing->capacity);
        return NULL;
    }
    sharing->count++;
    end->start = llrs;
    return end;
}

static bool is_same_byte(volatile uint8_t *in_gnb, const volatile uint8_t *in_arena)
{
    uint8_t llr = *in_gnb, mark = (uint8_t) ~*in_arena;
    *in_gnb = mark;
    bool is_same = *in_arena == mark;
    *in_gnb = llr;
    return is_same;
}

/* If a buffer was freed and another has its address, the arena still holds an earlier block, which
 * would pass its CRC. An allocator gives back all of a mapping or its top, so the ends tell. */
static bool is_still_shared(struct sharing *sharing, uint8_t *pages, uint64_t offset, size_t bytes)
{
    const uint8_t *in_arena = sharing->arena + offset;
    if (!bytes ||
        (is_same_byte(pages, in_arena) && is_same_byte(pages + bytes - 1, in_arena + bytes - 1)))
        return true;
    log_seldom(sharing->log, LOG_NOT_SHARED,
               "a block's LLRs are copied: this program frees its LLR buffers (set shared_buffers "
               "to off)");
    return false;
}

static bool move_pages(struct sharing *sharing, uint8_t *pages, uint64_t offset, size_t bytes)
{
    const int access = PROT_READ | PROT_WRITE;
    memcpy(sharing->arena + offset, pages, bytes);
    if (mmap(pages, bytes, access, MAP_SHARED | MAP_FIXED | MAP_POPULATE, sharing->arena_fd,
             (off_t)offset) != MAP_FAILED)
        return true;
    log_seldom(sharing->log, LOG_NOT_SHARED, "a block's LLRs are copied: can't map them: %s",
               strerror(errno));
    /* The failure may have unmapped the old pages. */
    if (mmap(pages, bytes, access, MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
        memcpy(pages, sharing->arena + offset, bytes);
    return false;
}

static bool place(struct sharing *sharing, uint8_t *llrs, struct phyd_span *input)
{
    struct shared_buffer *buffer = find_buffer(sharing, llrs, input->bytes);
    if (!buffer || buffer->is_given_up)
        return false;
    size_t head = head_bytes(sharing, llrs), moved = buffer->moved_bytes;
    size_t past_head = input->bytes - head, whole = past_head - past_head % sharing->page_bytes;
    uint8_t *pages = llrs + head;
    uint64_t offset = sharing->first_offset + sharing->page_bytes +
                      (uint64_t)(buffer - sharing->buffers) * SHARED_BUFFER_BYTES;
    buffer->is_given_up =
        !is_still_shared(sharing, pages, offset, past_head < moved ? past_head : moved) ||
        (whole > moved && !move_pages(sharing, pages + moved, offset + moved, whole - moved));
    if (buffer->is_given_up)
        return false;
    if (whole >= moved) {
        buffer->moved_bytes = whole;
        memcpy(sharing->arena + offset + whole, pages + whole, past_head - whole);
    }
    input->offset = offset - head;
    memcpy(sharing->arena + input->offset, llrs, head);
    return true;
}

bool sharing_place(struct sharing *sharing, uint8_t *llrs, struct phyd_span *input)
{
    if (!sharing->capacity || input->bytes < LEAST_SHARED_PAGES * sharing->page_bytes ||
        input->bytes > SHARED_BUFFER_BYTES - sharing->page_bytes)
        return false;
    pthread_mutex_lock(&sharing->lock);
    bool is_placed = place(sharing, llrs, input);
    pthread_mutex_unlock(&sharing->lock);
    return is_placed;
}
