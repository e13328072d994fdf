fake_host = declare_dependency(sources: files('fake_host.c'), dependencies: plugin_common)

unit_tests += {'plugins': {'sources': files('common_test.c'), 'dependencies': [fake_host]}}
fuzzers += {
  'command-plugin': {
    'sources': files('command_fuzz.c') + plugins['command']['sources'],
    'dependencies': [fake_host, command_template],
  },
  'sysfs': {'sources': files('sysfs_fuzz.c'), 'dependencies': [plugin_common, fuzz_files]},
}
