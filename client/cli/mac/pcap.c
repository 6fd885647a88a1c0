/* A classic pcap file, big-endian, of Wireshark's "upper PDU" link type, in which each packet names
 * its dissector. That of MAC-NR needs a direction and an RNTI from its caller. Of its callers, the
 * one for UDP is off until the user enables it, and Wireshark 4.0 has no mac-nr-framed. That leaves
 * the dissector of Catapult DCT2000 logs, which takes a PDU from a comment line. */
#include "client/cli/mac/pcap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/clock.h"

#define MAGIC_FOR_NANOSECONDS UINT32_C(0xa1b23c4d)

enum {
    LINKTYPE_WIRESHARK_UPPER_PDU = 252,
    MOST_PACKET_BYTES = 256 * 1024, /* Wireshark refuses a file with a larger one */
};

enum {
    UPPER_TAG_END = 0,
    UPPER_TAG_DISSECTOR = 12,
};

/* As a DCT2000 log numbers them. */
enum {
    DIRECTION_UPLINK = 0,
    RNTI_TYPE_C = 5,
};

static void put_number(FILE *stream, unsigned bytes, uint64_t value)
{
    while (bytes-- > 0)
        fputc((uint8_t)(value >> 8 * bytes), stream);
}

void pcap_start(struct pcap *pcap)
{
    FILE *stream = memory_file_open(&pcap->file);
    put_number(stream, 4, MAGIC_FOR_NANOSECONDS);
    put_number(stream, 2, 2); /* version 2.4 */
    put_number(stream, 2, 4);
    put_number(stream, 8, 0); /* reserved */
    put_number(stream, 4, MOST_PACKET_BYTES);
    put_number(stream, 4, LINKTYPE_WIRESHARK_UPPER_PDU);
}

static void put_string(FILE *stream, const char *text)
{
    fwrite(text, 1, strlen(text) + 1, stream);
}

static void put_upper_pdu_tags(FILE *packet)
{
    static const char dissector[8] = "dct2000"; /* padded to a multiple of four */
    put_number(packet, 2, UPPER_TAG_DISSECTOR);
    put_number(packet, 2, sizeof dissector);
    fwrite(dissector, 1, sizeof dissector, packet);
    put_number(packet, 2, UPPER_TAG_END);
    put_number(packet, 2, 0);
}

/* Wireshark's Source column shows the first two fields as "context.port", here "frame.slot". */
static void put_dct2000_header(FILE *packet, const struct pcap_block *block)
{
    char context[16] = "unknown";
    if (block->has_slot)
        snprintf(context, sizeof context, "%u", block->frame);
    put_string(packet, context);
    put_number(packet, 1, block->has_slot ? block->slot : 0);
    put_string(packet, "0.0000");  /* a time, which must have four decimals */
    put_string(packet, "comment"); /* the protocol */
    put_string(packet, "");        /* its variant */
    put_string(packet, "");        /* its extra header */
    put_number(packet, 2, 0);      /* a direction and an encapsulation, unused in a comment */
}

static void put_comment(FILE *packet, const struct pcap_block *block)
{
    fprintf(packet,
            "L1_App: NRMAC PDU: direction=%d rntiType=%d rnti=%u ueid=0 SN=%u  SFN=%u length=%zu $",
            DIRECTION_UPLINK, RNTI_TYPE_C, block->rnti, block->has_slot ? block->slot : 0,
            block->has_slot ? block->frame : 0, block->size);
    for (size_t i = 0; i < block->size; i++)
        fprintf(packet, "%02x", block->payload[i]);
}

void pcap_add(struct pcap *pcap, const struct pcap_block *block)
{
    struct memory_file packet;
    put_upper_pdu_tags(memory_file_open(&packet));
    put_dct2000_header(packet.stream, block);
    put_comment(packet.stream, block);
    memory_file_close(&packet);

    size_t kept = packet.size < MOST_PACKET_BYTES ? packet.size : MOST_PACKET_BYTES;
    FILE *stream = pcap->file.stream;
    put_number(stream, 4, block->realtime_ns / NS_PER_SECOND);
    put_number(stream, 4, block->realtime_ns % NS_PER_SECOND);
    put_number(stream, 4, kept);
    put_number(stream, 4, packet.size);
    fwrite(packet.bytes, 1, kept, stream);
    pcap->blocks++;
    free(packet.bytes);
}
