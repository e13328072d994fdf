plugins += {'dfx-mgr': {
  'sources': files('devices.c', 'package.c', 'plugin.c'),
  'dependencies': [plugin_common, dependency('json-c')],
}}
