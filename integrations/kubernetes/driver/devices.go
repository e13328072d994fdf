// SPDX-License-Identifier: Apache-2.0

package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/dynamic-resource-allocation/deviceattribute"
	"k8s.io/dynamic-resource-allocation/resourceslice"
)

const labelDomain = "label." + driverName

var (
	notInDeviceName = regexp.MustCompile(`[^a-z0-9]+`)
	notInIdentifier = regexp.MustCompile(`[^A-Za-z0-9_]`)
)

// deviceName turns a board's id into a DNS label. The digest keeps ids apart that differ only in
// what a label cannot hold.
func deviceName(id string) string {
	readable := notInDeviceName.ReplaceAllString(strings.ToLower(id), "-")
	digest := sha256.Sum256([]byte(id))
	return strings.TrimLeft(fmt.Sprintf("%.50s-%x", readable, digest[:4]), "-")
}

func identifier(text string) string {
	return notInIdentifier.ReplaceAllString(text, "_")
}

// isOffered says whether the scheduler may hand out the board. One that a claim holds stays on offer,
// as the scheduler knows of that claim. That does not hold for a board that will be out of service
// afterwards, nor for one that is being released, which may take longer than its claim lasts.
func isOffered(b board) bool {
	return b.Rank != nil ||
		isClaims(b.Container, b.User) && b.State != "missing" && b.State != "releasing" && b.Reason == ""
}

// offeredBoards has the board that placement would give up first at the front, since the scheduler
// takes the first one that fits.
func offeredBoards(now status) []board {
	if !now.Enabled {
		return nil
	}
	rank := func(b board) int {
		if b.Rank == nil {
			return math.MaxInt
		}
		return *b.Rank
	}
	boards := slices.DeleteFunc(slices.Clone(now.Boards), func(b board) bool { return !isOffered(b) })
	slices.SortStableFunc(boards, func(a, b board) int { return cmp.Compare(rank(a), rank(b)) })
	return boards
}

type attributes = map[resourceapi.QualifiedName]resourceapi.DeviceAttribute

func attributesOf(b board) attributes {
	all := attributes{}
	// Every board has each of these, because a selector that meets a board without one fails the pod.
	for name, value := range map[resourceapi.QualifiedName]string{
		"id": b.ID, "name": b.Name, "type": b.Type, "ip": b.IP, "model": b.Model, "part": b.Part, "card": b.Card,
	} {
		if len(value) > resourceapi.DeviceAttributeMaxValueLength {
			value = ""
		}
		all[name] = resourceapi.DeviceAttribute{StringValue: &value}
	}
	if b.NUMANode != nil {
		all[deviceattribute.StandardDeviceAttributeNUMANode] = resourceapi.DeviceAttribute{IntValue: b.NUMANode}
	}
	// The plugins for PCI cards use the address as the id of the card, or of the board if it is a whole card.
	address := cmp.Or(b.Card, b.ID)
	if bus, err := deviceattribute.GetPCIBusIDAttribute(address); err == nil {
		all[bus.Name] = bus.Value
		if root, err := deviceattribute.GetPCIeRootAttributeByPCIBusID(address); err == nil {
			all[root.Name] = root.Value
		}
	}
	// One label past the API's limits would have the whole slice refused, so such a label is left out.
	for _, label := range slices.Sorted(maps.Keys(b.Labels)) {
		name, value := identifier(label), b.Labels[label]
		if len(all) < resourceapi.ResourceSliceMaxAttributesAndCapacitiesPerDevice &&
			len(name) <= resourceapi.DeviceMaxIDLength && len(validation.IsCIdentifier(name)) == 0 &&
			len(value) <= resourceapi.DeviceAttributeMaxValueLength {
			all[resourceapi.QualifiedName(labelDomain+"/"+name)] = resourceapi.DeviceAttribute{StringValue: &value}
		}
	}
	return all
}

// resourcesOf describes the node's boards to the scheduler.
func resourcesOf(now status, node string) *resourceslice.DriverResources {
	var pool resourceslice.Pool
	for boards := range slices.Chunk(offeredBoards(now), resourceapi.ResourceSliceMaxDevices) {
		var slice resourceslice.Slice
		for _, b := range boards {
			slice.Devices = append(slice.Devices, resourceapi.Device{Name: deviceName(b.ID), Attributes: attributesOf(b)})
		}
		pool.Slices = append(pool.Slices, slice)
	}
	if len(pool.Slices) == 0 {
		return &resourceslice.DriverResources{}
	}
	return &resourceslice.DriverResources{Pools: map[string]resourceslice.Pool{node: pool}}
}
