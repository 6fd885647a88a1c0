fuzz_dep = declare_dependency(
  link_with: static_library('fuzz', 'fuzz.c', 'job_buffers.c', 'seed_jobs.c', 'server_thread.c',
    dependencies: [test_support_dep, cli_dep, daemon_dep]),
  dependencies: [test_support_dep, cli_dep, daemon_dep, dependency('zlib')])

# run.sh sets up such a build.
for_libfuzzer = '-fsanitize=fuzzer-no-link' in get_option('c_args')
driver = static_library('fuzz_driver', for_libfuzzer ? 'libfuzzer.c' : 'short_run.c',
  dependencies: test_support_dep)

# Each entry is fuzz_NAME.c, with its arguments for the linker.
targets = {
  'bbdev': [],
  'capture': [],
  'control': ['-Wl,--wrap=log_sink_write'],
  'grant': [],
  'job': [],
  'log': [],
  'npy': [],
  'settings': [],
  'small_files': [],
}

foreach name, link_args : targets
  program = executable((for_libfuzzer ? 'fuzz_' : 'test_fuzz_') + name, 'fuzz_@0@.c'.format(name),
    link_whole: driver, dependencies: fuzz_dep,
    link_args: link_args + (for_libfuzzer ? ['-fsanitize=fuzzer'] : []))
  if not for_libfuzzer
    test('fuzz_' + name, program, suite: 'unit', env: test_env, timeout: 120)
  endif
endforeach

test('findings', executable('test_findings', 'test_findings.c', dependencies: fuzz_dep),
  suite: 'unit', env: test_env)
