/* Uplink transport blocks as a file that Wireshark dissects as MAC-NR, with its preferences as
 * installed. */
#ifndef CLIENT_CLI_MAC_PCAP_H
#define CLIENT_CLI_MAC_PCAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pcap_block {
    const uint8_t *payload;
    size_t size;
    uint64_t realtime_ns; /* since 1970; 0 if unknown */
    uint16_t rnti;        /* 0 if unknown */
    bool has_slot;
    uint16_t frame, slot;
};

/* The file, in memory. All zeros is an empty one. */
struct pcap {
    uint8_t *bytes;
    size_t size, capacity;
    unsigned blocks;
};

/* Gives it its header unless it has one, as even a file with no blocks must. */
void pcap_start(struct pcap *pcap);

void pcap_add(struct pcap *pcap, const struct pcap_block *block);

void pcap_free(struct pcap *pcap);

#endif
