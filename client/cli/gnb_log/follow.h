/* Follows the attempts of one gNB process through its events. */
#ifndef CLIENT_CLI_GNB_LOG_FOLLOW_H
#define CLIENT_CLI_GNB_LOG_FOLLOW_H

#include "client/cli/gnb_log/event.h"

struct gnb_follower;

/* It adds the attempts to the log, as those of this run. The caller frees it with free(). */
struct gnb_follower *gnb_follower_new(struct gnb_log *log, size_t run);

/* For an event of random access or of the uplink, in the log's latest line. */
void gnb_follow(struct gnb_follower *follower, const struct gnb_event *event, enum gnb_stack stack,
                struct gnb_time time);

/* The outage that lasts from now on, or GNB_ABSENT. */
void gnb_follow_outage(struct gnb_follower *follower, int outage);

#endif
