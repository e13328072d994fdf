test_programs += {'device-filter': {
  'sources': files('device_filter.c') + filter_source, 'dependencies': [core, libbpf]}}
test_modules += {'listed': {'sources': files('listed_plugin.c'), 'dependencies': [plugin_base]}}
