channel_job_sources = files('job.c')
if have_cuda
  channel_job_sources += files('cuda.c')
endif
