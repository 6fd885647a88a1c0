libphyd_includes = [includes, include_directories('include')]

libphyd = shared_library('phyd',
  'connection.c', 'error.c', 'ledger.c', 'link.c', 'queue.c',
  include_directories: libphyd_includes,
  link_whole: proto_lib,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'libphyd.map',
  link_depends: 'libphyd.map',
  version: '1.0.0')

libphyd_dep = declare_dependency(link_with: libphyd, include_directories: libphyd_includes)
