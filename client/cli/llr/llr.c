#include "client/cli/llr/llr.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "client/cli/foreign.h"
#include "client/cli/npy.h"
#include "client/cli/report.h"
#include "proto/portable.h"

enum {
    /* Room for headers and comments, and for a file of the wrong length to be told by its count. */
    SPARE_BYTES = 1 << 20,
    MAX_ELEMENT_BYTES = 8,
};

int llr_load(const char *path, uint32_t count, unsigned llr_bytes, file_vetter *vet,
             struct file *file)
{
    size_t limit = (size_t)count * llr_bytes + SPARE_BYTES;
    int status = file_read_vetted(path, limit, vet, file);
    if (status == STATUS_OK && !file->bytes)
        return bad_input("%s holds %" PRIu64 " bytes, but the limit for --coded-bits %u is %zu",
                         path, file->size, count, limit);
    return status;
}

int llr_refuse_count(const char *path, uint64_t found, uint32_t count, const char *remedy)
{
    if (!*remedy && found > count && found % count == 0)
        remedy = " (if these are several HARQ rounds, give each its own file)";
    return bad_input("%s holds %" PRIu64 " LLR%s, but --coded-bits is %u%s", path, found,
                     plural(found), count, remedy);
}

/* Hard bits and unsigned bytes would both decode, as the all-zero block, and pass every CRC. */
static int check_signs(const char *path, uint32_t count, const double *llrs)
{
    uint32_t zeros = 0;
    uint32_t ones = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (llrs[i] < 0)
            return STATUS_OK;
        zeros += llrs[i] == 0;
        ones += llrs[i] == 1;
    }
    if (zeros > 0 && ones > 0 && zeros + ones == count)
        return bad_input("%s holds only 0 and 1, which are bits and not LLRs (write 1 for bit 0 "
                         "and -1 for bit 1)",
                         path);
    if (zeros < count)
        complain("warning: %s holds no negative LLR, so it says that every bit is 0 (were the "
                 "values saved as unsigned?)",
                 path);
    return STATUS_OK;
}

static int refuse_raw_size(const struct file *file, unsigned width, uint32_t count)
{
    const char *remedy = "";
    if (width == 2 && file->size == count)
        remedy = " (if these are 8-bit, name the file .i8)";
    else if (width == 1 && file->size == 2 * (uint64_t)count)
        remedy = " (if these are 16-bit, name the file .i16)";

    if (file->size % width != 0)
        return bad_input("%s holds %" PRIu64
                         " bytes, an odd number, but must hold %u 16-bit LLRs%s",
                         file->path, file->size, count, remedy);
    return llr_refuse_count(file->path, file->size / width, count, remedy);
}

/* Bare little-endian integers of `width` bytes are an array without its header. */
static int read_raw(const char *path, unsigned width, uint32_t count, double *llrs)
{
    struct file file;
    size_t size = (size_t)count * width;
    int status = file_read_vetted(path, size, foreign_refuse, &file);
    if (status == STATUS_OK && (!file.bytes || file.size != size))
        status = refuse_raw_size(&file, width, count);
    const struct npy array = {.kind = NPY_SIGNED, .number_bytes = width, .data = file.bytes};
    for (size_t i = 0; status == STATUS_OK && i < count; i++)
        llrs[i] = npy_number(&array, i);
    free(file.bytes);
    return status;
}

static int check_npy_type(const struct npy *array)
{
    switch (array->kind) {
    case NPY_SIGNED:
    case NPY_FLOAT:
        return STATUS_OK;
    case NPY_RECORDS:
        return bad_input("%s holds records, but LLRs are plain numbers (save one field)",
                         array->path);
    case NPY_UNSIGNED:
        return bad_input("%s holds unsigned integers ('%s'), but LLRs have a sign (if they are "
                         "two's complement, save a signed view, such as llrs.view('i1'))",
                         array->path, array->type);
    default:
        return bad_input("%s holds elements of type '%s', but LLRs must be int8 to int64 or "
                         "float16 to float64",
                         array->path, array->type);
    }
}

/* Axes of length 1 don't count. */
static int check_npy_shape(const struct npy *array, unsigned rows, uint32_t count)
{
    struct shape squeezed = {0};
    for (unsigned axis = 0; axis < array->shape.rank; axis++)
        if (array->shape.lengths[axis] > 1)
            squeezed.lengths[squeezed.rank++] = array->shape.lengths[axis];

    uint64_t found = shape_count(&array->shape);
    if (rows > 1 && (squeezed.lengths[0] != rows || found != (uint64_t)rows * count))
        return bad_input("--rv lists %u rounds, but %s is not a matrix of shape (%u, %u) (give a "
                         "row, or a file, for each round)",
                         rows, array->path, rows, count);
    if (rows == 1 && found != count)
        return llr_refuse_count(array->path, found, count, "");
    return npy_check_length(array);
}

static int read_elements(const struct npy *array, uint32_t count, double *llrs)
{
    for (uint32_t i = 0; i < count; i++) {
        llrs[i] = npy_number(array, i);
        if (isnan(llrs[i]))
            return bad_input("%s: element %u is NaN (write 0 for an erased bit)", array->path, i);
    }
    return STATUS_OK;
}

static int read_npy(const char *path, unsigned rows, uint32_t count, double *llrs)
{
    struct file file;
    struct npy array;
    int status = llr_load(path, count, rows * MAX_ELEMENT_BYTES, foreign_refuse, &file);
    if (status != STATUS_OK)
        return status;

    status = npy_parse(&file, ".i8 or .i16", &array);
    if (status == STATUS_OK)
        status = check_npy_type(&array);
    if (status == STATUS_OK)
        status = check_npy_shape(&array, rows, count);
    if (status == STATUS_OK)
        status = read_elements(&array, rows * count, llrs);
    free(file.bytes);
    return status;
}

static int read_by_extension(const char *path, uint32_t count, double *llrs)
{
    if (has_extension(path, ".i8"))
        return read_raw(path, sizeof(int8_t), count, llrs);
    if (has_extension(path, ".i16"))
        return read_raw(path, sizeof(int16_t), count, llrs);
    if (has_extension(path, ".npy"))
        return read_npy(path, 1, count, llrs);
    return llr_read_text(path, count, llrs);
}

/* No format has less than a byte an LLR. */
static bool holds_packed_bits(const char *path, uint32_t count)
{
    struct stat info;
    return count > 1 && stat(path, &info) == 0 && S_ISREG(info.st_mode) &&
           info.st_size == divide_up(count, 8);
}

int llr_read(const char *path, uint32_t count, double *llrs)
{
    if (holds_packed_bits(path, count))
        return bad_input("%s has the size of %u packed bits, as encode writes them, but decode "
                         "needs an LLR for each (such as 1 for bit 0 and -1 for bit 1)",
                         path, count);
    int status = read_by_extension(path, count, llrs);
    return status == STATUS_OK ? check_signs(path, count, llrs) : status;
}

int llr_read_rows(const char *path, unsigned rows, uint32_t count, double *llrs)
{
    int status = read_npy(path, rows, count, llrs);
    return status == STATUS_OK ? check_signs(path, rows * count, llrs) : status;
}
