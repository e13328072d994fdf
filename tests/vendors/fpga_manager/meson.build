fuzzers += {'overlay': {
  'sources': files('overlay_fuzz.c', '../../../plugins/fpga-manager/overlay.c'),
  'dependencies': [plugin_common, fdt],
}}
