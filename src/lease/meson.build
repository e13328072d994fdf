core_sources += files(
  'caller.c', 'order.c', 'placement.c', 'prepare.c', 'queue.c', 'release.c', 'slots.c', 'start.c',
  'target.c', 'turn.c',
)
