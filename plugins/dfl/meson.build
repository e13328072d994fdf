# The aocl plugin drives DFL cards too.
dfl_card_dependencies = [plugin_common, dependency('json-c')]
dfl_card = declare_dependency(
  dependencies: dfl_card_dependencies,
  link_with: static_library('dfl-card',
    files('card.c', 'card_nodes.c', 'gbs.c', 'health.c', 'port.c', 'rebind.c'),
    dependencies: dfl_card_dependencies,
    pic: true,
  ),
)

plugins += {'dfl': {'sources': files('dfl.c', 'clocks.c'), 'dependencies': [dfl_card]}}
