/* The preambles that a gNB's PHY has detected, and its MAC has yet to answer. */
#ifndef CLIENT_CLI_GNB_LOG_PREAMBLES_H
#define CLIENT_CLI_GNB_LOG_PREAMBLES_H

#include "client/cli/gnb_log/gnb_log.h"

enum {
    GNB_MAX_PREAMBLES = 64
};

/* Start from {0}. */
struct gnb_preambles {
    struct gnb_preamble items[GNB_MAX_PREAMBLES]; /* oldest first */
    unsigned count;
};

void gnb_preambles_add(struct gnb_preambles *preambles, struct gnb_preamble preamble);

/* Drops those that can no longer be answered. */
void gnb_preambles_expire(struct gnb_preambles *preambles, struct gnb_slot now);

/* Takes out the oldest that fits the part of it that the MAC logged. With none, gives that part. */
struct gnb_preamble gnb_preambles_claim(struct gnb_preambles *preambles, struct gnb_preamble part);

#endif
