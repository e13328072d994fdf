plugins += {'sim': {'sources': files('sim.c', 'loop.c', 'record.c')}}
