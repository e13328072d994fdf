test_programs += {'device-filter': {
  'sources': files('device_filter.c') + filter_source, 'dependencies': [core, libbpf]}}
