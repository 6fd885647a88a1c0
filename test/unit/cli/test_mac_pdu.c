/* The names of MAC subPDUs. */
#include <stdio.h>

#include "client/cli/file.h"
#include "client/cli/mac/pdu.h"
#include "kernels/awgn/awgn.h"
#include "test/support/check.h"

/* `expected` is JSON with ' for ". */
static void assert_described(const void *pdu, size_t size, const char *expected)
{
    json_t *subpdus = mac_pdu_describe(pdu, size);
    char *text = json_dumps(subpdus, JSON_COMPACT);
    for (char *quote = text; (quote = strchr(quote, '"'));)
        *quote = '\'';
    assert_string_equal(text, expected);
    free(text);
    json_decref(subpdus);
}

#define assert_pdu(literal, expected) assert_described(literal, sizeof(literal) - 1, expected)

static void a_real_msg3_is_named(void **state)
{
    (void)state;
    char path[4096];
    snprintf(path, sizeof path, "%s/oai/msg3.payload", getenv("PHYD_TEST_DATA"));
    struct file file;
    assert_int_equal(file_read(path, 1024, &file), 0);
    assert_described(file.bytes, file.size,
                     "[{'offset':0,'lcid':4,'name':'SDU','bytes':29},"
                     "{'offset':31,'lcid':57,'name':'Single Entry PHR','bytes':2,"
                     "'fields':{'ph_index':63,'pcmax_index':49}},"
                     "{'offset':34,'lcid':59,'name':'Short Truncated BSR','bytes':1,"
                     "'fields':{'lcg':1,'buffer_size_index':4}}]");
    free(file.bytes);
}

static void rrc_requests_give_identity_and_cause(void **state)
{
    (void)state;
    assert_pdu("\x34\x10\x00\x00\x00\x00\x26\x3f\x00",
               "[{'offset':0,'lcid':52,'name':'CCCH (48 bits)','bytes':6,'fields':{'message':"
               "'RRCSetupRequest','random_value':'0x0000000001','cause':'mo-Signalling'}},"
               "{'offset':7,'lcid':63,'name':'Padding','bytes':1}]");
    assert_pdu("\x23\x0f\xff\xff\xff\xff\xfe",
               "[{'offset':0,'lcid':35,'name':'CCCH (48 bits, RedCap)','bytes':6,'fields':{"
               "'message':'RRCSetupRequest','s_tmsi_part1':'0x7fffffffff','cause':'spare'}}]");
    assert_pdu("\x81\x00\x00\x00\x00\x00\x20\x00\x50",
               "[{'offset':0,'lcid':1,'lx':true,'name':'CCCH (64 bits)','bytes':8,'fields':{"
               "'message':'RRCResumeRequest1','i_rnti':'0x0000000001','mac_i':'0x0002',"
               "'cause':'rna-Update'}}]");
}

static void extended_ids_are_followed(void **state)
{
    (void)state;
    assert_pdu("\x61\x01\x02\x00\x01\xaa\x22\xf7\x01\x02\x22\xfa\x01\x00\x37",
               "[{'offset':0,'lcid':33,'elcid':258,'name':'SDU','bytes':1},"
               "{'offset':6,'lcid':34,'elcid':247,'name':'Extended Short BSR','bytes':2},"
               "{'offset':10,'lcid':34,'elcid':250,'name':'BFR (four octets Ci)','bytes':1},"
               "{'offset':14,'lcid':55,'name':'Configured Grant Confirmation','bytes':0}]");
}

#define SETUP_REQUEST "\x34\x10\x00\x00\x00\x00\x26"

static void assert_refused(const void *pdu, size_t size, const char *why)
{
    json_t *subpdus = mac_pdu_describe(pdu, size);
    const json_t *last = json_array_get(subpdus, json_array_size(subpdus) - 1);
    const char *error = json_string_value(json_object_get(last, "error"));
    if (!error || !strstr(error, why))
        fail_msg("the error should have '%s', but is '%s'", why, error ? error : "");
    for (size_t i = 0; i < json_array_size(subpdus); i++)
        assert_null(json_object_get(json_array_get(subpdus, i), "fields"));
    json_decref(subpdus);
}

#define assert_no_pdu(literal, why) assert_refused(literal, sizeof(literal) - 1, why)

