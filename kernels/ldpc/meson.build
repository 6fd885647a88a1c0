kernel_sources += files(
  'base_graph.c',
  'cpu.c',
  'model_decode.c',
  'model_encode.c',
  'rerun.c',
  'selftest.c',
  'selftest_answers.c',
  'transport_crc.c',
  'work.c',
  'work_finish.c',
  'work_local.c',
  'work_piece.c',
)

subdir('cpu')
