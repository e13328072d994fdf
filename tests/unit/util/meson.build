unit_tests += {'util': {'sources': files('util_test.c'), 'dependencies': [core]}}
