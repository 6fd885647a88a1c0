# Each entry is test_NAME.c, with what it needs beyond test_support_dep.
daemon_tests = {
  'bad_clients': [],
  'bit_exact': [],
  'capture_folder': [],
  'daemon_life': [],
  'deep': [],
  'extremes': [],
  'harq': [],
  'kernel_paths': [],
  'ldpc_cases': [],
  'ldpc_vectors': [dependency('zlib')],
  'oai_life': [],
  'oai_segments': [],
  'oai_slot': [dependency('zlib')],
  'oai_switch': [],
  'oai_threads': [],
  'phyctl': [],
  'phyctl_bbdev': [],
  'phyctl_bler': [],
  'phyctl_captures': [],
  'phyctl_cells': [],
  'phyctl_coding': [dependency('zlib')],
  'phyctl_export': [],
  'phyctl_fault': [],
  'phyctl_llr': [],
  'phyctl_log_daemon': [],
  'phyctl_replay': [],
  'phyctl_signal': [],
  'phyctl_verdicts': [],
  'queues': [],
  'recorder': [],
  'shadow': [],
  'shadow_sample': [signal_support_dep],
  'signal': [signal_support_dep],
  'signal_captures': [],
  'signal_link': [signal_support_dep],
  'weights': [signal_support_dep],
}

# These take a whole daemon, and their client's threads, through ThreadSanitizer.
threaded = ['oai_life', 'oai_threads', 'phyctl_bler', 'phyctl_export', 'queues', 'recorder',
  'weights']

foreach name, dependencies : daemon_tests
  program = executable('test_' + name, 'test_@0@.c'.format(name),
    dependencies: [test_support_dep, dependencies])
  suites = name in threaded ? ['integration', 'threads'] : ['integration']
  test(name, program, suite: suites, depends: programs, timeout: 300,
    env: test_env + {'PHYD_TEST_BACKEND': 'cpu'})
  test(name + '_cuda', program, suite: 'gpu', depends: programs, timeout: 300,
    env: test_env + {'PHYD_TEST_BACKEND': 'cuda'})
endforeach

# These are the same on every backend, or are for the cpu backend alone.
cpu_tests = {
  'capture_fixtures': [],
  'memory': [],
  'oai_heap': [],
  'oai_misuse': [],
  'phyctl_file_samples': [],
  'phyctl_outputs': [capture_dep],
  'realtime': [],
  'scheduling': [],
}

foreach name, dependencies : cpu_tests
  test(name, executable('test_' + name, 'test_@0@.c'.format(name),
      dependencies: [test_support_dep, dependencies]),
    suite: 'integration', depends: programs, timeout: 600,
    env: test_env + {'PHYD_TEST_BACKEND': 'cpu'})
endforeach

# No job of these reaches a backend.
foreach name : ['phyctl_log', 'phyctl_log_causes', 'phyctl_log_cells', 'phyctl_log_samples']
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), 'log_scene.c',
      dependencies: [test_support_dep, capture_dep]),
    suite: 'integration', depends: programs, timeout: 300,
    env: test_env + {'PHYD_TEST_BACKEND': 'cpu'})
endforeach

subdir('watch')
subdir('service')
subdir('library')
subdir('channel')
subdir('faults')
