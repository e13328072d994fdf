// SPDX-License-Identifier: Apache-2.0

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// These types are the parts of the command's JSON that the driver reads.

type status struct {
	Enabled  bool
	Revision string
	Cgroup   string `json:"cgroup_version"`
	Guards   []string
	Boards   []board
	Leases   []leaseSummary
	Waiters  []leaseSummary
}

type board struct {
	ID, Name, Type, State, IP string
	Container, User, Reason   string
	Model, Part, Card         string
	Labels                    map[string]string
	Rank                      *int
	NUMANode                  *int64 `json:"numa_node"`
	Devices                   []deviceNode
	ManagementDevices         []deviceNode `json:"management_devices"`
}

type deviceNode struct {
	Kind, Path   string
	Major, Minor int64
	Links        []string
}

type leaseSummary struct {
	Container, State, User string
	Tags                   map[string]string
	Progress               struct{ Done, Total float64 }
}

type lease struct {
	Env    map[string]string
	Boards []board
}

// fpgalease is the host's command.
type fpgalease struct {
	path      string
	enterHost bool
}

func (f fpgalease) command(ctx context.Context, args []string) *exec.Cmd {
	argv := append([]string{f.path, "--json"}, args...)
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	if f.enterHost {
		// The image holds only the driver, so nsenter is the host's too.
		attributes.Chroot = "/proc/1/root"
		argv = append([]string{"/usr/bin/nsenter", "--target=1", "--mount", "--net", "--uts", "--ipc", "--cgroup", "--"}, argv...)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.SysProcAttr = attributes
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	// On SIGTERM the command undoes what it has begun.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// call runs the command and decodes its result.
func call[Result any](ctx context.Context, f fpgalease, args ...string) (result Result, err error) {
	output, err := f.command(ctx, args).Output()
	if err == nil {
		err = json.Unmarshal(output, &result)
		return result, err
	}
	var failure struct {
		Error struct{ Reason, Message string }
	}
	if json.Unmarshal(output, &failure) == nil && failure.Error.Message != "" {
		return result, fmt.Errorf("%s (%s)", failure.Error.Message, failure.Error.Reason)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(string(exit.Stderr)))
	}
	return result, fmt.Errorf("cannot run %s %s: %w", f.path, args[0], err)
}
