# All but main(), for the tests to link as well. It calls the engine through the library. From the
# command it takes only signal handling and messages, so that the two behave alike.
oci = declare_dependency(dependencies: cli, link_with: static_library('oci',
  'client.c', 'delete.c', 'document.c', 'hook.c', 'invocation.c', 'launch.c', 'name.c',
  'own_cgroup.c', 'report.c', 'runtime.c', 'spec.c', 'spec_access.c', 'spec_edit.c', 'update.c',
  dependencies: cli,
))
executable('fpgalease-runtime', 'main.c', dependencies: oci, install: true)
