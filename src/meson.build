configure_file(output: 'paths.h', configuration: paths)
internal_include = [public_include, include_directories('.', '../integrations')]

json_c = dependency('json-c')

# Each part adds its sources and dependencies.
core_sources = []
core_deps = [json_c]
foreach part : ['util', 'client', 'config', 'placement', 'admission', 'cgroup', 'fence', 'image',
                'store', 'vendor', 'node', 'board', 'lease', 'commands']
  subdir(part)
endforeach

core_lib = static_library('core', core_sources,
  include_directories: internal_include, dependencies: core_deps, pic: true)

# Our own programs carry the library within them, which spares each hook a shared object.
core = declare_dependency(
  link_with: core_lib, include_directories: internal_include, dependencies: core_deps)

symbols = meson.current_source_dir() / 'libfpgalease.sym'
libfpgalease = shared_library('fpgalease',
  link_whole: core_lib,
  dependencies: core_deps,
  link_args: ['-Wl,--version-script=' + symbols],
  link_depends: symbols,
  version: meson.project_version(),
  soversion: 0,
  install: true,
)
import('pkgconfig').generate(
  name: 'fpgalease',
  description: 'Leases FPGA boards to containers',
  libraries: ['-L${libdir}', '-lfpgalease'],
  version: meson.project_version(),
  variables: ['plugindir=${libdir}/fpgalease'],
)

subdir('cli')
subdir('helper')
