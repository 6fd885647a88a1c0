/* The pcap file and our names for MAC subPDUs, with Wireshark's tshark as the judge of both. */
#include <stdio.h>
#include <unistd.h>

#include "client/cli/mac/pcap.h"
#include "client/cli/mac/pdu.h"
#include "kernels/awgn/awgn.h"
#include "test/support/check.h"
#include "test/support/daemon.h"

enum {
    RANDOM_PDUS = 200,
    MOST_PDU_BYTES = 2048,
    LINE_BYTES = 1024,
};

struct pdu {
    uint8_t bytes[MOST_PDU_BYTES];
    size_t size;
};

static uint8_t *append(struct pdu *pdu, uint8_t first, size_t count, uint64_t *random)
{
    uint8_t *rest = &pdu->bytes[pdu->size + 1];
    pdu->bytes[pdu->size] = first;
    awgn_random_bytes(random, rest, count);
    pdu->size += 1 + count;
    return rest;
}

/* A CCCH message or SDUs, then control elements, then padding: all of Release 15, which every
 * Wireshark knows. */
static void make_random_pdu(struct pdu *pdu, uint64_t *random)
{
    pdu->size = 0;
    uint64_t choice = awgn_random(random);
    if (choice % 3 == 0) {
        uint8_t *body = append(pdu, 52, 6, random);
        body[0] = (body[0] & 0x1f) | (awgn_random(random) % 3) << 5;
        body[2] &= 0xef; /* keeps a cell id in its range */
    } else if (choice % 3 == 1) {
        append(pdu, 0, 8, random)[0] &= 0x1f;
    } else {
        uint8_t size = 1 + awgn_random(random) % 255;
        append(pdu, 20, 1 + size, random)[0] = size;
        memcpy(append(pdu, 0x40 | 32, 2 + 0x123, random), "\x01\x23", 2);
    }
    static const uint8_t fixed[][2] = {{53, 2}, {55, 0}, {57, 2}, {58, 2}, {61, 1}, {59, 1}};
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (awgn_random(random) % 2 && (fixed[i][0] != 58 || choice % 3 == 2))
            append(pdu, fixed[i][0], fixed[i][1], random);
    if (awgn_random(random) % 2)
        memcpy(append(pdu, 62, 3, random), "\x02\x01", 2);
    if (awgn_random(random) % 2)
        append(pdu, 63, awgn_random(random) % 9, random);
}

static struct pcap_block block_of(const struct pdu *pdu, unsigned index)
{
    return (struct pcap_block){.payload = pdu->bytes,
                               .size = pdu->size,
                               .realtime_ns = UINT64_C(1700000000123456789) + index,
                               .rnti = index % 4 ? 0x4600 + index : 0,
                               .has_slot = index % 3,
                               .frame = 1023 - index,
                               .slot = index % 20};
}

__attribute__((format(printf, 2, 3))) static void assert_shown(const char *dissection,
                                                               const char *format, ...)
{
    char text[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!strcasestr(dissection, text))
        fail_msg("tshark does not show '%s':\n%s", text, dissection);
}

static void assert_field_shown(const char *dissection, const char *key, const json_t *value)
{
    const char *text = json_string_value(value);
    int integer = (int)json_integer_value(value);
    if (strcmp(key, "message") == 0)
        assert_shown(dissection, "c1: %s (", text);
    else if (strcmp(key, "cause") == 0)
        assert_shown(dissection, "Cause: %s", text);
    else if (strcmp(key, "c_rnti") == 0 &&
             strstr(dissection, "(C-RNTI=") == strchr(dissection, '('))
        assert_shown(dissection, "(C-RNTI=%lu)", strtoul(text, NULL, 16));
    else if (strcmp(key, "c_rnti") == 0)
        assert_shown(dissection, "c-RNTI: %lu\n", strtoul(text, NULL, 16));
    else if (strcmp(key, "cell_id") == 0)
        assert_shown(dissection, "physCellId: %d\n", integer);
    else if (strcmp(key, "lcg") == 0)
        assert_shown(dissection, "LCG: %d\n", integer);
    else if (text)
        assert_shown(dissection, "decimal value %llu]", strtoull(text, NULL, 16));
    else
        assert_shown(dissection, " (%d)\n", integer);
}

