programs += executable('example_local_fft', 'local_fft.c', dependencies: libphyd_local_dep)
programs += executable('example_msg3', 'msg3.c', dependencies: libphyd_dep)
programs += executable('example_pusch', 'pusch.c', dependencies: libphyd_dep)
programs += executable('example_slot_loop', 'slot_loop.c', dependencies: [libphyd_dep, math_dep])

install_data('local_fft.c', 'msg3.c', 'pusch.c', 'slot_loop.c',
  install_dir: install_paths['docdir'] / 'examples')
install_subdir('grants', install_dir: install_paths['docdir'] / 'examples')
