# Each entry is test_NAME.c, with its other sources.
foreach name, sources : {'kills': ['chain.c'], 'restarts': []}
  program = executable('test_' + name, 'test_@0@.c'.format(name), sources,
    dependencies: test_support_dep)
  suites = name == 'kills' ? ['integration', 'threads'] : ['integration']
  test(name, program, suite: suites, depends: programs, timeout: 600,
    env: test_env + {'PHYD_TEST_BACKEND': 'cpu'})
  test(name + '_cuda', program, suite: 'gpu', depends: programs, timeout: 600,
    env: test_env + {'PHYD_TEST_BACKEND': 'cuda'})
endforeach

# No job of this one reaches a backend.
test('odd_daemons',
  executable('test_odd_daemons', 'test_odd_daemons.c', 'mock_daemon.c',
    dependencies: test_support_dep),
  suite: ['integration', 'threads'], timeout: 300)

test('local', executable('test_local', 'test_local.c',
    dependencies: [test_support_dep, libphyd_local_dep]),
  suite: 'integration', env: test_env)
