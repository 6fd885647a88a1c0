/* Runs the real phyctl in the folder of the daemon `phyd`, with PHYD_SOCKET naming that daemon.
 * File names here are relative to that folder. Whatever goes wrong fails the test. */
#ifndef TEST_SUPPORT_PHYCTL_H
#define TEST_SUPPORT_PHYCTL_H

#include "test/support/rig.h"

/* The first block of encode-examples.txt, with rv 0. */
#define MSG3_CODING "--tbs 56 --bg 2 --qm 2 --layers 1 --coded-bits 864"
enum {
    MSG3_PAYLOAD_BYTES = 7,
    MSG3_BLOCK_BYTES = 9,
    MSG3_CODED_BITS = 864,
};
extern const uint8_t msg3_block[MSG3_BLOCK_BYTES]; /* the payload, then its CRC16 */
extern const uint8_t msg3_codeword[MSG3_CODED_BITS / 8];

/* 1 for a coded bit of 0, and -1 for 1. */
int msg3_sign(unsigned bit);

/* What the latest run printed. */
extern char *phyctl_out;
extern char *phyctl_err;

/* Runs phyctl with the arguments, split at spaces, and requires this exit status. Leading
 * NAME=VALUE words go to its environment. */
__attribute__((format(printf, 2, 3))) void phyctl(int status, const char *format, ...);

/* The same in two steps. */
__attribute__((format(printf, 1, 2))) pid_t phyctl_start(const char *format, ...);
void phyctl_finish(pid_t pid, int status);

/* Requires that the latest run printed `lines` JSON objects and nothing else. Returns one of them,
 * which lasts until the next call. */
json_t *phyctl_json(unsigned line, unsigned lines);

/* Of one of the sentences of a replay's "advice". */
void assert_advises(const json_t *report, const char *part);

/* The full path, which lasts until the next call. */
const char *folder_path(const char *name);
void put_file(const char *name, const void *bytes, size_t size);
void put_text(const char *name, const char *text);
/* A symbolic link to a path that is relative to the test's own working directory. */
void put_link(const char *name, const char *target);
/* Takes no space, whatever its size. */
void put_sparse_file(const char *name, off_t size);
/* With a zero byte after it; the caller frees it. */
char *get_file(const char *name, size_t *size);
void assert_file_is(const char *name, const void *bytes, size_t size);
bool file_exists(const char *name);

#endif
