executable('bench_cpu', 'bench_cpu.c', dependencies: kernels_dep)
