libbpf = dependency('libbpf')
filter_source = files('filter.c')
foreach name : ['cgroup', 'fence', 'guard']
  unit_tests += {name: {
    'sources': files(name + '_test.c', 'scene.c') + filter_source, 'dependencies': [core, libbpf]}}
endforeach
unit_tests += {'hierarchy': {'sources': files('hierarchy_test.c'), 'dependencies': [core]}}
fuzzers += {'cgroup-files': {'sources': files('files_fuzz.c'), 'dependencies': [core]}}
