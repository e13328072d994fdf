unit_tests += {
  'lease': {'sources': files('lease_test.c'), 'dependencies': [core]},
  'next-step': {'sources': files('next_step_test.c'), 'dependencies': [core]},
  'library': {
    'sources': files('library_test.c'),
    'dependencies': [
      declare_dependency(link_with: libfpgalease, include_directories: public_include),
      dependency('threads'),
    ],
  },
}
fuzzers += {'request': {'sources': files('request_fuzz.c'), 'dependencies': [core]}}
fuzzers += {'helper-packets': {'sources': files('proxy_fuzz.c'), 'dependencies': [core]}}
