/* The wrong library for an OAI, parameters that disagree, and what the libraries show a loader. */
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "test/support/oai_plugin.h"

#define BUILD_FROM_HEADERS                                                                         \
    "-Doai_source=DIR for this very OAI, and use --loader.ldpc.shlibversion _phydlocal"

enum {
    BLOCKS = 3
};

static struct oai_block blocks[BLOCKS];

static int make_blocks(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (unsigned i = 0; i < BLOCKS; i++)
        blocks[i] = oai_random_block(&random, oai_two_segments);
    oai_log_clear();
    return 0;
}

static int free_blocks(void **state)
{
    (void)state;
    for (unsigned i = 0; i < BLOCKS; i++)
        oai_block_free(&blocks[i]);
    return 0;
}

struct attempt {
    const struct oai_plugin *plugin;
    struct oai_call call;
};

static int32_t call_plugin(const struct oai_plugin *plugin, const struct oai_call *call)
{
    return (call->decodes ? plugin->decoder : plugin->encoder)(call->slot);
}

static void make_attempt(void *argument)
{
    const struct attempt *attempt = argument;
    call_plugin(attempt->plugin, &attempt->call);
}

/* Ends the call. ASan watches the bytes around its memory. */
static void expect_stop(const struct oai_plugin *plugin, struct oai_call call, const char *advice)
{
    oai_expect_stop(make_attempt, &(struct attempt){plugin, call}, advice);
    oai_call_end(&call);
}

/* That the other direction has the library's layout must not count for this one. */
static void expect_stop_at_once(enum oai_layout library, struct oai_call call, const char *advice)
{
    struct oai_plugin plugin = oai_start(library, OAI_NO_SOCKET, OAI_SMALL);
    assert_int_equal((call.decodes ? oai_encode : oai_decode)(&plugin, &blocks[BLOCKS - 1], 1), 0);
    expect_stop(&plugin, call, advice);
    oai_stop(&plugin);
}

/* One that has seen all there is to see of the layout. Every block has just passed. */
static struct oai_plugin start_proven(enum oai_layout layout)
{
    struct oai_plugin plugin = oai_start(layout, OAI_NO_SOCKET, OAI_SMALL);
    assert_int_equal(oai_decode(&plugin, blocks, BLOCKS), 0);
    assert_int_equal(oai_encode(&plugin, blocks, BLOCKS), 0);
    for (unsigned i = 0; i < BLOCKS; i++)
        assert_int_equal(oai_verdict(&blocks[i]), OAI_ACK);
    oai_log_clear();
    return plugin;
}

static void the_other_years_library_names_the_right_one(void **state)
{
    (void)state;
    for (enum oai_layout layout = OAI_2025; layout <= OAI_2026_LARGE_TIMER; layout++) {
        enum oai_layout library = layout == OAI_2025 ? OAI_2026_LARGE_TIMER : OAI_2025;
        const char *advice =
            layout == OAI_2025
                ? "v2.4.0 or 2025.w20 to 2026.w11 use --loader.ldpc.shlibversion _phyd;"
                : BUILD_FROM_HEADERS " (or _phyd2026, if";
        for (unsigned count = 1; count <= 2; count++) {
            expect_stop_at_once(library, oai_decode_call(layout, blocks, count), advice);
            expect_stop_at_once(library, oai_encode_call(layout, blocks, count), advice);
        }
    }
}

/* Up to 2025.w19 a segment had `output` at 8 and `c` at 16. */
static void an_early_2025_encode_is_refused(void **state)
{
    (void)state;
    struct oai_call call = oai_encode_call(OAI_2025, blocks, 1);
    OAI_PUT(call.segments, 8, void *, blocks[0].coded);
    OAI_PUT(call.segments, 16, void *, blocks[0].sent);
    expect_stop_at_once(OAI_2025, call, "earlier than 2025.w20");
}

