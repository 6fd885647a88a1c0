channel_support_dependencies = [test_support_dep, emulator_dep,
  dependency('libpng', include_type: 'system')]
channel_support_dep = declare_dependency(
  link_with: static_library('channel_support', 'channel_rig.c', 'plan_files.c',
    dependencies: channel_support_dependencies),
  dependencies: channel_support_dependencies)

# Each entry is test_NAME.c, with its suites.
channel_tests = {
  'channel_jobs': ['integration', 'threads'],
  'convolve': ['integration'],
  'phyctl_convolve': ['integration'],
  'phyctl_wave': ['integration'],
  'wave': ['integration'],
}

foreach name, suites : channel_tests
  program = executable('test_' + name, 'test_@0@.c'.format(name), dependencies: channel_support_dep)
  test(name, program, suite: suites, depends: programs, timeout: 300,
    env: test_env + {'PHYD_TEST_BACKEND': 'cpu'})
  test(name + '_cuda', program, suite: 'gpu', depends: programs, timeout: 300,
    env: test_env + {'PHYD_TEST_BACKEND': 'cuda'})
endforeach

test('channel_device_cuda',
  executable('test_channel_device', 'test_channel_device.c',
    dependencies: channel_support_dep),
  suite: 'gpu', depends: programs, timeout: 300, env: test_env + {'PHYD_TEST_BACKEND': 'cuda'})