static void assert_dissected(const char *dissection, const struct pcap_block *block)
{
    assert_null(strstr(dissection, "Malformed"));
    assert_shown(dissection, "Direction: Uplink");
    assert_shown(dissection, "1700000000.%09u", (unsigned)(block->realtime_ns % 1000000000));
    if (block->rnti)
        assert_shown(dissection, "RNTI: 0x%04x", block->rnti);
    if (block->has_slot)
        assert_shown(dissection, "context=%u.%u ", block->frame, block->slot);
    else
        assert_shown(dissection, "context=unknown");

    json_t *subpdus = mac_pdu_describe(block->payload, block->size);
    const char *line = dissection;
    for (size_t i = 0; i < json_array_size(subpdus); i++) {
        const json_t *subpdu = json_array_get(subpdus, i);
        assert_null(json_object_get(subpdu, "error"));
        line = strstr(line + 1, "Subheader: ");
        assert_non_null(line);
        assert_int_equal(strtoul(strstr(strstr(line, "= LCID: "), "(0x") + 1, NULL, 16),
                         json_integer_value(json_object_get(subpdu, "lcid")));
        json_t *fields = json_object_get(subpdu, "fields");
        for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at))
            assert_field_shown(line, json_object_iter_key(at), json_object_iter_value(at));
    }
    assert_null(strstr(line + 1, "Subheader: "));
    json_decref(subpdus);
}

/* tshark's whole dissection, with no user's preferences. */
static char *dissect(struct pcap *pcap)
{
    char folder[] = "/tmp/phyd-pcap-XXXXXX", path[64], command[256];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/msg3.pcap", folder);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(pcap->file.bytes, pcap->file.size, 1, file), 1);
    assert_int_equal(fclose(file), 0);

    snprintf(command, sizeof command, "WIRESHARK_CONFIG_DIR=%s tshark -n -V -r %s 2>/dev/null",
             folder, path);
    FILE *output = popen(command, "r"); // NOLINT(cert-env33-c): the command is ours
    assert_non_null(output);
    char *text = NULL;
    bool printed = getdelim(&text, &(size_t){0}, '\0', output) > 0;
    int status = pclose(output);
    unlink(path);
    rmdir(folder);
    assert_int_equal(status, 0);
    assert_true(printed);
    return text;
}

static void wireshark_reads_the_pcap_as_we_do(void **state)
{
    (void)state;
    static struct pdu pdus[RANDOM_PDUS];
    struct pcap pcap = {0};
    pcap_start(&pcap);
    uint64_t random = 2;
    for (unsigned i = 0; i < RANDOM_PDUS; i++) {
        make_random_pdu(&pdus[i], &random);
        struct pcap_block block = block_of(&pdus[i], i);
        pcap_add(&pcap, &block);
    }
    memory_file_close(&pcap.file);
    char *text = dissect(&pcap);
    free(pcap.file.bytes);

    char *dissection = text;
    for (unsigned i = 0; i < RANDOM_PDUS; i++) {
        char *end = strstr(dissection, "\n\nFrame ");
        assert_int_equal(end == NULL, i + 1 == RANDOM_PDUS);
        if (end)
            end[1] = '\0';
        struct pcap_block block = block_of(&pdus[i], i);
        assert_dissected(dissection, &block);
        if (end)
            dissection = end + 2;
    }
    free(text);
}

int main(void)
{
    if (system("command -v tshark >/dev/null") != 0) { // NOLINT(cert-env33-c): a fixed command
        puts("tshark is not installed (apt-get install tshark)");
        return TEST_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wireshark_reads_the_pcap_as_we_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
