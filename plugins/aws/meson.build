aws_sources = files('agfi.c', 'plugin.c', 'sdk.c', 'slots.c')
plugins += {'aws': {'sources': aws_sources, 'dependencies': [plugin_common]}}
