/* A target as an ordinary test: for each reader its seeds, then the same mutations on every run. */
#include "kernels/awgn/awgn.h"
#include "test/fuzz/fuzz.h"

enum {
    MAX_SEEDS = 64,
    MAX_READERS = 8,
    MAX_EDITS = 3,
    MAX_RUN_BYTES = 64,
    /* Descriptors and headers come first, and matter more than the data behind them. */
    HEAD_BYTES = 256,
};

static struct fuzz_input seeds[MAX_SEEDS];
static unsigned seed_count;
static uint64_t random_state;

struct mutant {
    uint8_t *bytes; /* with room for MAX_EDITS more runs */
    size_t size;
};

void fuzz_seed(const void *bytes, size_t size)
{
    assert_true(seed_count < MAX_SEEDS && size > 0);
    seeds[seed_count++] =
        (struct fuzz_input){fuzz_repeated((struct fuzz_input){bytes, size}, size), size};
}

static size_t below(size_t bound)
{
    return bound ? awgn_random(&random_state) % bound : 0;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static void replace(struct mutant *mutant, size_t at, size_t removed, const void *bytes,
                    size_t size)
{
    removed = smaller(removed, mutant->size - at);
    memmove(mutant->bytes + at + size, mutant->bytes + at + removed, mutant->size - at - removed);
    memcpy(mutant->bytes + at, bytes, size);
    mutant->size = mutant->size - removed + size;
}

static void flip_bit(struct mutant *mutant, size_t at)
{
    mutant->bytes[at] ^= 1 << below(8);
}

/* A power of two or a neighbour of one, as an integer of any width. */
static void put_boundary(struct mutant *mutant, size_t at)
{
    size_t width = (size_t)1 << below(4);
    uint64_t value = (UINT64_C(1) << below(8 * width) << 1) - 1;
    value += below(3);
    replace(mutant, at, width, &value, width);
}

static void insert_word(struct mutant *mutant, size_t at)
{
    static const char *const words[] = {"0",  "-",    "\n",      "\r",    " ",          ",",
                                        "%n", "\xff", "\x1b[2J", "1e999", "4294967296", "9"};
    const char *word = words[below(COUNT_OF(words))];
    replace(mutant, at, 0, word, strlen(word));
}

static void remove_run(struct mutant *mutant, size_t at)
{
    replace(mutant, at, below(4) ? 1 + below(MAX_RUN_BYTES) : mutant->size, "", 0);
}

static void splice(struct mutant *mutant, size_t at)
{
    struct fuzz_input other = seeds[below(seed_count)];
    size_t from = below(other.size);
    size_t size = 1 + below(smaller(other.size - from, MAX_RUN_BYTES));
    replace(mutant, at, below(2) ? size : 0, other.bytes + from, size);
}

static bool read_mutant(const struct fuzz_reader *reader)
{
    static void (*const edits[])(struct mutant *, size_t) = {
        flip_bit, flip_bit, put_boundary, put_boundary, insert_word, remove_run, splice};
    struct fuzz_input seed = seeds[below(seed_count)];
    struct mutant mutant = {fuzz_repeated(seed, seed.size + MAX_EDITS * MAX_RUN_BYTES), seed.size};
    for (size_t left = 1 + below(MAX_EDITS); left > 0 && mutant.size > 0; left--) {
        size_t at = below(below(2) ? mutant.size : smaller(mutant.size, HEAD_BYTES));
        edits[below(COUNT_OF(edits))](&mutant, at);
    }
    uint8_t *exact = fuzz_repeated((struct fuzz_input){mutant.bytes, mutant.size}, mutant.size);
    free(mutant.bytes);
    bool accepted = fuzz_read(reader, (struct fuzz_input){exact, mutant.size});
    free(exact);
    return accepted;
}

static void run_reader(void **state)
{
    const struct fuzz_reader *reader = *state;
    random_state = 1;
    reader->seed();
    for (unsigned i = 0; i < seed_count; i++)
        if (!fuzz_read(reader, seeds[i]))
            fail_msg("seed %u was refused", i);

    unsigned accepted = 0;
    for (unsigned i = 0; i < reader->mutations; i++)
        accepted += read_mutant(reader);
    print_message("%u of %u mutations were accepted\n", accepted, reader->mutations);
    assert_in_range(accepted, 1, reader->mutations - 1);
}

static int free_seeds(void **state)
{
    (void)state;
    while (seed_count > 0)
        free((void *)seeds[--seed_count].bytes);
    return 0;
}

int main(void)
{
    struct CMUnitTest tests[MAX_READERS] = {0};
    assert_true(fuzz_reader_count <= MAX_READERS);
    for (size_t i = 0; i < fuzz_reader_count; i++)
        tests[i] = (struct CMUnitTest){.name = fuzz_readers[i].name,
                                       .test_func = run_reader,
                                       .teardown_func = free_seeds,
                                       .initial_state = (void *)&fuzz_readers[i]};
    fuzz_start();
    /* cmocka passes over the entries that have no name. */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
