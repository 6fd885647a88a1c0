#include <sys/mman.h>

#include "kernels/pusch/dmrs.h"
#include "kernels/pusch/stages.h"

struct pusch_cpu {
    const struct pusch_path *path;
    struct signal_cpu *signal;
    struct pusch_memory memory;
    struct pusch_expected expected;
};

struct pusch_cpu *pusch_cpu_create(enum isa isa, struct signal_cpu *signal)
{
    static const struct pusch_path *const paths[ISAS + 1] = {[ISA_MODEL] = &pusch_path_portable,
                                                             ISA_TABLE(pusch_path)};
    struct pusch_cpu *cpu =
        mmap(NULL, sizeof *cpu, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (cpu == MAP_FAILED)
        return NULL;
    madvise(cpu, sizeof *cpu, MADV_NOHUGEPAGE);
    cpu->path = paths[isa_choose(isa)];
    cpu->signal = signal;
    return cpu;
}

void pusch_cpu_destroy(struct pusch_cpu *cpu)
{
    if (cpu)
        munmap(cpu, sizeof *cpu);
}

void pusch_cpu_prepare(void)
{
    pusch_basis_prepare();
    pusch_gold_bits(0, 0, 0, NULL);
}

void pusch_cpu_demodulate(struct pusch_cpu *cpu, const struct pusch_task *task,
                          struct row_range symbols)
{
    struct signal_task ofdm;
    pusch_task_demodulation(task, &ofdm);
    symbols.first += task->pusch->start_symbol;
    signal_cpu_run(cpu->signal, &ofdm, symbols);
}

void pusch_cpu_estimate(struct pusch_cpu *cpu, const struct pusch_task *task,
                        struct pusch_guess guess)
{
    cpu->path->estimate(task, guess, &cpu->memory);
}

void pusch_cpu_equalise(struct pusch_cpu *cpu, const struct pusch_task *task,
                        struct row_range windows)
{
    cpu->path->equalise(task, windows, &cpu->memory, cpu->signal);
}

const struct pusch_expected *pusch_cpu_expect(struct pusch_cpu *cpu, const struct pusch_task *task,
                                              const struct ldpc_block *block, struct ldpc_cpu *ldpc)
{
    pusch_expect(task, block, ldpc, cpu->signal, &cpu->expected);
    return &cpu->expected;
}
