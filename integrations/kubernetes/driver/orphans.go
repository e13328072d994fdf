// SPDX-License-Identifier: Apache-2.0

package main

import (
	"context"
	"log"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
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
		claim, err := findClaim(ctx, api, l.node, strings.TrimPrefix(lease.User, userPrefix), lease.Tags[claimTag])
		if err != nil {
			return err
		}
		if claim != nil && needs(claim, l.node, lease.Container) {
			live = append(live, claim.UID)
			continue
		}
		log.Printf("releasing %s, whose claim is gone", lease.Container)
		// In the background, because new claims wait for this function and a scrub may take minutes.
		go func() {
			if err := l.end(ctx, lease); err != nil {
				log.Printf("cannot release %s: %v", lease.Container, err)
			}
		}()
	}
	return l.cdi.keepOnly(live)
}

// findClaim returns nil for a claim that is gone. A kubelet's identity may read a claim only while a
// pod of its node uses it, so a refusal means the same if the node's pods bear that out.
func findClaim(ctx context.Context, api kubernetes.Interface, node, namespace, name string) (*resourceapi.ResourceClaim, error) {
	claim, err := api.ResourceV1().ResourceClaims(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if apierrors.IsForbidden(err) {
		pods, listErr := api.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
		if listErr == nil && !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return uses(pod, name) }) {
			return nil, nil
		}
	}
	return claim, err
}

func uses(pod corev1.Pod, claim string) bool {
	extended := pod.Status.ExtendedResourceClaimStatus
	return extended != nil && extended.ResourceClaimName == claim ||
		slices.ContainsFunc(pod.Spec.ResourceClaims, func(entry corev1.PodResourceClaim) bool {
			name, _, _ := resourceclaim.Name(&pod, &entry)
			return name != nil && *name == claim
		})
}

// needs says whether the lease is this very claim's, and the claim still has boards of this node.
func needs(claim *resourceapi.ResourceClaim, node, lease string) bool {
	return strings.HasPrefix(lease, leasePrefixOf(claim.UID)) && claim.Status.Allocation != nil &&
		slices.ContainsFunc(claim.Status.Allocation.Devices.Results, func(r resourceapi.DeviceRequestAllocationResult) bool {
			return r.Driver == driverName && r.Pool == node
		})
}
