gnb_log_reader_sources = files(
  'cells.c',
  'dialects.c',
  'event.c',
  'follow.c',
  'gnb_log.c',
  'lines.c',
  'prach.c',
  'preambles.c',
  'prefix.c',
)

gnb_log_sources = gnb_log_reader_sources + files(
  'absence.c',
  'evidence.c',
  'join.c',
  'owners.c',
)
