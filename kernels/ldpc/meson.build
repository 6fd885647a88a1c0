kernel_sources += files(
  'base_graph.c',
  'compare.c',
  'cpu.c',
  'model_decode.c',
  'model_encode.c',
  'transport_crc.c',
  'work.c',
  'work_finish.c',
  'work_piece.c',
)

isa_builds += {'ldpc': {'library': 'kernels', 'sources': files(
  'cpu/crc.c',
  'cpu/decoder.c',
  'cpu/encoder.c',
  'cpu/lifting.c',
  'cpu/output.c',
  'cpu/path.c',
  'cpu/priors.c',
  'cpu/rate_matching.c',
  'cpu/rate_recovery.c',
  'cpu/scrambling.c',
)}}
