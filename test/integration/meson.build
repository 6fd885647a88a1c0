zlib_dep = dependency('zlib')
png_dep = dependency('libpng', include_type: 'system')

# What several programs of one folder share. Each links only the objects that it uses.
integration_dep = declare_dependency(
  link_with: static_library('integration_support',
    'cli/log_scene.c',
    'faults/census.c', 'faults/course.c', 'faults/course_answers.c',
    'service/manager.c', 'service/mock_gpu.c', '../unit/daemon/mock_backend.c',
    'watch/statuses.c', 'watch/text_format.c',
    dependencies: [test_support_dep,
      daemon_dep.partial_dependency(compile_args: true, includes: true)]),
  dependencies: test_support_dep)

# Each entry is FOLDER/test_NAME.c, which runs on both backends. It may have other 'sources' and
# 'dependencies'. One that is 'cpu_only' is the same on every backend, or is for the cpu backend
# alone; one that is 'gpu_only' is for the cuda backend. One that is 'threaded' takes a whole daemon
# and its client through ThreadSanitizer.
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
    'prach_jobs': {},
    'pusch_jobs': {},
    'pusch_weights': {},
    'signal': {},
    'signal_link': {},
    'weights': {'threaded': true},
  },
  'recorder': {
    'capture_fixtures': {'cpu_only': true},
    'capture_folder': {},
    'recorder': {'threaded': true},
    'shadow': {},
    'shadow_sample': {},
    'signal_captures': {},
    'uplink_captures': {'threaded': true},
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
    'phyctl_log': {'cpu_only': true},
    'phyctl_log_causes': {'cpu_only': true},
    'phyctl_log_cells': {'cpu_only': true},
    'phyctl_log_daemon': {},
    'phyctl_log_samples': {'cpu_only': true},
    'phyctl_lost': {},
    'phyctl_outputs': {'cpu_only': true},
    'phyctl_prach': {'cpu_only': true},
    'phyctl_prach_vectors': {},
    'phyctl_pusch': {'dependencies': cli_dep},
    'phyctl_pusch_vectors': {'dependencies': cli_dep},
    'phyctl_replay': {},
    'phyctl_signal': {},
    'phyctl_sweep': {},
    'phyctl_verdicts': {},
  },
  'offload': {
    'offload': {'threaded': true, 'dependencies': offload_dep},
    'sharing': {'dependencies': offload_dep},
  },
  'oai': {
    'oai_capture': {'threaded': true, 'sources': 'oai/stand_in_gnb.c', 'dependencies': gnb_dep},
    'oai_gnb': {'threaded': true, 'sources': 'oai/stand_in_gnb.c', 'dependencies': gnb_dep},
    'oai_heap': {'cpu_only': true},
    'oai_life': {'threaded': true},
    'oai_misuse': {'cpu_only': true},
    'oai_segments': {},
    'oai_slot': {'dependencies': zlib_dep},
    'oai_switch': {},
    'oai_threads': {'threaded': true},
  },
  'channel': {
    'channel_device': {'gpu_only': true},
    'channel_jobs': {'threaded': true},
    'convolve': {},
    'phyctl_convolve': {},
    'phyctl_wave': {'sources': 'channel/plan_files.c', 'dependencies': png_dep},
    'wave': {},
  },
  'faults': {
    'faults': {'sources': ['faults/dying.c', 'faults/enduring.c', 'faults/exhausting.c',
      'faults/hoarding.c', 'faults/lying.c', 'faults/passing.c', 'faults/scribbling.c',
      'faults/stage.c', 'faults/stalling.c', 'faults/witness.c']},
    'isolation': {},
    'privilege': {'cpu_only': true},
    'soak': {},
    'version_1': {'sources': ['faults/version_1.c', 'faults/version_1_wire.c']},
  },
  'library': {
    'kills': {'threaded': true, 'sources': 'library/chain.c', 'gpu_timeout': 600},
    'local': {'cpu_only': true, 'dependencies': libphyd_local_dep},
    'odd_daemons': {'cpu_only': true, 'threaded': true},
    'restarts': {'gpu_timeout': 600},
  },
  'service': {
    'service_fallback': {'cpu_only': true, 'dependencies': daemon_dep},
    'service_log': {'cpu_only': true, 'threaded': true, 'suite': 'unit', 'dependencies': daemon_dep},
    'service_progress': {'cpu_only': true, 'threaded': true, 'dependencies': daemon_dep},
    'service_recovery': {'gpu_only': true, 'dependencies': daemon_dep},
    'service_reload': {'threaded': true},
    'service_start': {'cpu_only': true, 'dependencies': daemon_dep},
    'service_uplink': {'cpu_only': true, 'threaded': true, 'dependencies': daemon_dep},
  },
  'watch': {
    'watch_live': {},
    'watch_metrics': {'cpu_only': true},
    'watch_promtool': {'cpu_only': true},
    'watch_screen': {'cpu_only': true},
    'watch_top': {'cpu_only': true, 'threaded': true},
  },
}

foreach folder, entries : integration_tests
  foreach name, entry : entries
    program = executable('test_' + name, folder / 'test_@0@.c'.format(name),
      entry.get('sources', []), dependencies: [integration_dep, entry.get('dependencies', [])])
    if not entry.get('gpu_only', false)
      test(name, program,
        suite: [entry.get('suite', 'integration'), entry.get('threaded', false) ? 'threads' : []],
        depends: programs, timeout: 600, env: test_env + {'PHYD_TEST_BACKEND': 'cpu'})
    endif
    if not entry.get('cpu_only', false)
      test(name + '_cuda', program, suite: 'gpu', depends: programs,
        timeout: entry.get('gpu_timeout', 300), env: test_env + {'PHYD_TEST_BACKEND': 'cuda'})
    endif
  endforeach
endforeach
