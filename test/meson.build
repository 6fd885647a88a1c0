cmocka_dep = dependency('cmocka')

subdir('support')
subdir('unit')
subdir('integration')
subdir('bench')
