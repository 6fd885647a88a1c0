/* Encodes a Msg3 through phyd, damages it, and decodes it again. It finds the daemon by
 * PHYD_SOCKET, else at /run/phyd/0.sock. */
#include <phyd/phyd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct phyd_completion run(struct phyd_queue *queue, const struct phyd_job *job)
{
    struct phyd_completion done = {0};
    int result = phyd_submit(queue, job, 1);
    if (result == 0)
        result = phyd_wait(queue, &done, 1, -1);
    if (result < 0 || done.status != PHYD_OK) {
        fprintf(stderr, "msg3: %s\n",
                result < 0 ? strerror(-result) : phyd_status_name(done.status));
        exit(EXIT_FAILURE);
    }
    return done;
}

int main(void)
{
    static const uint8_t message[7] = {0x10, 0x5a, 0x3c, 0xe7, 0x81, 0x46, 0x00};
    const struct phyd_ldpc coding = {
        .tbs = 8 * sizeof message, .coded_bits = 864, .base_graph = 2, .qm = 2, .layers = 1};

    struct phyd *phyd;
    struct phyd_queue *queue;
    if (phyd_connect(&(struct phyd_options){.arena_bytes = 4096}, &phyd) < 0 ||
        phyd_queue_open(phyd, 1, &queue) < 0) {
        fprintf(stderr, "msg3: %s\n", phyd_error());
        return EXIT_FAILURE;
    }

    /* Buffers live in the arena, where the daemon and its GPU use them in place. */
    struct phyd_job encode = {.kind = PHYD_LDPC_ENCODE, .ldpc = coding};
    struct phyd_job decode = {
        .kind = PHYD_LDPC_DECODE, .job_class = PHYD_CLASS_URGENT, .ldpc = coding};
    uint8_t *payload = phyd_arena_take(phyd, sizeof message, &encode.input);
    uint8_t *bits = phyd_arena_take(phyd, coding.coded_bits / 8, &encode.output);
    int8_t *llrs = phyd_arena_take(phyd, coding.coded_bits, &decode.input);
    uint8_t *decoded = phyd_arena_take(phyd, sizeof message, &decode.output);

    memcpy(payload, message, sizeof message);
    run(queue, &encode);

    /* An LLR is positive for bit 0. Every eleventh bit arrives wrong. */
    for (unsigned i = 0; i < coding.coded_bits; i++) {
        int bit = bits[i / 8] >> (7 - i % 8) & 1;
        llrs[i] = bit ^ (i % 11 == 0) ? -20 : 20;
    }
    struct phyd_completion done = run(queue, &decode);

    int intact = memcmp(decoded, message, sizeof message) == 0;
    printf("Msg3 %s on %s: %u iterations, %.1f us\n", intact ? "decoded" : "corrupted",
           phyd_backend_name(done.backend), done.ldpc.iterations,
           (double)(done.completed_ns - done.submitted_ns) / 1e3);
    phyd_close(phyd);
    return intact ? EXIT_SUCCESS : EXIT_FAILURE;
}
