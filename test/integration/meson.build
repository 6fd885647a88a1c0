zlib_dep = dependency('zlib')

# Each entry is FOLDER/test_NAME.c, which runs on both backends. It may have other 'sources' and
# 'dependencies'. One that is 'cpu_only' is the same on every backend, or is for the cpu backend
# alone. One that is 'threaded' takes a whole daemon and its client through ThreadSanitizer.
integration_tests = {
  'daemon': {
    'bad_clients': {},
    'daemon_life': {},
    'memory': {'cpu_only': true},
    'queues': {'threaded': true},
    'realtime': {'cpu_only': true},
    'scheduling': {'cpu_only': true},
  },
  'jobs': {
    'bit_exact': {},
    'deep': {},
    'extremes': {},
    'harq': {},
    'kernel_paths': {},
    'ldpc_cases': {},
    'ldpc_vectors': {'dependencies': zlib_dep},
    'signal': {'dependencies': signal_support_dep},
    'signal_link': {'dependencies': signal_support_dep},
    'weights': {'threaded': true, 'dependencies': signal_support_dep},
  },
  'recorder': {
    'capture_fixtures': {'cpu_only': true},
    'capture_folder': {},
    'recorder': {'threaded': true},
    'shadow': {},
    'shadow_sample': {'dependencies': signal_support_dep},
    'signal_captures': {},
  },
  'cli': {
    'phyctl': {},
    'phyctl_bbdev': {},
    'phyctl_bler': {'threaded': true},
    'phyctl_captures': {},
    'phyctl_cells': {},
    'phyctl_coding': {'dependencies': zlib_dep},
    'phyctl_export': {'threaded': true},
    'phyctl_fault': {},
    'phyctl_file_samples': {'cpu_only': true},
    'phyctl_llr': {},
    'phyctl_log': {'cpu_only': true, 'sources': 'cli/log_scene.c'},
    'phyctl_log_causes': {'cpu_only': true, 'sources': 'cli/log_scene.c'},
    'phyctl_log_cells': {'cpu_only': true, 'sources': 'cli/log_scene.c'},
    'phyctl_log_daemon': {},
    'phyctl_log_samples': {'cpu_only': true, 'sources': 'cli/log_scene.c'},
    'phyctl_outputs': {'cpu_only': true},
    'phyctl_replay': {},
    'phyctl_signal': {},
    'phyctl_verdicts': {},
  },
  'offload': {
    'offload': {'threaded': true, 'dependencies': offload_dep},
  },
  'oai': {
    'oai_heap': {'cpu_only': true},
    'oai_life': {'threaded': true},
    'oai_misuse': {'cpu_only': true},
    'oai_segments': {},
    'oai_slot': {'dependencies': zlib_dep},
    'oai_switch': {},
    'oai_threads': {'threaded': true},
  },
}

foreach folder, entries : integration_tests
  foreach name, entry : entries
    program = executable('test_' + name, folder / 'test_@0@.c'.format(name),
      entry.get('sources', []), dependencies: [test_support_dep, entry.get('dependencies', [])])
    test(name, program, suite: ['integration', entry.get('threaded', false) ? 'threads' : []],
      depends: programs, timeout: 600, env: test_env + {'PHYD_TEST_BACKEND': 'cpu'})
    if not entry.get('cpu_only', false)
      test(name + '_cuda', program, suite: 'gpu', depends: programs, timeout: 300,
        env: test_env + {'PHYD_TEST_BACKEND': 'cuda'})
    endif
  endforeach
endforeach

subdir('watch')
subdir('service')
subdir('library')
subdir('channel')
subdir('faults')
