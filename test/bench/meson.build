executable('bench_channel', 'bench_channel.c', dependencies: emulator_dep)
executable('bench_cpu', 'bench_cpu.c', dependencies: kernels_dep)
executable('bench_oai', 'bench_oai.c', dependencies: test_support_dep)
executable('bench_diagnosis', 'bench_diagnosis.c', dependencies: [test_support_dep, cli_dep])

ofdm_baseline_dep = declare_dependency(
  link_with: static_library('ofdm_baseline', 'ofdm_baseline.c', bench_signal_sources,
    dependencies: [job_dep, dependency('jansson')]),
  dependencies: [proto_dep, math_dep, dependency('jansson')])

# FFTW is GPL, so it and cuFFT are never in one program.
executable('bench_ofdm_fftw', 'bench_ofdm_fftw.c', c_args: '-ffast-math',
  dependencies: [ofdm_baseline_dep, dependency('fftw3f')])
if have_cuda
  executable('bench_channel_cuda', 'bench_channel_cuda.c',
    custom_target('channel_baseline.o', input: 'channel_baseline.cu', output: 'channel_baseline.o',
      depfile: 'channel_baseline.d', command: nvcc_command),
    dependencies: [test_support_dep, cuda_runtime_dep])
  executable('bench_ofdm_cuda',
    custom_target('bench_ofdm_cuda.o', input: 'bench_ofdm_cuda.cu', output: 'bench_ofdm_cuda.o',
      depfile: 'bench_ofdm_cuda.d', command: nvcc_command),
    link_language: 'c',
    dependencies: [ofdm_baseline_dep, cuda_runtime_dep,
      cc.find_library('cufft', dirs: [toolkit / 'lib64', toolkit / 'lib'])])
endif
