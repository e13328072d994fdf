# What the vendor plugins share. Include its headers as "common/NAME.h".
plugin_include = include_directories('..')
plugin_common = declare_dependency(
  include_directories: [public_include, plugin_include],
  link_with: static_library('plugin-common',
    files('bytes.c', 'memo.c', 'nodes.c', 'settings.c', 'sysfs.c', 'words.c'),
    include_directories: [public_include, plugin_include],
    pic: true,
  ),
)

# The image formats that openfpgaloader and fpga-manager read.
bitstreams = declare_dependency(
  dependencies: plugin_common,
  link_with: static_library('plugin-bitstreams',
    files('bitstream.c', 'bitstream_ice40.c', 'bitstream_others.c', 'bitstream_pdi.c',
          'bitstream_text.c', 'bitstream_xilinx.c'),
    dependencies: plugin_common,
    pic: true,
  ),
)
