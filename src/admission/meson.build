core_sources += files('admission.c', 'rules.c')
