fuzzers += {'aws': {'sources': files('aws_fuzz.c') + aws_sources, 'dependencies': [fake_host]}}
