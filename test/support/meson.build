test_support_sources = files(
  'child.c',
  'coding.c',
  'daemon.c',
  'exact.c',
  'fake_daemon.c',
  'json.c',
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
  'rig_jobs.c',
  'sample_files.c',
  'signal_model.c',
  'uplink_slot.c',
  'vectors.c',
  'workload.c',
)

# FFTW is under the GPL: only tests and benchmarks link it.
test_support_dependencies = [cmocka_dep, dependency('fftw3'), dependency('jansson'), capture_dep,
  job_dep, libphyd_dep, math_dep]
test_support_dep = declare_dependency(
  link_with: static_library('test_support', test_support_sources,
    dependencies: test_support_dependencies),
  dependencies: test_support_dependencies)
