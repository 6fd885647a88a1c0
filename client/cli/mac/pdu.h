/* Names what an uplink transport block holds: the subPDUs of a UL-SCH MAC PDU, by TS 38.321 6.1.2
 * and Table 6.2.1-2. Any bytes are safe. */
#ifndef CLIENT_CLI_MAC_PDU_H
#define CLIENT_CLI_MAC_PDU_H

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

/* A new JSON array with an object for each subPDU, for the key "mac". If the bytes are no valid
 * PDU, it ends with an object that has "error", and none has "fields". */
json_t *mac_pdu_describe(const uint8_t *pdu, size_t size);

/* Prints that array, after `indent` spaces: a line for each subPDU, or just the error. */
void mac_pdu_print(const json_t *subpdus, int indent);

#endif
