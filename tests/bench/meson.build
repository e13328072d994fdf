test_programs += {'placement': {
  'sources': files('placement.c', 'placement_loads.c'),
  'dependencies': [core, cc.find_library('m')],
}}
test_programs += {'stopwatch': {'sources': files('stopwatch.c')}}
