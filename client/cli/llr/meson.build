llr_sources = files(
  'llr.c',
  'quantize.c',
  'rounds.c',
  'text.c',
)
