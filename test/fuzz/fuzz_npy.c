/* NumPy files, as LLRs and as samples, and raw samples. */
#include <math.h>
#include <sys/stat.h>

#include "client/cli/channel/elements.h"
#include "client/cli/llr/llr.h"
#include "client/cli/report.h"
#include "client/cli/signal/samples.h"
#include "proto/convolve_layout.h"
#include "proto/signal_layout.h"
#include "test/fuzz/fuzz.h"

#define NAME "array.npy"
#define MAGIC "\x93NUMPY\x01"

static void seed_array(const char *type, const char *order, const char *shape, size_t data_bytes)
{
    static const char data[] = "\x01\x3c\xf0\xbf\x20\x41\x10";
    char file[512];
    int size = snprintf(file, sizeof file,
                        MAGIC "%c..{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", 0, type,
                        order, shape);
    file[sizeof MAGIC] = (char)(size - 10);
    file[sizeof MAGIC + 1] = 0;
    for (size_t i = 0; i < data_bytes; i++)
        file[size++] = data[i % (sizeof data - 1)];
    fuzz_seed(file, (size_t)size);
}

static void seed_arrays(void)
{
    seed_array("|i1", "False", "(4,)", 4);
    seed_array("<i2", "False", "(3, 2)", 12);
    seed_array(">i2", "True", "(2, 3, 2)", 24);
    seed_array("<f2", "False", "(2, 1, 2)", 8);
    seed_array("<u4", "False", "(2L,)", 8);
    seed_array(">f8", "False", "(1,)", 8);
    seed_array("<c8", "True", "(2, 2)", 32);
}

/* What phyctl writes, it must read back. */
static void check_round_trip(const struct shape *shape, const void *values)
{
    struct array_file output;
    size_t bytes = shape_count(shape) * sample_bytes(PHYD_CF32);
    assert_int_equal(samples_output_create("again.npy", shape, PHYD_CF32, &output), STATUS_OK);
    memcpy(output.values, values, bytes);
    struct file file = {"again.npy", output.bytes, output.size};
    struct npy array;
    assert_int_equal(npy_parse(&file, "", &array), STATUS_OK);
    assert_int_equal(npy_check_length(&array), STATUS_OK);
    assert_string_equal(shape_text(&array.shape).text, shape_text(shape).text);
    for (size_t i = 0; i < bytes / sizeof(float); i++)
        assert_true(npy_number(&array, i) == ((const float *)values)[i]);
    free(output.bytes);
}

/* In their own type, as convolve takes them, they must be the same samples as in `values`. */
static void check_own_type(const struct samples *samples, const void *values)
{
    enum phyd_element type = element_of(samples);
    uint64_t count = shape_count(&samples->shape);
    void *elements = zeroed(count * element_bytes(type));
    samples_copy_numbers(samples, elements);
    assert_int_equal(elements_first_not_finite(type, elements, count), count);
    if (type == PHYD_ELEMENT_CS16 || type == PHYD_ELEMENT_CF32)
        assert_int_equal(memcmp(elements, values, count * element_bytes(type)), 0);
    free(elements);
}

static bool copy_samples(const struct samples *samples)
{
    uint64_t count = shape_count(&samples->shape);
    assert_in_range(count, 1, samples->file.size);
    assert_in_range(samples->shape.rank, 1, SHAPE_MAX_RANK);
    void *values = zeroed(count * sample_bytes(samples->format));
    fuzz_listen();
    bool copied = fuzz_was_accepted(samples_copy(samples, 0, count, values), samples->path);
    if (copied)
        check_own_type(samples, values);
    if (copied && samples->format == PHYD_CF32)
        check_round_trip(&samples->shape, values);
    free(values);
    return copied;
}

static bool read_samples(struct samples_source source)
{
    /* An empty file is read as a pipe is, into a gigabyte that ASan takes long to provide. */
    struct stat file;
    if (stat(source.path, &file) < 0 || file.st_size == 0)
        return false;

    struct samples samples;
    source.shape_option = "--shape";
    fuzz_listen();
    bool accepted =
        fuzz_was_accepted(samples_open(&source, &samples), source.path) && copy_samples(&samples);
    samples_close(&samples);
    return accepted;
}

/* Asks for as many as the header says, or else for one. */
static void read_llrs(struct fuzz_input input)
{
    struct npy array;
    fuzz_listen();
    int status = npy_parse(&(struct file){NAME, (uint8_t *)input.bytes, input.size}, "", &array);
    uint64_t count = fuzz_was_accepted(status, NAME) ? shape_count(&array.shape) : 0;
    bool fits = count > 0 && count <= input.size;
    unsigned rows = fits && array.shape.rank > 1 ? (unsigned)array.shape.lengths[0] : 1;
    count = fits ? count : 1;

    double *llrs = zeroed(count * sizeof *llrs);
    fuzz_listen();
    bool accepted = fuzz_was_accepted(llr_read_rows(NAME, rows, count / rows, llrs), NAME);
    assert_true(fits || !accepted);
    for (uint64_t i = 0; accepted && i < count; i++)
        assert_false(isnan(llrs[i]));
    free(llrs);
}

static bool read_array(struct fuzz_input input)
{
    fuzz_put_file(NAME, input);
    read_llrs(input);
    read_samples((struct samples_source){.path = NAME, .most_rank = 2});
    read_samples(
        (struct samples_source){.path = NAME, .pairing = PAIRING_IQ, .shape = {2, {0, 2}}});
    return read_samples((struct samples_source){.path = NAME, .pairing = PAIRING_REAL});
}

static void seed_raw(void)
{
    fuzz_seed_text("two samples here");
}

static bool read_raw(struct fuzz_input input)
{
    fuzz_put_file("raw.cs16", input);
    fuzz_put_file("raw.cf32", input);
    bool as_integers = read_samples((struct samples_source){.path = "raw.cs16"});
    bool as_floats = read_samples((struct samples_source){.path = "raw.cf32"});
    assert_true(as_integers || !as_floats);
    return as_integers;
}

const struct fuzz_reader fuzz_readers[] = {
    {"npy", seed_arrays, read_array, 1000},
    {"raw_samples", seed_raw, read_raw, 100},
};
const size_t fuzz_reader_count = COUNT_OF(fuzz_readers);
