core_sources += files('attach.c', 'cgroup.c', 'denials.c', 'denials_foreign.c', 'destroy.c',
  'device_set.c', 'fence.c', 'guard.c', 'hierarchy.c', 'probe.c', 'program.c', 'rules.c', 'tree.c',
  'wildcard.c')

libcgroup = dependency('libcgroup', required: get_option('cgroup_v1'))
core_sources += files(libcgroup.found() ? 'v1.c' : 'v1_disabled.c')
core_deps += [libcgroup, dependency('libbpf'), dependency('threads')]
