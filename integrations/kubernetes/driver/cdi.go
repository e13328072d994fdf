// SPDX-License-Identifier: Apache-2.0

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	cdi "tags.cncf.io/container-device-interface/specs-go"
)

const (
	cdiKind = driverName + "/claim"
	// containerd 1.7 cannot read the newest version.
	cdiVersion = "0.6.0"
	// Kubernetes notes here what a pod calls the claim that it made from a template.
	podClaimName = "resource.kubernetes.io/pod-claim-name"
)

// cdiSpec tells the runtime what to give a container for each request: the boards' device nodes,
// the lease's variables, and a hook that fences the container before any of its code runs.
func cdiSpec(claim *resourceapi.ResourceClaim, requests []request, granted []lease, command string) cdi.Spec {
	spec := cdi.Spec{Version: cdiVersion, Kind: cdiKind}
	for i, r := range requests {
		spec.Devices = append(spec.Devices, cdi.Device{Name: r.lease, ContainerEdits: cdi.ContainerEdits{
			Env:         environment(granted[i], variableSuffix(claim, r)),
			DeviceNodes: deviceNodes(granted[i]),
			Hooks: []*cdi.Hook{{
				HookName: "createRuntime",
				Path:     filepath.Join(filepath.Dir(command), "fpgalease-runtime"),
				Args:     []string{"fpgalease-runtime", "hook", "join", r.lease},
			}},
		}})
	}
	return spec
}

func variableSuffix(claim *resourceapi.ResourceClaim, r request) string {
	name, fromTemplate := claim.Annotations[podClaimName]
	if !fromTemplate {
		name = claim.Name
	}
	return strings.ToUpper(identifier("_" + name + "_" + r.name))
}

// environment has each of fpgalease's variables twice. In a container with several requests the
// plain names collide, and those with the suffix do not.
func environment(l lease, suffix string) []string {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(l.Env)) {
		env = append(env, name+"="+l.Env[name])
		if strings.HasPrefix(name, "FPGALEASE_") {
			env = append(env, name+suffix+"="+l.Env[name])
		}
	}
	return env
}

func deviceNodes(l lease) []*cdi.DeviceNode {
	var nodes []*cdi.DeviceNode
	add := func(device deviceNode, path, permissions string) {
		// The fence decides who opens a board, so the mode need not know the pod's user.
		// Outside /dev the node may be made in a directory that the host's users can reach.
		mode := os.FileMode(0o666)
		if !strings.HasPrefix(path, "/dev/") {
			mode = 0o600
		}
		nodes = append(nodes, &cdi.DeviceNode{Path: path, Type: device.Kind, Major: device.Major,
			Minor: device.Minor, FileMode: &mode, Permissions: permissions})
	}
	for _, b := range l.Boards {
		for _, device := range b.Devices {
			if device.Path == "" {
				device.Path = fmt.Sprintf("/dev/fpga-%d-%d", device.Major, device.Minor)
			}
			for _, path := range append([]string{device.Path}, device.Links...) {
				add(device, path, "rwm")
			}
		}
		// These stay closed, but OPAE and oneAPI ignore a card whose management node is missing.
		for _, device := range b.ManagementDevices {
			if device.Path != "" && !slices.ContainsFunc(nodes, func(n *cdi.DeviceNode) bool { return n.Path == device.Path }) {
				add(device, device.Path, "m")
			}
		}
	}
	return nodes
}

// A cdiDir has one file for each prepared claim, beside the files of other programs.
type cdiDir string

func (d cdiDir) path(claim types.UID) string {
	return filepath.Join(string(d), driverName+"-claim-"+string(claim)+".json")
}

func (d cdiDir) has(claim types.UID) bool {
	_, err := os.Stat(d.path(claim))
	return err == nil
}

func (d cdiDir) write(claim types.UID, spec cdi.Spec) error {
	text, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	// The runtime reads only files that end in .json, so it never sees half of one.
	partial := d.path(claim) + ".new"
	defer os.Remove(partial)
	if err := os.WriteFile(partial, text, 0o644); err != nil {
		return err
	}
	return os.Rename(partial, d.path(claim))
}

func (d cdiDir) remove(claim types.UID) error {
	if err := os.Remove(d.path(claim)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (d cdiDir) keepOnly(claims []types.UID) error {
	paths, err := filepath.Glob(d.path("*") + "*")
	for _, path := range paths {
		if !slices.ContainsFunc(claims, func(claim types.UID) bool { return d.path(claim) == path }) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}
