cpu_backend_sources = files(
  'backend_cpu.c',
  'interrupt.c',
  'workers.c',
)
