#include "client/cli/mac/pdu.h"

#include <stdbool.h>
#include <stdio.h>

#include "client/cli/fields.h"
#include "client/cli/mac/pdu_kinds.h"
#include "client/cli/report.h"

/* The first byte of a subheader, TS 38.321 6.1.2. */
enum {
    SUBHEADER_LX = 0x80,
    SUBHEADER_F = 0x40,
    SUBHEADER_LCID = 0x3f,
};

struct reader {
    const uint8_t *bytes;
    size_t at, size;
    enum mac_part part; /* of the latest subPDU */
    bool has_identity;
};

static void set_number(json_t *subpdu, const char *key, size_t value)
{
    json_object_set_new(subpdu, key, json_integer((json_int_t)value));
}

static bool refuse(json_t *subpdu, const char *why)
{
    json_object_set_new(subpdu, "error",
                        json_sprintf("not an uplink MAC PDU: the subPDU at byte %lld %s",
                                     number_at(subpdu, "offset"), why));
    return false;
}

/* A field of one or two bytes. */
static bool read_field(struct reader *reader, size_t bytes, json_t *subpdu, size_t *value)
{
    if (bytes > reader->size - reader->at)
        return refuse(subpdu, "is cut off in its subheader");
    for (*value = 0; bytes > 0; bytes--)
        *value = *value << 8 | reader->bytes[reader->at++];
    return true;
}

/* Reads the eLCID if there is one. NULL if it is refused. */
static const struct mac_kind *read_kind(struct reader *reader, uint8_t first, json_t *subpdu)
{
    unsigned lcid = first & SUBHEADER_LCID;
    set_number(subpdu, "lcid", lcid);

    const struct mac_kind *kind;
    const char *fault;
    if (first & SUBHEADER_LX) {
        json_object_set_new(subpdu, "lx", json_true());
        kind = mac_kind_of_lx_lcid(lcid);
        fault = "has a reserved bit set";
    } else if (lcid == MAC_LCID_ONE_OCTET_ELCID || lcid == MAC_LCID_TWO_OCTET_ELCID) {
        size_t elcid, octets = lcid == MAC_LCID_ONE_OCTET_ELCID ? 1 : 2;
        if (!read_field(reader, octets, subpdu, &elcid))
            return NULL;
        set_number(subpdu, "elcid", elcid);
        kind = mac_kind_of_elcid(octets, elcid);
        fault = "has a reserved eLCID";
    } else {
        kind = mac_kind_of_lcid(lcid);
        fault = "has a reserved LCID";
    }
    if (!kind)
        refuse(subpdu, fault);
    return kind;
}

static bool check_subheader(struct reader *reader, uint8_t first, const struct mac_kind *kind,
                            json_t *subpdu)
{
    if (kind->bytes == MAC_SIZE_UNKNOWN) {
        json_object_set_new(
            subpdu, "error",
            json_sprintf("perhaps not an uplink MAC PDU: the subPDU at byte %lld is "
                         "a control element whose size is not known",
                         number_at(subpdu, "offset")));
        return false;
    }
    if (first & SUBHEADER_F && kind->bytes != MAC_SIZE_IN_L)
        return refuse(subpdu, "has a reserved bit set");
    if (mac_kind_part(kind) < reader->part)
        return refuse(subpdu, "is an SDU after a control element, as only the downlink has it");
    /* 5.1.4: a UE sends its C-RNTI only if it sends no CCCH message. */
    if (mac_kind_identifies(kind) && reader->has_identity)
        return refuse(subpdu, "identifies the UE a second time");
    reader->part = mac_kind_part(kind);
    reader->has_identity |= mac_kind_identifies(kind);
    return true;
}

/* False if it is refused. */
static bool read_subpdu(struct reader *reader, json_t *subpdu)
{
    uint8_t first = reader->bytes[reader->at++];
    const struct mac_kind *kind = read_kind(reader, first, subpdu);
    json_object_set_new(subpdu, "name", json_string(kind ? kind->name : "Unknown"));
    if (!kind || !check_subheader(reader, first, kind, subpdu))
        return false;

    size_t size = (size_t)kind->bytes;
    if (kind->bytes == MAC_SIZE_IN_L &&
        !read_field(reader, first & SUBHEADER_F ? 2 : 1, subpdu, &size))
        return false;
    size_t left = reader->size - reader->at;
    if (kind->bytes == MAC_SIZE_THE_REST)
        size = left;
    set_number(subpdu, "bytes", size);
    if (size > left) {
        char why[64];
        snprintf(why, sizeof why, "overruns the block by %zu byte%s", size - left,
                 plural(size - left));
        return refuse(subpdu, why);
    }

    json_t *fields = kind->fields ? kind->fields(reader->bytes + reader->at) : NULL;
    if (kind->fields && !fields)
        return refuse(subpdu, mac_kind_part(kind) == MAC_SDU ? "holds no valid CCCH message"
                                                             : "holds no valid C-RNTI");
    if (fields)
        json_object_set_new(subpdu, "fields", fields);
    reader->at += size;
    return true;
}

json_t *mac_pdu_describe(const uint8_t *pdu, size_t size)
{
    struct reader reader = {.bytes = pdu, .size = size};
    json_t *subpdus = json_array();
    bool valid = true;
    while (valid && reader.at < size) {
        json_t *subpdu = json_object();
        if (json_array_append_new(subpdus, subpdu) != 0)
            out_of_memory();
        set_number(subpdu, "offset", reader.at);
        valid = read_subpdu(&reader, subpdu);
    }
    for (size_t i = 0; !valid && i < json_array_size(subpdus); i++)
        json_object_del(json_array_get(subpdus, i), "fields");
    return subpdus;
}

static void print_subpdu(const json_t *subpdu)
{
    printf("%sLCID %2lld", json_object_get(subpdu, "lx") ? "LX " : "", number_at(subpdu, "lcid"));
    if (json_object_get(subpdu, "elcid"))
        printf(", eLCID %lld", number_at(subpdu, "elcid"));
    printf("  %s", text_at(subpdu, "name"));
    if (json_object_get(subpdu, "bytes"))
        printf(", %lld byte%s", number_at(subpdu, "bytes"), plural(number_at(subpdu, "bytes")));
    if (json_object_get(subpdu, "fields"))
        printf(": ");
    write_json_members(stdout, json_object_get(subpdu, "fields"));
    putchar('\n');
}

void mac_pdu_print(const json_t *subpdus, int indent)
{
    const json_t *last = json_array_get(subpdus, json_array_size(subpdus) - 1);
    const char *error = json_string_value(json_object_get(last, "error"));
    if (error) {
        printf("%*s%s\n", indent, "", error);
        return;
    }
    for (size_t i = 0; i < json_array_size(subpdus); i++) {
        printf("%*s", indent, "");
        print_subpdu(json_array_get(subpdus, i));
    }
}
