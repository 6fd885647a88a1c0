/* A case's LLRs as files for other tools. Functions complain and return an enum exit_status. */
#ifndef CLIENT_CLI_EXPORT_EXPORT_H
#define CLIENT_CLI_EXPORT_EXPORT_H

#include <jansson.h>

#include "client/cli/npy.h"
#include "client/cli/output.h"
#include "client/cli/replay/signal.h"

/* Start from the path. */
struct export
{
    const char *path;
    json_t *files;              /* their paths */
    json_t *notes;              /* sentences on what they hold, and what they lack */
    struct output_file *pieces; /* for output_write_all() */
    size_t piece_count;
};

/* Refuses a path that names no format, or that output_check() refuses. */
int export_check(const struct export *export);

/* Makes the files in memory, in the format that the extension names, and checks their names. The
 * case need not be examined. Call export_free() either way. */
int export_case(struct export *export, const struct replay_case *item);
void export_free(struct export *export);

/* For the formats. `rounds` are those of the chain's last block that have their LLRs. */
struct export_rounds {
    const struct capture_round *of[CAPTURE_MAX_ROUNDS];
    unsigned count;
};

int export_npy(struct export *export, const struct export_rounds *rounds);
int export_bbdev(struct export *export, const struct export_rounds *rounds);

/* The input, output and weights of a job on complex samples, as NumPy arrays. */
int export_signal(struct export *export, const struct replay_case *item);

/* NumPy has no complex int16, so such an array gets a last dimension of I and Q. */
struct array_file export_array(const struct signal_array *array);

/* The IQ of PUSCH rounds or of a PRACH occasion, the JSON file that describes it, and any weights.
 */
int export_iq(struct export *export, const struct replay_case *item);

/* Takes the path and the bytes over as the next piece. */
void export_add(struct export *export, char *path, void *bytes, size_t size);

/* Takes the bytes over as the next piece. Its path is the export's if there is to be one piece, and
 * else NAME.PIECE.EXTENSION. */
int export_piece(struct export *export, unsigned pieces, void *bytes, size_t size);

#endif
