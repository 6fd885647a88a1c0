plugin_lib = static_library('plugin', 'plugin.c', dependencies: offload_dep, pic: true)
gnb_lib = static_library('oai_gnb', 'gnb/access.c', 'gnb/gnb.c', 'gnb/numbers.c', 'gnb/race.c',
  dependencies: offload_dep, pic: true)
gnb_dep = declare_dependency(link_with: gnb_lib, dependencies: offload_dep)

slot_sources = files('slot.c', 'refuse_2023.c')
plugin_sources = {
  '_phyd': slot_sources + files('abi.c', 'layout_2025.c', 'segment.c', 'segment_2025.c'),
  '_phyd2026': slot_sources + files('abi.c', 'layout_2026.c'),
  '_phyd2023': files('segment.c', 'segment_2023.c', 'refuse_slot.c'),
}

# The tests have two stand-ins for an OAI, whose libraries are made in the same way.
oai_folders = {}
if get_option('oai_source') != ''
  oai_folders += {'_phydlocal': get_option('oai_source')}
endif
foreach shape : get_option('tests') ? ['flat', 'nested'] : []
  oai_folders += {'_stand_in_' + shape: 'test/support/oai_stand_in' / shape}
endforeach

oai_layouts = {}
has_gnb = false
foreach version, folder : oai_folders
  found = run_command(find_program('python3'), files('../../scripts/oai_flags.py'),
    folder.startswith('~') ? folder : meson.project_source_root() / folder, cc.cmd_array(),
    check: false)
  if found.returncode() != 0
    error('-Doai_source: ' + found.stderr())
  endif
  oai_flags = []
  foreach line : found.stdout().strip().split('\n')
    if line.startswith('-')
      oai_flags += line
    else
      # Reading a file makes Meson look again when OAI changes it.
      import('fs').read(line)
    endif
  endforeach

  sources = ['layout_headers.c']
  if '-DOAI_FITS_GNB' in oai_flags
    sources += ['gnb/headers/hooks.c', 'gnb/headers/wraps.c']
    has_gnb = true
  elif version == '_phydlocal'
    warning('-Doai_source: only LDPC is built, as the rest does not fit this OAI: ' + found.stderr())
  endif

  # This folder is kept off the include path, where a header of ours could hide one of OAI's.
  oai_layouts += {version: static_library('layout' + version, sources,
    c_args: oai_flags, include_directories: [includes, libphyd_includes],
    implicit_include_directories: false, gnu_symbol_visibility: 'hidden',
    override_options: ['c_std=gnu11'], pic: true).extract_all_objects(recursive: false)}
  plugin_sources += {version: slot_sources}
endforeach

# The plugins are installed in libdir itself, since OAI gives dlopen() a bare file name.
foreach version, sources : plugin_sources
  programs += shared_module('ldpc' + version, sources,
    objects: oai_layouts.get(version, []), link_with: [gnb_lib, plugin_lib], dependencies: offload_dep,
    gnu_symbol_visibility: 'hidden', install: version.startswith('_phyd'),
    link_args: ['-Wl,--exclude-libs,ALL', '-Wl,-z,now', '-Wl,-z,nodelete'])
endforeach

# One library under both names, so that a gNB has one connection whichever way it loads it.
if has_gnb
  scope_name = 'libimscope_record_phydlocal.so'
  custom_target(scope_name, output: scope_name, build_by_default: true,
    command: ['ln', '-sf', 'libldpc_phydlocal.so', '@OUTPUT@'])
  install_symlink(scope_name, pointing_to: 'libldpc_phydlocal.so',
    install_dir: get_option('libdir'))
  configure_file(input: 'gnb/link_flags.in', output: 'link_flags',
    configuration: {'folder': meson.current_build_dir()})
  configure_file(input: 'gnb/link_flags.in', output: 'oai_link_flags',
    configuration: {'folder': get_option('prefix') / get_option('libdir')},
    install_dir: get_option('libdir') / 'phyd')
endif