/* Each has the library, and then OAI. The last is one from headers, in another OAI than its own. */
static void a_stride_that_one_block_hides_stops_the_softmodem(void **state)
{
    (void)state;
    static const enum oai_layout cases[][2] = {
        {OAI_2026_SMALL_TIMER, OAI_2026_MORE_RESULTS},
        {OAI_2026_SMALL_TIMER, OAI_2026_FOUR_TIMERS},
        {OAI_2026_SMALL_TIMER, OAI_STAND_IN_FLAT},
        {OAI_2025, OAI_STAND_IN_NESTED},
        {OAI_STAND_IN_NESTED, OAI_2025},
    };
    uint64_t random = 1;
    struct phyd_ldpc one_segment = oai_two_segments;
    one_segment.tbs = 1032;
    struct oai_block slot[16]; /* so that no wrong stride leads past the end */
    for (unsigned i = 0; i < COUNT_OF(slot); i++)
        slot[i] = oai_random_block(&random, one_segment);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct oai_plugin plugin = oai_start(cases[i][0], OAI_NO_SOCKET, OAI_SMALL);
        plugin.layout = cases[i][1];
        assert_int_equal(oai_decode(&plugin, slot, 1), 0);
        assert_int_equal(oai_verdict(slot), OAI_ACK);
        expect_stop(&plugin, oai_decode_call(plugin.layout, slot, COUNT_OF(slot)),
                    BUILD_FROM_HEADERS);
        if (!oai_shapes[plugin.layout].is_flat)
            expect_stop(&plugin, oai_decode_call(plugin.layout, blocks, BLOCKS),
                        "block 1 of 3, with A 4032");
        oai_stop(&plugin);
    }
    for (unsigned i = 0; i < COUNT_OF(slot); i++)
        oai_block_free(&slot[i]);
}

/* With the stand-in's small timers, another block's segment lies where the second should. */
static void a_wrong_stride_of_segments_encodes_nothing(void **state)
{
    (void)state;
    static const enum oai_layout cases[][2] = {{OAI_2026_SMALL_TIMER, OAI_STAND_IN_FLAT},
                                               {OAI_2026_SMALL_TIMER, OAI_2026_FOUR_TIMERS},
                                               {OAI_2025, OAI_STAND_IN_NESTED}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct oai_call call = oai_encode_call(cases[i][1], blocks, BLOCKS);
        OAI_PUT(call.slot, 8, int32_t, 1);
        expect_stop_at_once(cases[i][0], call, BUILD_FROM_HEADERS);
    }
}

static void a_library_from_older_headers_follows_no_pointer_of_a_flat_block(void **state)
{
    (void)state;
    expect_stop_at_once(OAI_STAND_IN_NESTED, oai_decode_call(OAI_2026_SMALL_TIMER, blocks, 1),
                        BUILD_FROM_HEADERS);
}

/* Returns the call with that fault, after which some block can't be marked as failed. */
static struct oai_call unfailable_call(enum oai_layout layout, bool decodes, unsigned fault)
{
    struct oai_call call = (decodes ? oai_decode_call : oai_encode_call)(layout, blocks, BLOCKS);
    bool is_flat = oai_shapes[layout].is_flat;
    uint8_t *last = call.heads + (BLOCKS - 1) * call.head_bytes;
    if (fault == 0)
        memset(call.slot, 0x55, call.slot_bytes);
    else if (fault == 1)
        OAI_PUT(call.slot, 8, int32_t, -1);
    else if (fault == 2)
        OAI_PUT(call.slot, decodes || is_flat ? 24 : 56, void *, NULL);
    else if (fault == 3) /* the count of good segments, or the output */
        OAI_PUT(last, decodes ? 8 : 56, void *, NULL);
    else if (fault == 4 && decodes && !is_flat) /* the segments, with their flags */
        OAI_PUT(last, 64, void *, NULL);
    else /* C, or G */
        OAI_PUT(last, decodes ? 56 : 12, int32_t, -2);
    return call;
}

