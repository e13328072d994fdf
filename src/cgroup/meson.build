core_sources += files('attach.c', 'cgroup.c', 'destroy.c', 'device_set.c', 'fence.c', 'guard.c',
  'hierarchy.c', 'ledger.c', 'libraries.c', 'probe.c', 'program.c', 'rules.c', 'tree.c',
  'wildcard.c')

# Headers only: libraries.c loads each on the path that uses it.
foreach name : ['libbpf', 'libcgroup']
  core_deps += dependency(name).partial_dependency(compile_args: true, includes: true)
endforeach
core_deps += [cc.find_library('dl', required: false), dependency('threads')]
