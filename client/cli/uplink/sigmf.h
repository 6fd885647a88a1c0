/* A SigMF recording: NAME.sigmf-meta describes the raw samples in NAME.sigmf-data. */
#ifndef CLIENT_CLI_UPLINK_SIGMF_H
#define CLIENT_CLI_UPLINK_SIGMF_H

#include "client/cli/npy.h"

struct sigmf {
    char *data_path;       /* for the caller to free, also after a failure */
    struct npy numbers;    /* their kind, size and byte order alone */
    unsigned channels;     /* which take turns, sample by sample */
    double sample_rate_hz; /* 0 if it is not stated */
};

/* Either file of the two names the recording. */
bool sigmf_is_named(const char *path);

/* Complains and returns an enum exit_status. */
int sigmf_read(const char *path, struct sigmf *recording);

#endif
