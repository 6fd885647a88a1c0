# Apart from the kernels, so that the gNB plugins link only LDPC.
job_dependencies = [kernels_dep, signal_dep, emulator_dep, pusch_dep, prach_dep]
job_lib = static_library('job',
  'harq_store.c',
  'kinds.c',
  'page_pool.c',
  'rerun.c',
  'run.c',
  'uplink_input.c',
  'weight_store.c',
  'workspace.c',
  '../emulator/kind.c',
  '../ldpc/kind.c',
  '../prach/kind.c',
  '../pusch/compare.c',
  '../pusch/kind.c',
  '../pusch/retry.c',
  '../pusch/transmit.c',
  '../signal/kind.c',
  dependencies: job_dependencies)
job_dep = declare_dependency(link_with: job_lib, dependencies: job_dependencies)
