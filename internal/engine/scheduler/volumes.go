package scheduler

import (
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// A boundClaim is a PVC and its volume.
type boundClaim struct{ claim, volume *release.Object }

// volumes returns the pod's bound claims, and the name of one whose volume is not known.
func (c *Cluster) volumes(p *Pod) (bound []boundClaim, unknown string) {
	for _, mount := range p.PodSpec().Get("volumes").Items() {
		name := mount.Get("persistentVolumeClaim", "claimName").Text()
		var volume *release.Object
		claim := c.named[objectKey{"PersistentVolumeClaim", p.Namespace(), name}]
		if claim != nil {
			volume = c.named[objectKey{"PersistentVolume", "", claim.Spec().Get("volumeName").Text()}]
		}
		if volume != nil {
			bound = append(bound, boundClaim{claim, volume})
		} else if name != "" {
			unknown = name
		}
	}
	return bound, unknown
}

// volumeFilter also counts a volume that is attached elsewhere, where the scheduler would leave the pod waiting.
func (c *Cluster) volumeFilter(p *Pod) filter {
	bound, _ := c.volumes(p)
	users := make([][]*Pod, len(bound))
	for i, b := range bound {
		users[i] = slices.DeleteFunc(slices.Clone(c.claimUsers[b.claim]), func(other *Pod) bool { return other.node == nil })
	}
	return func(n *Node) string {
		for i, b := range bound {
			access := release.ClaimAccess(b.claim)
			if !n.Matches(b.volume.Spec().Get("nodeAffinity", "required")) ||
				!access.MultiNode && slices.ContainsFunc(users[i], func(other *Pod) bool { return other.node != n || access.OnePod }) {
				return "no access to " + access.Name
			}
		}
		return ""
	}
}
