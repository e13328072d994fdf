// SPDX-License-Identifier: Apache-2.0

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	resourceapi "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/dynamic-resource-allocation/kubeletplugin"
)

// claimLeases is what the plugin needs of [leases].
type claimLeases interface {
	acquire(context.Context, *resourceapi.ResourceClaim) ([]kubeletplugin.Device, error)
	release(context.Context, types.UID) error
	progress(context.Context, types.UID) string
}

// plugin answers the kubelet. The kubelet gives a call 45 s and a load may take longer, so a claim
// is prepared in the background. A call that runs out of patience fails with the progress, which
// the pod shows as an event, and the pod is woken when the work is done.
type plugin struct {
	lifetime context.Context
	leases   claimLeases
	wake     func(context.Context, *resourceapi.ResourceClaim)
	fail     context.CancelCauseFunc
	patience time.Duration

	mutex sync.Mutex
	// The preparations whose result the kubelet has not been told yet.
	pending map[types.UID]*preparation
}

type preparation struct {
	done   chan struct{}
	result kubeletplugin.PrepareResult // set before done is closed
	// Whether the kubelet was told to come back later. It is guarded by the plugin's mutex.
	deferred bool
}

func newPlugin(lifetime context.Context, leases claimLeases, wake func(context.Context, *resourceapi.ResourceClaim), fail context.CancelCauseFunc) *plugin {
	return &plugin{lifetime: lifetime, leases: leases, wake: wake, fail: fail,
		patience: 20 * time.Second, pending: map[types.UID]*preparation{}}
}

func (p *plugin) PrepareResourceClaims(ctx context.Context, claims []*resourceapi.ResourceClaim) (map[types.UID]kubeletplugin.PrepareResult, error) {
	preparations, err := p.begin(ctx, claims)
	if err != nil {
		return nil, err
	}
	patience, cancel := context.WithTimeout(ctx, p.patience)
	defer cancel()
	results := map[types.UID]kubeletplugin.PrepareResult{}
	for uid, work := range preparations {
		select {
		case <-work.done:
		case <-patience.Done():
		}
		if p.collect(uid, work) {
			results[uid] = work.result
		} else {
			results[uid] = kubeletplugin.PrepareResult{Err: fmt.Errorf(
				"the boards are not ready yet (%s); the pod starts when they are", p.leases.progress(ctx, uid))}
		}
	}
	return results, nil
}

// begin finds each claim's preparation, or starts one.
func (p *plugin) begin(ctx context.Context, claims []*resourceapi.ResourceClaim) (map[types.UID]*preparation, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	// The kubelet may have given up on this call and unprepared the claim since.
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	preparations := map[types.UID]*preparation{}
	for _, claim := range claims {
		work := p.pending[claim.UID]
		if work == nil {
			work = &preparation{done: make(chan struct{})}
			p.pending[claim.UID] = work
			go p.prepare(claim, work)
		}
		work.deferred = false
		preparations[claim.UID] = work
	}
	return preparations, nil
}

func (p *plugin) prepare(claim *resourceapi.ResourceClaim, work *preparation) {
	work.result.Devices, work.result.Err = p.leases.acquire(p.lifetime, claim)
	if work.result.Err != nil {
		log.Printf("claim %s/%s: %q", claim.Namespace, claim.Name, work.result.Err)
	}
	p.mutex.Lock()
	close(work.done)
	deferred := work.deferred
	p.mutex.Unlock()
	if deferred {
		p.wake(p.lifetime, claim)
	}
}

// collect says whether the work is done, and then forgets it. Otherwise it asks for the pod to be woken.
func (p *plugin) collect(claim types.UID, work *preparation) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	select {
	case <-work.done:
		if p.pending[claim] == work {
			delete(p.pending, claim)
		}
		return true
	default:
		work.deferred = true
		return false
	}
}

func (p *plugin) UnprepareResourceClaims(ctx context.Context, claims []kubeletplugin.NamespacedObject) (map[types.UID]error, error) {
	results := map[types.UID]error{}
	for _, claim := range claims {
		results[claim.UID] = p.unprepare(ctx, claim.UID)
	}
	return results, nil
}

func (p *plugin) unprepare(ctx context.Context, claim types.UID) error {
	p.mutex.Lock()
	work := p.pending[claim]
	p.mutex.Unlock()
	// A release cancels a load, but misses a lease that is only about to be made.
	for work != nil && !p.collect(claim, work) {
		if err := p.leases.release(ctx, claim); err != nil {
			return err
		}
		select {
		case <-work.done:
		case <-time.After(time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return p.leases.release(ctx, claim)
}

func (p *plugin) HandleError(_ context.Context, err error, message string) {
	if errors.Is(err, kubeletplugin.ErrRecoverable) {
		log.Printf("%s: %v", message, err)
	} else {
		p.fail(fmt.Errorf("%s: %w", message, err))
	}
}

func (p *plugin) WatchHealthStatus(context.Context, chan<- kubeletplugin.DeviceHealthReport) error {
	return kubeletplugin.ErrHealthNotSupported
}
