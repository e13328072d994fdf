core_sources += files(
  'ahead.c', 'boards.c', 'discovery.c', 'discovery_idle.c', 'fences.c', 'guards.c', 'history.c', 'idle.c',
  'images.c', 'leases.c', 'pinned.c', 'reconcile.c', 'recover.c', 'recover_boards.c', 'session.c',
  'wanted.c',
)
