foreach folder : ['channel', 'control', 'cpu', 'cuda', 'jobs', 'pipeline', 'policy', 'recorder',
    'service']
  subdir(folder)
endforeach

# How jobs run: the kinds, their stores and the backends.
job_sources = [
  files('backend_selftest.c', 'log.c', 'log_sink.c', 'mailbox.c'),
  channel_job_sources,
  cpu_backend_sources,
  cuda_backend_sources,
  job_kind_sources,
]
backends_dep = [kernels_dep, signal_dep]
if have_cuda
  backends_dep = [ldpc_cuda_dep, signal_cuda_dep, emulator_cuda_dep, gather_dep]
endif
job_dependencies = [backends_dep, emulator_dep, selftest_dep, dependency('libsystemd'),
  threads_dep]
jobs_lib = static_library('jobs', job_sources, dependencies: job_dependencies)
jobs_dep = declare_dependency(link_with: jobs_lib, dependencies: job_dependencies)

# Everything else but main(), so that tests can link it.
daemon_dependencies = [
  capture_dep,
  jobs_dep,
  settings_dep,
  cc.find_library('ev', has_headers: 'ev.h'),
  dependency('jansson'),
  dependency('liburing'),
]
daemon_lib = static_library('daemon',
  'config.c',
  'dispatcher.c',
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
