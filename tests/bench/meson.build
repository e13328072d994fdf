test_programs += {'placement': {
  'sources': files('placement.c', 'placement_loads.c'),
  'dependencies': [core, cc.find_library('m')],
}}
