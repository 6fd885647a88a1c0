/* The smaller of phyctl's readers: LLRs as text and as bare integers, curves of error rates, and
 * MAC PDUs. */
#include <math.h>

#include "client/cli/bler/plot.h"
#include "client/cli/llr/llr.h"
#include "client/cli/llr/quantize.h"
#include "client/cli/mac/pdu.h"
#include "client/cli/report.h"
#include "test/fuzz/fuzz.h"

/* LLRs. The input's first byte is their count, less one. */

enum {
    MAX_LLRS = 256
};

static void seed_text(void)
{
    fuzz_seed_text("\x03"
                   "1 -2\n3 -4\n");
    fuzz_seed_text(
        "\x05\xef\xbb\xbfllr;name\r\n[-1.5e-3, \"2.25\"; +inf] # note\r1e300\t-0 .5 % x");
}

static void seed_raw(void)
{
    fuzz_seed_text("\x01\x7f\x80\x01\xff");
    fuzz_seed_text("\x03\x7f\x80\x01\xff");
}

static void check_quantized(const double *llrs, uint32_t count)
{
    int16_t result[MAX_LLRS];
    struct quantize_loss loss = quantize(llrs, count, quantize_exponent(llrs, count, 1), result);
    unsigned zeroed_count = 0, signal_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        assert_false(isnan(llrs[i]));
        assert_true(result[i] == 0 || (result[i] < 0) == (llrs[i] < 0));
        zeroed_count += result[i] == 0 && llrs[i] != 0;
        signal_count += llrs[i] != 0;
    }
    assert_int_equal(loss.zeroed, zeroed_count);
    assert_true(2 * zeroed_count <= signal_count);
}

static void check_as_text(const double *llrs, uint32_t count)
{
    FILE *file = fopen("again.txt", "w");
    for (uint32_t i = 0; i < count; i++)
        fprintf(file, "%.17g\n", llrs[i]);
    fclose(file);
    double again[MAX_LLRS];
    assert_int_equal(llr_read_text("again.txt", count, again), STATUS_OK);
    assert_memory_equal(again, llrs, count * sizeof *llrs);
}

static bool read_llrs(struct fuzz_input input, const char *name)
{
    uint8_t last;
    fuzz_take(&input, &last, sizeof last);
    uint32_t count = last + 1U;
    double *llrs = zeroed(count * sizeof *llrs);
    fuzz_put_file(name, input);
    fuzz_listen();
    bool accepted = fuzz_was_accepted(llr_read(name, count, llrs), name);
    if (accepted) {
        assert_true(count <= input.size);
        check_quantized(llrs, count);
        check_as_text(llrs, count);
    }
    free(llrs);
    return accepted;
}

static bool read_text(struct fuzz_input input)
{
    return read_llrs(input, "llrs.txt");
}

static bool read_raw(struct fuzz_input input)
{
    bool as_bytes = read_llrs(input, "llrs.i8");
    bool as_pairs = read_llrs(input, "llrs.i16");
    assert_false(as_bytes && as_pairs);
    return as_bytes || as_pairs;
}

/* Curves */

#define POINT(db, errors) "{\"esn0_db\":" #db ",\"blocks\":1000,\"errors\":" #errors "}"
#define CURVE(title, label, points)                                                                \
    "{\"title\":\"" title "\",\"label\":\"" label "\",\"points\":[" points "]}\n"

static void seed_curves(void)
{
    fuzz_seed_text(CURVE("a", "x", POINT(0, 5)));
    fuzz_seed_text(CURVE("a <&> \\u00e9", "x", POINT(-6.5, 900) "," POINT(-5, 3) "," POINT(4, 0))
                       CURVE("b", "y", POINT(1e1, 1000) "," POINT(10.25, 1)));
}

/* Only elements may open, and no number may have run away. */
static void check_picture(const char *name)
{
    struct file file;
    assert_int_equal(file_read(name, 16 << 20, &file), STATUS_OK);
    const char *text = file_text(&file);
    assert_non_null(text);
    assert_non_null(strstr(text, "</svg>"));
    for (const char *at = text; *at;) {
        at += strcspn(at, "<>");
        if (!*at)
            break;
        size_t length = 1 + strcspn(at + 1, "<>");
        assert_true(at[0] == '<' && at[length] == '>');
        assert_null(memmem(at, length, "nan", 3));
        assert_null(memmem(at, length, "inf", 3));
        at += length + 1;
    }
    free(file.bytes);
}

static bool read_curves(struct fuzz_input input)
{
    static struct bler_curves curves;
    memset(curves.at, 0, curves.count * sizeof *curves.at);
    curves.count = 0;
    fuzz_put_file("curves.json", input);
    fuzz_listen();
    if (!fuzz_was_accepted(bler_curves_read(&curves, "curves.json"), "curves.json"))
        return false;
    fuzz_listen();
    int status = bler_plot(&curves, "plot.svg");
    fuzz_stop_listening();
    if (status == STATUS_OK)
        check_picture("plot.svg");
    return true;
}

/* MAC PDUs */

static void seed_pdus(void)
{
    fuzz_seed_text("\x34\x10\x20\x30\x40\x50\x66");
    fuzz_seed_text("\x01\x02\xaa\xbb\x3a\x46\x01\x3d\x21\x39\x20\x30\x3f\x01\x01");
}

static size_t size_at(const json_t *subpdu, const char *key)
{
    return (size_t)json_integer_value(json_object_get(subpdu, key));
}

/* Unless the last has an error, the subPDUs tile the block, each behind a subheader. */
static bool check_tiling(const json_t *subpdus, size_t pdu_bytes)
{
    enum {
        MAX_SUBHEADER_BYTES = 5
    };
    size_t count = json_array_size(subpdus);
    assert_int_equal(count == 0, pdu_bytes == 0);
    for (size_t i = 0; i < count; i++) {
        const json_t *subpdu = json_array_get(subpdus, i);
        if (i + 1 == count && json_object_get(subpdu, "error"))
            return false;
        size_t end = i + 1 < count ? size_at(json_array_get(subpdus, i + 1), "offset") : pdu_bytes;
        assert_in_range(end - size_at(subpdu, "offset") - size_at(subpdu, "bytes"), 1,
                        MAX_SUBHEADER_BYTES);
    }
    return true;
}

static bool read_pdu(struct fuzz_input input)
{
    json_t *subpdus = mac_pdu_describe(input.bytes, input.size);
    bool whole = check_tiling(subpdus, input.size);
    fuzz_listen();
    mac_pdu_print(subpdus, 2);
    size_t lines = occurrences(fuzz_stop_listening().out, "\n");
    assert_int_equal(lines, whole ? json_array_size(subpdus) : 1);
    json_decref(subpdus);
    return whole;
}

const struct fuzz_reader fuzz_readers[] = {
    {"text_llrs", seed_text, read_text, 1000},
    {"raw_llrs", seed_raw, read_raw, 200},
    {"curves", seed_curves, read_curves, 500},
    {"mac_pdu", seed_pdus, read_pdu, 1000},
};
const size_t fuzz_reader_count = COUNT_OF(fuzz_readers);
