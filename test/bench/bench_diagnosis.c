/* Times the diagnosis of a Msg3 on one core; or, given a count, diagnoses that many inputs of noise
 * alone on every core and counts the payloads. */
#include <phyd/nr.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "test/support/check.h"
#include "test/support/coding.h"
#include "test/support/reception.h"

enum {
    RUNS = 5,
    MAX_THREADS = 256,
};

static const struct msg3 {
    uint32_t tbs, coded_bits;
    unsigned rounds;
    double workable_db; /* about 2.5 dB above what it needs */
} sizes[] = {{56, 864, 1, -3.5}, {56, 864, 4, -10}, {288, 1920, 1, -2}, {288, 1920, 4, -8}};

enum fault {
    NO_FAULT,
    OTHER_RNTI,
    NOT_DESCRAMBLED,
    NOISE,
    FAULTS
};

static void receive(struct diagnosis_input *input, const struct msg3 *size, enum fault fault,
                    uint64_t seed)
{
    static const uint8_t rvs[] = {0, 2, 3, 1};
    struct awgn channel = {.random = seed,
                           .esn0_db = size->workable_db,
                           .scale = 30,
                           .qm = 2,
                           .silent = fault == NOISE};
    struct phyd_ldpc sent = {.flags = PHYD_LDPC_SCRAMBLED,
                             .scrambling_seed = phyd_nr_scrambling_seed(0x4601, 500),
                             .tbs = size->tbs,
                             .coded_bits = size->coded_bits,
                             .base_graph = 2,
                             .qm = 2,
                             .layers = 1,
                             .llr_format = PHYD_LLR_I16,
                             .effort = PHYD_EFFORT_DEEP};
    struct phyd_ldpc taken = sent;
    if (fault == OTHER_RNTI)
        taken.scrambling_seed = phyd_nr_scrambling_seed(0xb0a7, 500);
    if (fault == NOT_DESCRAMBLED || fault == NOISE)
        taken.flags = taken.scrambling_seed = 0;

    uint8_t *payload = random_payload(&channel.random, sent);
    for (unsigned round = 0; round < size->rounds; round++) {
        sent.rv = taken.rv = rvs[round];
        add_round(input, &channel, payload, sent, taken);
    }
    free(payload);
}

static double thread_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static struct diagnosis diagnose_and_free(struct diagnosis_input *input)
{
    struct diagnosis result;
    if (diagnose(input, &result) != 0)
        abort();
    free_rounds(input);
    return result;
}

/* Returns false if a run's answer is wrong. */
static bool time_case(const struct msg3 *size, enum fault fault, enum diagnosis_depth depth)
{
    bool right = true;
    double slowest = 0;
    for (unsigned run = 0; run < RUNS; run++) {
        struct diagnosis_input input = {.depth = depth};
        receive(&input, size, fault, run);
        double start = thread_ms();
        struct diagnosis result = diagnose_and_free(&input);
        double spent = thread_ms() - start;
        slowest = spent > slowest ? spent : slowest;
        right &= (result.payload != NULL) == (fault != NOISE);
        diagnosis_release(&result);
    }
    printf(" %15.1f%s", slowest, right ? " " : "!");
    return right;
}

static bool time_all(void)
{
    bool right = true;
    printf("Processor time in ms, the slowest of %d; ! marks a wrong answer.\n", RUNS);
    printf("%-35s %15s  %15s  %15s  %15s\n", "", "decodes", "another RNTI", "not descrambled",
           "noise");
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        const struct msg3 *size = &sizes[i / 2];
        printf("%3u bits in %4u, %u round%s, %-8s", size->tbs, size->coded_bits, size->rounds,
               size->rounds > 1 ? "s" : " ", i % 2 ? "quick" : "thorough");
        for (enum fault fault = NO_FAULT; fault < FAULTS; fault++)
            right &= time_case(size, fault, i % 2 ? DIAGNOSIS_QUICK : DIAGNOSIS_THOROUGH);
        putchar('\n');
    }
    return right;
}

struct noise_run {
    pthread_mutex_t lock; /* also for the encoder, which the test support shares */
    unsigned next, count, payloads;
    unsigned verdicts[DIAGNOSIS_VERDICTS];
    uint64_t hypotheses, decodes;
};

static void *diagnose_noise(void *context)
{
    struct noise_run *run = context;
    pthread_mutex_lock(&run->lock);
    while (run->next < run->count) {
        struct diagnosis_input input = {.depth = DIAGNOSIS_THOROUGH};
        receive(&input, &sizes[run->next % COUNT_OF(sizes)], NOISE, run->next);
        run->next++;
        pthread_mutex_unlock(&run->lock);
        struct diagnosis result = diagnose_and_free(&input);
        pthread_mutex_lock(&run->lock);
        run->payloads += result.explained;
        run->verdicts[result.verdict]++;
        run->hypotheses += result.hypotheses;
        run->decodes += result.decodes;
        diagnosis_release(&result);
    }
    pthread_mutex_unlock(&run->lock);
    return NULL;
}

static bool count_payloads(unsigned count)
{
    struct noise_run run = {.lock = PTHREAD_MUTEX_INITIALIZER, .count = count};
    pthread_t threads[MAX_THREADS];
    long wanted = sysconf(_SC_NPROCESSORS_ONLN) - 1;
    long started = 0;
    while (started < wanted && started < MAX_THREADS &&
           pthread_create(&threads[started], NULL, diagnose_noise, &run) == 0)
        started++;
    diagnose_noise(&run);
    while (started > 0)
        pthread_join(threads[--started], NULL);

    printf("%u inputs of noise gave %u payloads, from %.3g hypotheses and %.3g decodes.\n", count,
           run.payloads, (double)run.hypotheses, (double)run.decodes);
    for (unsigned verdict = 0; verdict < DIAGNOSIS_VERDICTS; verdict++)
        if (run.verdicts[verdict])
            printf("%6u %s\n", run.verdicts[verdict], diagnosis_verdict_name(verdict));
    return run.payloads == 0;
}

int main(int argc, char **argv)
{
    if (argc == 1)
        return !time_all();
    char *end;
    long count = strtol(argv[1], &end, 10);
    if (argc > 2 || *end || count < 1 || count > INT32_MAX) {
        fprintf(stderr, "usage: bench_diagnosis [NOISE_INPUTS]\n");
        return 2;
    }
    return !count_payloads((unsigned)count);
}
