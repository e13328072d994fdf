# These need nothing of Slurm, so they are tested wherever the project builds.
slurm_text = declare_dependency(include_directories: internal_include,
  link_with: static_library('slurm-text', 'gres.c', 'ip_choice.c', 'job_cgroup.c',
    '../../src/util/base.c', '../../src/util/error.c', '../../src/util/file.c', '../../src/util/process.c',
    '../../src/util/text.c',
    include_directories: internal_include, pic: true))

if cc.has_header('slurm/spank.h', required: get_option('slurm'))
  libdir = prefix / get_option('libdir')
  upkeep = static_library('slurm-upkeep', 'controller.c', 'library.c', 'upkeep.c',
    dependencies: slurm_text, pic: true)
  # Slurm's functions come from the program that loads it, which has its own copy of libslurm.
  shared_module('spank_fpgalease', 'agent.c', 'job.c', 'job_lock.c', 'spank.c',
    name_prefix: '', dependencies: slurm_text, link_with: [upkeep, libfpgalease],
    install: true, install_dir: libdir / 'slurm', install_rpath: prefix == '/usr' ? '' : libdir)
  executable('slurm-health', 'health.c',
    dependencies: [slurm_text, cc.find_library('slurm')], link_with: [upkeep, libfpgalease],
    install: true, install_dir: helper_dir, install_rpath: prefix == '/usr' ? '' : libdir)
endif
