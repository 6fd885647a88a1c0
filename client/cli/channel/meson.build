channel_cli_sources = files(
  'convolve.c',
  'elements.c',
  'floor_plan.c',
  'response.c',
  'wave.c',
  'wave_options.c',
)
channel_cli_dependencies = dependency('libpng', include_type: 'system')
