prach_cli_sources = files(
  'occasion.c',
  'prach.c',
)
