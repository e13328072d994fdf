core_sources += files(
  'adopt.c', 'adopt_boards.c', 'explore.c', 'fences.c', 'frozen.c', 'guards.c', 'idle.c',
  'lifecycle.c', 'reconcile.c', 'session.c', 'supply.c', 'survey.c', 'wanted.c',
)
