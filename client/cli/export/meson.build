export_sources = files(
  'bbdev.c',
  'export.c',
  'npy.c',
)
