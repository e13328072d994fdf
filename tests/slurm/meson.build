if cc.has_header('slurm/spank.h')
  test_modules += {'user-namespace': {'sources': files('user_namespace.c')}}
endif
