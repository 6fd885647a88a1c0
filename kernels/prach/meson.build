prach_dependencies = [kernels_dep, signal_dep]
prach_lib = static_library('prach', 'brief.c', 'cpu.c', 'report.c', 'search.c', 'transmit.c',
  objects: isa_objects['prach'], dependencies: prach_dependencies)
prach_dep = declare_dependency(link_with: prach_lib, dependencies: prach_dependencies)
