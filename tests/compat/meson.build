# It has only to compile, and includes those of the earlier releases.
test_modules += {'abi': {'sources': files('0.2.0/abi.c'), 'dependencies': [plugin_base]}}
