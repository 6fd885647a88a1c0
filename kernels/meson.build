kernel_sources = files('channel/channel.c')
kernel_objects = []
subdir('ldpc')

kernels_lib = static_library('kernels', kernel_sources, objects: kernel_objects,
  dependencies: [proto_dep, math_dep, threads_dep], pic: true, gnu_symbol_visibility: 'hidden')
kernels_dep = declare_dependency(link_with: kernels_lib,
  dependencies: [proto_dep, math_dep, threads_dep])
