unit_tests += {
  'ahead': {'sources': files('ahead_test.c'), 'dependencies': [core]},
  'allocator': {'sources': files('allocator_test.c'), 'dependencies': [core]},
  'demand': {'sources': files('demand_test.c'), 'dependencies': [core]},
}
fuzzers += {
  'demand': {'sources': files('demand_fuzz.c'), 'dependencies': [core]},
  'command': {'sources': files('command_fuzz.c'), 'dependencies': [command_template]},
}
