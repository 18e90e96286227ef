package check

import (
	"cmp"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
)

// Stage is one thing that is done to a release.
type Stage int

// The stages. An upgrade changes every pod, and a drain is of any one node.
const (
	Install Stage = iota
	Test
	Upgrade
	Drain
)

// Outcome is how a stage goes. The zero value passes.
type Outcome struct {
	Blocks bool
	// DependsOn is what would decide it, and is not known.
	DependsOn string
}

var (
	passes  = Outcome{}
	blocked = Outcome{Blocks: true}
)

// dependsOnDomains is for an outcome that the number of a topology key's domains would decide.
func dependsOnDomains(key string) Outcome {
	flags := map[string]string{release.HostnameKey: "--nodes", release.ZoneKey: "--zones"}
	return Outcome{DependsOn: cmp.Or(flags[key], "the node label "+key)}
}

func dependsOnNodesOf(w *release.Workload) Outcome {
	return Outcome{DependsOn: "how many nodes " + w.String() + " selects"}
}

func dependsOnVolume(name string) Outcome { return Outcome{DependsOn: "the access modes of " + name} }

func dependsOnDevice(w *release.Workload) Outcome { return Outcome{DependsOn: "a free " + w.Device()} }

func worse(a, b Outcome) Outcome {
	if b.Blocks {
		return b
	}
	return cmp.Or(a, b)
}

// Forecast has an outcome for each stage. The later ones mean nothing if the install blocks.
type Forecast [Drain + 1]Outcome

func (f *Forecast) note(stage Stage, outcome Outcome) { f[stage] = worse(f[stage], outcome) }
