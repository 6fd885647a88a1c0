/* What a fuzz target is, and what it may use. A target checks with cmocka's assertions, whether
 * libFuzzer or the short run drives it. */
#ifndef TEST_FUZZ_FUZZ_H
#define TEST_FUZZ_FUZZ_H

#include "test/support/check.h"

struct fuzz_input {
    const uint8_t *bytes;
    size_t size;
};

struct fuzz_reader {
    const char *name;
    void (*seed)(void); /* calls fuzz_seed() */
    /* Runs in a folder with no files. True if the input was accepted, as every seed must be. */
    bool (*read)(struct fuzz_input input);
    unsigned mutations; /* of the short run */
};

/* Each target defines these. The first byte of an input chooses its reader. */
extern const struct fuzz_reader fuzz_readers[];
extern const size_t fuzz_reader_count;

/* For the drivers. The first makes that folder, which goes at exit. */
void fuzz_start(void);
bool fuzz_read(const struct fuzz_reader *reader, struct fuzz_input input);

/* Each driver defines this. */
void fuzz_seed(const void *bytes, size_t size);

static inline void fuzz_seed_text(const char *text)
{
    fuzz_seed(text, strlen(text));
}

/* Takes a value from the front of the input, with zeros for what it lacks. */
void fuzz_take(struct fuzz_input *input, void *value, size_t size);

/* Takes all before the separator, and that too. With none it takes everything. */
struct fuzz_input fuzz_take_until(struct fuzz_input *input, const char *separator);

/* These return a block of exactly its size, so that ASan sees any access beyond it. The caller
 * frees it. The first repeats the input, or cuts it, to give `size` bytes; the second adds a zero
 * byte. */
void *fuzz_repeated(struct fuzz_input input, size_t size);
char *fuzz_text(struct fuzz_input input);

void fuzz_put_file(const char *name, struct fuzz_input content);

/* Requires ASCII that a terminal just shows. */
void assert_printable(const char *text, const char *allowed_controls);

struct printed {
    char *out, *err;
};

/* Keeps what is printed between the two calls, and requires that it is printable. It lasts until
 * the next such pair. */
void fuzz_listen(void);
struct printed fuzz_stop_listening(void);

/* Stops listening to a reader that complains and returns an enum exit_status. A refusal must be one
 * line that names the file. True if there was none. */
bool fuzz_was_accepted(int status, const char *name);

/* Requires a JSON object on each line. Returns how many there are. */
unsigned assert_json_lines(const char *text);

#endif
