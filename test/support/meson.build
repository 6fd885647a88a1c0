test_support_sources = files(
  'coding.c',
  'daemon.c',
  'exact.c',
  'made_capture.c',
  'oai_block.c',
  'oai_call.c',
  'oai_plugin.c',
  'ofdm_link.c',
  'phyctl.c',
  'probe.c',
  'random_jobs.c',
  'raw_client.c',
  'reception.c',
  'recording.c',
  'reference.c',
  'rig.c',
  'sample_files.c',
  'vectors.c',
  'workload.c',
)

test_support_lib = static_library('test_support', test_support_sources,
  dependencies: [cmocka_dep, dependency('jansson'), capture_dep, job_dep, libphyd_dep])
test_support_dep = declare_dependency(link_with: test_support_lib,
  dependencies: [cmocka_dep, dependency('jansson'), capture_dep, job_dep, libphyd_dep])

# FFTW is under the GPL: only tests and benchmarks link it.
signal_support_dep = declare_dependency(
  link_with: static_library('signal_support', 'signal_model.c', 'signal_rig.c',
    dependencies: [test_support_dep, dependency('fftw3')]),
  dependencies: math_dep)
