cuda_backend_sources = files('slice_order.c')
if have_cuda
  cuda_backend_sources += files(
    'arenas.c',
    'backend_cuda.c',
    'batch.c',
    'batches.c',
    'channel_cuda.c',
    'device.c',
    'gpu_kinds.c',
    'ldpc_cuda.c',
    'partition.c',
    'signal_cuda.c',
    'slices.c',
    'stream_watch.c',
  )
else
  cuda_backend_sources += files('backend_no_cuda.c')
endif
