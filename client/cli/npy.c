#include "client/cli/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/report.h"

#define MAGIC "\x93NUMPY"

enum {
    MAJOR_AT = 6,
    LENGTH_AT = 8,
    DATA_ALIGNMENT = 64,
};

static uint64_t load(const uint8_t *bytes, unsigned size, bool big_endian)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    return value;
}

static int damaged(const struct npy *array)
{
    return bad_input("%s has a damaged NumPy header (save it again with numpy.save)", array->path);
}

bool npy_has_magic(const struct file *file)
{
    return file->size >= LENGTH_AT && memcmp(file->bytes, MAGIC, strlen(MAGIC)) == 0;
}

static int split(const struct file *file, const char *raw_extensions,
                 char header[NPY_MAX_HEADER_BYTES], struct npy *array)
{
    if (!npy_has_magic(file))
        return bad_input("%s is not a NumPy file (write it with numpy.save, or name a file from "
                         "tofile() %s)",
                         file->path, raw_extensions);
    unsigned major = file->bytes[MAJOR_AT];
    if (major < 1 || major > 3)
        return bad_input("%s has NumPy format version %u, but only 1 to 3 are known", file->path,
                         major);

    unsigned length_bytes = major == 1 ? 2 : 4;
    uint64_t start = LENGTH_AT + length_bytes;
    if (file->size < start)
        return damaged(array);
    uint64_t length = load(file->bytes + LENGTH_AT, length_bytes, false);
    if (length >= NPY_MAX_HEADER_BYTES || length > file->size - start)
        return damaged(array);
    memcpy(header, file->bytes + start, length);
    array->data = file->bytes + start + length;
    array->data_bytes = file->size - start - length;
    return STATUS_OK;
}

/* Where the value of a key starts in the header; empty if the key is absent. */
static const char *value_of(const char *header, const char *key)
{
    const char *found = strstr(header, key);
    if (!found)
        return "";
    found += strlen(key);
    return found + strspn(found, "'\": ");
}

static int read_type(const char *text, struct npy *array)
{
    static const struct {
        const char *code;
        enum npy_kind kind;
        unsigned number_bytes;
    } types[] = {
        {"i1", NPY_SIGNED, 1},   {"i2", NPY_SIGNED, 2},   {"i4", NPY_SIGNED, 4},
        {"i8", NPY_SIGNED, 8},   {"u1", NPY_UNSIGNED, 1}, {"u2", NPY_UNSIGNED, 2},
        {"u4", NPY_UNSIGNED, 4}, {"u8", NPY_UNSIGNED, 8}, {"f2", NPY_FLOAT, 2},
        {"f4", NPY_FLOAT, 4},    {"f8", NPY_FLOAT, 8},    {"c8", NPY_COMPLEX, 4},
        {"c16", NPY_COMPLEX, 8},
    };
    int length = (int)strcspn(text, "'\"");
    if (length == 0)
        return damaged(array);
    snprintf(array->type, sizeof array->type, "%.*s", length, text);
    array->big_endian = text[0] == '>';
    array->kind = text[0] == '[' ? NPY_RECORDS : NPY_OTHER;
    for (size_t i = 0; i < sizeof types / sizeof types[0]; i++) {
        if (strchr(types[i].number_bytes == 1 ? "<>|" : "<>", text[0]) &&
            strcmp(array->type + 1, types[i].code) == 0) {
            array->kind = types[i].kind;
            array->number_bytes = types[i].number_bytes;
        }
    }
    return STATUS_OK;
}

static int read_shape(const char *next, struct npy *array)
{
    struct shape *shape = &array->shape;
    if (*next++ != '(')
        return damaged(array);
    next += strspn(next, " ");
    while (isdigit((unsigned char)*next) && shape->rank < SHAPE_MAX_RANK) {
        char *end;
        shape->lengths[shape->rank++] = strtoull(next, &end, 10);
        next = end + strspn(end, "L, ");
    }
    return *next == ')' && shape_count(shape) != UINT64_MAX ? STATUS_OK : damaged(array);
}

