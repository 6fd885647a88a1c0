cuda_backend_sources = files('slice_order.c')
if have_cuda
  cuda_backend_sources += files(
    'arenas.c',
    'backend_cuda.c',
    'channel_cuda.c',
    'crews.c',
    'device.c',
    'lane.c',
    'partition.c',
    'queues.c',
    'signal_cuda.c',
    'slices.c',
  )
else
  cuda_backend_sources += files('backend_no_cuda.c')
endif
