scdoc = find_program('scdoc', native: true, required: get_option('man'))
if scdoc.found()
  page = custom_target('fpgalease.1.scd', output: 'fpgalease.1.scd', capture: true,
    input: ['fpgalease.1.scd.in', '../docs/commands.md', '../src/util/reasons.h'],
    command: from_table + ['fpgalease.1.scd', '--sysconfdir', prefix / get_option('sysconfdir')],
    depend_files: table_files)
  custom_target('fpgalease.1', input: page, output: 'fpgalease.1', command: scdoc, feed: true,
    capture: true, install: true, install_dir: get_option('mandir') / 'man1')
endif
foreach page : ['fpgalease-runtime.1', 'node-resource.ini.5']
  if scdoc.found() and import('fs').is_file(page + '.scd')
    custom_target(page, input: page + '.scd', output: page, command: scdoc, feed: true,
      capture: true, install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[-1])
  endif
endforeach
