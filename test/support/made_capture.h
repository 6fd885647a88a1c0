/* Captures made in the test's own process, for it to doctor and then give to phyctl. */
#ifndef TEST_SUPPORT_MADE_CAPTURE_H
#define TEST_SUPPORT_MADE_CAPTURE_H

#include "kernels/awgn/awgn.h"
#include "proto/capture/capture.h"

/* 2026-03-14 09:30:00 UTC */
#define MADE_CAPTURE_WALL_NS UINT64_C(1773480600000000000)

struct made_capture {
    struct capture capture;
    uint8_t *payload;
    char *payload_hex;
    void *inputs[CAPTURE_MAX_ROUNDS];
    void *results;
};

/* A random block sent in `rounds` rounds, with rv 0, 2, 3, 1 in turn, by the client "gnb". The jobs
 * are urgent decodes of int16; `coding` is as in test/support/coding.h. Each round is recorded with
 * a sound daemon's result, also those that follow a pass. */
struct made_capture *made_capture_send(struct phyd_ldpc coding, unsigned rounds,
                                       struct awgn *channel);

/* The same through a new channel, whose LLRs have this magnitude. */
struct made_capture *made_capture_noisy(struct phyd_ldpc coding, unsigned rounds, uint64_t seed,
                                        double esn0_db, double magnitude);

/* The encode of a random block. */
struct made_capture *made_capture_encode(struct phyd_ldpc coding, uint64_t *random);

/* Records the sound results again, after a change to the jobs or their inputs. */
void made_capture_rerun(struct made_capture *made);

/* Leaves a round with this status and no result. */
void made_capture_abort(struct capture_round *round, enum phyd_status status);

/* A section of the made capture, to change. */
uint8_t *made_capture_data(const struct capture_round *round, enum job_span_role role);

/* These write the file into phyctl's folder. The second also frees the capture. */
void put_capture(const struct capture *capture, const char *name);
void put_and_free(struct made_capture *made, const char *name);

void made_capture_free(struct made_capture *made);

#endif
