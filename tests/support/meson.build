test_programs += {'tenant': {'sources': files('tenant.c')}}
fuzz_files = declare_dependency(sources: files('fuzz_files.c'))
