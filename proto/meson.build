proto_sources = files(
  'nr_code.c',
)

proto_lib = static_library('proto', proto_sources, include_directories: includes, pic: true)
proto_dep = declare_dependency(link_with: proto_lib, include_directories: includes)
