ldpc_cuda_objects = []
foreach name : ['batch', 'decode', 'decode_deep', 'decode_small', 'encode', 'recover', 'tables']
  ldpc_cuda_objects += custom_target(name + '.o',
    input: name + '.cu', output: name + '.o', depfile: name + '.d', command: nvcc_command)
endforeach

ldpc_cuda_lib = static_library('ldpc_cuda', ldpc_cuda_objects)
ldpc_cuda_dep = declare_dependency(link_with: ldpc_cuda_lib,
  dependencies: [kernels_dep, cuda_runtime_dep])
