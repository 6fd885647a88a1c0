#include "client/cli/signal/samples.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/foreign.h"
#include "client/cli/report.h"
#include "kernels/signal/sample.h"

#define RAW_EXTENSIONS ".cs16 or .cf32"

enum phyd_sample_format samples_format_of(const char *path)
{
    return has_extension(path, ".cs16") ? PHYD_CS16 : PHYD_CF32;
}

int samples_check_name(const char *path, const char *role)
{
    if (has_extension(path, ".cs16") || has_extension(path, ".cf32") || has_extension(path, ".npy"))
        return STATUS_OK;
    return bad_input("the %s %s must end in .npy, or in .cs16 or .cf32 for raw I and Q as int16 or "
                     "float32",
                     role, path);
}

/* A format that is known by its content makes for the better complaint. */
static int vet_name(const struct file *start)
{
    int status = foreign_refuse(start);
    return status == STATUS_OK ? samples_check_name(start->path, "input") : status;
}

static int load(struct samples *samples, size_t limit, file_vetter *vet)
{
    int status = file_read_vetted(samples->path, limit, vet, &samples->file);
    if (status == STATUS_OK && !samples->file.bytes)
        return bad_input("%s holds %" PRIu64 " bytes, which is more than the limit of %d samples "
                         "(split it)",
                         samples->path, samples->file.size, MAX_FILE_SAMPLES);
    return status;
}

static bool is_int16(const struct npy *array)
{
    return array->kind == NPY_SIGNED && array->number_bytes == sizeof(int16_t);
}

static int open_raw(const struct samples_source *source, struct samples *samples)
{
    struct npy named = {.kind = samples->format == PHYD_CS16 ? NPY_SIGNED : NPY_FLOAT,
                        .number_bytes = sample_bytes(samples->format) / 2};
    samples->stored = source->raw ? *source->raw : named;
    unsigned bytes = 2 * samples->stored.number_bytes;
    int status =
        load(samples, (size_t)MAX_FILE_SAMPLES * bytes, source->raw ? foreign_refuse : vet_name);
    if (status != STATUS_OK)
        return status;
    if (samples->file.size % bytes)
        return bad_input("%s holds %" PRIu64 " bytes, but each sample takes %u (is it cut short, "
                         "or of another type?)",
                         samples->path, samples->file.size, bytes);
    samples->format = is_int16(&samples->stored) ? PHYD_CS16 : PHYD_CF32;
    samples->shape = (struct shape){1, {samples->file.size / bytes}};
    samples->stored.data = samples->file.bytes;
    return STATUS_OK;
}

static bool may_hold_pairs(const struct npy *array)
{
    return array->kind != NPY_COMPLEX && array->shape.rank >= 2 &&
           shape_from_end(&array->shape, 0) == 2;
}

static int find_pairs(const struct samples_source *source, struct samples *samples)
{
    const struct npy *array = &samples->stored;
    if (!may_hold_pairs(array) || source->pairing == PAIRING_REAL)
        return STATUS_OK;
    if (source->pairing == PAIRING_UNSTATED && array->shape.rank <= source->most_rank) {
        if (array->shape.rank == source->real_rank && !source->shape.rank && !is_int16(array))
            return STATUS_OK;
        return bad_input(
            "%s has shape %s and real numbers, so its last axis may or may not be I and Q (add "
            "--iq if it is, and else --real)",
            samples->path, shape_text(&array->shape).text);
    }
    samples->format = is_int16(array) ? PHYD_CS16 : PHYD_CF32;
    samples->is_real = false;
    samples->shape.rank--;
    return STATUS_OK;
}

static int vet_header(const struct file *start)
{
    struct npy array;
    int status = foreign_refuse(start);
    if (status == STATUS_OK)
        status = npy_parse(start, RAW_EXTENSIONS, &array);
    if (status == STATUS_OK &&
        shape_count(&array.shape) / (may_hold_pairs(&array) ? 2 : 1) > MAX_FILE_SAMPLES)
        return bad_input("%s has shape %s, which is more than the limit of %d samples (split it)",
                         start->path, shape_text(&array.shape).text, MAX_FILE_SAMPLES);
    return status;
}

static int open_npy(const struct samples_source *source, struct samples *samples)
{
    struct npy *array = &samples->stored;
    int status =
        load(samples, 2 * sizeof(double) * MAX_FILE_SAMPLES + NPY_MAX_HEADER_BYTES, vet_header);
    if (status == STATUS_OK)
        status = npy_parse(&samples->file, RAW_EXTENSIONS, array);
    if (status != STATUS_OK)
        return status;
    if (array->kind == NPY_RECORDS)
        return bad_input("%s holds records, but samples are plain numbers (save one field, or I + "
                         "1j * Q)",
                         samples->path);
    if (array->kind == NPY_OTHER)
        return bad_input("%s holds elements of type '%s', but samples must be complex64, "
                         "complex128, float16 to float64, or integers",
                         samples->path, array->type);
    samples->shape = array->shape;
    samples->is_real = array->kind != NPY_COMPLEX;
    status = npy_check_length(array);
    return status == STATUS_OK ? find_pairs(source, samples) : status;
}

