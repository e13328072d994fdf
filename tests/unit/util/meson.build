unit_tests += {'util': {'sources': files('util_test.c'), 'dependencies': [core]}}
foreach name : ['process', 'text']
  fuzzers += {name: {'sources': files(name + '_fuzz.c'), 'dependencies': [core]}}
endforeach
