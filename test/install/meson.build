# A program built with pkg-config alone can't link with a sanitized libphyd, and one built for /usr
# looks for it only there.
if get_option('b_sanitize') == 'none' and libphyd_rpath != ''
  test('install', find_program('prefix.sh'), args: [meson.project_build_root(), prefix],
    depends: programs + libphyd + man_pages, suite: 'integration', timeout: 120)
endif
test('oai_source', find_program('oai_source.sh'), args: cc.cmd_array(), suite: 'unit')
test('units', find_program('units.sh'), args: meson.project_build_root(), suite: 'unit')
