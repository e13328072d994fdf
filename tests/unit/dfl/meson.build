dfl_tree = declare_dependency(sources: files('tree.c'), dependencies: fake_host)

unit_tests += {'dfl': {
  'sources': files('dfl_test.c') + plugins['dfl']['sources'],
  'dependencies': [dfl_tree] + plugins['dfl']['dependencies'],
}}
fuzzers += {'gbs': {
  'sources': files('gbs_fuzz.c'),
  'dependencies': [fake_host, dfl_card],
}}
