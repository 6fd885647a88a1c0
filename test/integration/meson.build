# Each entry is test_NAME.c, with what it needs beyond test_support_dep.
daemon_tests = {
  'bad_clients': [],
  'bit_exact': [],
  'daemon_life': [],
  'deep': [],
  'extremes': [],
  'harq': [],
  'kernel_paths': [],
  'ldpc_cases': [],
  'ldpc_vectors': [dependency('zlib')],
  'phyctl': [],
  'phyctl_bbdev': [],
  'phyctl_bler': [],
  'phyctl_coding': [dependency('zlib')],
  'phyctl_llr': [],
  'phyctl_replay': [],
  'queues': [],
}

foreach name, dependencies : daemon_tests
  program = executable('test_' + name, 'test_@0@.c'.format(name),
    dependencies: [test_support_dep, dependencies])
  # These take a whole daemon, and phyctl's threads, through ThreadSanitizer.
  suites = name in ['phyctl_bler', 'queues'] ? ['integration', 'threads'] : ['integration']
  test(name, program, suite: suites, depends: programs, timeout: 300,
    env: test_env + {'PHYD_TEST_BACKEND': 'cpu'})
  test(name + '_cuda', program, suite: 'gpu', depends: programs, timeout: 300,
    env: test_env + {'PHYD_TEST_BACKEND': 'cuda'})
endforeach

test('memory', executable('test_memory', 'test_memory.c', dependencies: test_support_dep,
    c_args: '-DSANITIZED=@0@'.format((get_option('b_sanitize') != 'none').to_int())),
  suite: 'integration', depends: programs, timeout: 600,
  env: test_env + {'PHYD_TEST_BACKEND': 'cpu'})
