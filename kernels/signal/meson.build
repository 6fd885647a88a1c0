# Apart from the LDPC kernels, which are all that the gNB plugins need.
signal_lib = static_library('signal', 'compare.c', 'cpu.c', 'piece.c', 'task.c',
  objects: isa_objects['signal'], dependencies: kernels_dep)
signal_dep = declare_dependency(link_with: signal_lib, dependencies: kernels_dep)
