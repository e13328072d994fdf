// SPDX-License-Identifier: Apache-2.0

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
)

const (
	leasePrefix = "k8s-"
	// Without a prefix, a namespace would pass for the node's account of the same name.
	userPrefix = "k8s:"
	tagPrefix  = "k8s."
	claimTag   = tagPrefix + "claim"
	podTag     = tagPrefix + "pod"
)

// parameters is what a DeviceClass or a claim may say in its opaque config.
type parameters struct {
	IP   string            `json:"ip"`
	Tags map[string]string `json:"tags"`
}

// A request is one entry of a claim's requests. Each has a lease of its own, because each may name
// another IP, and a container may be given just one of them.
type request struct {
	name, lease string
	devices     []string
	parameters
}

// leasePrefixOf is how the ids of all the claim's leases start.
func leasePrefixOf(claim types.UID) string {
	return leasePrefix + string(claim) + "-"
}

// isClaims says whether the driver made the lease. Anyone can choose an id, but not a user.
func isClaims(lease, user string) bool {
	return strings.HasPrefix(lease, leasePrefix) && strings.HasPrefix(user, userPrefix)
}

// requestsOf lists the claim's requests that were given boards of this node. It leaves out those
// for admin access, which Kubernetes grants on boards that others hold.
func requestsOf(claim *resourceapi.ResourceClaim, node string) ([]request, error) {
	var requests []request
	allocation := claim.Status.Allocation.Devices
	for _, result := range allocation.Results {
		if result.Driver != driverName || result.AdminAccess != nil && *result.AdminAccess {
			continue
		}
		if result.Pool != node {
			return nil, fmt.Errorf("board %s is on node %s, and this is %s", result.Device, result.Pool, node)
		}
		name := resourceclaim.BaseRequestRef(result.Request)
		at := slices.IndexFunc(requests, func(r request) bool { return r.name == name })
		if at < 0 {
			parameters, err := parametersOf(allocation.Config, result.Request)
			if err != nil {
				return nil, fmt.Errorf("request %s: bad parameters: %w; write them like {ip: GEMM, tags: {commit: abc}}", name, err)
			}
			at = len(requests)
			requests = append(requests, request{name: name, lease: leasePrefixOf(claim.UID) + name, parameters: parameters})
		}
		requests[at].devices = append(requests[at].devices, result.Device)
	}
	return requests, nil
}

// parametersOf merges the entries that apply to a request, which may be written "request/subrequest".
// The last entry wins, and the class's come before the claim's.
func parametersOf(config []resourceapi.DeviceAllocationConfiguration, request string) (parameters, error) {
	var merged parameters
	for _, entry := range config {
		applies := len(entry.Requests) == 0 || slices.Contains(entry.Requests, request) ||
			slices.Contains(entry.Requests, resourceclaim.BaseRequestRef(request))
		if !applies || entry.Opaque == nil || entry.Opaque.Driver != driverName {
			continue
		}
		decoder := json.NewDecoder(bytes.NewReader(entry.Opaque.Parameters.Raw))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&merged); err != nil {
			return merged, err
		}
	}
	for key := range merged.Tags {
		if strings.HasPrefix(key, tagPrefix) || strings.Contains(key, "=") {
			return merged, fmt.Errorf("the tag %q starts with %q or has an equals sign", key, tagPrefix)
		}
	}
	return merged, nil
}

// podsOf names the pods that use the claim.
func podsOf(claim *resourceapi.ResourceClaim) []string {
	var pods []string
	for _, consumer := range claim.Status.ReservedFor {
		if consumer.APIGroup == "" && consumer.Resource == "pods" {
			pods = append(pods, consumer.Name)
		}
	}
	return pods
}

// acquireArguments is the command line that leases the request's boards. A tenant's text is joined
// to its flag, so that it cannot be taken for another flag.
func acquireArguments(claim *resourceapi.ResourceClaim, r request, boards []board) ([]string, error) {
	// The scheduler may hand on a board while its last holder is still closing it, hence the wait.
	args := []string{"acquire", "--detach", "--wait=10s", "--lease=" + r.lease,
		"--user=" + userPrefix + claim.Namespace, "--tag=" + claimTag + "=" + claim.Name}
	if pods := podsOf(claim); len(pods) > 0 {
		args = append(args, "--tag="+podTag+"="+pods[0])
	}
	for _, key := range slices.Sorted(maps.Keys(r.Tags)) {
		args = append(args, "--tag="+key+"="+r.Tags[key])
	}
	if r.IP != "" {
		args = append(args, "--ip="+r.IP)
	}
	for _, device := range r.devices {
		at := slices.IndexFunc(boards, func(b board) bool { return deviceName(b.ID) == device })
		if at < 0 {
			return nil, fmt.Errorf("this node no longer has board %s; delete the pod to be given another", device)
		}
		args = append(args, "--board="+boards[at].ID)
	}
	return args, nil
}
