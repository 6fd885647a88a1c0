/* LLRs as a NumPy array. */
#include <math.h>
#include <stdlib.h>

#include "client/cli/foreign.h"
#include "client/cli/llr/llr.h"
#include "client/cli/npy.h"
#include "client/cli/report.h"

enum {
    MAX_ELEMENT_BYTES = 8
};

static int check_type(const struct npy *array)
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
static int check_shape(const struct npy *array, unsigned rows, uint32_t count)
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

int llr_read_npy(const char *path, unsigned rows, uint32_t count, double *llrs)
{
    struct file file;
    struct npy array;
    int status = llr_load(path, count, rows * MAX_ELEMENT_BYTES, foreign_refuse, &file);
    if (status != STATUS_OK)
        return status;

    status = npy_parse(&file, ".i8 or .i16", &array);
    if (status == STATUS_OK)
        status = check_type(&array);
    if (status == STATUS_OK)
        status = check_shape(&array, rows, count);
    if (status == STATUS_OK)
        status = read_elements(&array, rows * count, llrs);
    free(file.bytes);
    return status;
}
