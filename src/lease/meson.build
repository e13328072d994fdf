core_sources += files(
  'admit.c', 'advance.c', 'bootstrap.c', 'commit.c', 'container_lock.c', 'default_id.c', 'end.c',
  'holdings.c', 'notice.c', 'prepare.c', 'processes.c', 'reclaim.c', 'target.c', 'task.c',
  'time_limit.c', 'grant/availability.c', 'grant/claims.c', 'grant/explain.c', 'grant/fetch.c',
  'grant/grant.c', 'grant/overdue.c', 'grant/overtake.c', 'grant/placement.c', 'grant/queue.c',
  'grant/demand.c', 'grant/wait.c',
)
