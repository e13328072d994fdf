core_sources += files(
  'admit.c', 'advance.c', 'availability.c', 'bootstrap.c', 'caller.c', 'commit.c',
  'container_lock.c', 'end.c', 'holdings.c', 'order.c', 'placement.c', 'prepare.c', 'queue.c',
  'reclaim.c', 'target.c', 'task.c',
)
