# Apart from the LDPC kernels, so that the gNB plugins don't need KissFFT.
signal_lib = static_library('signal',
  'compare.c',
  'cpu.c',
  'piece.c',
  'task.c',
  '../beamform/cpu.c',
  '../fft/cpu.c',
  '../fft/cpu_plan.c',
  '../ofdm/cpu.c',
  dependencies: [proto_dep, math_dep, dependency('kissfft-float', include_type: 'system')])
signal_dep = declare_dependency(link_with: signal_lib, dependencies: [proto_dep, math_dep])
