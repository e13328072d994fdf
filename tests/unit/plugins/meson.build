fake_host = declare_dependency(sources: files('fake_host.c'), dependencies: plugin_common)

unit_tests += {'plugins': {'sources': files('common_test.c'), 'dependencies': [fake_host]}}
