foreach name : ['image', 'plugin_source', 'sums', 'credentials']
  unit_tests += {name: {'sources': files(name + '_test.c', 'fixture.c'), 'dependencies': [core]}}
endforeach
foreach name : ['sums', 'credentials', 'http_reply', 'address', 'record', 'signature']
  fuzzers += {name: {'sources': files(name + '_fuzz.c'), 'dependencies': [core, fuzz_files]}}
endforeach
