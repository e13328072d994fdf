configure_file(output: 'paths.h', configuration: paths)
internal_include = [public_include, include_directories('.', '../integrations')]

json_c = dependency('json-c')

# Each part adds its sources and dependencies.
core_sources = []
core_deps = [json_c]
subdir('util')
subdir('client')
# All that libfpgalease has. The other parts make up the engine, which runs in a process of ours.
client_lib = static_library('client', core_sources,
  include_directories: internal_include, dependencies: json_c, pic: true)
client = declare_dependency(
  link_with: client_lib, include_directories: internal_include, dependencies: json_c)

core_sources = []
foreach part : ['config', 'placement', 'admission', 'cgroup', 'fence', 'image',
                'store', 'vendor', 'node', 'board', 'order', 'lease', 'commands']
  subdir(part)
endforeach

core_lib = static_library('core', core_sources,
  include_directories: internal_include, dependencies: core_deps, pic: true)
core = declare_dependency(link_with: core_lib, dependencies: [client, core_deps])

symbols = meson.current_source_dir() / 'libfpgalease.sym'
libfpgalease = shared_library('fpgalease',
  link_whole: client_lib,
  dependencies: json_c,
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

subdir('image/fetch')
subdir('cli')
subdir('helper')
