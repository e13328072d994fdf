libbpf = dependency('libbpf')
filter_source = files('filter.c')
foreach name, more : {'cgroup': [], 'fence': ['fence_v1_test.c', 'fence_v2_test.c'], 'guard': []}
  unit_tests += {name: {
    'sources': files(name + '_test.c', 'scene.c', more) + filter_source,
    'dependencies': [core, libbpf]}}
endforeach
unit_tests += {'hierarchy': {'sources': files('hierarchy_test.c'), 'dependencies': [core]}}
fuzzers += {'cgroup-files': {'sources': files('files_fuzz.c'), 'dependencies': [core]}}
