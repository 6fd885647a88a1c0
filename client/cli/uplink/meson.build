uplink_sources = files(
  'iq.c',
  'keys.c',
  'sigmf.c',
)
