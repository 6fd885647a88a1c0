/* The hypotheses, by family. Each search returns whether it set inquiry->finding. */
#ifndef CLIENT_CLI_DIAGNOSIS_SEARCH_H
#define CLIENT_CLI_DIAGNOSIS_SEARCH_H

#include "client/cli/diagnosis/inquiry.h"

/* A family tries its likeliest hypotheses with effort deep, then others with fast, then no more.
 * These are the values of inquiry->work at which each stage ends. */
struct allowance {
    uint64_t deep_until, fast_until;
    unsigned about_hypotheses; /* that it has room for */
};

struct allowance search_allowance(const struct inquiry *inquiry);

static inline bool search_may_go_on(const struct inquiry *inquiry,
                                    const struct allowance *allowance)
{
    return inquiry->work < allowance->fast_until;
}

/* Tries a hypothesis that the caller has counted, if the allowance lasts. */
bool search_try_counted(struct inquiry *inquiry, const struct allowance *allowance,
                        struct hypothesis *hypothesis);

/* Counts one and tries it, unless it is impossible or changes nothing. With no allowance it always
 * gets effort deep. */
bool search_try(struct inquiry *inquiry, const struct allowance *allowance,
                struct hypothesis *hypothesis);

bool search_effort(struct inquiry *inquiry);
bool search_sign(struct inquiry *inquiry);
bool search_saturation(struct inquiry *inquiry);
bool search_outliers(struct inquiry *inquiry);
/* It also challenges a finding that changes how the bits were sent. */
bool search_axes(struct inquiry *inquiry);

bool search_rv_orders(struct inquiry *inquiry);
bool search_subsets(struct inquiry *inquiry);
bool search_every_rv(struct inquiry *inquiry);

bool search_modulation(struct inquiry *inquiry);
bool search_size(struct inquiry *inquiry);
bool search_buffer(struct inquiry *inquiry);

/* Sets Ncb in every round. */
void search_set_buffer(const struct inquiry *inquiry, struct hypothesis *hypothesis,
                       unsigned buffer_bits);

bool search_scrambling(struct inquiry *inquiry);
struct diagnosis_scrambling search_scrambling_fault(const struct inquiry *inquiry);

#endif
