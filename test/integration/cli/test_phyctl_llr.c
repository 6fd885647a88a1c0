/* The LLR file formats of phyctl decode. */
#include <math.h>

#include "test/support/phyctl.h"
#include "test/support/sample_files.h"

#define DECODE "decode " MSG3_CODING " -o out --json "
#define VECTOR "'fortran_order': False, 'shape': (864,)"

enum {
    COUNT = MSG3_CODED_BITS
};

static void assert_decodes(const char *name, int scale_log2)
{
    unlink(folder_path("out"));
    phyctl(0, DECODE "--rv 0 %s", name);
    assert_file_is("out", msg3_block, MSG3_PAYLOAD_BYTES);
    assert_int_at(phyctl_json(0, 1), "scale_log2", scale_log2);
}

static void assert_refused(const char *name, const char *message)
{
    phyctl(2, DECODE "--rv 0 %s", name);
    assert_contains(phyctl_err, name);
    assert_contains(phyctl_err, message);
}

/* `elements` is the bytes of the LLR for bit 0, then those for bit 1. */
static void finish_binary(FILE *file, const char *elements, size_t size)
{
    for (unsigned bit = 0; bit < COUNT; bit++)
        fwrite(elements + (msg3_sign(bit) < 0 ? size : 0), 1, size, file);
    assert_int_equal(fclose(file), 0);
}

static void put_npy(int version, const char *type, const char *layout, const char *elements,
                    size_t size)
{
    char header[128];
    int length = snprintf(header, sizeof header, "{'descr': %s, %s, }  \n", type, layout);
    FILE *file = create_file("a.npy");
    fprintf(file, "\x93NUMPY%c%c", version, 0);
    fwrite((uint8_t[4]){(uint8_t)length}, 1, version == 1 ? 2 : 4, file);
    fputs(header, file);
    finish_binary(file, elements, size);
}

struct text {
    const char *before, *zero, *one, *after; /* the middle two with their separators */
};

static void put_llr_text(const char *name, struct text text)
{
    FILE *file = create_file(name);
    fputs(text.before, file);
    for (unsigned bit = 0; bit < COUNT; bit++)
        fputs(msg3_sign(bit) > 0 ? text.zero : text.one, file);
    fputs(text.after, file);
    assert_int_equal(fclose(file), 0);
}

static void reads_raw_integers(void **state)
{
    (void)state;
    finish_binary(create_file("a.i8"), "\x7f\x80", 1);
    assert_decodes("a.i8", 0);
    /* Read in the other byte order, these have the other signs. */
    finish_binary(create_file("A.I16"), "\xff\x7f\x01\x80", 2);
    assert_decodes("A.I16", 0);
}

static void refuses_raw_files_of_another_size(void **state)
{
    (void)state;
    put_sparse_file("b.i16", COUNT);
    assert_refused(
        "b.i16", "holds 432 LLRs, but --coded-bits is 864 (if these are 8-bit, name the file .i8)");
    put_sparse_file("b.i8", 2 * COUNT);
    assert_refused("b.i8", "name the file .i16");
    put_sparse_file("b.i16", 8 * COUNT);
    assert_refused("b.i16", "give each its own file");
    put_sparse_file("b.i16", 2 * COUNT + 1);
    assert_refused("b.i16", "1729 bytes, an odd number");
    put_sparse_file("b.i8", 0);
    assert_refused("b.i8", "holds 0 LLRs");
}

static void refuses_huge_files_unread(void **state)
{
    (void)state;
    static const char *const names[] = {"huge.i8", "huge.npy", "huge.txt"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        put_sparse_file(names[i], (off_t)1 << 36);
        assert_refused(names[i], "holds 68719476736 ");
        unlink(folder_path(names[i]));
    }
}

