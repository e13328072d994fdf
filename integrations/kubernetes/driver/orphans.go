// SPDX-License-Identifier: Apache-2.0

package main

import (
	"context"
	"log"
	"slices"
	"strings"
	"time"

	resourceapi "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

// releaseOrphans ends the leases whose claim is gone, and removes the CDI files that have no lease.
// A driver that was killed can leave either. While a claim is being prepared it does nothing.
func (l *leases) releaseOrphans(ctx context.Context, api kubernetes.Interface) error {
	if !l.acquiring.TryLock() {
		return nil
	}
	defer l.acquiring.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	now, err := call[status](ctx, l.tool, "status")
	if err != nil {
		return nil // the publisher reports this
	}
	var live []types.UID
	for _, lease := range now.Leases {
		if !isClaims(lease.Container, lease.User) {
			continue
		}
		claims := api.ResourceV1().ResourceClaims(strings.TrimPrefix(lease.User, userPrefix))
		claim, err := claims.Get(ctx, lease.Tags[claimTag], metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if err == nil && needs(claim, l.node, lease.Container) {
			live = append(live, claim.UID)
			continue
		}
		log.Printf("releasing %s, whose claim is gone", lease.Container)
		if err := l.end(ctx, lease); err != nil {
			return err
		}
	}
	return l.cdi.keepOnly(live)
}

// needs says whether the lease is this very claim's, and the claim still has boards of this node.
func needs(claim *resourceapi.ResourceClaim, node, lease string) bool {
	return strings.HasPrefix(lease, leasePrefixOf(claim.UID)) && claim.Status.Allocation != nil &&
		slices.ContainsFunc(claim.Status.Allocation.Devices.Results, func(r resourceapi.DeviceRequestAllocationResult) bool {
			return r.Driver == driverName && r.Pool == node
		})
}
