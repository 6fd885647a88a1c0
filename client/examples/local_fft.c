/* Transforms a tone with libphyd-local, which needs no daemon. */
#include <phyd/local.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    POINTS = 4
};

struct arena {
    _Alignas(PHYD_LOCAL_ALIGNMENT) float samples[POINTS][2];
    float bins[POINTS][2];
};

int main(void)
{
    struct arena arena = {.samples = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
    const struct phyd_job job = {.kind = PHYD_FFT,
                                 .input = {offsetof(struct arena, samples), sizeof arena.samples},
                                 .output = {offsetof(struct arena, bins), sizeof arena.bins},
                                 .fft = {.input_format = PHYD_CF32,
                                         .output_format = PHYD_CF32,
                                         .points = POINTS,
                                         .transforms = 1}};

    struct phyd_local *local;
    struct phyd_completion done = {0};
    int result = phyd_local_open(NULL, &local);
    if (result == 0)
        result = phyd_local_run(local, &job, &arena, sizeof arena, &done);
    phyd_local_close(local);
    if (result < 0 || done.status != PHYD_OK) {
        fprintf(stderr, "local_fft: %s\n",
                result < 0 ? strerror(-result) : phyd_status_name(done.status));
        return EXIT_FAILURE;
    }
    printf("bin 1 holds %g\n", arena.bins[1][0]);
    return EXIT_SUCCESS;
}
