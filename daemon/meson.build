# How jobs run: the kinds, the HARQ store and the CPU backend.
job_sources = files(
  'backend_cpu.c',
  'backend_selftest.c',
  'cpu_workers.c',
  'harq_store.c',
  'job_kinds.c',
  'ldpc_job.c',
)

jobs_lib = static_library('jobs', job_sources, dependencies: kernels_dep)
jobs_dep = declare_dependency(link_with: jobs_lib, dependencies: kernels_dep)
