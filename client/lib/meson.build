libphyd_dep = declare_dependency(include_directories: [includes, include_directories('include')])
