test_programs += {'tenant': {'sources': files('tenant.c')}}
