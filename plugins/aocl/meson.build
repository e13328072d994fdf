plugins += {'aocl': {
  'sources': files('aocl.c', 'aocx.c', 'diagnose.c', 'inventory.c', 'sdk.c'),
  'dependencies': [dfl_card, dependency('zlib')],
}}
