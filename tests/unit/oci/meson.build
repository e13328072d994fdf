unit_tests += {'oci': {'sources': files('oci_test.c'), 'dependencies': [oci]}}
fuzzers += {'oci': {'sources': files('oci_fuzz.c'), 'dependencies': [oci]}}
fuzzers += {'oci-cgroup': {'sources': files('own_cgroup_fuzz.c'), 'dependencies': [oci]}}
