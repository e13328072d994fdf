# What makes the commands start sooner. The shared library has none of it.
startup_sources = files('memory.c')
archives = []

# Ahead of `core` on a program's line, these leave the shared objects unneeded.
foreach name : ['sqlite3', 'json-c', 'iniparser']
  archive = cc.find_library(name, static: true, required: get_option('static_hooks'))
  if archive.found() and name == 'sqlite3'
    startup_sources += files('libm.c')
  endif
  archives += archive
endforeach
archives += cc.find_library('m')

# Only together with all that it needs, or every call would load those.
bpf_archives = []
foreach name : ['bpf', 'elf', 'z', 'zstd']
  bpf_archives += cc.find_library(name, static: true, required: false)
endforeach
if not get_option('static_hooks').disabled() and cc.links(
  'int bpf_prog_load(void); int main(void) { return bpf_prog_load(); }',
  dependencies: bpf_archives, name: 'static libbpf')
  startup_sources += files('libbpf.c')
  archives += bpf_archives
endif

startup = declare_dependency(dependencies: archives,
  link_whole: static_library('startup', startup_sources, dependencies: core))
