/* One input of phyctl replay, from its loading to its verdict. LLR files and bbdev vectors take the
 * form of a capture too, one without recorded results. */
#ifndef CLIENT_CLI_REPLAY_CASE_H
#define CLIENT_CLI_REPLAY_CASE_H

#include "client/cli/diagnosis/diagnosis.h"
#include "client/cli/llr/rounds.h"
#include "client/cli/replay/lost.h"
#include "client/cli/replay/witness.h"
#include "kernels/job/rerun.h"
#include "proto/pusch_layout.h"

/* What the user adds to an input, for its diagnosis. */
struct replay_search {
    enum diagnosis_depth depth;
    bool has_rnti, has_nid;
    uint16_t rnti, nid;
};

enum daemon_outcome {
    DAEMON_SKIPPED,
    DAEMON_AGREES,
    DAEMON_DIFFERS,
};

/* How the running daemon's results compare with the CPU kernels'. */
struct daemon_check {
    enum daemon_outcome outcome;
    const char *reason; /* SKIPPED: a static phrase */
    enum phyd_backend backend;
    /* DIFFERS: the first round that does. */
    unsigned round;
    struct phyd_completion got, wanted;
    struct ldpc_differences differences;
    struct signal_comparison signal; /* instead, for a job on complex samples */
};

struct replay_case {
    const char *path;
    bool recorded; /* it is a capture file, so the completions are a daemon's */
    /* A capture of PUSCH jobs is in `pusch`, and `capture` then has the decodes that they ended in.
     * Of any other, `pusch` has no rounds. */
    struct capture capture, pusch;
    void *storage; /* of the capture's sections */
    size_t storage_bytes;
    struct replay_case *sequel; /* holds the storage of rounds that were appended; or NULL */
    int scale_log2;             /* of LLR files */
    struct replay_search search;
    struct replay_witness witness;

    /* Set by replay_examine(). The diagnosis's rounds start at the capture's `first_diagnosed`. */
    struct rerun_round rerun[CAPTURE_MAX_ROUNDS];
    void *scratch;
    bool diagnosed;
    unsigned first_diagnosed;
    struct diagnosis diagnosis;
    /* If a PUSCH seems weak or absent, yet its PRBs clearly have more power: by how much. */
    float unexplained_db;
    struct replay_lost lost; /* if replay_is_lost() */

    struct daemon_check daemon;
};

/* A new case; or NULL, with words in `error` that follow the file's name. */
struct replay_case *replay_case_of_capture(const char *path, char error[CAPTURE_ERROR_BYTES]);

/* For a case that has just been given its `capture`. */
void replay_case_take_decodes(struct replay_case *item);

/* Adds the rounds of a later capture of the same lost Msg3, as far as there is room, and takes that
 * case over. */
void replay_case_append(struct replay_case *item, struct replay_case *sequel);

/* `job` is a valid decode of int16. The second borrows the job's input and soft bits. */
struct replay_case *replay_case_of_llrs(const struct llr_rounds *llrs, const struct phyd_job *job);
struct replay_case *replay_case_of_job(const char *path, const struct phyd_job *job,
                                       const uint8_t *arena);

/* NULL is allowed. */
void replay_case_free(struct replay_case *item);

/* Both rerun the rounds on the CPU, and the second also diagnoses a decode. They print nothing, and
 * suit any thread. */
void replay_rerun(struct replay_case *item);
void replay_examine(struct replay_case *item);

/* Of an examined case: the rounds, a bit each, that another version of the decoder ran and that its
 * own daemon's shadow check found wrong. */
unsigned replay_rounds_caught_by_daemon(const struct replay_case *item);

/* Of an examined case: whether another version of the decoder failed a round that ours passes. */
bool replay_lost_by_other_decoder(const struct replay_case *item);

/* Of an examined case: whether it passes only because HARQ keeps code blocks that a later round
 * would spoil. A diagnosis combines every round for each. */
bool replay_passes_in_parts(const struct replay_case *item);

/* Of an examined case, once `daemon` is set. */
enum diagnosis_verdict replay_verdict(const struct replay_case *item);

/* Whether the verdict leaves open what was on the air, so that the log's witness counts. */
bool replay_heeds_witness(const struct replay_case *item);

/* What the diagnosis says of one of the capture's rounds; NULL if nothing. */
const struct diagnosis_round_report *replay_round_report(const struct replay_case *item,
                                                         unsigned round);

/* A round's coding as it was run: with the effort and the iterations that its defaults meant. */
struct phyd_ldpc replay_effective_coding(const struct capture_round *round);

/* The earliest round of the block that the chain ended with. */
unsigned replay_block_start(const struct capture *capture);

static inline bool replay_is_pusch(const struct replay_case *item)
{
    return item->pusch.round_count > 0;
}

/* The jobs as they were submitted. */
static inline const struct capture *replay_submitted(const struct replay_case *item)
{
    return replay_is_pusch(item) ? &item->pusch : &item->capture;
}

static inline const struct capture_round *replay_last_round(const struct capture *capture)
{
    return &capture->rounds[capture->round_count - 1];
}

/* Whether it is a Msg3 that a gNB lost, and submitted only to have it captured. */
static inline bool replay_is_lost(const struct replay_case *item)
{
    return replay_is_pusch(item) && job_has_evidence(&replay_last_round(&item->pusch)->job);
}

static inline bool replay_round_is_late(const struct capture_round *round)
{
    return round->completion.status == PHYD_EXPIRED || round->completion.flags & PHYD_DONE_LATE;
}

#endif
