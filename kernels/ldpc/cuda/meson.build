ldpc_cuda_objects = []
foreach name : ['queue', 'tables', 'worker_deep', 'worker_fast']
  ldpc_cuda_objects += custom_target(name + '.o',
    input: name + '.cu', output: name + '.o', depfile: name + '.d', command: nvcc_command)
endforeach

ldpc_cuda_lib = static_library('ldpc_cuda', 'queue_work.c', ldpc_cuda_objects,
  dependencies: [proto_dep, cuda_runtime_dep])
ldpc_cuda_dep = declare_dependency(link_with: ldpc_cuda_lib,
  dependencies: [kernels_dep, cuda_runtime_dep])
