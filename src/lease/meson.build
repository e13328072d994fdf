core_sources += files(
  'admit.c', 'advance.c', 'bootstrap.c', 'caller.c', 'commit.c', 'container_lock.c', 'end.c',
  'holdings.c', 'order.c', 'prepare.c', 'reclaim.c', 'target.c', 'task.c', 'grant/availability.c', 'grant/claims.c',
 
  'grant/placement.c', 'grant/queue.c',
)