static int reshape(const struct samples_source *source, struct samples *samples)
{
    uint64_t count = shape_count(&samples->shape);
    struct shape shape = source->shape;
    uint64_t *inferred = NULL;
    for (unsigned axis = 0; axis < shape.rank; axis++) {
        if (shape.lengths[axis] == 0) {
            inferred = &shape.lengths[axis];
            *inferred = 1;
        }
    }
    uint64_t stated = shape_count(&shape);
    if (inferred ? count % stated != 0 : count != stated)
        return bad_input("%s holds %" PRIu64 " sample%s, but %s needs %s%" PRIu64, samples->path,
                         count, plural(count), source->shape_option,
                         inferred ? "a multiple of " : "", stated);
    if (inferred)
        *inferred = count / stated;
    samples->shape = shape;
    return STATUS_OK;
}

int samples_open(const struct samples_source *source, struct samples *samples)
{
    *samples = (struct samples){.path = source->path, .format = samples_format_of(source->path)};
    int status =
        has_extension(source->path, ".npy") ? open_npy(source, samples) : open_raw(source, samples);
    if (status != STATUS_OK)
        return status;

    uint64_t count = shape_count(&samples->shape);
    if (count < 1 || count > MAX_FILE_SAMPLES)
        return wrong_shape(samples, "it must hold 1 to %d samples", MAX_FILE_SAMPLES);
    if (source->shape.rank > 0)
        return reshape(source, samples);
    return samples->shape.rank > 0 ? STATUS_OK : wrong_shape(samples, "it must have an axis");
}

void samples_close(struct samples *samples)
{
    free(samples->file.bytes);
}

/* `part` is 0 for I and 1 for Q. */
static double component(const struct samples *samples, uint64_t index, unsigned part)
{
    const struct npy *array = &samples->stored;
    if (samples->is_real)
        return part ? 0 : npy_number(array, index);
    return npy_number(array, 2 * index + part);
}

int samples_copy(const struct samples *samples, uint64_t first, uint64_t count, void *destination)
{
    unsigned never_clipped = 0;
    for (uint64_t n = 0; n < count; n++) {
        double i = component(samples, first + n, 0), q = component(samples, first + n, 1);
        if (!(fabs(i) <= FLT_MAX && fabs(q) <= FLT_MAX))
            return bad_input("%s: sample %" PRIu64 " is %g%+gj, but must be finite in single "
                             "precision",
                             samples->path, first + n, i, q);
        sample_store(destination, samples->format, n, sample_of((float)i, (float)q),
                     &never_clipped);
    }
    return STATUS_OK;
}

bool samples_become_doubles(const struct samples *samples)
{
    enum npy_kind kind = samples->stored.kind;
    return !samples->is_real && samples->format != PHYD_CS16 &&
           (kind == NPY_SIGNED || kind == NPY_UNSIGNED);
}

void samples_copy_numbers(const struct samples *samples, void *destination)
{
    const struct npy *array = &samples->stored;
    uint64_t count = shape_count(&samples->shape) * (samples->is_real ? 1 : 2);
    unsigned size = array->number_bytes;
    uint8_t *bytes = destination;
    if (npy_is_half(array)) {
        for (uint64_t n = 0; n < count; n++)
            ((float *)destination)[n] = (float)npy_number(array, n);
    } else if (samples_become_doubles(samples)) {
        for (uint64_t n = 0; n < count; n++)
            ((double *)destination)[n] = npy_number(array, n);
    } else if (array->fortran_order || array->big_endian) {
        for (uint64_t n = 0; n < count; n++) {
            const uint8_t *number = npy_number_bytes(array, n);
            for (unsigned i = 0; i < size; i++)
                *bytes++ = number[array->big_endian ? size - 1 - i : i];
        }
    } else {
        memcpy(destination, array->data, count * size);
    }
}

int samples_output_create(const char *path, const struct shape *shape,
                          enum phyd_sample_format format, struct array_file *output)
{
    if (shape_count(shape) > MAX_FILE_SAMPLES)
        return bad_input(
            "%s would have shape %s, which is more than the limit of %d samples (split "
            "the input)",
            path, shape_text(shape).text, MAX_FILE_SAMPLES);
    *output =
        array_file_new(has_extension(path, ".npy") ? "<c8" : NULL, shape, sample_bytes(format));
    return STATUS_OK;
}
