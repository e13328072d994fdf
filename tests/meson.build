fs = import('fs')
check = dependency('check')

# Each directory adds NAME: {'sources': [...], 'dependencies': [...]} to some of these.
unit_tests = {}    # built as unit-NAME, with Check and support/unit.c
fuzzers = {}       # built as fuzz-NAME; its seeds are in fuzz/seeds/NAME
test_programs = {} # built as NAME
test_modules = {}  # built as NAME.so
foreach dir : ['support', 'unit/util', 'unit/config', 'unit/placement', 'unit/admission',
               'unit/cgroup', 'unit/image', 'unit/store', 'unit/vendor', 'unit/lease', 'unit/cli',
               'unit/oci', 'unit/slurm', 'unit/plugins', 'unit/dfl', 'unit/aocl', 'unit/aws', 'unit/xrt',
               'unit/openfpgaloader', 'plugins', 'compat', 'core', 'supply', 'vendors/dfl', 'vendors/aocl',
               'vendors/xrt', 'vendors/openfpgaloader', 'vendors/fpga_manager', 'runtimes',
               'slurm', 'faults', 'bench']
  if fs.is_file(dir / 'meson.build')
    subdir(dir)
  endif
endforeach

test_include = include_directories('.')
foreach name, it : unit_tests
  test(name, executable('unit-' + name, it['sources'], 'support/unit.c',
    include_directories: test_include, dependencies: [check] + it.get('dependencies', [])))
endforeach
foreach name, it : test_programs
  executable(name, it['sources'],
    include_directories: test_include, dependencies: it.get('dependencies', []))
endforeach
foreach name, it : test_modules
  shared_module(name, it['sources'], name_prefix: '', c_args: it.get('c_args', []),
    include_directories: test_include, dependencies: it.get('dependencies', []))
endforeach
if get_option('fuzzers')
  foreach name, it : fuzzers
    executable('fuzz-' + name, it['sources'], link_args: '-fsanitize=fuzzer',
      include_directories: test_include, dependencies: it.get('dependencies', []))
  endforeach
endif
