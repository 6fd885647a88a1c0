fault_support_dep = declare_dependency(
  link_with: static_library('fault_support', 'census.c', 'child.c', 'course.c', 'course_answers.c',
    dependencies: test_support_dep),
  dependencies: [channel_support_dep, signal_dep, signal_support_dep])

# Each entry is test_NAME.c, with its other sources.
fault_tests = {
  'faults': ['dying.c', 'enduring.c', 'exhausting.c', 'hoarding.c', 'lying.c', 'passing.c',
    'scribbling.c', 'stage.c', 'stalling.c', 'witness.c'],
  'isolation': [],
  'soak': [],
  'version_1': ['version_1.c', 'version_1_wire.c'],
}

foreach name, sources : fault_tests
  program = executable('test_' + name, 'test_@0@.c'.format(name), sources,
    dependencies: fault_support_dep)
  foreach backend, suite : {'cpu': 'integration', 'cuda': 'gpu'}
    test(backend == 'cpu' ? name : name + '_cuda', program, suite: suite, depends: programs,
      timeout: 300, env: test_env + {'PHYD_TEST_BACKEND': backend})
  endforeach
endforeach

# It is the same on every backend.
test('privilege', executable('test_privilege', 'test_privilege.c', dependencies: test_support_dep),
  suite: 'integration', depends: programs, timeout: 300,
  env: test_env + {'PHYD_TEST_BACKEND': 'cpu'})
