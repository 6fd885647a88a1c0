foreach name : ['cpu_answers', 'cpu_decode', 'cpu_encode']
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), 'random_task.c',
      dependencies: [cmocka_dep, kernels_dep]),
    suite: 'unit', env: test_env, timeout: 120)
endforeach
