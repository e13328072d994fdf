plugins += {'fpga-manager': {
  'sources': files('load.c', 'manager.c', 'overlay.c', 'plugin.c'),
  'dependencies': [bitstreams, fdt],
}}
