uplink_sources = files(
  'air.c',
  'grant.c',
  'iq.c',
  'keys.c',
  'pusch.c',
  'sigmf.c',
)
