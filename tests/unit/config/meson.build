test_programs += {'config-dump': {'sources': files('dump.c', 'describe.c'), 'dependencies': [core]}}
