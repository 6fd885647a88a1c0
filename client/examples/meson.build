programs += executable('example_msg3', 'msg3.c', dependencies: libphyd_dep)
