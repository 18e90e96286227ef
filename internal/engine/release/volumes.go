package release

import "slices"

// SharedVolume is a PVC or an in-line disk, which outlives the pod and which all of a workload's pods mount.
type SharedVolume struct {
	Name     string
	ReadOnly bool
	// Known is true if the release says how it can be mounted.
	Known bool
	// MultiNode is true if it is known to be mountable on several nodes.
	MultiNode bool
	// OnePod is true if only one pod can mount it.
	OnePod bool
}

// attachedDisks are the in-line volumes that attach to one node.
var attachedDisks = []string{"awsElasticBlockStore", "azureDisk", "cinder", "gcePersistentDisk", "iscsi", "rbd", "vsphereVolume"}

// SharedVolumes returns the storage that the workload's pods share.
func (r *Release) SharedVolumes(w *Workload) []SharedVolume {
	var volumes []SharedVolume
	for _, volume := range w.PodSpec().Get("volumes").Items() {
		if name := volume.Get("persistentVolumeClaim", "claimName").Text(); name != "" {
			claim := r.claim(name, w.Namespace())
			claim.ReadOnly = volume.Get("persistentVolumeClaim", "readOnly").IsTrue()
			volumes = append(volumes, claim)
		}
		for _, disk := range attachedDisks {
			if source := volume.Get(disk); source.Exists() {
				readOnly := source.Get("readOnly").IsTrue()
				volumes = append(volumes, SharedVolume{Name: "the disk " + volume.Get("name").Text(), ReadOnly: readOnly, Known: true, MultiNode: readOnly})
			}
		}
	}
	return volumes
}

func (r *Release) claim(name, namespace string) SharedVolume {
	if r.claims == nil {
		r.claims = ByName(r.Objects("", "PersistentVolumeClaim"))
	}
	if o := r.claims.Find(name, namespace); o != nil {
		return ClaimAccess(o)
	}
	return SharedVolume{Name: "the PVC " + name}
}

// ClaimAccess reads a PVC's access modes.
func ClaimAccess(claim *Object) SharedVolume {
	modes := claim.Spec().Get("accessModes").Strings()
	return SharedVolume{
		Name: "the PVC " + claim.Name(), Known: true, OnePod: slices.Contains(modes, "ReadWriteOncePod"),
		MultiNode: slices.Contains(modes, "ReadWriteMany") || slices.Contains(modes, "ReadOnlyMany"),
	}
}

// SingleNodeVolume returns the name of a shared volume that is not known to attach to several nodes, or "".
func (r *Release) SingleNodeVolume(w *Workload) string {
	return find(r.SharedVolumes(w), func(v SharedVolume) bool { return !v.MultiNode }).Name
}
