/* Times a few jobs on a device and on the workers beside it, and fits the router's costs. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/backend.h"
#include "daemon/log.h"
#include "proto/clock.h"
#include "proto/nr/prach.h"

/* On a host so busy that the rounds take longer, fewer must do. */
#define BUDGET_NS (40 * NS_PER_MS)
/* For how long, in all, it waits for the workers to get processors. */
#define PATIENCE_NS (500 * NS_PER_MS)
#define NAP_US 100

enum {
    MOST_ROUNDS = 21,
    FEWEST_ROUNDS = 9,
    INPUT_BYTES = 256 << 10,
    ARENA_BYTES = 2 * INPUT_BYTES,
    PROBES = 22,
    OCCASIONS = 5,         /* the last of them */
    RECEIVED_SYMBOLS = 12, /* of data */
    SHORT_PRACH_HZ = 30000,
};

/* By sort, where its probes start. */
static const unsigned firsts[LOAD_SORTS + 1] = {0, 7, 12, 17, PROBES};
static const char *const sort_names[LOAD_SORTS] = {"decode", "; encode", "; pusch", "; prach"};

/* Between them a sort's probes tell the terms apart. The input is noise, so decodes run all of
 * their iterations. A PUSCH has one layer on as many PRBs as its coded bits fill. */
static const struct probe {
    uint32_t tbs, coded_bits;
    uint8_t base_graph, qm, iterations, antennas;
} probes[PROBES - OCCASIONS] = {
    {56, 864, 2, 2, 1, 0},       {56, 864, 2, 2, 8, 0},      {1480, 2496, 2, 4, 4, 0},
    {3824, 12800, 2, 2, 4, 0},   {8424, 9504, 1, 6, 1, 0},   {8424, 9504, 1, 6, 8, 0},
    {67368, 112320, 1, 4, 1, 0}, {56, 864, 2, 2, 0, 0},      {1480, 2496, 2, 4, 0, 0},
    {3824, 12800, 2, 2, 0, 0},   {8424, 9504, 1, 6, 0, 0},   {67368, 112320, 1, 4, 0, 0},
    {56, 864, 2, 2, 1, 1},       {56, 864, 2, 2, 8, 4},      {3824, 11520, 2, 2, 1, 8},
    {8424, 9504, 1, 6, 8, 2},    {25248, 44928, 1, 6, 2, 2},
};

static const struct {
    uint8_t format, zone, antennas;
} occasions[OCCASIONS] = {{PHYD_PRACH_B1, 1, 1},
                          {PHYD_PRACH_B4, 8, 4},
                          {PHYD_PRACH_B1, 0, 2},
                          {PHYD_PRACH_0, 1, 4},
                          {PHYD_PRACH_0, 12, 2}};

struct trial {
    struct job job;
    struct job_rooms rooms;
    uint8_t *arena;
    uint8_t noise[INPUT_BYTES];
    uint64_t ns[PROCESSORS][PROBES][MOST_ROUNDS];
    unsigned rounds, workers;
    uint64_t patient_until_ns;
};

static struct phyd_job pusch_of(const struct probe *probe)
{
    uint16_t prbs = probe->coded_bits / (probe->qm * RECEIVED_SYMBOLS * NR_PRB_SUBCARRIERS);
    return (struct phyd_job){.kind = PHYD_PUSCH,
                             .input = {0, sizeof(int16_t[2]) * probe->antennas * NR_SLOT_SYMBOLS *
                                              prbs * NR_PRB_SUBCARRIERS},
                             .output = {INPUT_BYTES, INPUT_BYTES},
                             .pusch = {.grid = {.format = PHYD_CS16, .antennas = probe->antennas},
                                       .carrier_prbs = prbs,
                                       .rb_count = prbs,
                                       .symbols = NR_SLOT_SYMBOLS,
                                       .dmrs_symbol_mask = 1 << 2 | 1 << 11,
                                       .dmrs_type = 1,
                                       .cdm_groups_no_data = 2,
                                       .dmrs_ports = 1,
                                       .tbs = probe->tbs,
                                       .base_graph = probe->base_graph,
                                       .qm = probe->qm,
                                       .layers = 1,
                                       .max_iterations = probe->iterations}};
}

