libphyd_includes = [includes, include_directories('include')]

client_lib = static_library('client',
  'connection.c',
  'error.c',
  'evict.c',
  'ledger.c',
  'lifeline.c',
  'link.c',
  'queue.c',
  'queue_jobs.c',
  'reconnector.c',
  'rings.c',
  'thread.c',
  include_directories: libphyd_includes, pic: true)

libphyd = shared_library('phyd',
  install: true,
  link_whole: [client_lib, proto_lib],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'libphyd.map',
  link_depends: 'libphyd.map',
  version: '1.3.0')

libphyd_dep = declare_dependency(link_with: libphyd, include_directories: libphyd_includes)
