#include "client/cli/mac/pdu_kinds.h"

#include <inttypes.h>

enum {
    LAST_CHANNEL_LCID = 32,
    LAST_LX_CCCH_LCID = 7,
    LOWEST_ELCID_IN_USE = 219, /* of one octet, as of Release 18 */
    LAST_C_RNTI = 0xfff2,      /* Table 7.1-1 */
    LAST_CELL_ID = 1007,
};

/* A body, most significant bit first. */
struct bits {
    const uint8_t *bytes;
    unsigned at;
};

static uint64_t take(struct bits *bits, unsigned count)
{
    uint64_t value = 0;
    for (; count > 0; count--, bits->at++)
        value = value << 1 | (bits->bytes[bits->at / 8] >> (7 - bits->at % 8) & 1);
    return value;
}

/* `bits` is a copy, so these only look. */
static bool is_c_rnti(struct bits bits)
{
    uint64_t rnti = take(&bits, 16);
    return rnti >= 1 && rnti <= LAST_C_RNTI;
}

static bool is_cell_id(struct bits bits)
{
    return take(&bits, 10) <= LAST_CELL_ID;
}

static void take_hex(json_t *fields, const char *key, struct bits *bits, unsigned count)
{
    int digits = (int)(count + 3) / 4;
    json_object_set_new(fields, key, json_sprintf("0x%0*" PRIx64, digits, take(bits, count)));
}

static void take_number(json_t *fields, const char *key, struct bits *bits, unsigned count)
{
    json_object_set_new(fields, key, json_integer((json_int_t)take(bits, count)));
}

/* `names` has an entry for each value of `count` bits, NULL for a spare one. */
static void take_name(json_t *fields, const char *key, struct bits *bits, unsigned count,
                      const char *const *names)
{
    const char *name = names[take(bits, count)];
    json_object_set_new(fields, key, json_string(name ? name : "spare"));
}

/* The RRC messages of TS 38.331 6.2.2. They have no optional fields, so that their unaligned PER
 * encoding is just their fields in order. Spare causes and bits are let through, as later releases
 * give them meanings. */

#define SHARED_CAUSES                                                                              \
    "emergency", "highPriorityAccess", "mt-Access", "mo-Signalling", "mo-Data", "mo-VoiceCall",    \
        "mo-VideoCall", "mo-SMS"

static json_t *rrc_message(const char *name)
{
    return json_pack("{s:s}", "message", name);
}

static json_t *setup_request(struct bits *bits)
{
    static const char *const causes[16] = {SHARED_CAUSES, "mps-PriorityAccess",
                                           "mcs-PriorityAccess"};
    json_t *fields = rrc_message("RRCSetupRequest");
    bool is_random = take(bits, 1);
    take_hex(fields, is_random ? "random_value" : "s_tmsi_part1", bits, 39);
    take_name(fields, "cause", bits, 4, causes);
    return fields;
}

static json_t *resume_request(const char *name, unsigned identity_bits, struct bits *bits)
{
    static const char *const causes[16] = {SHARED_CAUSES, "rna-Update", "mps-PriorityAccess",
                                           "mcs-PriorityAccess"};
    json_t *fields = rrc_message(name);
    take_hex(fields, "i_rnti", bits, identity_bits);
    take_hex(fields, "mac_i", bits, 16);
    take_name(fields, "cause", bits, 4, causes);
    return fields;
}

static json_t *reestablishment_request(struct bits *bits)
{
    static const char *const causes[4] = {"reconfigurationFailure", "handoverFailure",
                                          "otherFailure"};
    if (!is_c_rnti(*bits) || !is_cell_id((struct bits){bits->bytes, bits->at + 16}))
        return NULL;
    json_t *fields = rrc_message("RRCReestablishmentRequest");
    take_hex(fields, "c_rnti", bits, 16);
    take_number(fields, "cell_id", bits, 10);
    take_hex(fields, "mac_i", bits, 16);
    take_name(fields, "cause", bits, 2, causes);
    return fields;
}

/* UL-CCCH-Message: one bit for an extension of the class, and two for the choice within it. */
static json_t *ccch(const uint8_t *body)
{
    struct bits bits = {.bytes = body};
    switch (take(&bits, 3)) {
    case 0:
        return setup_request(&bits);
    case 1:
        return resume_request("RRCResumeRequest", 24, &bits);
    case 2:
        return reestablishment_request(&bits);
    case 3:
        return rrc_message("RRCSystemInfoRequest");
    default:
        return NULL;
    }
}

/* UL-CCCH1-Message, likewise. */
static json_t *ccch1(const uint8_t *body)
{
    struct bits bits = {.bytes = body};
    return take(&bits, 3) == 0 ? resume_request("RRCResumeRequest1", 40, &bits) : NULL;
}

/* The control elements of TS 38.321 6.1.3. */

static json_t *c_rnti(const uint8_t *body)
{
    struct bits bits = {.bytes = body};
    if (!is_c_rnti(bits))
        return NULL;
    json_t *fields = json_object();
    take_hex(fields, "c_rnti", &bits, 16);
    return fields;
}

static json_t *short_bsr(const uint8_t *body)
{
    return json_pack("{s:i, s:i}", "lcg", body[0] >> 5, "buffer_size_index", body[0] & 0x1f);
}

static json_t *single_phr(const uint8_t *body)
{
    return json_pack("{s:i, s:i}", "ph_index", body[0] & 0x3f, "pcmax_index", body[1] & 0x3f);
}

static const struct mac_kind sdu = {"SDU", MAC_SIZE_IN_L, NULL};
static const struct mac_kind other_control_element = {"Unknown", MAC_SIZE_UNKNOWN, NULL};

