#include "test/support/sample_files.h"

#include "kernels/awgn/awgn.h"
#include "test/support/phyctl.h"

#define PREFIX "\x93NUMPY\1\0\x76\0"

enum {
    PREFIX_BYTES = sizeof PREFIX - 1,
    DATA_AT = 128,
};

void put_npy_file(const char *name, const char *type, bool fortran_order, const char *shape,
                  const void *data, size_t bytes)
{
    char header[DATA_AT];
    snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }", type,
             fortran_order ? "True" : "False", shape);
    FILE *file = create_file(name);
    fwrite(PREFIX, 1, PREFIX_BYTES, file);
    fprintf(file, "%-*s\n", DATA_AT - PREFIX_BYTES - 1, header);
    fwrite(data, 1, bytes, file);
    assert_int_equal(fclose(file), 0);
}

static float random_part(void)
{
    static uint64_t random = 1;
    return (float)(awgn_random(&random) % 2001) / 1000 - 1;
}

float complex *put_random(const char *name, const char *shape, unsigned count)
{
    float complex *samples = zeroed(count * sizeof *samples);
    for (unsigned i = 0; i < count; i++) {
        samples[i] = random_part();
        samples[i] += random_part() * I;
    }
    put_npy_file(name, "<c8", false, shape, samples, count * sizeof *samples);
    return samples;
}

void *get_array(const char *name, const char *type, const char *shape, size_t bytes)
{
    size_t size;
    char *file = get_file(name, &size), header[DATA_AT];
    snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': False, 'shape': %s}", type,
             shape);
    assert_contains(file + PREFIX_BYTES, header);
    assert_int_equal(size, DATA_AT + bytes);
    return memmove(file, file + DATA_AT, bytes);
}

static char *get_npy_file(const char *name, size_t *size)
{
    char *bytes = get_file(name, size);
    assert_true(*size > DATA_AT);
    assert_memory_equal(bytes, PREFIX, PREFIX_BYTES);
    assert_contains(bytes + PREFIX_BYTES, "{'descr': '<c8', 'fortran_order': False, 'shape': ");
    return bytes;
}

void assert_npy_shape(const char *name, const char *shape)
{
    size_t size;
    char *bytes = get_npy_file(name, &size);
    assert_contains(bytes + PREFIX_BYTES, shape);
    free(bytes);
}

float complex *get_complex(const char *name, unsigned count)
{
    size_t size;
    char *bytes = get_npy_file(name, &size);
    assert_int_equal(size - DATA_AT, count * sizeof(float complex));
    return memmove(bytes, bytes + DATA_AT, size - DATA_AT);
}