static void a_block_that_cant_be_failed_stops_the_softmodem(void **state)
{
    (void)state;
    for (enum oai_layout layout = 0; layout < OAI_LAYOUTS; layout++) {
        struct oai_plugin plugin = start_proven(layout);
        for (unsigned i = 0; i < 2 * 6; i++)
            expect_stop(&plugin, unfailable_call(layout, i % 2, i / 2), BUILD_FROM_HEADERS);
        expect_stop(&plugin, (struct oai_call){.decodes = true}, BUILD_FROM_HEADERS);
        oai_stop(&plugin);
    }
}

static void call_function(void *address)
{
    void (*function)(void);
    memcpy(&function, &address, sizeof function);
    function();
}

static void expect_function_to_stop(void *library, const char *name, const char *advice)
{
    void *address;
    oai_find(library, name, &address);
    oai_expect_stop(call_function, address, advice);
}

static void the_2023_library_ends_a_later_oai(void **state)
{
    (void)state;
    expect_function_to_stop(oai_open_library("_phyd2023"), "nrLDPC_coding_init",
                            "2026.w11 use --loader.ldpc.shlibversion _phyd; for a later OAI");
}

static void the_later_libraries_end_a_2023_oai(void **state)
{
    (void)state;
    for (enum oai_layout layout = 0; layout < OAI_LAYOUTS; layout++) {
        void *library = oai_open_library(oai_shapes[layout].version);
        expect_function_to_stop(library, "nrLDPC_initcall", "shlibversion _phyd2023");
        expect_function_to_stop(library, "nrLDPC_decod", "shlibversion _phyd2023");
        expect_function_to_stop(library, "nrLDPC_encod", "shlibversion _phyd2023");
    }
}

/* Returns what the plugin must say of it, or NULL after the last fault. */
static const char *spoil(struct oai_block *block, unsigned fault)
{
    switch (fault) {
    case 0:
        block->filler_bits++;
        return "that size has C 2, K 2080, Z 208, F 28";
    case 1:
        block->lifting = 104;
        block->block_bits = 22 * block->lifting;
        return "that size has C 1";
    case 2:
        block->coding.rv = 4;
        return "rv must";
    case 3:
        block->coding.coded_bits--;
        return "coded_bits must";
    case 4:
        block->coding.qm = 0;
        return "qm must";
    case 5:
        block->coding.layers = 0;
        return "layers must";
    case 6:
        block->lifting = 17;
        return "that size has C 2";
    case 7:
        block->count = block->block_bits = block->lifting = 0;
        return "that size has C 1";
    default:
        return NULL;
    }
}

/* Zeros would reach the receiver as a good block of zeros. */
static void expect_output_to_fail(const struct oai_plugin *plugin, struct oai_block *block)
{
    oai_receive_output(block);
    oai_mark_new_data(block);
    assert_int_equal(oai_decode(plugin, block, 1), 0);
    assert_int_equal(oai_verdict(block), OAI_NACK);
    oai_mark_new_data(block);
    oai_receive_clean(block);
}

/* The gNB acknowledges a block whose count equals C, and the slot before has left it so. */
static void expect_one_failure(const struct oai_plugin *plugin, unsigned bad)
{
    blocks[bad].passed_count = blocks[bad].count;
    assert_int_equal(oai_decode(plugin, blocks, BLOCKS), 0);
    assert_int_equal(oai_encode(plugin, blocks, BLOCKS), -1);
    assert_int_not_equal(blocks[bad].passed_count, blocks[bad].count);
    assert_true(blocks[bad].count == 0 ||
                (oai_verdict(&blocks[bad]) == OAI_NACK && blocks[bad].data[0] == OAI_POISON));
    for (unsigned i = 0; i < BLOCKS; i++) {
        if (i == bad)
            continue;
        assert_int_equal(oai_verdict(&blocks[i]), OAI_ACK);
        uint8_t *codeword = oai_codeword(&blocks[i]);
        assert_memory_equal(blocks[i].coded, codeword, divide_up(oai_two_segments.coded_bits, 8));
        free(codeword);
    }
}

