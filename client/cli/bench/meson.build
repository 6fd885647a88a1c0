bench_sources = files(
  'bench.c',
  'cases.c',
  'cells.c',
  'crew.c',
  'histogram.c',
  'liftings.c',
  'loads.c',
  'run.c',
  'signal.c',
  'traffic.c',
)
