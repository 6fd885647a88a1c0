/* What the logical channel IDs of UL-SCH stand for: TS 38.321 Tables 6.2.1-2 to 6.2.1-2c. */
#ifndef CLIENT_CLI_MAC_PDU_KINDS_H
#define CLIENT_CLI_MAC_PDU_KINDS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    MAC_LCID_TWO_OCTET_ELCID = 33,
    MAC_LCID_ONE_OCTET_ELCID = 34,
};

enum {
    MAC_SIZE_IN_L = -1, /* the subheader's L field gives it */
    MAC_SIZE_THE_REST = -2,
    MAC_SIZE_UNKNOWN = -3,
};

/* In the order in which an uplink PDU has them. */
enum mac_part {
    MAC_SDU,
    MAC_CONTROL_ELEMENT,
    MAC_PADDING,
};

struct mac_kind {
    const char *name;
    int bytes; /* after the subheader, or a MAC_SIZE_ */
    /* A new object of strings and integers, read from a body of fixed size; or NULL if no UE sends
     * that body. The function may be NULL. */
    json_t *(*fields)(const uint8_t *body);
};

enum mac_part mac_kind_part(const struct mac_kind *kind);

/* Whether it says who sent the PDU: a CCCH message or a C-RNTI. */
bool mac_kind_identifies(const struct mac_kind *kind);

/* Each takes any codepoint that fits its field, and gives NULL for a reserved one. */
const struct mac_kind *mac_kind_of_lcid(unsigned lcid);
const struct mac_kind *mac_kind_of_lx_lcid(unsigned lcid);
const struct mac_kind *mac_kind_of_elcid(unsigned octets, unsigned elcid);

#endif