static void a_broken_pdu_says_why_and_names_nobody(void **state)
{
    (void)state;
    assert_pdu("", "[]");
    assert_pdu("\x3a\x12", "[{'offset':0,'lcid':58,'name':'C-RNTI','bytes':2,'error':'not an "
                           "uplink MAC PDU: the subPDU at byte 0 overruns the block by 1 byte'}]");
    assert_no_pdu(SETUP_REQUEST "\x02\x66\x00", "at byte 7 overruns the block by 101 bytes");
    assert_no_pdu(SETUP_REQUEST "\x41\x01", "is cut off in its subheader");
    assert_no_pdu(SETUP_REQUEST "\x2f\x3f", "has a reserved LCID");
    assert_no_pdu(SETUP_REQUEST "\x22\x07\x3f", "has a reserved eLCID");
    assert_no_pdu(SETUP_REQUEST "\x22\xfe\x3f", "size is not known");
    assert_no_pdu(SETUP_REQUEST "\x7f", "has a reserved bit set");
    assert_no_pdu(SETUP_REQUEST "\xbf", "has a reserved bit set");
    assert_no_pdu("\x74\x10\x00\x00\x00\x00\x26", "has a reserved bit set");
    assert_no_pdu("\x3d\x01" SETUP_REQUEST, "is an SDU after a control element");
    assert_no_pdu("\x3a\x46\x01\x01\x01\xaa", "is an SDU after a control element");
    assert_no_pdu(SETUP_REQUEST SETUP_REQUEST, "a second time");
    assert_no_pdu(SETUP_REQUEST "\x3a\x46\x01", "a second time");
    assert_no_pdu("\x3a\x00\x00", "no valid");
    assert_no_pdu("\x3a\xff\xff", "no valid");
    assert_no_pdu("\x34\x80\x00\x00\x00\x00\x00", "no valid");
    assert_no_pdu("\x34\x40\x00\x3f\xf8\x00\x00", "no valid"); /* cell 1023 */
}

static void padding_may_hold_anything(void **state)
{
    (void)state;
    assert_pdu("\x3a\x46\x01\x3f" SETUP_REQUEST "\xff",
               "[{'offset':0,'lcid':58,'name':'C-RNTI','bytes':2,'fields':{'c_rnti':'0x4601'}},"
               "{'offset':3,'lcid':63,'name':'Padding','bytes':8}]");
}

static unsigned count_named_of_random(size_t size, unsigned blocks)
{
    uint64_t random = size;
    unsigned named = 0;
    for (unsigned i = 0; i < blocks; i++) {
        uint8_t pdu[80];
        awgn_random_bytes(&random, pdu, size);
        json_t *subpdus = mac_pdu_describe(pdu, size);
        for (size_t n = 0; n < json_array_size(subpdus); n++) {
            const json_t *fields = json_object_get(json_array_get(subpdus, n), "fields");
            named += json_object_get(fields, "message") || json_object_get(fields, "c_rnti");
        }
        json_decref(subpdus);
    }
    return named;
}

/* Where a CCCH message fills the block, only its first 9 to 11 bits can be wrong: of 56 bits, six
 * subheaders in 256 and half of the messages are right. */
static void random_blocks_seldom_name_anybody(void **state)
{
    (void)state;
    assert_in_range(count_named_of_random(7, 20000), 0, 280);
    assert_in_range(count_named_of_random(9, 20000), 0, 90);
    static const size_t sizes[] = {8, 11, 16, 36, 80};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_in_range(count_named_of_random(sizes[i], 20000), 0, 10);
}

static size_t number(const json_t *subpdu, const char *key)
{
    return (size_t)json_integer_value(json_object_get(subpdu, key));
}

/* Each PDU is alone in its allocation, for AddressSanitizer. */
static void any_bytes_are_accounted_for(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (int round = 0; round < 20000; round++) {
        size_t size = 1 + awgn_random(&random) % 40;
        uint8_t *pdu = zeroed(size);
        awgn_random_bytes(&random, pdu, size);
        for (size_t i = 0; i < size && round % 2; i++)
            pdu[i] &= i % 2 ? 0x03 : 0x3f;

        json_t *subpdus = mac_pdu_describe(pdu, size);
        size_t count = json_array_size(subpdus);
        assert_in_range(count, 1, size);
        assert_int_equal(number(json_array_get(subpdus, 0), "offset"), 0);
        for (size_t i = 0; i < count; i++) {
            const json_t *subpdu = json_array_get(subpdus, i);
            assert_non_null(json_string_value(json_object_get(subpdu, "name")));
            if (json_object_get(subpdu, "error")) {
                assert_int_equal(i, count - 1);
                continue;
            }
            size_t end = i + 1 < count ? number(json_array_get(subpdus, i + 1), "offset") : size;
            assert_in_range(end - number(subpdu, "offset") - number(subpdu, "bytes"), 1, 5);
        }
        json_decref(subpdus);
        free(pdu);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_real_msg3_is_named),
        cmocka_unit_test(rrc_requests_give_identity_and_cause),
        cmocka_unit_test(extended_ids_are_followed),
        cmocka_unit_test(a_broken_pdu_says_why_and_names_nobody),
        cmocka_unit_test(padding_may_hold_anything),
        cmocka_unit_test(random_blocks_seldom_name_anybody),
        cmocka_unit_test(any_bytes_are_accounted_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
