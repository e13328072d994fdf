// SPDX-License-Identifier: Apache-2.0

package main

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func TestDeviceNamesAreDistinctDNSLabels(t *testing.T) {
	seen := map[string]bool{}
	long := strings.Repeat("x", 126)
	for _, id := range []string{"0000:3b:00.0", "0000-3b-00-0", "MCP-0", "mcp-0", "/dev/lab0", "é", "_", long + "a", long + "b"} {
		name := deviceName(id)
		if problems := validation.IsDNS1123Label(name); len(problems) > 0 || seen[name] {
			t.Errorf("%q becomes %q: %v", id, name, problems)
		}
		seen[name] = true
	}
}

func TestOnlyBoardsThatAClaimCanHaveAreOfferedInPlacementOrder(t *testing.T) {
	now := status{Enabled: true, Boards: []board{
		{ID: "claimed", State: "leased", Container: "k8s-uid-board", User: "k8s:team", IP: "BUSY"},
		{ID: "warm", State: "free", Rank: new(1), IP: "GEMM"},
		{ID: "empty", State: "free", Rank: new(0)},
		{ID: "odd", State: "free", Rank: new(2), IP: "not+a+label"},
		{ID: "outside", State: "leased", Container: "k8s-lookalike", User: "ann"},
		{ID: "drained", State: "drained", IP: "LZO"},
		{ID: "to-be-drained", State: "leased", Container: "k8s-uid-other", User: "k8s:team", Reason: "fan"},
		{ID: "still-open", State: "releasing", Container: "k8s-uid-ended", User: "k8s:team"},
		{ID: "pulled", State: "missing", Container: "k8s-uid-third", User: "k8s:team"},
	}}
	var ids []string
	for _, b := range offeredBoards(now) {
		ids = append(ids, b.ID)
	}
	expect(t, ids, []string{"empty", "warm", "odd", "claimed"})
	expect(t, labelsOf(now), map[string]string{"ip.fpgalease.io/GEMM": "true"})

	now.Enabled = false
	expect(t, len(resourcesOf(now, "node").Pools), 0)
}

func TestAttributesStayWithinTheLimitsOfTheAPI(t *testing.T) {
	labels := map[string]string{"a-b": "c", "1st": "", strings.Repeat("a", 33): "", "a_long": strings.Repeat("v", 65)}
	b := board{ID: "0000:3b:00.0-port1", Card: "0000:3b:00.0", IP: strings.Repeat("i", 65), NUMANode: new(int64(1)), Labels: labels}
	all := attributesOf(b)
	expect(t, *all["ip"].StringValue, "")
	expect(t, *all["resource.kubernetes.io/pciBusID"].StringValue, "0000:3b:00.0")
	expect(t, *all["resource.kubernetes.io/numaNode"].IntValue, int64(1))
	expect(t, *all["label.fpgalease.io/a_b"].StringValue, "c")
	b.Labels = nil
	expect(t, len(all), len(attributesOf(b))+1)

	for i := range 40 {
		labels[fmt.Sprint("label", i)] = ""
	}
	b.Labels = labels
	expect(t, len(attributesOf(b)), 32)
}

func TestManyBoardsFillSeveralSlices(t *testing.T) {
	now := status{Enabled: true}
	for i := range 130 {
		now.Boards = append(now.Boards, board{ID: fmt.Sprint(i), Rank: new(i)})
	}
	slices := resourcesOf(now, "node").Pools["node"].Slices
	expect(t, []int{len(slices), len(slices[0].Devices), len(slices[1].Devices)}, []int{2, 128, 2})
}

func TestOnlyOurLabelsAreChanged(t *testing.T) {
	present := map[string]string{"zone": "a", ipLabelPrefix + "OLD": "true", ipLabelPrefix + "SAME": "true"}
	wanted := map[string]string{ipLabelPrefix + "NEW": "true", ipLabelPrefix + "SAME": "true"}
	expect(t, labelChanges(present, wanted), map[string]any{ipLabelPrefix + "OLD": nil, ipLabelPrefix + "NEW": "true"})
}

func TestAnUnguardedNodeIsWarnedOf(t *testing.T) {
	warns := func(version string, guards ...string) bool {
		return strings.HasPrefix(guardReport(status{Cgroup: version, Guards: guards}), "warning")
	}
	expect(t, warns("v2", "/sys/fs/cgroup/user.slice", "/sys/fs/cgroup/kubepods.slice"), false)
	expect(t, warns("v2", "/sys/fs/cgroup/user.slice"), true)
	expect(t, warns("v1", "/sys/fs/cgroup/devices/kubepods"), true)
}
