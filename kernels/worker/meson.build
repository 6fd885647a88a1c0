# Only the receivers divide floats, and their results have a tolerance.
arithmetic = ['--prec-div=false', '--prec-sqrt=false']
worker_objects = []
foreach name, source : {'deep': 'deep.cu', 'fast': 'fast.cu', 'queue': 'queue.cu',
    'ldpc_tables': '../ldpc/cuda/tables.cu'}
  worker_objects += custom_target(name + '.o',
    input: source, output: name + '.o', depfile: name + '.d', command: [nvcc_command, arithmetic])
endforeach

worker_lib = static_library('worker', 'queue_work.c', worker_objects,
  dependencies: [proto_dep, cuda_runtime_dep])
worker_dep = declare_dependency(link_with: worker_lib,
  dependencies: [pusch_dep, cuda_runtime_dep])
