foreach folder : ['bbdev', 'bench', 'bler', 'channel', 'export', 'gnb_log', 'llr', 'mac', 'replay',
    'signal', 'watch']
  subdir(folder)
endforeach

programs += executable('phyctl',
  'coding.c',
  'decode.c',
  'demo.c',
  'demo_fault.c',
  'draft.c',
  'encode.c',
  'file.c',
  'file_kind.c',
  'foreign.c',
  'local.c',
  'main.c',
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
  export_sources,
  gnb_log_sources,
  llr_sources,
  mac_sources,
  replay_sources,
  signal_cli_sources,
  watch_sources,
  dependencies: [libphyd_dep, kernels_dep, signal_dep, capture_dep, dependency('jansson'),
    channel_cli_dependencies],
  install: true, install_rpath: libphyd_rpath)

# The baselines in test/bench do the same work as phyctl bench, and measure it the same way.
bench_signal_sources = files('bench/histogram.c', 'bench/signal.c', 'report.c')

# phyctl bench --kernel runs this, so that phyctl itself needs no CUDA.
if have_cuda
  programs += executable('phyctl-kernel-bench', 'bench/kernel_bench.c', 'bench/liftings.c',
    'report.c', dependencies: [ldpc_cuda_dep, dependency('jansson')], install: true)
endif
