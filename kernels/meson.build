kernel_sources = files('awgn/awgn.c', 'awgn/fading.c', 'cpu/isa.c')

# In convolve and wave no product is fused with a sum, so that every instruction set gives the same
# bits; nothing reads floating-point exceptions, so comparisons may be vectorised.
emulator_arguments = ['-ffp-contract=off', '-fno-trapping-math']

# What is built once for each instruction set, and for which library. See cpu/isa.h.
# With FMA, and so with AVX-512, GCC fuses complex products whatever it is told.
emulator_build = {'library': 'emulator', 'arguments': emulator_arguments, 'lacks': 'avx512'}
isa_builds = {'wave': emulator_build + {'sources': 'wave/rows.c'}}
foreach real : ['float', 'double']
  isa_builds += {'convolve_' + real: emulator_build + {'sources': 'convolve/loops.c',
    'arguments': [emulator_arguments, '-DCONVOLVE_REAL=' + real, '-DCONVOLVE_LOOPS=convolve_' + real]}}
endforeach
fused_build = {'fuses': true,
  'arguments': ['-ffp-contract=fast', '-fno-trapping-math', '-fno-math-errno']}
isa_builds += {'signal': fused_build + {'library': 'signal',
  'sources': ['beamform/cpu.c', 'fft/cpu_lanes.c', 'fft/cpu_plan.c', 'ofdm/cpu.c', 'signal/grid.c',
    'signal/path.c', 'signal/planes.c']}}
isa_builds += {'pusch': fused_build + {'library': 'pusch',
  'sources': ['pusch/delay.c', 'pusch/demap.c', 'pusch/equalise.c', 'pusch/noise.c', 'pusch/path.c',
    'pusch/pilots.c', 'pusch/reinforce.c', 'pusch/smooth.c']}}
isa_builds += {'prach': fused_build + {'library': 'prach',
  'sources': ['prach/correlate.c', 'prach/detect.c', 'prach/residual.c', 'prach/waveform.c']}}
subdir('ldpc')

isas = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mbmi2', '-mpclmul']
  avx512 = ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mprefer-vector-width=512']
  if cc.get_id() == 'gcc' and get_option('b_sanitize').contains('address')
    # GCC 12 aligns the frames that find a use after return to only 32 bytes.
    avx512 += '--param=asan-use-after-return=0'
  endif
  isas += {
    'avx2': ['-DISA_NAME=avx2', '-DVECTOR_BYTES=32', avx2],
    'avx512': ['-DISA_NAME=avx512', '-DVECTOR_BYTES=64', avx2, avx512],
  }
endif
isa_objects = {}
foreach name, build : isa_builds
  foreach isa, arguments : isas
    if isa == build.get('lacks', '')
      continue
    endif
    fma = isa == 'avx2' and build.get('fuses', false) ? '-mfma' : []
    objects = static_library(name + '_' + isa, build['sources'], dependencies: proto_dep,
      c_args: [arguments, fma, build.get('arguments', [])], pic: true,
      gnu_symbol_visibility: 'hidden').extract_all_objects(recursive: false)
    isa_objects += {build['library']: isa_objects.get(build['library'], []) + [objects]}
  endforeach
endforeach

kernels_lib = static_library('kernels', kernel_sources, objects: isa_objects['kernels'],
  dependencies: [proto_dep, math_dep, threads_dep], pic: true, gnu_symbol_visibility: 'hidden')
kernels_dep = declare_dependency(link_with: kernels_lib,
  dependencies: [proto_dep, math_dep, threads_dep])

subdir('emulator')
subdir('signal')
subdir('pusch')
subdir('prach')
subdir('job')
subdir('selftest')

# nvcc is called directly: Meson 1.0's own CUDA support knows neither these toolkits nor these GPUs.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = nvcc.found()
if have_cuda
  fs = import('fs')
  nvcc_path = run_command('realpath', nvcc.full_path(), check: true).stdout().strip()
  toolkit = fs.parent(fs.parent(nvcc_path))
  # Ahead of the system's folders, where another toolkit's headers would not match this runtime.
  cuda_runtime_dep = declare_dependency(
    compile_args: ['-DPHYD_HAVE_CUDA', '-isystem', toolkit / 'include'],
    dependencies: [
      cc.find_library('cudart_static', dirs: [toolkit / 'lib64', toolkit / 'lib']),
      cc.find_library('dl'), cc.find_library('rt'), threads_dep],
    link_args: '-lstdc++')

  nvcc_command = [nvcc, '-c', '@INPUT@', '-o', '@OUTPUT@', '-MD', '-MF', '@DEPFILE@',
    '-std=c++17', '--expt-relaxed-constexpr', '-O3', '--threads', '0', '-Xfatbin', '-compress-all',
    '-Xcompiler', '-fPIC,-Wall,-Wextra',
    '-I', meson.project_source_root(), '-I', meson.project_source_root() / 'proto/include']
  if get_option('werror')
    nvcc_command += ['-Werror', 'all-warnings', '-Xcompiler', '-Werror']
  endif
  gpu_archs = get_option('gpu_archs')
  if gpu_archs.length() == 0
    known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
    foreach arch : ['75', '80', '86', '89', '90', '100', '120']
      if 'sm_' + arch in known
        gpu_archs += arch
      endif
    endforeach
  endif
  # Machine code only. With PTX, a GPU that wasn't built for would compile it for minutes at start.
  foreach arch : gpu_archs
    source_arch = get_option('gpu_baseline') ? '75' : arch
    nvcc_command += ['-gencode', 'arch=compute_@0@,code=sm_@1@'.format(source_arch, arch)]
  endforeach

  subdir('worker')

  signal_cuda_objects = []
  foreach source : ['beamform/cuda', 'fft/cuda', 'ofdm/cuda', 'ofdm/fused', 'signal/cuda']
    name = source.underscorify()
    signal_cuda_objects += custom_target(name + '.o', input: source + '.cu',
      output: name + '.o', depfile: name + '.d', command: nvcc_command)
  endforeach
  signal_cuda_lib = static_library('signal_cuda', 'fft/cuda_plans.c', signal_cuda_objects,
    dependencies: [proto_dep, cuda_runtime_dep])
  signal_cuda_dep = declare_dependency(link_with: signal_cuda_lib,
    dependencies: [signal_dep, cuda_runtime_dep])

  # The wave solver's bits are the CPU's, so no product may be fused with a sum.
  emulator_cuda_objects = []
  foreach family, arguments : {'convolve': [], 'wave': ['--fmad=false']}
    emulator_cuda_objects += custom_target(family + '.o', input: family / 'cuda.cu',
      output: family + '.o', depfile: family + '.d', command: [nvcc_command, arguments])
  endforeach
  emulator_cuda_dep = declare_dependency(
    link_with: static_library('emulator_cuda', emulator_cuda_objects),
    dependencies: [emulator_dep, cuda_runtime_dep])
endif
