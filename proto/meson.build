proto_sources = files(
  'control.c',
  'job_abi.c',
  'job_check.c',
  'job_names.c',
  'ldpc_check.c',
  'ldpc_layout.c',
  'nr_code.c',
  'nr_grant.c',
)

proto_lib = static_library('proto', proto_sources, include_directories: includes, pic: true)
proto_dep = declare_dependency(link_with: proto_lib, include_directories: includes)
