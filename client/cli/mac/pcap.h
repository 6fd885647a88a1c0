/* Uplink transport blocks as a file that Wireshark dissects as MAC-NR, with its preferences as
 * installed. */
#ifndef CLIENT_CLI_MAC_PCAP_H
#define CLIENT_CLI_MAC_PCAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "client/cli/file.h"

struct pcap_block {
    const uint8_t *payload;
    size_t size;
    uint64_t realtime_ns; /* since 1970; 0 if unknown */
    uint16_t rnti;        /* 0 if unknown */
    bool has_slot;
    uint16_t frame, slot;
};

/* The file, in memory. */
struct pcap {
    struct memory_file file;
    unsigned blocks;
};

/* Gives it its header. To end it, call memory_file_close() and free the bytes. */
void pcap_start(struct pcap *pcap);

void pcap_add(struct pcap *pcap, const struct pcap_block *block);

#endif
