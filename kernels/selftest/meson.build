selftest_dep = declare_dependency(dependencies: job_dep,
  link_with: static_library('selftest', 'selftest.c', 'signal.c', 'transport_block.c',
    'uplink.c', '../ldpc/selftest.c', '../ldpc/selftest_answers.c', dependencies: job_dep))
