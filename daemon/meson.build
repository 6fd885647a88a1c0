foreach folder : ['control', 'cpu', 'cuda', 'pipeline', 'policy', 'recorder', 'service']
  subdir(folder)
endforeach

# Where jobs run.
backend_sources = [
  files('backend_costs.c', 'backend_run.c', 'backend_selftest.c', 'log.c',
    'log_sink.c', 'mailbox.c'),
  router_sources,
  cpu_backend_sources,
  cuda_backend_sources,
]
cuda_kernels_dep = []
if have_cuda
  cuda_kernels_dep = [worker_dep, signal_cuda_dep, emulator_cuda_dep]
endif
backend_dependencies = [job_dep, selftest_dep, cuda_kernels_dep, dependency('libsystemd'),
  threads_dep]
backends_lib = static_library('backends', backend_sources,
  dependencies: backend_dependencies)
backends_dep = declare_dependency(link_with: backends_lib, dependencies: backend_dependencies)

# Everything else but main(), so that tests can link it.
daemon_dependencies = [
  capture_dep,
  backends_dep,
  settings_dep,
  cc.find_library('ev', has_headers: 'ev.h'),
  dependency('jansson'),
  dependency('liburing'),
]
daemon_lib = static_library('daemon',
  'config.c',
  'dispatcher.c',
  'fft_sizes.c',
  'queue.c',
  'tuning.c',
  'waker.c',
  control_sources,
  pipeline_sources,
  policy_sources,
  recorder_sources,
  service_sources,
  dependencies: daemon_dependencies)
daemon_dep = declare_dependency(link_with: daemon_lib, dependencies: daemon_dependencies)

programs += executable('phyd', 'main.c', dependencies: daemon_dep, install: true,
  c_args: '-DPHYD_HAS_CUDA=@0@'.format(have_cuda.to_int()))
