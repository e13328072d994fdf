fpgalease-runtime(1)

# NAME

fpgalease-runtime - an OCI runtime that gives containers FPGA boards

# SYNOPSIS

*fpgalease-runtime* [_OPTION_]... _COMMAND_ [_OPTION_]... _ID_

# DESCRIPTION

*fpgalease-runtime* wraps *runc*(8) or *crun*(1), and takes the same command
line. Docker, Podman or containerd calls it in their place. A container starts
with the boards that it asks for, programmed, and can open no other board.

*create*, *run*
	Lease and program the boards, and add their nodes, rules and environment
	to _config.json_, with a hook that fences the container's cgroup. If that
	or the runtime fails, and when *run* ends, release them.

*delete*
	Release the boards, once the runtime has deleted the container.

*update*
	Leave out device rules, and apply the fence again afterwards.

*checkpoint*, *restore*
	Refused while the node is enabled, but for a checkpoint that leaves the
	container running.

*hook*
	For the runtime to call, as _config.json_ or the file from *fpgalease
	export cdi* tells it to.

Every other command is passed on.

The lease is called _ID_._HASH_, where the hash covers *--root*. It has no user:
a uid in a container is not one of the host's.

# REQUESTS

Each is an annotation, or else a variable of the container. With *allow_env =
false* in [oci], the variables are ignored.

*fpgalease.request*, *FPGALEASE_REQUEST*
	_TYPE_=_N_[:_IP_], comma-separated.

*REQUESTED_FPGA_IP_ID*
	The IP for parts of the request that name none.

*fpgalease.wait*, *FPGALEASE_WAIT*
	Seconds to queue for. Podman allows 240 s for the whole start, so under it
	the wrapper gives up after 230 s.

*fpgalease.where*, *FPGALEASE_WHERE*
	Conditions on the boards' labels, as for *--where*, with commas between.

*fpgalease.lease*
	A held lease that has no user, to join in place of a request. It outlives
	the container.

*fpgalease.tag.*_KEY_
	The value of a tag, as for *--tag*.

*fpgalease.whole-card*
	*true* takes every region of the card.

# ENVIRONMENT

*FPGALEASE_CONFIG*
	The configuration file, as for *fpgalease*(1). Not every engine passes its
	environment on, so prefer the default path.

# EXIT STATUS

That of the wrapped runtime, or 128 plus the signal that ended it. The wrapper's
own failures have the codes that *fpgalease*(1) lists, and are also written to
the file of *--log*, in the format of *--log-format*.

# EXAMPLES

```
docker run --runtime fpgalease -e FPGALEASE_REQUEST=MCP=1:GEMM IMAGE
podman --runtime fpgalease-runtime run \\
    --annotation fpgalease.request=MCP=1:GEMM IMAGE
```

# SEE ALSO

*fpgalease*(1), *node-resource.ini*(5)
