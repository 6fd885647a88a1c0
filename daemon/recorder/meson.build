recorder_sources = files(
  'chains.c',
  'copy.c',
  'disk.c',
  'folder.c',
  'index.c',
  'pool.c',
  'quota.c',
  'recorder.c',
  'shadow.c',
  'tap.c',
  'writer.c',
)
