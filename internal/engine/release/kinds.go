package release

import (
	"slices"
	"strings"
)

// Kind is what differs between the kinds that make pods.
type Kind struct {
	Name   string
	Groups []string
	// TemplatePath leads to the pod's metadata and spec.
	TemplatePath []string
	// RevisionLabel is put on every pod by the controller, and differs between revisions.
	RevisionLabel string
	// ExclusiveLabel is on the pods of this kind and no other.
	ExclusiveLabel string
	// OtherLabels are the others that the controller adds.
	OtherLabels []string
	// PlainSelector is true if the selector is a map of labels.
	PlainSelector bool

	// The rest is set only for the kinds that settings apply to.

	// ShortName is kubectl's abbreviation.
	ShortName string
	// StrategyKey is the field of spec that holds the update strategy.
	StrategyKey string
	// OtherStrategy is the strategy type that it has beside RollingUpdate.
	OtherStrategy string
	// RollingUpdateFields are the fields of its rollingUpdate.
	RollingUpdateFields []string
	// ExclusiveFields are the fields of spec that neither of the other kinds has.
	ExclusiveFields []string
	// PerNode kinds run a pod on each node; the others have replicas.
	PerNode bool
	// SurgesByDefault kinds start a new pod before they stop an old one, unless told otherwise.
	SurgesByDefault bool
	// HasOrdinals kinds give each pod a stable name, through a headless Service.
	HasOrdinals bool
}

// Labels that controllers put on pods.
const (
	podNameLabel  = "statefulset.kubernetes.io/pod-name"
	podIndexLabel = "apps.kubernetes.io/pod-index"
	jobNameLabel  = "batch.kubernetes.io/job-name"
)

var (
	appsGroups   = []string{"apps", "extensions"}
	specTemplate = []string{"spec", "template"}
	jobLabels    = []string{"job-name", "controller-uid", "batch.kubernetes.io/controller-uid"}
)

// The kinds that a workload can be converted between.
var (
	Deployment = &Kind{
		Name: "Deployment", ShortName: "deploy", Groups: appsGroups, TemplatePath: specTemplate,
		RevisionLabel: "pod-template-hash", ExclusiveLabel: "pod-template-hash",
		StrategyKey: "strategy", OtherStrategy: "Recreate", RollingUpdateFields: []string{"maxSurge", "maxUnavailable"},
		ExclusiveFields: []string{"paused", "progressDeadlineSeconds", "rollbackTo"}, SurgesByDefault: true,
	}
	DaemonSet = &Kind{
		Name: "DaemonSet", ShortName: "ds", Groups: appsGroups, TemplatePath: specTemplate,
		RevisionLabel: "controller-revision-hash", ExclusiveLabel: "pod-template-generation",
		StrategyKey: "updateStrategy", OtherStrategy: "OnDelete", RollingUpdateFields: []string{"maxSurge", "maxUnavailable"},
		ExclusiveFields: []string{"templateGeneration"}, PerNode: true,
	}
	StatefulSet = &Kind{
		Name: "StatefulSet", ShortName: "sts", Groups: appsGroups, TemplatePath: specTemplate,
		RevisionLabel: "controller-revision-hash", ExclusiveLabel: podNameLabel, OtherLabels: []string{podIndexLabel},
		StrategyKey: "updateStrategy", OtherStrategy: "OnDelete", RollingUpdateFields: []string{"maxUnavailable", "partition"},
		ExclusiveFields: []string{"serviceName", "podManagementPolicy", "volumeClaimTemplates", "persistentVolumeClaimRetentionPolicy", "ordinals"},
		HasOrdinals:     true,
	}
)

// The other kinds that make pods.
var (
	ReplicaSet            = &Kind{Name: "ReplicaSet", Groups: appsGroups, TemplatePath: specTemplate}
	ReplicationController = &Kind{Name: "ReplicationController", Groups: []string{""}, TemplatePath: specTemplate, PlainSelector: true}
	Job                   = &Kind{Name: "Job", Groups: []string{"batch"}, TemplatePath: specTemplate, ExclusiveLabel: jobNameLabel, OtherLabels: jobLabels}
	CronJob               = &Kind{
		Name: "CronJob", Groups: []string{"batch"}, TemplatePath: []string{"spec", "jobTemplate", "spec", "template"},
		ExclusiveLabel: jobNameLabel, OtherLabels: jobLabels,
	}
	Pod = &Kind{Name: "Pod", Groups: []string{""}}
)

var kinds = []*Kind{Deployment, DaemonSet, StatefulSet, ReplicaSet, ReplicationController, Job, CronJob, Pod}

// KindNamed returns the kind of that name that makes pods, or nil.
func KindNamed(name string) *Kind {
	if i := slices.IndexFunc(kinds, func(k *Kind) bool { return k.Name == name }); i >= 0 {
		return kinds[i]
	}
	return nil
}

// HasAlias reports whether kubectl would take a word for the kind, as it does "deployments.apps".
func (k *Kind) HasAlias(word string) bool {
	word, _, _ = strings.Cut(word, ".")
	return word == k.ShortName || strings.EqualFold(word, k.Name) || strings.EqualFold(word, k.Name+"s")
}

// Reshapable reports whether settings apply to the kind.
func (k *Kind) Reshapable() bool { return k.StrategyKey != "" }

// Replicated reports whether the kind takes replicas, a PDB and placement.
func (k *Kind) Replicated() bool { return k.Reshapable() && !k.PerNode }

// LongRunning reports whether the kind keeps pods running by a selector, as Jobs and bare Pods do not.
func (k *Kind) LongRunning() bool { return k != Job && k != CronJob && k != Pod }

func (k *Kind) AddsLabel(key string) bool {
	return key != "" && (key == k.RevisionLabel || key == k.ExclusiveLabel || slices.Contains(k.OtherLabels, key))
}
