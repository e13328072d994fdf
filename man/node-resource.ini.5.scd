node-resource.ini(5)

# NAME

node-resource.ini - the FPGA boards of a node, for fpgalease

# DESCRIPTION

*fpgalease*(1) reads this file at every call. It is the one that *--config* or
*FPGALEASE_CONFIG* names, else _/etc/fpgalease/node-resource.ini_ under the
default layout. It is refused if other users could replace it, or if it holds a
password and every user can read it. *fpgalease init --write* writes a first one.

Lines are _key_ = _value_ beneath a [_section_]; *;* or *#* starts a comment.
Lists are split by commas or spaces. Times are in seconds, and sizes take K, M,
G or T. The file is UTF-8, unless a byte-order mark says otherwise. Defaults are in parentheses.

# [fpga]

*enabled* (false)
	While false, requests for boards are refused.

*state_dir* (/var/lib/fpgalease), *plugin_dir*
	The store and image cache, and the plugins.

*cgroup_version* (auto), *cgroup_parent* (fpgalease)
	auto, v1 or v2, and where fpgalease makes cgroups of its own.

*guard* (auto)
	Cgroups beneath which a board opens only for its holder. auto is user.slice,
	where it exists and the kernel can guard it, so that a login needs a lease;
	it may stand in a list. none guards nothing. Do not name a cgroup above a
	container engine's: a container that asks for a board fails to start there.

*executor_group*
	A group whose members may act for other users.

*start_timeout* (600)
	How long a lease with no process keeps its boards.

*history_size* (100000)
	Events kept.

*ip_repository*, *ip_trusted_keys*
	Directories and http(s) addresses of images, searched in order, and the
	keys that must have signed their sums.

*ip_credentials*, *ip_ca_file*, *ip_proxy*, *ip_stall_timeout* (30)
	For downloads: a root-only file of secrets, the site's CA, a proxy, and the
	longest pause. The proxy's password goes in the file of secrets.

*cache_size* (20G), *cache_ttl* (0), *max_image_size* (2G)
	The cache's size, the time between checks of a downloaded image, and the
	largest image.

# [oci]

*runtime*, *allow_env* (true)
	The runtime to wrap, and whether a container's environment may ask for
	boards.

# [type.NAME]

*plugin*
	Required: a name in *plugin_dir*, or a path. Keys not listed here are the
	plugin's.

*allowed* (auto), *count* (all)
	The boards to offer, and how many: ids, device paths or globs, or
	_major_:_minor_. *+* joins the nodes of one board. The rest stay fenced.
	Each match of a glob is a board, except that the nodes of one device in
	sysfs make one. In a path, write \\+ for a +, and ? for a space or comma.

*scrub* (between-users), *scrub_ip*
	always, between-users or never, and an IP to load as the scrub.

*program_timeout* (300), *probe_timeout* (60)
	Time limits for programming, and for other vendor calls.

*tenant_programs* (false)
	Gives the holder its board's programming node.

*assume_unchanged* (false)
	Trusts that a board still has the image loaded last.

*user_images* (false), *allow_images*, *allow_users*, *allow_groups*
	Whether jobs may bring images, which IPs they may ask for, and who may ask.

*max_boards_per_user*, *min_reprogram_interval*, *max_lease_time*
	Limits; 0, the default, is none.

# EXAMPLE

```
[fpga]
enabled = true
ip_repository = /srv/bitstreams

[type.MCP]
plugin = sim
allowed = 244:0, 245:1
```

# SEE ALSO

*fpgalease*(1). The manual's _configuration.md_ has the full syntax and the
limits, and _admission.md_ the rules.
