project('fpgalease', 'c',
  version: '0.2.0',
  license: 'Apache-2.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
  cc.get_supported_arguments(
    '-fvisibility=hidden', '-fstack-protector-strong', '-Wshadow', '-Wformat=2',
    '-Wno-format-nonliteral', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', '-Wundef',
    '-Wno-missing-field-initializers',
  ),
  language: 'c',
)
if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

prefix = get_option('prefix')
config_dir = prefix / get_option('sysconfdir') / 'fpgalease'
plugin_dir = prefix / get_option('libdir') / 'fpgalease'
helper_dir = prefix / get_option('libexecdir') / 'fpgalease'

paths = configuration_data()
paths.set_quoted('VERSION', meson.project_version())
paths.set_quoted('BIN_DIR', prefix / get_option('bindir'))
paths.set_quoted('DEFAULT_CONFIG', config_dir / 'node-resource.ini')
paths.set_quoted('DEFAULT_PLUGIN_DIR', plugin_dir)
paths.set_quoted('DEFAULT_STATE_DIR', '/var/lib/fpgalease')
paths.set_quoted('ENGINE_PATH', helper_dir / 'fpgalease-engine')
paths.set_quoted('FETCH_PATH', helper_dir / 'fpgalease-fetch')
paths.set_quoted('HELPER_PATH', helper_dir / 'fpgalease-helper')

public_include = include_directories('include')
install_headers('include/fpgalease/fpgalease.h', 'include/fpgalease/plugin.h', subdir: 'fpgalease')

subdir('src')
subdir('integrations/oci')
subdir('integrations/slurm')
subdir('integrations/systemd')
subdir('plugins')
subdir('etc')
subdir('man')
if get_option('tests')
  subdir('tests')
endif
