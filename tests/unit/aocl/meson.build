aocl_under_test = declare_dependency(
  sources: plugins['aocl']['sources'],
  dependencies: plugins['aocl']['dependencies'],
)

unit_tests += {'aocl': {
  'sources': files('aocl_test.c'),
  'dependencies': [dfl_tree, aocl_under_test],
}}
fuzzers += {
  'aocx': {'sources': files('aocx_fuzz.c'), 'dependencies': [fake_host, aocl_under_test]},
  'aocl-diagnose': {'sources': files('diagnose_fuzz.c'), 'dependencies': [aocl_under_test]},
}
foreach name : ['inventory', 'package']
  fuzzers += {'aocl-' + name: {
    'sources': files(name + '_fuzz.c'),
    'dependencies': [fake_host, fuzz_files, aocl_under_test],
  }}
endforeach
