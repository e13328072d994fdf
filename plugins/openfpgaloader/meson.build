openfpgaloader_sources = files(
  'cable.c', 'fit.c', 'loader.c', 'output.c', 'plugin.c', 'tool.c', 'usb.c',
)
plugins += {'openfpgaloader': {'sources': openfpgaloader_sources, 'dependencies': [bitstreams]}}
