/* NumPy files in phyctl's folder, written and read without phyctl's own code. A shape is the text
 * of a Python tuple. */
#ifndef TEST_SUPPORT_SAMPLE_FILES_H
#define TEST_SUPPORT_SAMPLE_FILES_H

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>

void put_npy_file(const char *name, const char *type, bool fortran_order, const char *shape,
                  const void *data, size_t bytes);

/* Seeded complex64 samples, with I and Q from -1 to 1. The caller frees them. */
float complex *put_random(const char *name, const char *shape, unsigned count);

/* The data of a file, which must have this type, shape and size. The caller frees it. */
void *get_array(const char *name, const char *type, const char *shape, size_t bytes);

/* These require complex64 in C order. The caller frees the samples. */
void assert_npy_shape(const char *name, const char *shape);
float complex *get_complex(const char *name, unsigned count);

#endif
