llr_sources = files(
  'llr.c',
  'npy.c',
  'quantize.c',
  'rounds.c',
  'text.c',
)