static struct phyd_job prach_of(unsigned index)
{
    const struct nr_prach_format *format = &nr_prach_formats[occasions[index].format];
    uint8_t antennas = occasions[index].antennas;
    return (struct phyd_job){
        .kind = PHYD_PRACH,
        .input = {0, sizeof(int16_t[2]) * antennas * format->symbols * format->length},
        .output = {INPUT_BYTES, INPUT_BYTES},
        .prach = {.grid = {.format = PHYD_CS16, .antennas = antennas},
                  .scs_hz = format->scs_hz ? format->scs_hz : SHORT_PRACH_HZ,
                  .format = occasions[index].format,
                  .zero_correlation_zone = occasions[index].zone}};
}

static struct phyd_job request_of(unsigned index)
{
    if (index >= firsts[LOAD_DETECT])
        return prach_of(index - firsts[LOAD_DETECT]);
    const struct probe *probe = &probes[index];
    if (probe->antennas)
        return pusch_of(probe);
    bool decodes = probe->iterations > 0;
    return (struct phyd_job){
        .kind = decodes ? PHYD_LDPC_DECODE : PHYD_LDPC_ENCODE,
        .input = {0, decodes ? probe->coded_bits * sizeof(int16_t) : probe->tbs / 8},
        .output = {INPUT_BYTES, INPUT_BYTES},
        .ldpc = {.tbs = probe->tbs,
                 .coded_bits = probe->coded_bits,
                 .base_graph = probe->base_graph,
                 .qm = probe->qm,
                 .layers = 1,
                 .llr_format = decodes ? PHYD_LLR_I16 : 0,
                 .max_iterations = probe->iterations}};
}

/* Else we would time Linux's scheduler. A nap lets that move us off a worker's processor. */
static void await_workers(const struct trial *trial, struct backend *cpu)
{
    for (uint64_t now_ns; (now_ns = clock_now_ns()) < trial->patient_until_ns &&
                          cpu->ops->alert_workers(cpu, now_ns) < trial->workers;)
        usleep(NAP_US);
}

/* False on a device fault. */
static bool time_probe(struct trial *trial, struct backend *device, enum processor processor,
                       unsigned index)
{
    struct job_services services = {.rooms = &trial->rooms};
    struct job *job = &trial->job;
    *job =
        (struct job){.request = request_of(index), .arena = trial->arena, .processor = processor};
    /* A client has just written its input, so that is in no worker's cache. */
    memcpy(trial->arena, trial->noise, job->request.input.bytes);
    job_admit(job, &services);
    job->kind->begin(job, &services);

    struct backend *backend = backend_of(device, processor);
    if (processor == PROCESSOR_CPU)
        await_workers(trial, backend);
    uint64_t began_ns = clock_now_ns();
    if (!backend_run_alone(backend, job, &services))
        return false;
    trial->ns[processor][index][trial->rounds] = clock_now_ns() - began_ns;
    return true;
}

/* Each round has every probe, so that a disturbance costs each a sample, and none all of them. */
static bool time_rounds(struct trial *trial, struct backend *device)
{
    struct backend *cpu = device->cpu;
    uint64_t end_ns = clock_now_ns() + BUDGET_NS;
    trial->patient_until_ns = clock_now_ns() + PATIENCE_NS;
    bool works = true;
    cpu->ops->poll_until(cpu, UINT64_MAX);
    for (; works && trial->rounds < MOST_ROUNDS &&
           (trial->rounds < FEWEST_ROUNDS || clock_now_ns() < end_ns);
         trial->rounds++)
        for (unsigned i = 0; works && i < PROBES * PROCESSORS; i++)
            works = time_probe(trial, device, i % PROCESSORS, i / PROCESSORS);
    cpu->ops->poll_until(cpu, 0);
    return works;
}

static int compare_ns(const void *a, const void *b)
{
    uint64_t a_ns = *(const uint64_t *)a, b_ns = *(const uint64_t *)b;
    return (a_ns > b_ns) - (a_ns < b_ns);
}

/* Of sorted samples, the lower quartile: a busy host only ever adds time. */
static uint64_t typical_ns(const struct trial *trial, enum processor processor, unsigned index)
{
    return trial->ns[processor][index][trial->rounds / 4];
}

