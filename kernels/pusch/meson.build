pusch_lib = static_library('pusch', 'basis.c', 'brief.c', 'cpu.c', 'dmrs.c', 'expect.c', 'task.c', 'uci.c',
  objects: isa_objects['pusch'], dependencies: signal_dep)
pusch_dep = declare_dependency(link_with: pusch_lib, dependencies: signal_dep)
