core_sources += files(
  'boards.c', 'boots.c', 'demand.c', 'files.c', 'history.c', 'holders.c', 'leases.c', 'locks.c', 'outages.c',
  'schema.c', 'serial.c', 'snapshot.c', 'sql.c', 'store.c', 'wakeups.c',
)
core_deps += dependency('sqlite3', version: '>= 3.24')
