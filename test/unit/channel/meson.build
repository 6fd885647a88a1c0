foreach name : ['channel_check', 'channel_slices', 'device_slices']
  test(name, executable('test_' + name, 'test_@0@.c'.format(name),
      dependencies: [cmocka_dep, emulator_dep, kernels_dep]),
    suite: 'unit', env: test_env, timeout: 120)
endforeach
