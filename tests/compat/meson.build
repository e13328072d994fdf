# It has only to compile.
test_modules += {'abi-0.1.0': {'sources': files('0.1.0/abi.c'), 'dependencies': [plugin_base]}}
