offload_dependencies = [kernels_dep, settings_dep, threads_dep]
offload_lib = static_library('offload',
  'capture.c',
  'cell.c',
  'chains.c',
  'exchange.c',
  'fallback.c',
  'front_end.c',
  'keeper.c',
  'log.c',
  'offload.c',
  'options.c',
  'port.c',
  'ports.c',
  'receiver.c',
  'sharing.c',
  include_directories: libphyd_includes, link_with: client_lib, dependencies: offload_dependencies,
  pic: true)

# libphyd is linked in, so that one file is all that a gNB's container needs.
offload_dep = declare_dependency(link_with: offload_lib, include_directories: libphyd_includes,
  dependencies: offload_dependencies)
