package release

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// Containers returns the pod's init containers, then its others.
func (w *Workload) Containers() []*yamldoc.Node {
	return slices.Concat(w.PodSpec().Get("initContainers").Items(), w.PodSpec().Get("containers").Items())
}

// HostPorts returns the ports of its node that the scheduler reserves for the pod, as "80/TCP".
func (w *Workload) HostPorts() []string {
	var ports []string
	for _, container := range w.Containers() {
		for _, port := range container.Get("ports").Items() {
			number := port.Get("hostPort")
			if value, _ := number.Int(); value == 0 && w.PodSpec().Get("hostNetwork").IsTrue() {
				number = port.Get("containerPort")
			}
			if value, _ := number.Int(); value > 0 {
				ports = append(ports, number.Text()+"/"+cmp.Or(port.Get("protocol").Text(), "TCP"))
			}
		}
	}
	return ports
}

// HoldsNode reports whether two of the pods would clash on one node: through
// a host port, the host network or a writable hostPath.
func (w *Workload) HoldsNode() bool {
	if w.PodSpec().Get("hostNetwork").IsTrue() || len(w.HostPorts()) > 0 {
		return true
	}
	hostPaths := w.hostPathVolumes()
	return len(hostPaths) > 0 && slices.ContainsFunc(w.Containers(), func(container *yamldoc.Node) bool {
		return slices.ContainsFunc(container.Get("volumeMounts").Items(), func(mount *yamldoc.Node) bool {
			return slices.Contains(hostPaths, mount.Get("name").Text()) && !mount.Get("readOnly").IsTrue()
		})
	})
}

// UsesNode reports whether the pod reaches into its node in any way, as node agents do.
func (w *Workload) UsesNode() bool {
	return w.HoldsNode() || len(w.hostPathVolumes()) > 0 || w.PodSpec().Get("hostPID").IsTrue()
}

func (w *Workload) hostPathVolumes() (names []string) {
	for _, volume := range w.PodSpec().Get("volumes").Items() {
		if volume.Get("hostPath").Exists() {
			names = append(names, volume.Get("name").Text())
		}
	}
	return names
}

const cordonTaint = "node.kubernetes.io/unschedulable"

// ToleratesCordon reports whether a toleration lets a pod onto a cordoned node.
func ToleratesCordon(toleration *yamldoc.Node) bool {
	key, effect := toleration.Get("key").Text(), toleration.Get("effect").Text()
	return (effect == "" || effect == "NoSchedule") &&
		(key == "" && toleration.Get("operator").Text() == "Exists" || key == cordonTaint)
}

// Pinned reports whether the pod asks for certain nodes, beyond an operating system or architecture.
func (w *Workload) Pinned() bool {
	picksNodes := func(key string) bool {
		return !strings.HasSuffix(key, "kubernetes.io/os") && !strings.HasSuffix(key, "kubernetes.io/arch")
	}
	pod := w.PodSpec()
	if pod.Get("nodeName").Text() != "" ||
		slices.ContainsFunc(pod.Get("nodeSelector").Fields(), func(label *yamldoc.Node) bool { return picksNodes(label.Key()) }) {
		return true
	}
	for _, term := range pod.Get("affinity", "nodeAffinity", RequiredTerms, "nodeSelectorTerms").Items() {
		for _, expression := range slices.Concat(term.Get("matchExpressions").Items(), term.Get("matchFields").Items()) {
			if r := readRequirement(expression); picksNodes(r.Key) && r.Operator != NotIn && r.Operator != DoesNotExist {
				return true
			}
		}
	}
	return false
}

// Claim is storage that outlives the pod, and that all of a workload's pods mount.
type Claim struct {
	Name string
	// Known is true if the release says how it can be mounted.
	Known bool
	// ManyNodes is true if it is known to be mountable on several nodes.
	ManyNodes bool
}

// attachedDisks are the in-line volumes that attach to one node.
var attachedDisks = []string{"awsElasticBlockStore", "azureDisk", "cinder", "gcePersistentDisk", "iscsi", "rbd", "vsphereVolume"}

// Claims returns the storage that the workload's pods share.
func (r *Release) Claims(w *Workload) []Claim {
	var claims []Claim
	for _, volume := range w.PodSpec().Get("volumes").Items() {
		if name := volume.Get("persistentVolumeClaim", "claimName").Text(); name != "" {
			claims = append(claims, r.claim(name, w.Namespace()))
		}
		for _, disk := range attachedDisks {
			if source := volume.Get(disk); source.Exists() {
				claims = append(claims, Claim{"the disk " + volume.Get("name").Text(), true, source.Get("readOnly").IsTrue()})
			}
		}
	}
	return claims
}

func (r *Release) claim(name, namespace string) Claim {
	if r.claims == nil {
		r.claims = ByName(r.Objects("", "PersistentVolumeClaim"))
	}
	claim := Claim{Name: "the claim " + name}
	if o := r.claims.Find(name, namespace); o != nil {
		modes := o.Spec().Get("accessModes").Strings()
		claim.Known, claim.ManyNodes = true, slices.Contains(modes, "ReadWriteMany") || slices.Contains(modes, "ReadOnlyMany")
	}
	return claim
}
