// SPDX-License-Identifier: Apache-2.0

package main

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/kubeletplugin"
)

// slowNode takes a while to record a lease, and a minute to load its board. The tests' clock is virtual.
type slowNode struct {
	outcome error

	sync.Mutex
	loads, wakes int
	lease        chan struct{} // closed when the lease is released
}

func (n *slowNode) acquire(context.Context, *resourceapi.ResourceClaim) ([]kubeletplugin.Device, error) {
	time.Sleep(1500 * time.Millisecond)
	lease := make(chan struct{})
	n.Lock()
	n.loads, n.lease = n.loads+1, lease
	n.Unlock()
	select {
	case <-lease:
		return nil, errors.New("ended")
	case <-time.After(time.Minute):
		return []kubeletplugin.Device{{DeviceName: "a"}}, n.outcome
	}
}

func (n *slowNode) release(context.Context, types.UID) error {
	n.Lock()
	defer n.Unlock()
	if n.lease != nil {
		close(n.lease)
		n.lease = nil
	}
	return nil
}

func (n *slowNode) progress(context.Context, types.UID) string { return "programming, 33%" }

func (n *slowNode) plugin(t *testing.T) *plugin {
	return newPlugin(t.Context(), n, func(context.Context, *resourceapi.ResourceClaim) { n.wakes++ }, nil)
}

func prepareOne(ctx context.Context, p *plugin) error {
	results, err := p.PrepareResourceClaims(ctx, []*resourceapi.ResourceClaim{claimWith(nil)})
	return errors.Join(err, results["uid"].Err)
}

func TestASlowLoadRunsOnceAndWakesThePodWithItsOutcome(t *testing.T) {
	for _, outcome := range []error{nil, errors.New("the programmer failed")} {
		synctest.Test(t, func(t *testing.T) {
			node := &slowNode{outcome: outcome}
			p := node.plugin(t)
			expectError(t, prepareOne(t.Context(), p), "programming, 33%")
			expectError(t, prepareOne(t.Context(), p), "programming, 33%")
			time.Sleep(time.Minute)
			synctest.Wait()
			expect(t, node.wakes, 1)
			expect(t, errors.Is(prepareOne(t.Context(), p), outcome), true)
			expect(t, []int{node.loads, len(p.pending)}, []int{1, 0})
		})
	}
}

func TestUnprepareEndsALeaseThatWasNotYetRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := &slowNode{}
		p := node.plugin(t)
		p.patience = time.Millisecond
		expectError(t, prepareOne(t.Context(), p), "not ready")
		began := time.Now()
		expect(t, p.unprepare(t.Context(), "uid"), nil)
		expect(t, time.Since(began), 2*time.Second)
		expect(t, node.lease == nil && len(p.pending) == 0, true)
	})
}

func TestAPrepareThatTheKubeletGaveUpOnLeasesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	p := (&slowNode{}).plugin(t)
	expectError(t, prepareOne(ctx, p), "canceled")
	expect(t, len(p.pending), 0)
}
