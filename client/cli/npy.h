/* NumPy files, in versions 1 to 3 of the format that numpy.lib.format describes: a magic string, a
 * version, the header's length, a Python dictionary as text, and the elements. Functions that
 * return an int complain, and give an enum exit_status. */
#ifndef CLIENT_CLI_NPY_H
#define CLIENT_CLI_NPY_H

#include "client/cli/file.h"
#include "client/cli/signal/shape.h"

enum {
    NPY_MAX_HEADER_BYTES = 4096
};

enum npy_kind {
    NPY_OTHER, /* booleans, strings, objects, long doubles and so on */
    NPY_RECORDS,
    NPY_SIGNED,
    NPY_UNSIGNED,
    NPY_FLOAT,
    NPY_COMPLEX,
};

struct npy {
    const char *path;
    char type[16]; /* as the header has it, such as "<i2" */
    enum npy_kind kind;
    unsigned number_bytes; /* a complex element is two numbers */
    bool big_endian;
    bool fortran_order;
    struct shape shape;
    const uint8_t *data; /* within the file */
    uint64_t data_bytes;
};

static inline bool npy_is_half(const struct npy *array)
{
    return array->kind == NPY_FLOAT && array->number_bytes == 2;
}

bool npy_has_magic(const struct file *file);

/* `raw_extensions` are those to suggest for a file with no header. */
int npy_parse(const struct file *file, const char *raw_extensions, struct npy *array);

/* For an array of numbers: refuses data that is not as long as the header says. */
int npy_check_length(const struct npy *array);

/* A number by its place in C order, whatever the order of the file. */
const uint8_t *npy_number_bytes(const struct npy *array, uint64_t index);
double npy_number(const struct npy *array, size_t index);

/* An output file's content, for the caller to fill in at `values`, write and free. */
struct array_file {
    uint8_t *bytes, *values;
    size_t size;
};

/* In C order. `type` is as in struct npy, or NULL for a raw file, which has no header. */
struct array_file array_file_new(const char *type, const struct shape *shape, size_t element_bytes);

/* Of a file with the magic: whether its header is in the style of array_file_new(). */
bool npy_has_own_header(const struct file *start);

#endif
