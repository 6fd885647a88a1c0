#include "kernels/emulator/task.h"

#include <sys/mman.h>
#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#include "kernels/emulator/progress.h"

struct emulator_cpu {
    wave_rows_function *wave_rows;
    struct convolve_cpu convolve;
};

static void choose_loops(struct emulator_cpu *cpu, enum isa isa)
{
    static wave_rows_function *const rows[] = {ISA_TABLE_TO(wave_rows, avx2)};
    static const struct convolve_loops *const floats[] = {ISA_TABLE_TO(convolve_float, avx2)};
    static const struct convolve_loops *const doubles[] = {ISA_TABLE_TO(convolve_double, avx2)};
    isa = isa == ISA_MODEL ? ISA_PORTABLE : isa_choose(isa);
    cpu->wave_rows = rows[isa];
    cpu->convolve.floats = floats[isa];
    cpu->convolve.doubles = doubles[isa];
}

struct emulator_cpu *emulator_cpu_create(enum isa isa)
{
    struct emulator_cpu *cpu =
        mmap(NULL, sizeof *cpu, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (cpu == MAP_FAILED)
        return NULL;
    madvise(cpu, sizeof *cpu, MADV_NOHUGEPAGE);
    choose_loops(cpu, isa);
    overlap_save_plan();
    return cpu;
}

void emulator_cpu_destroy(struct emulator_cpu *cpu)
{
    if (cpu)
        munmap(cpu, sizeof *cpu);
}

/* Subnormal numbers take some x86 processors a hundred times as long, which would let a client's
 * data decide how long a part runs. Returns the mode to go back to. */
static unsigned take_subnormals_as_zero(void)
{
#ifdef __x86_64__
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    return mode;
#else
    return 0;
#endif
}

static void restore_subnormals(unsigned mode)
{
#ifdef __x86_64__
    _mm_setcsr(mode);
#else
    (void)mode;
#endif
}

static bool is_wave(const struct emulator_task *task)
{
    return task->job->kind == PHYD_WAVE;
}

unsigned emulator_begin(struct emulator_task *task, const struct phyd_job *job, uint8_t *arena,
                        struct pass_limits limits)
{
    *task = (struct emulator_task){.job = job, .arena = arena, .limits = limits};
    return 1;
}

static void prepare(struct emulator_task *task)
{
    if (is_wave(task))
        task->fault =
            wave_prepare(&task->wave, task->job, task->arena, task->limits, &task->first_parts);
    else
        task->first_parts = convolve_prepare(&task->convolve, task->job, task->arena, task->limits);
}

void emulator_run_part(struct emulator_task *task, unsigned part, struct emulator_cpu *cpu)
{
    unsigned mode = take_subnormals_as_zero();
    if (!task->is_prepared)
        prepare(task);
    else if (is_wave(task))
        wave_run_part(&task->wave, part, cpu->wave_rows);
    else
        __atomic_add_fetch(&task->clipped, convolve_run_part(&task->convolve, part, &cpu->convolve),
                           __ATOMIC_RELAXED);
    restore_subnormals(mode);
}

unsigned emulator_next_pass(struct emulator_task *task)
{
    if (task->fault)
        return 0;
    unsigned parts = task->first_parts;
    if (task->is_prepared)
        parts = is_wave(task) ? wave_next_pass(&task->wave) : convolve_next_pass(&task->convolve);
    task->is_prepared = true;
    emulator_publish(task->job, task->arena,
                     is_wave(task) ? wave_progress(&task->wave)
                                   : convolve_progress(&task->convolve));
    return parts;
}

void emulator_end(const struct emulator_task *task, struct phyd_completion *completion)
{
    completion->status = task->fault ? PHYD_INVALID : PHYD_OK;
    completion->field = task->fault;
    completion->signal.clipped_samples = task->clipped;
}
