# The only program that links libcurl and libcrypto, which take longer to load than a hook to run.
fetch_deps = [core, dependency('libcrypto', version: '>= 3.0'),
              dependency('libcurl', version: '>= 7.75'), dependency('zlib')]

# The tests link these as well.
fetch = declare_dependency(dependencies: fetch_deps, link_with: static_library('fetch',
  '../verify/copy.c', '../verify/digest.c', '../verify/incoming.c', '../verify/signature.c',
  '../verify/gzip.c', '../verify/writers.c',
  '../http/address.c', '../http/credentials.c', '../http/download.c', '../http/http.c',
  '../http/http_options.c', '../http/http_reply.c', '../http/registry.c',
  '../http/registry_text.c', '../http/remote.c',
  '../http/remote_version.c', '../http/retry.c', '../http/s3.c',
  dependencies: fetch_deps,
))
executable('fpgalease-fetch',
  'add.c', 'check.c', 'list.c', 'main.c', 'plugin_source.c', 'prune.c', 'remove.c',
  'repository_writer.c', 'visit.c',
  dependencies: fetch, install: true, install_dir: helper_dir)