static void reads_numpy_types(void **state)
{
    (void)state;
    static const struct {
        const char *type, *elements;
        size_t size;
        int scale_log2;
    } cases[] = {
        {"'|i1'", "\x05\xfb", 1, 0},
        {"'<i2'", "\xff\x00\x01\xff", 2, 0},
        {"'>i2'", "\x00\xff\xff\x01", 2, 0},
        {"'<i4'", "\x00\x00\x10\x00\x00\x00\xf0\xff", 4, -12},                 /* 2^20 */
        {"'>i8'", "\0\0\0\0\0\0\0\x09\xff\xff\xff\xff\xff\xff\xff\xf7", 8, 0}, /* 9 */
        {"'<f2'", "\x00\x34\x00\xb4", 2, 10},                                  /* 0.25 */
        {"'<f2'", "\x04\x00\x04\x80", 2, 30},                                  /* 2^-22 */
        {"'<f4'", "\x00\x00\xc0\x3f\x00\x00\xc0\xbf", 4, 8},                   /* 1.5 */
        {"'>f8'", "\x3f\x50\0\0\0\0\0\0\xbf\x50\0\0\0\0\0\0", 8, 18},          /* 2^-10 */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_npy(1 + (int)i % 3, cases[i].type, VECTOR, cases[i].elements, cases[i].size);
        assert_decodes("a.npy", cases[i].scale_log2);
    }
    put_npy(1, "'|i1'", "'fortran_order': False, 'shape': (432, 2)", "\x05\xfb", 1);
    assert_decodes("a.npy", 0);
    put_npy(1, "'|i1'", "'fortran_order': True, 'shape': (864, 1)", "\x05\xfb", 1);
    assert_decodes("a.npy", 0);
}

static void reads_numpy_files_in_fortran_order(void **state)
{
    (void)state;
    int8_t cube[6][12][12], rounds[COUNT][2] = {0};
    for (unsigned bit = 0; bit < COUNT; bit++)
        cube[bit % 6][bit / 6 % 12][bit / 72] = rounds[bit][1] = (int8_t)(5 * msg3_sign(bit));
    put_npy_file("a.npy", "|i1", true, "(12, 12, 6)", cube, sizeof cube);
    assert_decodes("a.npy", 0);

    put_npy_file("a.npy", "|i1", true, "(2, 1, 864)", rounds, sizeof rounds);
    phyctl(0, DECODE "--rv 2,0 a.npy");
    assert_text_at(phyctl_json(0, 2), "status", "no-signal");
    assert_file_is("out", msg3_block, MSG3_PAYLOAD_BYTES);
}

static void refuses_unclear_numpy_files(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"'|u1'", VECTOR, "unsigned integers ('|u1')"},
        {"'|b1'", VECTOR, "type '|b1'"},
        {"'<c8'", VECTOR, "type '<c8'"},
        {"'<f16'", VECTOR, "type '<f16'"},
        {"[('llr', '|i1')]", VECTOR, "holds records"},
        {"'<i2'", VECTOR, "cut short"},
        {"'|i1'", "'shape': (432, 2)", "damaged"},
        {"'|i1'", "'fortran_order': False, 'shape': (2, 864)", "give each its own file"},
        {"'|i1'", "'fortran_order': False, 'shape': ()", "holds 1 LLR,"},
        {"'|i1'", "'fortran_order': False, 'shape': (4294967296, 4294967296)", "damaged"},
        {"'|i1'", "'fortran_order': False", "damaged"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_npy(1, cases[i][0], cases[i][1], "\x05\xfb", 1);
        assert_refused("a.npy", cases[i][2]);
    }
    put_npy(1, "'<f2'", VECTOR, "\x00\x34\x00\x7e", 2);
    assert_refused("a.npy", "element 2 is NaN");
    put_npy(4, "'|i1'", VECTOR, "\x05\xfb", 1);
    assert_refused("a.npy", "version 4");
    put_file("a.npy", "\x93NUMPY\x01\x00\x76\x00{", 11);
    assert_refused("a.npy", "damaged");
    put_text("a.npy", "1 2 3");
    assert_refused("a.npy", "not a NumPy file");
}

