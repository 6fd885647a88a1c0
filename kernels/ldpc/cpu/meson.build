chain_sources = files(
  'chain.c',
  'crc.c',
  'decoder.c',
  'encoder.c',
  'lifting.c',
  'output.c',
  'priors.c',
  'rate_matching.c',
  'rate_recovery.c',
  'scrambling.c',
)

chain_arguments = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  chain_arguments += {'avx2': ['-DLDPC_PATH_AVX2', '-mavx2', '-mbmi2', '-mpclmul']}
endif

foreach path, arguments : chain_arguments
  kernel_objects += static_library('ldpc_' + path, chain_sources, c_args: arguments,
    dependencies: proto_dep, pic: true, gnu_symbol_visibility: 'hidden',
  ).extract_all_objects(recursive: false)
endforeach
