// SPDX-License-Identifier: Apache-2.0

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/kubeletplugin"
)

// leases takes and ends the leases of claims, and keeps each claim's CDI file in step with them.
type leases struct {
	tool fpgalease
	cdi  cdiDir
	node string
	// Each acquire holds it for reading, so that the search for orphans sees none half done.
	acquiring sync.RWMutex
}

// acquire leases and programs all of the claim's boards, or none.
func (l *leases) acquire(ctx context.Context, claim *resourceapi.ResourceClaim) ([]kubeletplugin.Device, error) {
	requests, err := requestsOf(claim, l.node)
	if err != nil {
		return nil, err
	}
	if len(requests) == 0 {
		return nil, nil
	}
	l.acquiring.RLock()
	defer l.acquiring.RUnlock()
	if err := l.acquireEach(ctx, claim, requests); err != nil {
		// If the claim has a file, it was prepared before and a pod may be using its boards. If the
		// driver is stopping, the loads go on for the next one.
		if !l.cdi.has(claim.UID) && ctx.Err() == nil {
			err = errors.Join(err, l.release(ctx, claim.UID))
		}
		return nil, err
	}
	var devices []kubeletplugin.Device
	for _, r := range requests {
		for i, name := range r.devices {
			device := kubeletplugin.Device{Requests: []string{r.name}, PoolName: l.node, DeviceName: name}
			if i == 0 {
				device.CDIDeviceIDs = []string{cdiKind + "=" + r.lease}
			}
			devices = append(devices, device)
		}
	}
	return devices, nil
}

func (l *leases) acquireEach(ctx context.Context, claim *resourceapi.ResourceClaim, requests []request) error {
	now, err := call[status](ctx, l.tool, "status")
	if err != nil {
		return err
	}
	granted := make([]lease, len(requests))
	failures := make([]error, len(requests))
	var group sync.WaitGroup
	for i, r := range requests {
		group.Go(func() {
			args, err := acquireArguments(claim, r, now.Boards)
			if err == nil {
				granted[i], err = call[lease](ctx, l.tool, args...)
			}
			if err != nil {
				failures[i] = fmt.Errorf("request %s: %w", r.name, err)
			}
		})
	}
	group.Wait()
	if err := errors.Join(failures...); err != nil {
		return err
	}
	return l.cdi.write(claim.UID, cdiSpec(claim, requests, granted, l.tool.path))
}

func (l *leases) of(ctx context.Context, claim types.UID) ([]leaseSummary, error) {
	now, err := call[status](ctx, l.tool, "status")
	return slices.DeleteFunc(append(now.Leases, now.Waiters...), func(s leaseSummary) bool {
		return !strings.HasPrefix(s.Container, leasePrefixOf(claim))
	}), err
}

// release ends the claim's leases, and cancels their loads.
func (l *leases) release(ctx context.Context, claim types.UID) error {
	if err := l.cdi.remove(claim); err != nil {
		return err
	}
	held, err := l.of(ctx, claim)
	for _, lease := range held {
		err = errors.Join(err, l.end(ctx, lease))
	}
	return err
}

// end cannot be cancelled. A scrub that takes longer than the kubelet waits would never finish.
func (l *leases) end(ctx context.Context, lease leaseSummary) error {
	_, err := call[struct{}](context.WithoutCancel(ctx), l.tool, "post-complete", "--lease="+lease.Container)
	return err
}

// progress says what the claim is waiting for, such as "programming, 40%".
func (l *leases) progress(ctx context.Context, claim types.UID) string {
	held, _ := l.of(ctx, claim)
	for _, lease := range held {
		if lease.Progress.Total > 0 {
			return fmt.Sprintf("%s, %.0f%%", lease.State, 100*lease.Progress.Done/lease.Progress.Total)
		}
		if lease.State != "" && lease.State != "running" {
			return lease.State
		}
	}
	return "waiting"
}
