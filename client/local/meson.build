# Apart from libphyd, which links libc alone.
libphyd_local_includes = include_directories('include')
libphyd_local = shared_library('phyd-local', 'local.c',
  install: true,
  dependencies: job_dep,
  include_directories: libphyd_local_includes,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'libphyd-local.map',
  link_depends: 'libphyd-local.map',
  version: '1.0.0')

# The sizes of jobs and the names of statuses come from libphyd.
libphyd_local_dep = declare_dependency(link_with: libphyd_local, dependencies: libphyd_dep,
  include_directories: libphyd_local_includes)
