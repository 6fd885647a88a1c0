foreach name : ['arithmetic_deep', 'cpu_answers', 'cpu_decode', 'cpu_encode']
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), 'random_task.c',
      dependencies: [cmocka_dep, kernels_dep]),
    suite: 'unit', env: test_env, timeout: 120)
endforeach

test('histogram', executable('test_histogram', 'test_histogram.c', '../../client/cli/bench/histogram.c',
    dependencies: [cmocka_dep, proto_dep]),
  suite: 'unit', env: test_env)

test('bench_signal', executable('test_bench_signal', 'test_bench_signal.c', bench_signal_sources,
    dependencies: [cmocka_dep, kernels_dep, signal_dep, dependency('jansson')]),
  suite: 'unit', env: test_env)

test('bler_rate', executable('test_bler_rate', 'test_bler_rate.c', '../../client/cli/bler/rate.c',
    dependencies: [cmocka_dep, proto_dep, math_dep]),
  suite: 'unit', env: test_env)

test('phyctl_selftest', executable('test_phyctl_selftest', 'test_phyctl_selftest.c',
    '../../client/cli/options.c', '../../client/cli/report.c', '../../client/cli/selftest.c',
    dependencies: [cmocka_dep, kernels_dep, libphyd_dep, dependency('jansson')]),
  suite: 'unit', env: test_env, timeout: 120)

foreach name : ['mac_pdu', 'pcap']
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), '../../client/cli/file.c',
      '../../client/cli/mac/pdu.c', '../../client/cli/mac/pdu_kinds.c', '../../client/cli/mac/pcap.c',
      '../../client/cli/report.c',
      dependencies: [cmocka_dep, kernels_dep, dependency('jansson')]),
    suite: 'unit', env: test_env, timeout: 120)
endforeach

test('gnb_log', executable('test_gnb_log', 'test_gnb_log.c', gnb_log_reader_sources,
    '../../client/cli/report.c',
    dependencies: [cmocka_dep, kernels_dep, dependency('jansson')]),
  suite: 'unit', env: test_env)

test('channel', executable('test_channel', 'test_channel.c',
    dependencies: [cmocka_dep, kernels_dep]),
  suite: 'unit', env: test_env)

# Each entry is test_NAME.c, with its suites.
job_tests = {
  'cuda_backend': ['gpu'],
  'backend_cpu': ['unit', 'threads'],
  'harq_store': ['unit'],
  'job_check': ['unit'],
  'ldpc_layout': ['unit'],
  'ldpc_work': ['unit'],
  'page_pool': ['unit'],
  'selftest': ['unit'],
  'signal_check': ['unit'],
  'slice_order': ['unit'],
  'weight_store': ['unit'],
  'workspace': ['unit'],
}

foreach name, suites : job_tests
  test(name, executable('test_' + name, 'test_@0@.c'.format(name),
      dependencies: [test_support_dep, jobs_dep]),
    suite: suites, env: test_env, timeout: 120)
endforeach

if have_cuda
  test('cuda_partition', executable('test_cuda_partition', 'test_cuda_partition.c',
      custom_target('cuda_hog.o', input: 'cuda_hog.cu', output: 'cuda_hog.o',
        depfile: 'cuda_hog.d', command: nvcc_command),
      dependencies: [test_support_dep, jobs_dep]),
    suite: 'gpu', env: test_env, timeout: 300)
  test('cuda_overlap', executable('test_cuda_overlap', 'test_cuda_overlap.c',
      dependencies: [test_support_dep, jobs_dep]),
    suite: 'gpu', env: test_env, timeout: 300)
  test('cuda_arenas', executable('test_cuda_arenas', 'test_cuda_arenas.c',
      dependencies: [test_support_dep, jobs_dep]),
    suite: 'unit', env: test_env)
  test('cuda_batch', executable('test_cuda_batch', 'test_cuda_batch.c',
      dependencies: [test_support_dep, jobs_dep]),
    suite: 'unit', env: test_env)
  test('cuda_batches', executable('test_cuda_batches', 'test_cuda_batches.c',
      link_args: ['-Wl,--wrap=clock_gettime,--wrap=cudaStreamQuery,--wrap=cudaFree',
        '-Wl,--wrap=cudaHostAlloc,--wrap=cudaFreeHost'],
      dependencies: [test_support_dep, jobs_dep]),
    suite: 'unit', env: test_env)
  test('cuda_staging', executable('test_cuda_staging', 'test_cuda_staging.c',
      link_args: ['-Wl,--wrap=cudaMemcpyAsync,--wrap=cudaEventRecord,--wrap=cudaStreamWaitEvent',
        '-Wl,--wrap=signal_lane_stream,--wrap=signal_lane_launch'],
      dependencies: [test_support_dep, jobs_dep]),
    suite: 'unit', env: test_env)
endif

shipped_config = configure_file(input: 'shipped_config.c.in', output: 'shipped_config.c',
  configuration: {
    'text': import('fs').read('../../systemd/phyd.conf').replace('\n', '\\n'),
  })

pipeline_rig = files('mock_backend.c', 'pipeline_rig.c', 'rig.c')

# Each entry is test_NAME.c, with its suites and other sources.
daemon_part_tests = {
  'capture_format': [['unit'], []],
  'classes': [['unit'], []],
  'config': [['unit'], shipped_config],
  'device_fault': [['unit', 'threads'], 'mock_backend.c'],
  'dispatcher': [['unit', 'threads'], ['mock_backend.c', 'rig.c']],
  'pipeline': [['unit'], pipeline_rig],
  'pipeline_deep': [['unit'], pipeline_rig],
  'pipeline_floods': [['unit'], pipeline_rig],
  'pipeline_side_lines': [['unit'], pipeline_rig],
  'pipeline_slices': [['unit'], pipeline_rig],
  'recorder_pool': [['unit'], []],
  'ring': [['unit', 'threads'], []],
  'scheduler': [['unit'], []],
  'signal_rerun': [['unit'], []],
}

foreach name, parts : daemon_part_tests
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), parts[1],
      dependencies: [test_support_dep, daemon_dep]),
    suite: parts[0], env: test_env, timeout: 120)
endforeach

shipped_oai_config = configure_file(input: 'shipped_config.c.in', output: 'shipped_oai_config.c',
  configuration: {
    'text': import('fs').read('../../systemd/oai.conf').replace('\n', '\\n'),
  })

plugin_part_tests = {
  'oai_chains': [['unit', 'threads'], 'random_task.c'],
  'oai_options': [['unit'], shipped_oai_config],
}

foreach name, parts : plugin_part_tests
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), parts[1],
      link_with: plugin_lib, dependencies: [test_support_dep, settings_dep]),
    suite: parts[0], env: test_env, timeout: 120)
endforeach

# Each entry is test_NAME.c, with its other sources.
diagnosis_tests = {
  'diagnosis': [],
  'diagnosis_odd': [],
  'diagnosis_radio': [],
  'diagnosis_snr': [],
  'diagnosis_verdicts': 'fault_cases.c',
}

foreach name, sources : diagnosis_tests
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), sources,
      dependencies: test_support_dep),
    suite: 'unit', env: test_env, timeout: 180)
endforeach

subdir('channel')
