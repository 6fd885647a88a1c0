shipped = {}
foreach name : ['phyd', 'oai']
  text = import('fs').read('../../systemd' / name + '.conf').replace('\n', '\\n')
  shipped += {name: configure_file(input: 'shipped_config.c.in', output: name + '_conf.c',
    configuration: {'text': text})}
endforeach

pipeline_rig = ['daemon/mock_backend.c', 'daemon/pipeline_rig.c']
random_task = 'kernels/random_task.c'
threads = ['unit', 'threads']

# Each entry is FOLDER/test_NAME.c. It may have other 'sources', a 'suite', and functions to 'wrap'.
# One that is 'also_on_gpu' runs a second time, with the cuda backend.
unit_tests = {
  'proto': {
    'capture_format': {},
    'channel_check': {},
    'job_check': {},
    'ldpc_layout': {},
    'prach_check': {},
    'pusch_check': {},
    'ring': {'suite': threads},
    'signal_check': {},
  },
  'kernels': {
    'arithmetic_deep': {'sources': random_task},
    'awgn': {},
    'channel_passes': {},
    'cpu_answers': {'sources': random_task},
    'cpu_decode': {'sources': random_task},
    'cpu_encode': {'sources': random_task},
    'device_passes': {},
    'harq_store': {},
    'ldpc_work': {},
    'page_pool': {},
    'prach': {'also_on_gpu': true},
    'pusch': {'also_on_gpu': true},
    'pusch_rerun': {},
    'signal_rerun': {},
    'weight_store': {},
    'workspace': {},
  },
  'daemon': {
    'backend_cpu': {'suite': threads},
    'classes': {},
    'config': {'sources': shipped['phyd']},
    'cuda_backend': {'suite': 'gpu'},
    'device_fault': {'suite': threads, 'sources': 'daemon/mock_backend.c'},
    'dispatcher': {'suite': threads, 'sources': pipeline_rig},
    'pipeline': {'sources': pipeline_rig},
    'pipeline_cpu_route': {'suite': threads, 'sources': pipeline_rig},
    'pipeline_deep': {'sources': pipeline_rig},
    'pipeline_floods': {'sources': pipeline_rig},
    'pipeline_passes': {'sources': pipeline_rig},
    'pipeline_pusch': {'sources': pipeline_rig},
    'pipeline_routes': {'sources': pipeline_rig},
    'pipeline_routing': {'sources': pipeline_rig},
    'recorder_pool': {},
    'router': {},
    'scheduler': {},
    'selftest': {},
    'selftest_cases': {},
    'slice_order': {},
    'tap': {},
  },
  'cli': {
    'bench_signal': {},
    'bler_rate': {},
    'diagnosis': {},
    'diagnosis_demapper': {},
    'diagnosis_odd': {},
    'diagnosis_radio': {},
    'diagnosis_snr': {},
    'diagnosis_verdicts': {'sources': 'cli/fault_cases.c'},
    'gnb_log': {},
    'histogram': {},
    'mac_pdu': {},
    'pcap': {},
    'phyctl_selftest': {},
  },
  'offload': {
    'offload_chains': {'suite': threads, 'sources': random_task},
  },
  'oai': {
    'oai_gnb_parts': {},
    'oai_options': {'sources': shipped['oai']},
  },
}

if have_cuda
  hog = custom_target('cuda_hog.o', input: 'daemon/cuda_hog.cu', output: 'cuda_hog.o',
    depfile: 'cuda_hog.d', command: nvcc_command)
  unit_tests += {'daemon': unit_tests['daemon'] + {
    'cuda_arenas': {},
    'cuda_queues': {'wrap': ['clock_gettime', 'cudaStreamQuery', 'cudaStreamSynchronize',
      'cudaStreamDestroy', 'cuda_partition_stream']},
    'cuda_partition': {'suite': 'gpu', 'sources': hog},
    'cuda_staging': {'wrap': ['cudaMemcpyAsync', 'cudaEventRecord', 'cudaStreamWaitEvent',
      'signal_lane_stream', 'signal_lane_launch']},
    'cuda_workers': {'suite': 'gpu'},
  }}
endif

code_under_test = {
  'proto': job_dep,
  'kernels': job_dep,
  'daemon': daemon_dep,
  'cli': cli_dep,
  'offload': offload_dep,
  'oai': declare_dependency(link_with: plugin_lib, dependencies: gnb_dep),
}

foreach folder, entries : unit_tests
  foreach name, entry : entries
    link_args = []
    foreach function : entry.get('wrap', [])
      link_args += '-Wl,--wrap=' + function
    endforeach
    also_on_gpu = entry.get('also_on_gpu', false)
    program = executable('test_' + name, folder / 'test_@0@.c'.format(name),
      entry.get('sources', []), link_args: link_args,
      dependencies: [test_support_dep, also_on_gpu ? daemon_dep : code_under_test[folder]])
    test(name, program, suite: entry.get('suite', 'unit'), env: test_env, timeout: 300)
    if also_on_gpu
      test(name + '_cuda', program, suite: 'gpu', timeout: 300,
        env: test_env + {'PHYD_TEST_BACKEND': 'cuda'})
    endif
  endforeach
endforeach
