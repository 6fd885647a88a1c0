# The convolve and wave kernels. No product is fused with a sum, so that every instruction set gives
# the same bits; nothing reads floating-point exceptions, so comparisons may be vectorised.
emulator_arguments = ['-ffp-contract=off', '-fno-trapping-math']

instruction_sets = {'portable': ['-DVECTOR_BYTES=16']}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {'avx2': ['-DVECTOR_BYTES=32', '-mavx2']}
endif

emulator_objects = []
foreach name, arguments : instruction_sets
  emulator_objects += static_library('wave_' + name, '../wave/rows.c',
    c_args: [emulator_arguments, arguments, '-DWAVE_ROWS=wave_rows_' + name],
    dependencies: proto_dep).extract_all_objects(recursive: false)
  foreach real : ['float', 'double']
    loops = 'convolve_@0@_@1@'.format(real, name)
    emulator_objects += static_library(loops, '../convolve/loops.c',
      c_args: [emulator_arguments, arguments, '-DCONVOLVE_REAL=' + real, '-DCONVOLVE_LOOPS=' + loops],
      dependencies: proto_dep).extract_all_objects(recursive: false)
  endforeach
endforeach

emulator_lib = static_library('emulator',
  'device_task.c',
  'task.c',
  '../convolve/box.c',
  '../convolve/device_task.c',
  '../convolve/device_tiling.c',
  '../convolve/direct.c',
  '../convolve/overlap_save.c',
  '../convolve/task.c',
  '../convolve/tiling.c',
  '../wave/device_task.c',
  '../wave/task.c',
  objects: emulator_objects, c_args: emulator_arguments,
  dependencies: [proto_dep, math_dep, threads_dep,
    dependency('kissfft-float', include_type: 'system')])
emulator_dep = declare_dependency(link_with: emulator_lib,
  dependencies: [proto_dep, math_dep, threads_dep])
