iq_search_sources = files(
  'locate.c',
  'search.c',
  'slot.c',
)
