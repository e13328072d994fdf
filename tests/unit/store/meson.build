fuzzers += {'store-nodes': {'sources': files('nodes_fuzz.c'), 'dependencies': [core, fuzz_files]}}