static const struct mac_kind by_lcid[64] = {
    [0] = {"CCCH (64 bits)", 8, ccch1},
    [35] = {"CCCH (48 bits, RedCap)", 6, ccch},
    [36] = {"CCCH (64 bits, RedCap)", 8, ccch1},
    [43] = {"Truncated Enhanced BFR (one octet Ci)", MAC_SIZE_IN_L, NULL},
    [44] = {"Timing Advance Report", 2, NULL},
    [45] = {"Truncated Sidelink BSR", MAC_SIZE_IN_L, NULL},
    [46] = {"Sidelink BSR", MAC_SIZE_IN_L, NULL},
    [48] = {"LBT Failure (four octets)", 4, NULL},
    [49] = {"LBT Failure (one octet)", 1, NULL},
    [50] = {"BFR (one octet Ci)", MAC_SIZE_IN_L, NULL},
    [51] = {"Truncated BFR (one octet Ci)", MAC_SIZE_IN_L, NULL},
    [52] = {"CCCH (48 bits)", 6, ccch},
    [53] = {"Recommended Bit Rate Query", 2, NULL},
    [54] = {"Multiple Entry PHR (four octets Ci)", MAC_SIZE_IN_L, NULL},
    [55] = {"Configured Grant Confirmation", 0, NULL},
    [56] = {"Multiple Entry PHR (one octet Ci)", MAC_SIZE_IN_L, NULL},
    [57] = {"Single Entry PHR", 2, single_phr},
    [58] = {"C-RNTI", 2, c_rnti},
    [59] = {"Short Truncated BSR", 1, short_bsr},
    [60] = {"Long Truncated BSR", MAC_SIZE_IN_L, NULL},
    [61] = {"Short BSR", 1, short_bsr},
    [62] = {"Long BSR", MAC_SIZE_IN_L, NULL},
    [63] = {"Padding", MAC_SIZE_THE_REST, NULL},
};

/* The reports of buffers, power and beam failure, and the confirmations of grants. */
static const struct mac_kind by_one_octet_elcid[256] = {
    [227] = {"Refined Long BSR", MAC_SIZE_IN_L, NULL},
    [228] = {"Delay Status Report", MAC_SIZE_IN_L, NULL},
    [229] = {"Enhanced Multiple Entry PHR for multiple TRP (four octets Ci)", MAC_SIZE_IN_L, NULL},
    [230] = {"Enhanced Multiple Entry PHR for multiple TRP (one octet Ci)", MAC_SIZE_IN_L, NULL},
    [231] = {"Enhanced Single Entry PHR for multiple TRP", 3, NULL},
    [232] = {"Enhanced Multiple Entry PHR (four octets Ci)", MAC_SIZE_IN_L, NULL},
    [233] = {"Enhanced Multiple Entry PHR (one octet Ci)", MAC_SIZE_IN_L, NULL},
    [234] = {"Enhanced Single Entry PHR", MAC_SIZE_IN_L, NULL},
    [235] = {"Enhanced BFR (one octet Ci)", MAC_SIZE_IN_L, NULL},
    [236] = {"Enhanced BFR (four octets Ci)", MAC_SIZE_IN_L, NULL},
    [237] = {"Truncated Enhanced BFR (four octets Ci)", MAC_SIZE_IN_L, NULL},
    [245] = {"Extended Short Truncated BSR", 2, NULL},
    [246] = {"Extended Long Truncated BSR", MAC_SIZE_IN_L, NULL},
    [247] = {"Extended Short BSR", 2, NULL},
    [248] = {"Extended Long BSR", MAC_SIZE_IN_L, NULL},
    [249] = {"Extended Pre-emptive BSR", MAC_SIZE_IN_L, NULL},
    [250] = {"BFR (four octets Ci)", MAC_SIZE_IN_L, NULL},
    [251] = {"Truncated BFR (four octets Ci)", MAC_SIZE_IN_L, NULL},
    [252] = {"Multiple Entry Configured Grant Confirmation", 4, NULL},
    [253] = {"Sidelink Configured Grant Confirmation", 1, NULL},
    [255] = {"Pre-emptive BSR", MAC_SIZE_IN_L, NULL},
};

static bool is_ccch(const struct mac_kind *kind)
{
    return kind->fields == ccch || kind->fields == ccch1;
}

enum mac_part mac_kind_part(const struct mac_kind *kind)
{
    if (kind == &sdu || is_ccch(kind))
        return MAC_SDU;
    return kind->bytes == MAC_SIZE_THE_REST ? MAC_PADDING : MAC_CONTROL_ELEMENT;
}

bool mac_kind_identifies(const struct mac_kind *kind)
{
    return is_ccch(kind) || kind->fields == c_rnti;
}

const struct mac_kind *mac_kind_of_lcid(unsigned lcid)
{
    if (lcid >= 1 && lcid <= LAST_CHANNEL_LCID)
        return &sdu;
    return by_lcid[lcid].name ? &by_lcid[lcid] : NULL;
}

/* The pairs differ only in the features that the UE announces. */
const struct mac_kind *mac_kind_of_lx_lcid(unsigned lcid)
{
    return lcid > LAST_LX_CCCH_LCID ? NULL : &by_lcid[lcid % 2 ? 0 : 52];
}

const struct mac_kind *mac_kind_of_elcid(unsigned octets, unsigned elcid)
{
    if (octets == 2)
        return &sdu;
    if (elcid < LOWEST_ELCID_IN_USE)
        return NULL;
    return by_one_octet_elcid[elcid].name ? &by_one_octet_elcid[elcid] : &other_control_element;
}
