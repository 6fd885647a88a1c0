/* The transform sizes that are planned at start-up, and what is said of the others. */
#ifndef DAEMON_FFT_SIZES_H
#define DAEMON_FFT_SIZES_H

#include <stdint.h>

#include "daemon/mailbox.h"
#include "proto/settings/settings.h"

/* In the setting's list, beside plain sizes. */
enum fft_size_set {
    FFT_SIZES_NONE = 1 << 20,
    FFT_SIZES_OFDM,
    FFT_SIZES_PRACH,
    FFT_SIZES_TRANSFORM_PRECODING,
};

enum {
    MAX_FFT_SIZES = 128,    /* the three sets and a whole list */
    MAX_LOGGED_SIZES = 128, /* more than NR has, and still no flood */
};

/* Each size once. Returns how many. */
unsigned fft_sizes_expand(const struct setting_list *list, unsigned sizes[MAX_FFT_SIZES]);

/* Start from {owner}. The dispatcher's, but for the letters, so it outlives the owner's mailbox. */
struct unplanned_sizes {
    struct mailbox *owner;
    unsigned count;
    struct unplanned_size {
        struct letter letter;
        uint32_t points;
    } logged[MAX_LOGGED_SIZES];
};

/* Has the owner's thread log the size, unless it has before. */
void unplanned_sizes_note(struct unplanned_sizes *sizes, uint32_t points);

#endif
