export_sources = files(
  'bbdev.c',
  'export.c',
  'iq.c',
  'npy.c',
)
