selftest_dep = declare_dependency(dependencies: kernels_dep,
  link_with: static_library('selftest', 'selftest.c', 'signal.c', 'transport_block.c',
    dependencies: kernels_dep))
