scdoc = find_program('scdoc', native: true, required: get_option('man'))
if not scdoc.found()
  subdir_done()
endif

pages = {'fpgalease-runtime.1': files('fpgalease-runtime.1.scd')}
foreach page, inputs : {
  'fpgalease.1': ['../docs/commands.md', '../src/util/reasons.h'],
  'libfpgalease.3': ['../docs/library.md'],
  'node-resource.ini.5': ['../docs/configuration.md', '../src/config/table.c'],
}
  pages += {page: custom_target(page + '.scd', output: page + '.scd', capture: true,
    input: [page + '.scd.in', inputs], depend_files: table_files,
    command: from_table + [page + '.scd', '--sysconfdir', prefix / get_option('sysconfdir')])}
endforeach
foreach page, source : pages
  custom_target(page, input: source, output: page, command: scdoc, feed: true,
    capture: true, install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[-1])
endforeach
