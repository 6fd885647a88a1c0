foreach headers : ['../proto/include/phyd', '../client/lib/include/phyd',
    '../client/local/include/phyd']
  install_subdir(headers, install_dir: get_option('includedir'))
endforeach

# Outside /usr, the flags also tell a program where to find libphyd when it runs.
import('pkgconfig').generate(
  name: 'phyd',
  description: 'Client library of phyd, the 5G physical-layer offload daemon',
  libraries: ['-L${libdir}', '-lphyd'] + (libphyd_rpath == '' ? [] : ['-Wl,-rpath,${libdir}']))

import('pkgconfig').generate(
  name: 'phyd-local',
  description: 'Runs the jobs of phyd on the CPU of the calling process, with no daemon',
  libraries: ['-L${libdir}', '-lphyd-local'],
  requires: 'phyd')

install_data('completion.bash', rename: 'phyctl',
  install_dir: get_option('datadir') / 'bash-completion/completions')
