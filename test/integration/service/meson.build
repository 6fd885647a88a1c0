service_support_lib = static_library('service_support', 'manager.c', 'mock_phyd.c',
  '../../unit/daemon/mock_backend.c', dependencies: [test_support_dep, daemon_dep])

# Each entry is test_service_NAME.c, with its suites.
service_tests = {
  'fallback': ['integration'],
  'log': ['unit', 'threads'],
  'progress': ['integration', 'threads'],
  'reload': ['integration', 'threads'],
  'start': ['integration'],
}

foreach part, suites : service_tests
  name = 'service_' + part
  program = executable('test_' + name, 'test_@0@.c'.format(name), link_with: service_support_lib,
    dependencies: [test_support_dep, daemon_dep])
  test(name, program, suite: suites, depends: programs, timeout: 300,
    env: test_env + {'PHYD_TEST_BACKEND': 'cpu'})
  if part == 'reload'
    test(name + '_cuda', program, suite: 'gpu', depends: programs, timeout: 300,
      env: test_env + {'PHYD_TEST_BACKEND': 'cuda'})
  endif
endforeach

test('service_recovery_cuda',
  executable('test_service_recovery', 'test_service_recovery.c',
    dependencies: [test_support_dep, daemon_dep]),
  suite: 'gpu', timeout: 300, env: test_env + {'PHYD_TEST_BACKEND': 'cuda'})
