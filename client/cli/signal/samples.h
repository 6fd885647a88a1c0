/* Arrays of complex samples in files: .npy, and raw little-endian .cs16 and .cf32. Functions
 * complain and return an enum exit_status. */
#ifndef CLIENT_CLI_SIGNAL_SAMPLES_H
#define CLIENT_CLI_SIGNAL_SAMPLES_H

#include <phyd/job.h>

#include "client/cli/npy.h"
#include "client/cli/report.h"

enum {
    MAX_FILE_SAMPLES = PHYD_MAX_FFT_SAMPLES
};

/* What an array of real numbers with a last axis of 2 holds. */
enum pairing {
    PAIRING_UNSTATED,
    PAIRING_IQ,
    PAIRING_REAL,
};

struct samples_source {
    const char *path;
    struct shape shape; /* instead of the file's, unless its rank is 0; a length of 0 is inferred */
    const char *shape_option;
    enum pairing pairing;
    unsigned most_rank;    /* that the reader takes: a last axis beyond it can only be I and Q */
    unsigned real_rank;    /* or 0. At this rank it is real unless stated, or of int16 */
    const struct npy *raw; /* or NULL. The file is I and Q of this type, whatever its name */
};

struct samples {
    const char *path;
    struct shape shape;
    enum phyd_sample_format format; /* that samples_copy() gives */
    bool is_real;
    struct npy stored; /* a raw file too, as if it had a header */
    struct file file;
};

/* There is at least one sample and one axis. Call samples_close() either way. */
int samples_open(const struct samples_source *source, struct samples *samples);
void samples_close(struct samples *samples);

/* Converts a run of samples, counted in C order. Refuses one that is not a finite float. */
int samples_copy(const struct samples *samples, uint64_t first, uint64_t count, void *destination);

/* All of them instead, in C order and little-endian, and in their own type; but float16 becomes
 * float32, and I and Q of an integer type other than int16 become doubles. */
bool samples_become_doubles(const struct samples *samples);
void samples_copy_numbers(const struct samples *samples, void *destination);

/* As bad_input(): says that the shape is not the one that the literal format describes. */
#define wrong_shape(samples, format, ...)                                                          \
    bad_input("%s has shape %s, but " format, (samples)->path, shape_text(&(samples)->shape).text, \
              ##__VA_ARGS__)

/* By the extension. A NumPy output is complex64. `role` is "input" or "output". */
enum phyd_sample_format samples_format_of(const char *path);
int samples_check_name(const char *path, const char *role);

int samples_output_create(const char *path, const struct shape *shape,
                          enum phyd_sample_format format, struct array_file *output);

#endif
