# fpga-manager reads the same formats.
bitstreams = declare_dependency(
  dependencies: plugin_common,
  link_with: static_library('plugin-bitstreams',
    files('../common/bitstream.c', '../common/bitstream_others.c', '../common/bitstream_xilinx.c'),
    dependencies: plugin_common,
    pic: true,
  ),
)

openfpgaloader_sources = files(
  'cable.c', 'fit.c', 'loader.c', 'output.c', 'plugin.c', 'tool.c', 'usb.c',
)
plugins += {'openfpgaloader': {'sources': openfpgaloader_sources, 'dependencies': [bitstreams]}}
