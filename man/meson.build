scdoc = find_program('scdoc', native: true, required: get_option('man'))
foreach page : ['fpgalease.1', 'fpgalease-runtime.1', 'node-resource.ini.5']
  if scdoc.found() and import('fs').is_file(page + '.scd')
    custom_target(page, input: page + '.scd', output: page, command: scdoc, feed: true,
      capture: true, install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[-1])
  endif
endforeach
