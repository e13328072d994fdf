# Python runs on the build machine, so a cross build can generate these files too.
table_files = files('commands.py', 'keys.py', 'manual.py', 'model.py', 'sources.py')
from_table = [find_program('python3', native: true), '-B', files('generate.py')]

core_sources += custom_target('operations.inc', output: 'operations.inc', capture: true,
  command: from_table + ['operations.inc'], depend_files: table_files)
