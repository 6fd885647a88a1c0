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

subdir('cpu')
