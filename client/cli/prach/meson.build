prach_cli_sources = files(
  'prach.c',
)