static void a_block_whose_numbers_disagree_fails_alone(void **state)
{
    (void)state;
    for (unsigned i = 0;; i++) {
        unsigned fault = i / OAI_LAYOUTS, bad = (i + fault) % BLOCKS;
        struct oai_block spoilt = blocks[bad];
        if (!spoil(&spoilt, fault))
            break;
        struct oai_plugin plugin = start_proven(i % OAI_LAYOUTS);
        struct oai_block good = blocks[bad];
        const char *problem = spoil(&blocks[bad], fault);
        expect_one_failure(&plugin, bad);
        blocks[bad] = good;
        expect_output_to_fail(&plugin, &blocks[bad]);
        assert_int_equal(oai_log_count("[PHYD]"), 1);
        assert_int_equal(oai_log_number("1023.19: can't decode block "), bad + 1);
        assert_int_equal(oai_log_count(problem), 1);
        oai_stop(&plugin);
    }
}

static void segments_that_disagree_fail_their_block(void **state)
{
    (void)state;
    static const struct {
        bool is_flat;
        size_t offset; /* in the second segment, or if flat in the block */
        size_t zeroed_bytes;
        const char *problem;
    } cases[] = {
        {false, 0, 4, "a segment's E is not its share of G"},
        {false, 8, 8, "not back to back"},
        {false, 24, 8, "a buffer is NULL"},
        {false, 32, 8, "a buffer is NULL"},
        {true, 76, 4, "a segment's E is not its share of G"},
        {true, 80, 8, "a buffer is NULL"},
        {true, 88, 8, "a buffer is NULL"},
    };
    for (size_t n = 0; n < OAI_LAYOUTS * COUNT_OF(cases); n++) {
        size_t i = n / OAI_LAYOUTS;
        enum oai_layout layout = n % OAI_LAYOUTS;
        if (oai_shapes[layout].is_flat != cases[i].is_flat)
            continue;
        struct oai_plugin plugin = start_proven(layout);
        struct oai_call call = oai_decode_call(layout, blocks, 2);
        uint8_t *part = cases[i].is_flat ? call.heads : call.segments + call.segment_bytes;
        memset(part + cases[i].offset, 0, cases[i].zeroed_bytes);
        assert_int_equal(call_plugin(&plugin, &call), 0);
        oai_call_end(&call);
        assert_int_equal(oai_verdict(&blocks[0]), OAI_NACK);
        assert_int_equal(oai_verdict(&blocks[1]), OAI_ACK);
        assert_int_equal(oai_log_count(cases[i].problem), 1);
        oai_stop_with(&plugin, 0, 2 * BLOCKS + 1, 0);
    }
}

/* After a shutdown, as with the fallback off and no daemon, nothing does the work. */
static void a_block_that_nothing_codes_fails_at_either_end(void **state)
{
    (void)state;
    struct oai_plugin receiver = start_proven(OAI_2025);
    for (enum oai_layout layout = 0; layout < OAI_LAYOUTS; layout++) {
        struct oai_plugin plugin = start_proven(layout);
        oai_stop(&plugin);
        assert_int_equal(oai_decode(&plugin, blocks, BLOCKS), 0);
        assert_int_equal(oai_encode(&plugin, blocks, BLOCKS), -1);
        for (unsigned i = 0; i < BLOCKS; i++) {
            assert_int_equal(oai_verdict(&blocks[i]), OAI_NACK);
            expect_output_to_fail(&receiver, &blocks[i]);
        }
    }
    oai_stop(&receiver);
}

