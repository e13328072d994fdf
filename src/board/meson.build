core_sources += files(
  'card_lock.c', 'cards.c',
  'contents.c', 'health.c', 'jobs.c', 'labels.c', 'load.c', 'members.c', 'next_step.c', 'openers.c',
  'reset.c', 'scrub.c', 'strikes.c',
)
