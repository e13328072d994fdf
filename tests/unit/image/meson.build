foreach name : ['image', 'plugin_source', 'sums', 'credentials']
  unit_tests += {name: {'sources': files(name + '_test.c', 'fixture.c'), 'dependencies': [fetch]}}
endforeach
foreach name : ['sums', 'credentials', 'http_reply', 'address', 'record', 'signature', 'gzip',
                'registry']
  fuzzers += {name: {'sources': files(name + '_fuzz.c'), 'dependencies': [fetch, fuzz_files]}}
endforeach
