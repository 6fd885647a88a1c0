/* phyctl convolve: files, shapes, types and refusals. test_convolve has the arithmetic. */
#include <math.h>

#include "test/support/phyctl.h"
#include "test/support/sample_files.h"

/* An array's type in a file, its type in C, its shape and its numbers. */
#define PUT(name, code, type, shape, ...)                                                          \
    put_npy_file(name, code, false, shape, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))
#define EXPECT(code, type, shape, ...)                                                             \
    expect_output(code, shape, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

static void expect_output(const char *code, const char *shape, const void *data, size_t bytes)
{
    void *found = get_array("out.npy", code, shape, bytes);
    assert_memory_equal(found, data, bytes);
    free(found);
}

static void modes_ranks_and_batches(void **state)
{
    (void)state;
    PUT("row.npy", "<i4", int32_t, "(3,)", 1, 2, 3);
    PUT("rows.npy", "<i4", int32_t, "(2, 3)", 1, 2, 3, 4, 5, 6);
    PUT("tap.npy", "<i4", int32_t, "(2,)", 1, 10);
    PUT("taps.npy", "<i4", int32_t, "(2, 2)", 1, 10, 0, -1);

    phyctl(0, "convolve row.npy tap.npy -o out.npy");
    assert_contains(phyctl_out, "Running on the daemon");
    EXPECT("<i4", int32_t, "(3,)", 12, 23, 30);
    phyctl(0, NO_DAEMON "convolve --expand row.npy tap.npy -o out.npy");
    assert_contains(phyctl_out, "Running in this process");
    EXPECT("<i4", int32_t, "(4,)", 1, 12, 23, 30);
    phyctl(0, "convolve --causal rows.npy tap.npy -o out.npy");
    EXPECT("<i4", int32_t, "(2, 3)", 1, 12, 23, 4, 45, 56);
    phyctl(0, "convolve --real --causal row.npy taps.npy -o out.npy");
    EXPECT("<i4", int32_t, "(2, 3)", 1, 12, 23, 0, -1, -2);
    phyctl(0, "convolve --real --causal --rank 1 rows.npy taps.npy -o out.npy");
    EXPECT("<i4", int32_t, "(2, 3)", 1, 12, 23, 0, -4, -5);

    phyctl(0, "convolve --real --expand rows.npy taps.npy -o out.npy --json");
    EXPECT("<i4", int32_t, "(3, 4)", 1, 12, 23, 30, 4, 44, 54, 57, 0, -4, -5, -6);
    json_t *report = phyctl_json(0, 1);
    assert_int_at(report, "rank", 2);
    assert_text_at(report, "type", "int32");
    assert_text_at(report, "backend", phyd_backend_name(test_backend()));
    assert_contains(phyctl_out, "\"shape\": [3, 4]");
    assert_string_equal(phyctl_err, "");
}

static void a_column_that_is_taken_as_a_batch_is_pointed_out(void **state)
{
    (void)state;
    PUT("column.npy", "<i4", int32_t, "(3, 1)", 1, 2, 3);
    PUT("tap.npy", "<i4", int32_t, "(2,)", 1, 10);
    phyctl(0, "convolve column.npy tap.npy -o out.npy");
    assert_contains(phyctl_err, "column.npy has shape (3, 1), which is 3 signals of length 1");
    phyctl(0, "convolve tap.npy column.npy -o out.npy");
    assert_contains(phyctl_err, "which is 3 filters of length 1");
    phyctl(0, "convolve --rank 1 tap.npy column.npy -o out.npy");
    assert_string_equal(phyctl_err, "");
    phyctl(0, "convolve column.npy column.npy -o out.npy");
    assert_string_equal(phyctl_err, "");
    EXPECT("<i4", int32_t, "(3, 1)", 4, 10, 12);
}

/* Every type, byte order and axis order of [[1, 2, 3], [4, 5, 6]], and its own type out. */
static void a_signal_keeps_its_type_however_it_is_stored(void **state)
{
    (void)state;
#define CASE(code, type, ...)                                                                      \
    {                                                                                              \
        code, sizeof(type), (type[]){__VA_ARGS__}, 1                                               \
    }
    const struct {
        const char *code;
        size_t number_bytes;
        const void *numbers;
        size_t element_numbers;
    } cases[] = {
        CASE("|i1", int8_t, 1, 2, 3, 4, 5, -128),
        CASE("|u1", uint8_t, 1, 2, 3, 4, 5, 255),
        CASE("<i2", int16_t, 1, 2, 3, 4, 5, -300),
        CASE("<u2", uint16_t, 1, 2, 3, 4, 5, 65535),
        CASE("<i4", int32_t, 1, 2, 3, 4, 5, INT32_MIN),
        CASE("<u4", uint32_t, 1, 2, 3, 4, 5, UINT32_MAX),
        CASE("<i8", int64_t, 1, 2, 3, 4, 5, 1 - (INT64_C(1) << 53)),
        CASE("<u8", uint64_t, 1, 2, 3, 4, 5, UINT64_C(3) << 62),
        CASE("<f4", float, 1, 2, 3, 4, 5, 0.1F),
        CASE("<f8", double, 1, 2, 3, 4, 5, 1e200),
        {"<c8", sizeof(float), (float[]){1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, 0.1F}, 2},
        {"<c16", sizeof(double), (double[]){1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, 0.1}, 2},
    };
    PUT("one.npy", "<f8", double, "(1,)", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t size = cases[i].number_bytes, element = size * cases[i].element_numbers;
        put_npy_file("in.npy", cases[i].code, false, "(2, 3)", cases[i].numbers, 6 * element);
        phyctl(0, "convolve in.npy one.npy -o out.npy");
        expect_output(cases[i].code, "(2, 3)", cases[i].numbers, 6 * element);

        uint8_t turned[6 * 2 * sizeof(double)];
        for (size_t at = 0; at < 6 * element; at++) {
            size_t index = at / element, place = index % 3 * 2 + index / 3;
            turned[place * element + (at % element ^ (size - 1))] =
                ((const uint8_t *)cases[i].numbers)[at];
        }
        char code[8];
        snprintf(code, sizeof code, ">%s", cases[i].code + 1);
        put_npy_file("in.npy", code, true, "(2, 3)", turned, 6 * element);
        phyctl(0, "convolve in.npy one.npy -o out.npy");
        expect_output(cases[i].code, "(2, 3)", cases[i].numbers, 6 * element);
    }

    PUT("in.npy", "<f2", uint16_t, "(2,)", 0x3c00, 0xc100);
    phyctl(0, "convolve in.npy one.npy -o out.npy");
    EXPECT("<f4", float, "(2,)", 1, -2.5F);
}

static void the_output_type_can_be_chosen(void **state)
{
    (void)state;
    PUT("image.npy", "|u1", uint8_t, "(1, 4)", 0, 200, 200, 0);
    PUT("slope.npy", "<f8", double, "(1, 3)", 1.5, 0, -1.5);
    phyctl(0, "convolve image.npy slope.npy -o out.npy --json");
    EXPECT("|u1", uint8_t, "(1, 4)", 255, 255, 0, 0);
    assert_int_at(phyctl_json(0, 1), "clipped_samples", 4);
    assert_contains(phyctl_err, "4 of 4 samples were clipped to uint8");
    phyctl(0, "convolve image.npy slope.npy --type int16 -o out.npy");
    EXPECT("<i2", int16_t, "(1, 4)", 300, 300, -300, -300);
    phyctl(0, "convolve image.npy slope.npy --type float64 --gain 0.1 -o out.npy");
    EXPECT("<f8", double, "(1, 4)", 30, 30, -30, -30);
}

static void i_and_q_come_and_go_in_every_form(void **state)
{
    (void)state;
    static const int16_t samples[] = {1, 2, 3, 4}, turned[] = {-2, 1, -4, 3};
    put_file("in.cs16", samples, sizeof samples);
    put_file("in.cf32", (float[]){1, 2, 3, 4}, 4 * sizeof(float));
    put_npy_file("iq.npy", "<i2", false, "(2, 2)", samples, sizeof samples);
    PUT("j.npy", "<c16", double, "(1,)", 0, 1);

    phyctl(0, "convolve in.cf32 j.npy -o out.cs16");
    assert_file_is("out.cs16", turned, sizeof turned);
    phyctl(0, "convolve --iq iq.npy j.npy -o out.cf32");
    assert_file_is("out.cf32", (float[]){-2, 1, -4, 3}, 4 * sizeof(float));
    phyctl(0, "convolve --shape 2,-1 in.cs16 j.npy -o out.npy");
    EXPECT("<c8", float, "(2, 1)", -2, 1, -4, 3);
    phyctl(0, "convolve --real iq.npy j.npy -o out.npy");
    EXPECT("<c16", double, "(2, 2)", 0, 1, 0, 2, 0, 3, 0, 4);

    PUT("taps.npy", "<f4", float, "(1, 2)", 0, 1);
    PUT("iq.npy", "<f2", uint16_t, "(1, 2)", 0x3c00, 0xc100);
    phyctl(0, "convolve --iq iq.npy taps.npy -o out.npy");
    EXPECT("<c8", float, "(1,)", 2.5F, 1);
    PUT("iq.npy", "<f8", double, "(1, 2)", 0.1, 1e200);
    phyctl(0, "convolve --iq iq.npy taps.npy -o out.npy");
    EXPECT("<c16", double, "(1,)", -1e200, 0.1);
    PUT("iq.npy", "<i4", int32_t, "(2, 2)", 1, 2, 3, INT32_MAX);
    phyctl(0, "convolve --iq iq.npy taps.npy -o out.npy");
    EXPECT("<c16", double, "(2,)", -2, 1, -INT32_MAX, 3);
}

static void bad_input_is_refused_and_nothing_is_lost(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a.npy", "the filter is missing"},
        {"a.npy b.npy c.npy", "c.npy is a third input"},
        {"a.npy kept.npy", "would overwrite the input"},
        {"a.npy absent.npy", "can't open absent.npy"},
        {"--expand --causal a.npy a.npy", "contradict"},
        {"--rank 4 a.npy a.npy", "--rank is '4'"},
        {"--rank 1 a.npy b.npy", "a.npy has shape (2, 1) and b.npy has (3, 1), but at rank 1"},
        {"four.npy four.npy", "at most 3 axes can be convolved"},
        {"five.npy a.npy", "at most 4 axes"},
        {"a.npy empty.npy", "it must hold 1 to"},
        {"a.npy nan.npy", "nan.npy: sample 1 is infinite or not a number"},
        {"a.npy a.npy", "overflows float32"},
        {"bool.npy a.npy", "type '|b1'"},
        {"pairs.npy a.npy", "add --iq"},
        {"--iq a.npy a.npy", "--iq needs a last axis of 2"},
        {"a.npy pairs.npy", "add --iq"},
        {"a.npy floats.npy", "add --iq"},
        {"floats.npy a.npy", "add --iq"},
        {"--type half a.npy a.npy", "--type is 'half'"},
        {"--type complex64 a.npy a.npy", "the result is real"},
        {"a.npy a.npy -o out.cs16", "the signal and the filter are real"},
        {"a.npy long.cs16", "at most 2^20 taps"},
        {"huge.cs16 a.npy", "more than the limit"},
        {"--rank 1 --shape -1,1 long.cs16 many.npy", "limit of 2^26 samples"},
    };
    PUT("a.npy", "<f4", float, "(2, 1)", 1, 1e30F);
    PUT("b.npy", "<f4", float, "(3, 1)", 1, 2, 3);
    PUT("four.npy", "<f4", float, "(1, 1, 1, 1)", 1);
    PUT("five.npy", "<f4", float, "(1, 1, 1, 1, 1)", 1);
    PUT("nan.npy", "<f8", double, "(2,)", 1, NAN);
    PUT("bool.npy", "|b1", uint8_t, "(1,)", 1);
    PUT("floats.npy", "<f4", float, "(1, 2)", 1, 2);
    PUT("pairs.npy", "<i2", int16_t, "(1, 2)", 1, 2);
    put_npy_file("empty.npy", "<f4", false, "(0,)", "", 0);
    put_npy_file("many.npy", "|u1", false, "(64, 1, 1)", (uint8_t[64]){0}, 64);
    put_sparse_file("long.cs16", 4 * (PHYD_MAX_CONVOLVE_TAPS + 1));
    put_sparse_file("huge.cs16", INT64_C(1) << 40);
    put_text("kept.npy", "kept");
    phyctl_refuses_each("convolve -o kept.npy", cases, COUNT_OF(cases));
    phyctl(3, "convolve --socket absent.sock b.npy b.npy -o kept.npy");
    assert_file_is("kept.npy", "kept", 4);
}

int main(void)
{
    phyd = test_daemon_start(NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(modes_ranks_and_batches),
        cmocka_unit_test(a_column_that_is_taken_as_a_batch_is_pointed_out),
        cmocka_unit_test(a_signal_keeps_its_type_however_it_is_stored),
        cmocka_unit_test(the_output_type_can_be_chosen),
        cmocka_unit_test(i_and_q_come_and_go_in_every_form),
        cmocka_unit_test(bad_input_is_refused_and_nothing_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
