#include "daemon/fft_sizes.h"

#include "daemon/log.h"

enum {
    PRB_SUBCARRIERS = 12,
    MAX_PRBS = 275,
};

struct sizes {
    unsigned *values;
    unsigned count;
};

static void add(struct sizes *sizes, unsigned points)
{
    for (unsigned i = 0; i < sizes->count; i++)
        if (sizes->values[i] == points)
            return;
    sizes->values[sizes->count++] = points;
}

/* TS 38.211 6.3.1.4: the PRBs are a product of 2s, 3s and 5s. */
static bool suits_transform_precoding(unsigned prbs)
{
    for (unsigned factor = 2; factor <= 5; factor++)
        while (prbs % factor == 0)
            prbs /= factor;
    return prbs == 1;
}

static void add_item(struct sizes *sizes, unsigned item)
{
    static const unsigned ofdm[] = {128, 256, 512, 1024, 1536, 2048, 3072, 4096, 0};
    static const unsigned prach[] = {139, 571, 839, 1151, 0};
    if (item < FFT_SIZES_NONE)
        add(sizes, item);
    if (item == FFT_SIZES_OFDM || item == FFT_SIZES_PRACH)
        for (const unsigned *size = item == FFT_SIZES_OFDM ? ofdm : prach; *size; size++)
            add(sizes, *size);
    for (unsigned prbs = 1; item == FFT_SIZES_TRANSFORM_PRECODING && prbs <= MAX_PRBS; prbs++)
        if (suits_transform_precoding(prbs))
            add(sizes, prbs * PRB_SUBCARRIERS);
}

unsigned fft_sizes_expand(const struct setting_list *list, unsigned sizes[MAX_FFT_SIZES])
{
    struct sizes all = {sizes, 0};
    for (unsigned i = 0; i < list->count; i++)
        add_item(&all, list->items[i]);
    return all.count;
}

static void log_size(void *receiver, void *subject)
{
    (void)receiver;
    const struct unplanned_size *size = subject;
    log_line("transforms of %u points have no plan, and run on the CPU; for the GPU, add %u to "
             "[fft] sizes and restart",
             size->points, size->points);
}

void unplanned_sizes_note(struct unplanned_sizes *sizes, uint32_t points)
{
    for (unsigned i = 0; i < sizes->count; i++)
        if (sizes->logged[i].points == points)
            return;
    if (sizes->count == MAX_LOGGED_SIZES)
        return;
    struct unplanned_size *size = &sizes->logged[sizes->count++];
    *size = (struct unplanned_size){{.handle = log_size, .subject = size}, points};
    mailbox_post(sizes->owner, &size->letter);
}
