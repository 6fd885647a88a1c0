bler_sources = files(
  'batch.c',
  'bler.c',
  'curve.c',
  'options.c',
  'plot.c',
  'radio.c',
  'rate.c',
  'run.c',
  'sweep.c',
)
