core_sources += files('allocator.c', 'demand.c', 'forecast.c')
