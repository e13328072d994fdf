core_sources += files('caller.c', 'order.c')
