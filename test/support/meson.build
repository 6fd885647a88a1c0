test_support_sources = files(
  'daemon.c',
  'reference.c',
  'vectors.c',
)

test_support_lib = static_library('test_support', test_support_sources,
  dependencies: [cmocka_dep, kernels_dep, libphyd_dep])
test_support_dep = declare_dependency(link_with: test_support_lib,
  dependencies: [cmocka_dep, kernels_dep, libphyd_dep])
