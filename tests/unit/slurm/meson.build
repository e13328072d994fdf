unit_tests += {'slurm': {'sources': files('slurm_test.c'), 'dependencies': [slurm_text]}}
fuzzers += {'slurm': {'sources': files('slurm_fuzz.c'), 'dependencies': [slurm_text]}}