static void reads_text_as_tools_save_it(void **state)
{
    (void)state;
    static const struct {
        struct text text;
        int scale_log2;
    } cases[] = {
        {{"", "1 ", "-1 ", ""}, 0},
        {{"# round 0\n", "2.500000000000000000e-03\n", "-2.500000000000000000e-03\n", ""}, 17},
        {{"\xef\xbb\xbf", "+7\r\n", "-7\r\n", "\r\n"}, 0},
        {{"% MATLAB\r", "   1.5000000e+00\r", "  -1.5000000e+00 % one\r", ""}, 8},
        {{"[", "40000, ", "-40000, ", "]"}, -7},
        {{"Msg3, round 0\n\"llr\"\n", "\"3\";\t", "\"-3\";\t", "\n;;\n"}, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_llr_text("a.csv", cases[i].text);
        assert_decodes("a.csv", cases[i].scale_log2);
        assert_string_equal(phyctl_err, "");
    }
}

static void refuses_unclear_text(void **state)
{
    (void)state;
    static const struct {
        struct text text;
        const char *message;
    } cases[] = {
        {{"", "1,5\n", "-1,5\n", ""}, "write decimals with a point"},
        {{"", "7 1.5\n", "7 -1.5\n", ""}, "if one column is an index"},
        {{"0\n", "5\n", "-5\n", ""}, "if the first is a column's name"},
        {{"", "0\n", "1\n", ""}, "bits and not LLRs"},
        {{"\r\n\r\n", "0x7f ", "0x81 ", ""}, "line 3: '0x7f' is not a decimal number"},
        {{"", "5\n", "-5\n", "total\n"}, "line 865: 'total'"},
        {{"", "5\n", "nan\n", ""}, "line 3: an LLR is NaN"},
        {{"llr = ", "5 ", "-5 ", ""}, "skipped as headings"},
        {{"", ",", "-5,", ""}, "empty cells don't count"},
        {{"", "", "", ""}, "holds 0 LLRs"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        put_llr_text("a.txt", cases[i].text);
        assert_refused("a.txt", cases[i].message);
    }
    finish_binary(create_file("a.bin"), "\x05\x00\xfb\xff", 2);
    assert_refused("a.bin", "name a binary file .i8, .i16 or .npy");
}

#define START(bytes) bytes, sizeof(bytes) - 1

/* The last file is over every limit for LLRs. */
static void names_other_formats_whatever_the_file_is_called(void **state)
{
    (void)state;
    static const struct {
        const char *start;
        size_t bytes;
        const char *format, *remedy;
    } cases[] = {
        {START("MATLAB 5.0 MAT-file Platform: posix"), "is a MATLAB file", "loadmat"},
        {START("MATLAB 7.3 MAT-file, Platform: GLNXA64"), "is a MATLAB 7.3 file", "-v7"},
        {START("\x1e\0\0\0\1\0\0\0\x60\3\0\0\0\0\0\0\4\0\0\0llr\0"), "is a MATLAB file", "loadmat"},
        {START("\0\0\3\xe8\0\0\0\1\0\0\3\x60\0\0\0\0\0\0\0\2x\0"), "is a MATLAB file", "loadmat"},
        {START("\x89HDF\r\n\x1a\n"), "is an HDF5 file", "h5py"},
        {START("Octave-1-L"), "is an Octave file", "-v7"},
        {START("PK\3\4"), "is a zip archive, such as .npz", "numpy.load"},
        {START("\x1f\x8b\x08\x08"), "is compressed with gzip", "gunzip"},
        {START("BZh91AY&SY"), "is compressed with bzip2", "bunzip2"},
        {START("\x80\2cnumpy.core"), "is a Python pickle", "pickle.load"},
        {START("\x80\4\x95\x86\7\0\0\0\0\0\0"), "is a Python pickle", "pickle.load"},
    };
    static const char *const names[] = {"a.mat", "a.i16", "a.npy", "a.cs16", "long.dat"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t n = 0; n < COUNT_OF(names); n++) {
            put_file(names[n], cases[i].start, cases[i].bytes);
            assert_int_equal(
                truncate(folder_path(names[n]), n + 1 < COUNT_OF(names) ? 2048 : 1 << 24), 0);
            assert_refused(names[n], cases[i].format);
            assert_contains(phyctl_err, cases[i].remedy);
            phyctl(2, "fft %s -o out.npy", names[n]);
            assert_contains(phyctl_err, cases[i].format);
        }
        phyctl_refuses("replay a.mat", cases[i].format);
    }
    put_file("a.tar", (char[512]){'a', [257] = 'u', 's', 't', 'a', 'r'}, 512);
    assert_refused("a.tar", "is a tar archive");
    put_npy(1, "'|i1'", VECTOR, "\x05\xfb", 1);
    assert_int_equal(symlink("a.npy", folder_path("numpy.dat")), 0);
    assert_refused("numpy.dat", "is a NumPy file (name it .npy)");
}

static void reads_octave_text_unless_it_lists_more_than_llrs(void **state)
{
    (void)state;
    put_llr_text("a.mat", (struct text){"# Created by Octave 9.2.0\n# name: llr\n# type: matrix\n"
                                        "# rows: 1\n# columns: 864\n",
                                        " 5", " -5", "\n\n\n"});
    assert_decodes("a.mat", 0);
    put_llr_text("a.mat", (struct text){"# Created by Octave 9.2.0\n# name: llr\n"
                                        "# type: int16 matrix\n# ndims: 2\n 1 864\n",
                                        "  5\n", "  -5\n", "\n\n"});
    assert_refused("a.mat", "an Octave text file");
    phyctl_refuses("fft a.mat -o out.npy", "is an Octave file");
}

static void refuses_the_output_of_encode(void **state)
{
    (void)state;
    static const char *const names[] = {"coded.bits", "coded.i8", "coded.npy"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        put_file(names[i], msg3_codeword, sizeof msg3_codeword);
        assert_refused(names[i], "864 packed bits, as encode writes them");
    }
}

static void warns_of_unsigned_values(void **state)
{
    (void)state;
    put_llr_text("a.txt", (struct text){"", "20\n", "236\n", ""});
    phyctl(0, DECODE "--rv 0 a.txt");
    assert_contains(phyctl_err, "no negative LLR");
}

/* Every 64th LLR is an outlier. */
static void put_scaled(const char *name, double scale, double outlier)
{
    FILE *file = create_file(name);
    for (unsigned bit = 0; bit < COUNT; bit++)
        fprintf(file, "%g\n", msg3_sign(bit) * (bit % 64 == 0 ? outlier : scale));
    assert_int_equal(fclose(file), 0);
}

static void outliers_do_not_erase_the_rest(void **state)
{
    (void)state;
    const double outliers[] = {1e30, INFINITY};
    for (size_t i = 0; i < COUNT_OF(outliers); i++) {
        put_scaled("a.txt", 0.01, outliers[i]);
        assert_decodes("a.txt", 15);
        assert_contains(phyctl_err, "14 LLRs far above the rest saturated");
    }
}

/* Scaled each by itself, the inverted round would cancel the right one. */
static void rounds_keep_their_weights(void **state)
{
    (void)state;
    put_scaled("weak.txt", -0.125, -0.125);
    put_scaled("strong.txt", 0.5, 0.5);
    phyctl(0, DECODE "--rv 0,0 weak.txt strong.txt");
    assert_text_at(phyctl_json(0, 2), "status", "crc-failed");
    assert_file_is("out", msg3_block, MSG3_PAYLOAD_BYTES);

    put_scaled("weak.txt", 1e-6, 1e-6);
    phyctl(0, DECODE "--rv 0,0 weak.txt strong.txt");
    assert_contains(phyctl_err, "weak.txt: 864 of 864 LLRs rounded to zero");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_raw_integers),
        cmocka_unit_test(refuses_raw_files_of_another_size),
        cmocka_unit_test(refuses_huge_files_unread),
        cmocka_unit_test(reads_numpy_types),
        cmocka_unit_test(reads_numpy_files_in_fortran_order),
        cmocka_unit_test(refuses_unclear_numpy_files),
        cmocka_unit_test(reads_text_as_tools_save_it),
        cmocka_unit_test(refuses_unclear_text),
        cmocka_unit_test(names_other_formats_whatever_the_file_is_called),
        cmocka_unit_test(reads_octave_text_unless_it_lists_more_than_llrs),
        cmocka_unit_test(refuses_the_output_of_encode),
        cmocka_unit_test(warns_of_unsigned_values),
        cmocka_unit_test(outliers_do_not_erase_the_rest),
        cmocka_unit_test(rounds_keep_their_weights),
    };
    phyd = test_daemon_start(NULL);
    return cmocka_run_group_tests(tests, NULL, rig_stop_daemon);
}
