executable('bench_cpu', 'bench_cpu.c', dependencies: kernels_dep)
if have_cuda
  executable('bench_kernel', 'bench_kernel.c', dependencies: ldpc_cuda_dep)
endif
