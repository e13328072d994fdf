describe = files('describe.c')
unit_tests += {
  'config': {
    'sources': files('config_test.c', 'encodings_test.c', 'errors_test.c', 'load_test.c',
                     'values_test.c') + describe,
    'dependencies': [core],
  },
}
fuzzers += {'config': {'sources': files('fuzz.c') + describe, 'dependencies': [core]}}
test_programs += {'config-dump': {'sources': files('dump.c') + describe, 'dependencies': [core]}}
