test_programs += {'inject': {'sources': files('inject.c')}}
# Both stand in for functions of libc, which a sanitizer wants for itself.
if get_option('b_sanitize') == 'none'
  test_modules += {'starve': {'sources': files('starve.c'), 'c_args': ['-fvisibility=default']},
                   'skew': {'sources': files('skew.c'), 'c_args': ['-fvisibility=default']}}
endif
fuzzers += {'holder': {'sources': files('holder_fuzz.c'), 'dependencies': [core]}}