static void fit(struct trial *trial, enum processor processor, unsigned width,
                struct costs costs[LOAD_SORTS])
{
    struct timing timings[PROBES];
    for (unsigned i = 0; i < PROBES; i++) {
        struct phyd_job request = request_of(i);
        uint64_t *ns = trial->ns[processor][i];
        qsort(ns, trial->rounds, sizeof *ns, compare_ns);
        timings[i] = (struct timing){job_kind_of(request.kind)->load(&request, 0),
                                     typical_ns(trial, processor, i)};
    }
    for (enum load_sort sort = 0; sort < LOAD_SORTS; sort++)
        costs[sort] = costs_fit(timings + firsts[sort], firsts[sort + 1] - firsts[sort], width);
}

struct probe_name {
    char text[sizeof "4294967295x255"];
};

static struct probe_name name_of(unsigned index)
{
    struct probe_name name;
    struct phyd_prach prach = request_of(index).prach;
    if (index >= firsts[LOAD_DETECT])
        snprintf(name.text, sizeof name.text, "%.2s-z%u", nr_prach_formats[prach.format].name,
                 prach.zero_correlation_zone);
    else if (probes[index].iterations)
        snprintf(name.text, sizeof name.text, "%ux%u", probes[index].tbs, probes[index].iterations);
    else
        snprintf(name.text, sizeof name.text, "%u", probes[index].tbs);
    return name;
}

/* After fit(), which sorts the samples. */
static void log_times(const struct trial *trial, const struct backend *device)
{
    char text[PROBES * sizeof "; encode 67368x8 9999999.9/9999999.9"];
    size_t length = 0;
    for (unsigned i = 0, sort = 0; i < PROBES && length < sizeof text; i++) {
        const char *before = i == firsts[sort] ? sort_names[sort++] : ",";
        length += (size_t)snprintf(text + length, sizeof text - length, "%s %s %.1f/%.1f", before,
                                   name_of(i).text,
                                   (double)typical_ns(trial, PROCESSOR_CPU, i) / NS_PER_US,
                                   (double)typical_ns(trial, PROCESSOR_GPU, i) / NS_PER_US);
    }
    log_line("%s; us on cpu (%s)/cuda by bits x iterations, from %u rounds: %s",
             device->routes ? "LDPC, PUSCH and PRACH jobs go where they end sooner"
                            : "no jobs go to the CPU for speed, since it ended none sooner",
             device->cpu->description, trial->rounds, text);
}

static unsigned count_workers(struct backend *cpu)
{
    unsigned count = 0;
    for (pthread_t thread; cpu->ops->worker(cpu, count, &thread);)
        count++;
    return count;
}

static void make_noise(uint8_t noise[INPUT_BYTES])
{
    uint32_t random = 1;
    for (unsigned i = 0; i < INPUT_BYTES; i++) {
        random = random * 1664525 + 1013904223;
        noise[i] = (uint8_t)(random >> 24);
    }
}

bool backend_measure_costs(struct backend *device, char error[BACKEND_ERROR_BYTES])
{
    struct trial *trial = calloc(1, sizeof *trial);
    uint8_t *arena =
        mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int result = -ENOMEM;
    if (trial && arena != MAP_FAILED)
        result = device->ops->attach_arena(device, arena, ARENA_BYTES);
    if (result < 0) {
        snprintf(error, BACKEND_ERROR_BYTES, "cannot give the backend memory for timing jobs: %s",
                 strerror(-result));
        goto out;
    }

    trial->arena = arena;
    trial->rooms = backend_rooms(device);
    trial->workers = count_workers(device->cpu);
    make_noise(trial->noise);
    if (!time_rounds(trial, device)) {
        snprintf(error, BACKEND_ERROR_BYTES, "device fault: %.200s", device->fault);
        free(trial);
        return false; /* with the arena mapped: a kernel that hangs could still write to it */
    }
    device->ops->detach_arena(device, arena, ARENA_BYTES);
    fit(trial, PROCESSOR_CPU, trial->workers, device->costs.cpu);
    fit(trial, PROCESSOR_GPU, ROUTER_GPU_WIDTH, device->costs.gpu);
    for (unsigned i = 0; i < PROBES; i++)
        device->routes |= typical_ns(trial, PROCESSOR_CPU, i) < typical_ns(trial, PROCESSOR_GPU, i);
    log_times(trial, device);
out:
    if (arena != MAP_FAILED)
        munmap(arena, ARENA_BYTES);
    free(trial);
    return result >= 0;
}
