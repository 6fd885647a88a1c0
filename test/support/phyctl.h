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

/* A start for the arguments, with which phyctl finds no daemon. */
#define NO_DAEMON "PHYD_SOCKET=absent.sock "

/* What the latest run printed. */
extern char *phyctl_out;
extern char *phyctl_err;

/* Runs phyctl with the arguments, split at spaces, and requires this exit status. Leading
 * NAME=VALUE words go to its environment. */
__attribute__((format(printf, 2, 3))) void phyctl(int status, const char *format, ...);

/* The same for bad usage or input, and requires this text in its complaint. */
void phyctl_refuses(const char *arguments, const char *complaint);
/* That for a table of both, with `start` before each row's arguments. */
void phyctl_refuses_each(const char *start, const char *const cases[][2], size_t count);

/* The first in two steps. */
__attribute__((format(printf, 1, 2))) pid_t phyctl_start(const char *format, ...);
void phyctl_finish(pid_t pid, int status);

/* Requires that the latest run printed `lines` JSON objects and nothing else. Returns one of them,
 * which lasts until the next call. */
json_t *phyctl_json(unsigned line, unsigned lines);

/* The full path, which lasts until the next call. */
const char *folder_path(const char *name);
void make_folder(const char *name);
/* For writing. The caller closes it. */
FILE *create_file(const char *name);
void put_file(const char *name, const void *bytes, size_t size);
void put_text(const char *name, const char *text);
/* The int8 LLRs of a Msg3's codeword, with no noise. */
void put_clean_llrs(const char *name, const uint8_t *codeword);
/* A symbolic link to a path that is relative to the test's own working directory. */
void put_link(const char *name, const char *target);
/* Takes no space, whatever its size. */
void put_sparse_file(const char *name, off_t size);
/* With a zero byte after it; the caller frees it. `size` may be NULL. */
char *get_file(const char *name, size_t *size);
void assert_file_is(const char *name, const void *bytes, size_t size);
bool file_exists(const char *name);

#endif
