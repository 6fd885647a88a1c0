job_kind_sources = files(
  'fft_sizes.c',
  'harq_store.c',
  'job_kinds.c',
  'ldpc_job.c',
  'ldpc_shadow.c',
  'page_pool.c',
  'signal_job.c',
  'signal_shadow.c',
  'weight_store.c',
  'workspace.c',
)
