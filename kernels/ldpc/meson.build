kernel_sources += files(
  'base_graph.c',
)
