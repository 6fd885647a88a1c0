/* A target as libFuzzer drives it. It first writes its seeds to the folder PHYD_FUZZ_SEEDS. */
#include <limits.h>

#include "test/fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const char *seed_folder;
static uint8_t seeded_reader;

void fuzz_seed(const void *bytes, size_t size)
{
    static unsigned count;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/seed-%u", seed_folder, count++);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    fputc(seeded_reader, file);
    fwrite(bytes, 1, size, file);
    assert_int_equal(fclose(file), 0);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    /* Outside a test, cmocka would otherwise exit without its message. */
    setenv("CMOCKA_TEST_ABORT", "1", true);
    fuzz_start();
    seed_folder = getenv("PHYD_FUZZ_SEEDS");
    for (; seed_folder && seeded_reader < fuzz_reader_count; seeded_reader++)
        fuzz_readers[seeded_reader].seed();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size > 0)
        fuzz_read(&fuzz_readers[bytes[0] % fuzz_reader_count],
                  (struct fuzz_input){bytes + 1, size - 1});
    return 0;
}
