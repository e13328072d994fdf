xrt_under_test = declare_dependency(sources: xrt_sources, dependencies: [fake_host, xrt_needs])

unit_tests += {'xrt': {'sources': files('xrt_test.c'), 'dependencies': [xrt_under_test]}}
fuzzers += {'xclbin': {'sources': files('xclbin_fuzz.c'), 'dependencies': [xrt_under_test]}}
