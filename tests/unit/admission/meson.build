unit_tests += {'admission': {'sources': files('admission_test.c'), 'dependencies': [core]}}