/* `names` has a space on each side of each name. A sanitizer's own start with two underscores. */
static void check_exports(const Elf64_Sym *symbols, size_t count, const char *strings,
                          const char *names)
{
    size_t length = 1;
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
        char name[256];
        snprintf(name, sizeof name, " %s ", strings + symbol->st_name);
        if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ||
            strstr(name, " __"))
            continue;
        assert_contains(names, name);
        length += strlen(name) - 1;
    }
    assert_int_equal(length, strlen(names));
}

static void check_needs(const Elf64_Dyn *entry, const char *strings)
{
    for (; entry->d_tag != DT_NULL; entry++) {
        const char *name = entry->d_tag == DT_NEEDED ? strings + entry->d_un.d_val : NULL;
        if (name && !strstr(name, "ld-linux") && !strstr(name, "san.so"))
            assert_string_equal(name, "libc.so.6");
    }
}

static void check_library(const char *name, const char *exports)
{
    char *path = test_program(name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    assert_return_code(fd, errno);
    size_t bytes = (size_t)lseek(fd, 0, SEEK_END);
    char *file = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    assert_true(file != MAP_FAILED);

    const Elf64_Ehdr *header = (void *)file;
    const Elf64_Shdr *sections = (void *)(file + header->e_shoff);
    unsigned checked = 0;
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
        const void *content = file + section->sh_offset;
        const char *strings = file + sections[section->sh_link].sh_offset;
        if (section->sh_type == SHT_DYNSYM)
            check_exports(content, section->sh_size / sizeof(Elf64_Sym), strings, exports);
        if (section->sh_type == SHT_DYNAMIC)
            check_needs(content, strings);
        checked += section->sh_type == SHT_DYNSYM || section->sh_type == SHT_DYNAMIC;
    }
    assert_int_equal(checked, 2);
    munmap(file, bytes);
}

#define EVERY_LIBRARYS_NAMES                                                                       \
    " nrLDPC_coding_init nrLDPC_coding_shutdown nrLDPC_coding_decoder nrLDPC_coding_encoder"       \
    " nrLDPC_initcall nrLDPC_decod nrLDPC_encod "

static void they_export_only_oais_names_and_need_only_libc(void **state)
{
    (void)state;
    check_library("libldpc_phyd.so",
                  EVERY_LIBRARYS_NAMES "LDPCinit LDPCshutdown LDPCdecoder LDPCencoder ");
    check_library("libldpc_phyd2026.so", EVERY_LIBRARYS_NAMES);
    check_library("libldpc_stand_in_flat.so", EVERY_LIBRARYS_NAMES);
    check_library("libldpc_phyd2023.so", EVERY_LIBRARYS_NAMES "ldpc_autoinit ");
}

#define MISUSE_TEST(test) cmocka_unit_test_setup_teardown(test, make_blocks, free_blocks)

int main(void)
{
    const struct CMUnitTest tests[] = {
        MISUSE_TEST(the_later_libraries_end_a_2023_oai),
        MISUSE_TEST(the_2023_library_ends_a_later_oai),
        MISUSE_TEST(the_other_years_library_names_the_right_one),
        MISUSE_TEST(an_early_2025_encode_is_refused),
        MISUSE_TEST(a_stride_that_one_block_hides_stops_the_softmodem),
        MISUSE_TEST(a_wrong_stride_of_segments_encodes_nothing),
        MISUSE_TEST(a_library_from_older_headers_follows_no_pointer_of_a_flat_block),
        MISUSE_TEST(a_block_that_cant_be_failed_stops_the_softmodem),
        MISUSE_TEST(a_block_whose_numbers_disagree_fails_alone),
        MISUSE_TEST(segments_that_disagree_fail_their_block),
        MISUSE_TEST(a_block_that_nothing_codes_fails_at_either_end),
        MISUSE_TEST(they_export_only_oais_names_and_need_only_libc),
    };
    oai_configure(OAI_NO_SOCKET, "");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
