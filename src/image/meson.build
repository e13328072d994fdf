core_sources += files(
  'catalog.c', 'image.c', 'job.c', 'job_channel.c', 'job_child.c',
  'cache/cache.c', 'cache/eviction.c', 'cache/file_version.c', 'cache/record.c',
  'cache/shared_fetch.c', 'cache/timestamp.c',
  'search/answer.c', 'search/content.c', 'search/directory.c', 'search/expected.c',
  'search/file_name.c',
  'search/local.c', 'search/open_as.c', 'search/other_sums.c', 'search/search.c',
  'search/served.c', 'search/sums.c', 'search/trusted_keys.c', 'search/user_file.c',
)