int npy_parse(const struct file *file, const char *raw_extensions, struct npy *array)
{
    char header[NPY_MAX_HEADER_BYTES] = "";
    *array = (struct npy){.path = file->path};
    int status = split(file, raw_extensions, header, array);
    if (status == STATUS_OK)
        status = read_type(value_of(header, "descr"), array);
    if (status == STATUS_OK)
        status = read_shape(value_of(header, "shape"), array);
    const char *order = value_of(header, "fortran_order");
    array->fortran_order = strncmp(order, "True", 4) == 0;
    if (status == STATUS_OK && !array->fortran_order && strncmp(order, "False", 5) != 0)
        return damaged(array);
    return status;
}

int npy_check_length(const struct npy *array)
{
    uint64_t needed;
    unsigned element_bytes = array->number_bytes * (array->kind == NPY_COMPLEX ? 2 : 1);
    if (__builtin_mul_overflow(shape_count(&array->shape), element_bytes, &needed))
        return damaged(array);
    if (array->data_bytes != needed)
        return bad_input("%s has %" PRIu64 " bytes of data, but its header says %" PRIu64 " (%s)",
                         array->path, array->data_bytes, needed,
                         array->data_bytes < needed ? "it is cut short" : "save one array a file");
    return STATUS_OK;
}

/* Where the element that is at `index` in C order is in the file. */
static uint64_t stored_at(const struct npy *array, uint64_t index)
{
    if (!array->fortran_order)
        return index;
    uint64_t place = 0;
    for (unsigned axis = array->shape.rank; axis-- > 0;) {
        place = place * array->shape.lengths[axis] + index % array->shape.lengths[axis];
        index /= array->shape.lengths[axis];
    }
    return place;
}

const uint8_t *npy_number_bytes(const struct npy *array, uint64_t index)
{
    uint64_t place = array->kind == NPY_COMPLEX ? 2 * stored_at(array, index / 2) + index % 2
                                                : stored_at(array, index);
    return array->data + place * array->number_bytes;
}

/* IEEE 754 binary16. */
static double half_value(unsigned bits)
{
    int exponent = (int)(bits >> 10 & 0x1f);
    unsigned fraction = bits & 0x3ff;
    double magnitude = ldexp(fraction | 0x400, exponent - 25);
    if (exponent == 0)
        magnitude = ldexp(fraction, -24);
    else if (exponent == 0x1f)
        magnitude = fraction ? NAN : INFINITY;
    return bits & 0x8000 ? -magnitude : magnitude;
}

double npy_number(const struct npy *array, size_t index)
{
    unsigned size = array->number_bytes;
    uint64_t bits = load(npy_number_bytes(array, index), size, array->big_endian);
    if (array->kind == NPY_UNSIGNED)
        return (double)bits;
    if (array->kind == NPY_SIGNED) {
        /* NOLINTNEXTLINE(clang-analyzer-core.*): a kind of number always has a size. */
        uint64_t sign = UINT64_C(1) << (8 * size - 1);
        return (double)(int64_t)((bits ^ sign) - sign);
    }
    if (size == 2)
        return half_value((unsigned)bits);
    if (size == 4) {
        uint32_t word = (uint32_t)bits;
        float single;
        memcpy(&single, &word, sizeof single);
        return single;
    }
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

struct array_file array_file_new(const char *type, const struct shape *shape, size_t element_bytes)
{
    const int start = LENGTH_AT + 2;
    char header[NPY_MAX_HEADER_BYTES];
    int data_at = 0;
    if (type) {
        char *dictionary = new_text("{'descr': '%s', 'fortran_order': False, 'shape': %s}", type,
                                    shape_text(shape).text);
        int length =
            ((start + (int)strlen(dictionary)) / DATA_ALIGNMENT + 1) * DATA_ALIGNMENT - start;
        data_at = snprintf(header, sizeof header, MAGIC "%c%c%c%c%-*s\n", 1, 0, length & 0xff,
                           length >> 8, length - 1, dictionary);
        free(dictionary);
    }
    struct array_file file = {.size = data_at + shape_count(shape) * element_bytes};
    file.bytes = allocate(file.size, 1);
    file.values = mempcpy(file.bytes, header, data_at);
    return file;
}

/* NumPy ends its dictionary with a comma. */
bool npy_has_own_header(const struct file *start)
{
    const char *header = (const char *)start->bytes + LENGTH_AT + 2;
    return start->size > LENGTH_AT + 2 && strstr(header, "False, 'shape': (") &&
           memmem(header, strcspn(header, "\n"), ")}", 2);
}
