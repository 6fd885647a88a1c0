#include <sys/mman.h>

#include "kernels/prach/path.h"
#include "kernels/signal/path.h"

struct prach_cpu {
    const struct prach_path *path;
    _Alignas(SIGNAL_PATH_ALIGNMENT) unsigned char detector[];
};

struct prach_cpu *prach_cpu_create(enum isa isa)
{
    static const struct prach_path *const paths[ISAS + 1] = {[ISA_MODEL] = &prach_path_portable,
                                                             ISA_TABLE(prach_path)};
    const struct prach_path *path = paths[isa_choose(isa)];
    if (!path)
        return NULL;
    size_t bytes = sizeof(struct prach_cpu) + path->bytes;
    struct prach_cpu *cpu =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (cpu == MAP_FAILED)
        return NULL;
    madvise(cpu, bytes, MADV_NOHUGEPAGE);
    cpu->path = path;
    if (path->prepare((struct detector *)cpu->detector))
        return cpu;
    prach_cpu_destroy(cpu);
    return NULL;
}

void prach_cpu_destroy(struct prach_cpu *cpu)
{
    if (cpu)
        munmap(cpu, sizeof *cpu + cpu->path->bytes);
}

struct phyd_prach_result prach_cpu_detect(struct prach_cpu *cpu, const struct phyd_prach *prach,
                                          const void *input, const struct prach_leads *leads,
                                          struct phyd_preamble preambles[PHYD_PRACH_PREAMBLES])
{
    return cpu->path->detect((struct detector *)cpu->detector, prach, input, leads, preambles);
}
