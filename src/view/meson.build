core_sources += files('view.c')
