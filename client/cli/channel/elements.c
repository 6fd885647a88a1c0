#include "client/cli/channel/elements.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/output.h"
#include "proto/convolve_layout.h"

static const struct {
    const char *name, *code;
    enum npy_kind kind;
} types[] = {
    [PHYD_ELEMENT_CS16] = {"cs16", NULL, NPY_OTHER},
    [PHYD_ELEMENT_CF32] = {"complex64", "<c8", NPY_COMPLEX},
    [PHYD_ELEMENT_CF64] = {"complex128", "<c16", NPY_COMPLEX},
    [PHYD_ELEMENT_F32] = {"float32", "<f4", NPY_FLOAT},
    [PHYD_ELEMENT_F64] = {"float64", "<f8", NPY_FLOAT},
    [PHYD_ELEMENT_I8] = {"int8", "|i1", NPY_SIGNED},
    [PHYD_ELEMENT_I16] = {"int16", "<i2", NPY_SIGNED},
    [PHYD_ELEMENT_I32] = {"int32", "<i4", NPY_SIGNED},
    [PHYD_ELEMENT_I64] = {"int64", "<i8", NPY_SIGNED},
    [PHYD_ELEMENT_U8] = {"uint8", "|u1", NPY_UNSIGNED},
    [PHYD_ELEMENT_U16] = {"uint16", "<u2", NPY_UNSIGNED},
    [PHYD_ELEMENT_U32] = {"uint32", "<u4", NPY_UNSIGNED},
    [PHYD_ELEMENT_U64] = {"uint64", "<u8", NPY_UNSIGNED},
};

const char *element_name(enum phyd_element type)
{
    return types[type].name;
}

bool element_named(const char *name, enum phyd_element *type)
{
    for (*type = PHYD_ELEMENT_CF32; *type <= PHYD_ELEMENT_U64; ++*type)
        if (strcmp(name, types[*type].name) == 0)
            return true;
    return false;
}

static unsigned number_bytes(enum phyd_element type)
{
    return element_bytes(type) / element_numbers(type);
}

enum phyd_element element_of(const struct samples *samples)
{
    const struct npy *array = &samples->stored;
    if (samples->format == PHYD_CS16)
        return PHYD_ELEMENT_CS16;
    if (!samples->is_real)
        return array->number_bytes == sizeof(double) || samples_become_doubles(samples)
                   ? PHYD_ELEMENT_CF64
                   : PHYD_ELEMENT_CF32;
    for (enum phyd_element type = PHYD_ELEMENT_CF32; type <= PHYD_ELEMENT_U64; type++)
        if (types[type].kind == array->kind && number_bytes(type) == array->number_bytes)
            return type;
    return PHYD_ELEMENT_F32; /* from float16 */
}

uint64_t elements_first_not_finite(enum phyd_element type, const void *elements, uint64_t count)
{
    if (element_is_integer(type))
        return count;
    bool is_single = number_bytes(type) == sizeof(float);
    for (uint64_t i = 0; i < count * element_numbers(type); i++)
        if (!isfinite(is_single ? ((const float *)elements)[i] : ((const double *)elements)[i]))
            return i / element_numbers(type);
    return count;
}

int elements_write(const char *path, enum phyd_element type, const struct shape *shape,
                   const void *elements)
{
    size_t bytes = shape_count(shape) * element_bytes(type);
    if (!has_extension(path, ".npy"))
        return output_write(path, elements, bytes);

    struct array_file file = array_file_new(types[type].code, shape, element_bytes(type));
    memcpy(file.values, elements, bytes);
    int status = output_write(path, file.bytes, file.size);
    free(file.bytes);
    return status;
}
