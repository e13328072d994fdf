core_sources += files('account.c', 'base.c', 'error.c', 'file.c', 'observer.c', 'text.c', 'trust.c')
