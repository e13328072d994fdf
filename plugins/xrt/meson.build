xrt_sources = files('card.c', 'fit.c', 'plugin.c', 'runtime.c', 'xclbin.c')
fdt = cc.find_library('fdt', has_headers: ['libfdt.h'])
# Debian keeps libxrt in a directory of this name; other compilers print nothing.
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
xrt_needs = declare_dependency(
  dependencies: [plugin_common, fdt, cc.find_library('dl', required: false)],
  compile_args: '-DMULTIARCH="@0@"'.format(multiarch),
)
plugins += {'xrt': {'sources': xrt_sources, 'dependencies': [xrt_needs]}}
