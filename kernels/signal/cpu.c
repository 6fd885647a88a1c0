#include "kernels/signal/cpu.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "kernels/signal/path.h"

enum {
    /* A transform fills a square of vectors, which for so few points is mostly padding. */
    MOST_NARROW_POINTS = 16,
};

struct sized_plan {
    uint32_t points;
    struct fft_plan *plan;
};

struct signal_cpu_plans {
    unsigned count;
    struct sized_plan sizes[];
};

struct signal_cpu {
    const struct signal_path *path;
    const struct signal_cpu_plans *shared;
    struct sized_plan own; /* after the working memory */
    _Alignas(SIGNAL_PATH_ALIGNMENT) unsigned char memory[];
};

static size_t cpu_bytes(const struct signal_path *path)
{
    return sizeof(struct signal_cpu) + path->memory_bytes + path->plan_bytes(0);
}

/* Mapped, so that a worker keeps resident only what its largest transform has touched. */
struct signal_cpu *signal_cpu_create(enum isa isa, const struct signal_cpu_plans *plans)
{
    static const struct signal_path *const paths[ISAS + 1] = {[ISA_MODEL] = &signal_path_portable,
                                                              ISA_TABLE(signal_path)};
    const struct signal_path *path = paths[isa_choose(isa)];
    if (!path) {
        errno = ENOTSUP;
        return NULL;
    }
    struct signal_cpu *cpu =
        mmap(NULL, cpu_bytes(path), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (cpu == MAP_FAILED)
        return NULL;
    madvise(cpu, cpu_bytes(path), MADV_NOHUGEPAGE);
    *cpu = (struct signal_cpu){path, plans, .own.plan = (void *)(cpu->memory + path->memory_bytes)};
    return cpu;
}

void signal_cpu_destroy(struct signal_cpu *cpu)
{
    if (cpu)
        munmap(cpu, cpu_bytes(cpu->path));
}

/* The portable path needs no more memory than a wider one. */
static const struct signal_path *path_for(const struct signal_cpu *cpu, uint32_t points)
{
    return points && points <= MOST_NARROW_POINTS ? &signal_path_portable : cpu->path;
}

struct signal_cpu_plans *signal_cpu_plans_create(enum isa isa, const unsigned *sizes,
                                                 unsigned count)
{
    struct signal_cpu *cpu = signal_cpu_create(isa, NULL);
    struct signal_cpu_plans *plans =
        cpu ? calloc(1, sizeof *plans + count * sizeof *plans->sizes) : NULL;
    while (plans && plans->count < count) {
        uint32_t points = sizes[plans->count];
        const struct signal_path *path = path_for(cpu, points);
        void *plan;
        if (posix_memalign(&plan, SIGNAL_PATH_ALIGNMENT, path->plan_bytes(points))) {
            signal_cpu_plans_destroy(plans);
            plans = NULL;
            errno = ENOMEM;
        } else {
            path->plan(plan, points, cpu->memory);
            plans->sizes[plans->count++] = (struct sized_plan){points, plan};
        }
    }
    signal_cpu_destroy(cpu);
    return plans;
}

void signal_cpu_plans_destroy(struct signal_cpu_plans *plans)
{
    for (unsigned i = 0; plans && i < plans->count; i++)
        free(plans->sizes[i].plan);
    free(plans);
}

static const struct fft_plan *plan_for(struct signal_cpu *cpu, uint32_t points)
{
    for (unsigned i = 0; cpu->shared && i < cpu->shared->count; i++)
        if (cpu->shared->sizes[i].points == points)
            return cpu->shared->sizes[i].plan;
    if (cpu->own.points != points)
        path_for(cpu, points)->plan(cpu->own.plan, points, cpu->memory);
    cpu->own.points = points;
    return cpu->own.plan;
}

unsigned signal_cpu_run(struct signal_cpu *cpu, const struct signal_task *task,
                        struct row_range rows)
{
    uint32_t points = task->layout.points;
    return path_for(cpu, points)
        ->run(task, points ? plan_for(cpu, points) : NULL, rows, cpu->memory);
}

void signal_cpu_transform(struct signal_cpu *cpu, struct sample *samples, unsigned points,
                          bool inverse)
{
    struct signal_task task = {.layout = {.kind = PHYD_FFT,
                                          .input_format = PHYD_CF32,
                                          .output_format = PHYD_CF32,
                                          .inverse = inverse,
                                          .scale = 1 / sqrtf((float)points),
                                          .points = points},
                               .input = samples,
                               .output = samples};
    signal_cpu_run(cpu, &task, (struct row_range){0, 1});
}
