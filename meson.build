project('phyd', 'c',
  version: '0.5.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized', 'optimization=3'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DPHYD_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wvla', '-Wundef',
  language: 'c')

includes = include_directories('.', 'proto/include')
threads_dep = dependency('threads')
math_dep = cc.find_library('m')

prefix = get_option('prefix')
install_paths = {
  'bindir': prefix / get_option('bindir'),
  'confdir': prefix / get_option('sysconfdir') / 'phyd',
  'docdir': prefix / get_option('datadir') / 'doc/phyd',
  'libdir': prefix / get_option('libdir'),
}

# How installed programs find libphyd. The loader knows /usr; elsewhere the path is relative, so
# that a tree staged with DESTDIR runs too.
libphyd_rpath = prefix == '/usr' ? '' : '$ORIGIN' / run_command(
  'realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to', install_paths['bindir'],
  install_paths['libdir'], check: true).stdout().strip()

# The executables that tests run.
programs = []

subdir('proto')
subdir('kernels')
subdir('daemon')
subdir('client')
subdir('systemd')
subdir('packaging')
subdir('docs')
if get_option('tests')
  subdir('test')
endif
