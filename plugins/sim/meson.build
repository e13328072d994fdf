plugins += {'sim': {'sources': files('sim.c', 'loop.c'), 'dependencies': [plugin_common]}}
