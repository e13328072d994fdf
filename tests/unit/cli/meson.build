unit_tests += {
  'cli': {'sources': files('cli_test.c'), 'dependencies': [cli]},
  'cli-views': {'sources': files('views_test.c'), 'dependencies': [cli]},
}
fuzzers += {
  'arguments': {'sources': files('arguments_fuzz.c'), 'dependencies': [cli]},
  'time': {'sources': files('time_fuzz.c'), 'dependencies': [cli]},
}
