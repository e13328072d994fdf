// SPDX-License-Identifier: Apache-2.0

package main

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	resourceapi "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

type (
	configEntry = resourceapi.DeviceAllocationConfiguration
	allocated   = resourceapi.DeviceRequestAllocationResult
)

func expect(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func entry(driver, text string, requests ...string) configEntry {
	return configEntry{Requests: requests, DeviceConfiguration: resourceapi.DeviceConfiguration{
		Opaque: &resourceapi.OpaqueDeviceConfiguration{Driver: driver, Parameters: runtime.RawExtension{Raw: []byte(text)}}}}
}

func given(request, device string) allocated {
	return allocated{Request: request, Driver: driverName, Pool: "node", Device: device}
}

func claimWith(config []configEntry, results ...allocated) *resourceapi.ResourceClaim {
	return &resourceapi.ResourceClaim{
		ObjectMeta: metav1.ObjectMeta{Name: "my.claim", Namespace: "team", UID: "uid"},
		Status: resourceapi.ResourceClaimStatus{Allocation: &resourceapi.AllocationResult{
			Devices: resourceapi.DeviceAllocationResult{Results: results, Config: config}}}}
}

func TestEachRequestHasALeaseAndTheLastParametersThatApply(t *testing.T) {
	admin, foreign := given("watch", "d"), given("gpu", "e")
	admin.AdminAccess, foreign.Driver = new(true), "gpu.example.com"
	requests, err := requestsOf(claimWith([]configEntry{
		entry(driverName, `{"ip": "CLASS", "tags": {"site": "x"}}`),
		entry("gpu.example.com", `{"sharing": true}`),
		entry(driverName, `{"ip": "BOTH"}`, "second"),
		entry(driverName, `{"tags": {"commit": "1"}}`, "second/warm"),
		entry(driverName, `{"ip": "NOT-CHOSEN"}`, "second/any"),
	}, given("first", "a"), given("second/warm", "b"), given("first", "c"), admin, foreign), "node")
	expect(t, err, nil)
	expect(t, requests, []request{
		{"first", "k8s-uid-first", []string{"a", "c"}, parameters{"CLASS", map[string]string{"site": "x"}}},
		{"second", "k8s-uid-second", []string{"b"}, parameters{"BOTH", map[string]string{"site": "x", "commit": "1"}}},
	})
}

func TestBadParametersAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`{"image": "GEMM"}`:            `unknown field "image"`,
		`{"ip": 7}`:                    "number",
		`["GEMM"]`:                     "array",
		`{"tags": {"k8s.claim": "x"}}`: `"k8s.claim"`,
		`{"tags": {"a=b": "x"}}`:       `"a=b"`,
	} {
		_, err := requestsOf(claimWith([]configEntry{entry(driverName, text)}, given("board", "a")), "node")
		expectError(t, err, want)
	}
}

func TestAnotherNodesBoardIsRefused(t *testing.T) {
	_, err := requestsOf(claimWith(nil, given("board", "a")), "other")
	expectError(t, err, "is on node node")
}

func TestATenantsTextStaysInsideItsFlag(t *testing.T) {
	r := request{"board", "k8s-uid-board", []string{deviceName("120:1")}, parameters{IP: "--image /etc/shadow"}}
	args, err := acquireArguments(claimWith(nil), r, []board{{ID: "120:0"}, {ID: "120:1"}})
	expect(t, err, nil)
	expect(t, args[len(args)-2:], []string{"--ip=--image /etc/shadow", "--board=120:1"})
	expect(t, slices.Contains(args, "--user=k8s:team"), true)

	_, err = acquireArguments(claimWith(nil), r, nil)
	expectError(t, err, "no longer has board")
}

func TestALeaseIsAnOrphanUnlessItsOwnClaimHasBoardsHere(t *testing.T) {
	claim := claimWith(nil, given("board", "a"))
	expect(t, needs(claim, "node", "k8s-uid-board"), true)
	expect(t, needs(claim, "other", "k8s-uid-board"), false)
	expect(t, needs(claim, "node", "k8s-older-board"), false)
	claim.Status.Allocation = nil
	expect(t, needs(claim, "node", "k8s-uid-board"), false)
}
