proto_sources = files(
  'capture/pusch.c',
  'channel_check.c',
  'control.c',
  'convolve_layout.c',
  'grid_layout.c',
  'job_abi.c',
  'job_check.c',
  'job_names.c',
  'kinds.c',
  'ldpc_check.c',
  'ldpc_layout.c',
  'nr/code.c',
  'nr/grant.c',
  'nr/prach.c',
  'nr/prach_preambles.c',
  'nr/uci.c',
  'prach_check.c',
  'pusch_check.c',
  'pusch_layout.c',
  'signal_check.c',
  'signal_layout.c',
)

proto_lib = static_library('proto', proto_sources, include_directories: includes, pic: true)
proto_dep = declare_dependency(link_with: proto_lib, include_directories: includes)

# Apart, since it needs zlib and libphyd links libc alone.
capture_lib = static_library('capture',
  'capture/index.c',
  'capture/index_read.c',
  'capture/parse.c',
  'capture/write.c',
  dependencies: [proto_dep, dependency('zlib')])
capture_dep = declare_dependency(link_with: capture_lib, dependencies: proto_dep)

# inih is linked in, so that the gNB plugins need no library that a container may lack.
settings_lib = static_library('settings', 'settings/settings.c', include_directories: includes,
  dependencies: dependency('inih', static: true), pic: true, gnu_symbol_visibility: 'hidden')
settings_dep = declare_dependency(link_with: settings_lib, include_directories: includes)
