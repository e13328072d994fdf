core_sources += files('ahead.c', 'allocator.c', 'demand.c', 'forecast.c')
