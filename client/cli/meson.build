foreach folder : ['bbdev', 'bench', 'bler', 'channel', 'diagnosis', 'export', 'gnb_log',
    'iq_search', 'llr', 'mac', 'prach', 'replay', 'signal', 'uplink', 'watch']
  subdir(folder)
endforeach

# Everything but main(), so that tests and benchmarks can link it.
cli_dependencies = [libphyd_dep, job_dep, selftest_dep, capture_dep, dependency('jansson'),
  channel_cli_dependencies]
cli_lib = static_library('cli',
  'coding.c',
  'decode.c',
  'demo.c',
  'draft.c',
  'encode.c',
  'file.c',
  'file_kind.c',
  'foreign.c',
  'local.c',
  'moment.c',
  'npy.c',
  'options.c',
  'outcome.c',
  'output.c',
  'progress.c',
  'record.c',
  'report.c',
  'selftest.c',
  'session.c',
  'status.c',
  bbdev_sources,
  bench_sources,
  bler_sources,
  channel_cli_sources,
  diagnosis_sources,
  export_sources,
  gnb_log_sources,
  iq_search_sources,
  llr_sources,
  mac_sources,
  prach_cli_sources,
  replay_sources,
  signal_cli_sources,
  uplink_sources,
  watch_sources,
  dependencies: cli_dependencies, pic: false)
cli_dep = declare_dependency(link_with: cli_lib, dependencies: cli_dependencies)

programs += executable('phyctl', 'main.c', dependencies: cli_dep, install: true,
  install_rpath: libphyd_rpath)

# The baselines in test/bench do the same work as phyctl bench, and measure it the same way.
bench_signal_sources = files('bench/histogram.c', 'bench/signal.c', 'report.c')

# phyctl bench --kernel runs this, so that phyctl itself needs no CUDA.
if have_cuda
  programs += executable('phyctl-kernel-bench', 'bench/kernel_bench.c', 'bench/liftings.c',
    'report.c', dependencies: [worker_dep, dependency('jansson')], install: true)
endif
