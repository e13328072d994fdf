core_sources += files('cgroup.c', 'destroy.c', 'freezer.c', 'hierarchy.c', 'shortages.c', 'tree.c')

libcgroup = dependency('libcgroup', required: get_option('cgroup_v1'))
core_sources += files(libcgroup.found() ? 'v1.c' : 'v1_disabled.c')
core_deps += [libcgroup, dependency('threads')]
