foreach name : ['cpu_answers', 'cpu_decode', 'cpu_encode']
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), 'random_task.c',
      dependencies: [cmocka_dep, kernels_dep]),
    suite: 'unit', env: test_env, timeout: 120)
endforeach

# Each entry is test_NAME.c, with its suites.
job_tests = {
  'cuda_backend': ['gpu'],
  'selftest': ['unit'],
}

foreach name, suites : job_tests
  test(name, executable('test_' + name, 'test_@0@.c'.format(name),
      dependencies: [test_support_dep, jobs_dep]),
    suite: suites, env: test_env, timeout: 120)
endforeach
