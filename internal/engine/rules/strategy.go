package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/helm-reshape/helm-reshape/internal/engine/release"
	"github.com/helm-reshape/helm-reshape/internal/finding"
	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
	valuesschema "github.com/helm-reshape/helm-reshape/values-schema"
)

var (
	noPods = valuesschema.Amount{}
	onePod = valuesschema.Amount{Number: 1}
)

func rolling(surge, unavailable valuesschema.Amount) *yamldoc.Node {
	return yamldoc.NewMap().With("type", release.RollingUpdate).
		With("rollingUpdate", yamldoc.NewMap().With("maxSurge", surge.Value()).With("maxUnavailable", unavailable.Value()))
}

// translateStrategy returns the strategy for a workload that is about to change kind, or nil for the default.
func translateStrategy(w *release.Workload, to *release.Kind) *yamldoc.Node {
	surge, surgeWritten := w.RollingUpdateField("maxSurge")
	unavailable, unavailableWritten := w.RollingUpdateField("maxUnavailable")
	switch {
	case !w.Rolls() && w.Kind.OtherStrategy == to.OtherStrategy:
		return yamldoc.NewMap().With("type", to.OtherStrategy)
	case to.PerNode && unavailable.Number > 0:
		return rolling(noPods, unavailable)
	case to.PerNode && unavailableWritten && w.Surges():
		return rolling(onePod, noPods)
	// A DaemonSet's maxUnavailable counts nodes, and could be all of a few replicas.
	case to.SurgesByDefault && surgeWritten && surge.Number == 0:
		return rolling(noPods, onePod)
	case to.SurgesByDefault && surgeWritten:
		return rolling(surge, noPods)
	case w.Strategy() != nil:
		return yamldoc.NewMap().With("type", release.RollingUpdate)
	}
	return nil
}

// cannotSurge reports whether a converted workload's new pod would find no place beside an old one,
// or must not run beside it, as it never did under the old kind.
func cannotSurge(c *ruleContext, w *release.Workload) bool {
	return w.NeedsOwnNode() || w.Device() != "" || !w.ChartKind.SurgesByDefault && c.release.SingleNodeVolume(w) != "" ||
		w.ChartKind.HasOrdinals && c.release.MaxReplicas(w) == 1
}

// surgeBehindLocalServices keeps a ready pod on each node during a new DaemonSet's rollouts, where a node without one drops traffic.
func surgeBehindLocalServices(c *ruleContext) {
	if len(c.surged) == 0 {
		return
	}
	local := filter(c.release.Services(), func(service release.Service) bool {
		return !service.Headless() && (service.IsLocal(release.InternalPolicy) || service.IsLocal(release.ExternalPolicy))
	})
	for _, w := range c.release.Backends(local) {
		if c.surged[w] && w.Settings.Strategy == (valuesschema.Strategy{}) && !cannotSurge(c, w) {
			writeStrategy(c, w, rolling(onePod, noPods))
		}
	}
}

// setStrategies applies the strategy setting, and stops a converted workload from surging where it cannot.
func setStrategies(c *ruleContext) {
	for _, w := range c.converted {
		if w.Surges() && cannotSurge(c, w) {
			writeStrategy(c, w, rolling(noPods, onePod))
		} else if surge, _ := w.RollingUpdateField("maxSurge"); w.Kind.PerNode && w.Surges() {
			writeStrategy(c, w, rolling(surge, noPods)) // A patch may have given only maxSurge.
		}
	}
	for _, w := range c.managed {
		if w.Settings.Strategy != (valuesschema.Strategy{}) {
			setStrategy(c, w)
		}
	}
}

func setStrategy(c *ruleContext, w *release.Workload) {
	origin, _ := w.Settings.Origin("strategy")
	want := w.Settings.Strategy
	meantForIt := origin.PerWorkload() || len(c.managed) == 1
	if problem, remedy := strategyObstacle(w, meantForIt); problem != "" {
		c.decline(origin, problem, remedy)
		return
	}
	if w.Kind.HasOrdinals && want.RollingUpdate.MaxUnavailable != nil && *want.RollingUpdate.MaxUnavailable != onePod { // 1 is what it does anyway
		refuseDropped(c, release.SinceStatefulSetMaxUnavailable, w.Resource(), "spec.updateStrategy.rollingUpdate.maxUnavailable", w)
	}
	field := "type"
	if want.Type != w.Kind.OtherStrategy && want.RollingUpdate != (valuesschema.RollingUpdate{}) {
		field = "rollingUpdate." + rollingUpdateFields(w)[0].Key()
	}
	if !c.supports(w, "strategy", "spec."+w.Kind.StrategyKey+"."+field) {
		return
	}
	if want.Type == w.Kind.OtherStrategy {
		writeStrategy(c, w, yamldoc.NewMap().With("type", want.Type))
		return
	}
	strategy := w.Strategy().Clone()
	if want.Type != "" || !w.Rolls() {
		strategy.SetBefore("rollingUpdate", "type", release.RollingUpdate)
	}
	for _, entry := range rollingUpdateFields(w) {
		strategy.Ensure("rollingUpdate").Set(entry.Key(), entry)
	}
	writeStrategy(c, w, strategy)
}

// rollingUpdateFields returns the fields of rollingUpdate to write: those given, and the other
// of surge and unavailable where the pair would be invalid.
func rollingUpdateFields(w *release.Workload) []*yamldoc.Node {
	want := w.Settings.Strategy.RollingUpdate
	surge, unavailable := want.MaxSurge, want.MaxUnavailable
	haveUnavailable, written := w.RollingUpdateField("maxUnavailable")
	switch {
	case surge != nil && unavailable == nil && surge.Number > 0 && w.Kind.PerNode:
		unavailable = &noPods
	case surge != nil && unavailable == nil && surge.Number == 0 && written && haveUnavailable.Number == 0:
		unavailable = &onePod
	case unavailable != nil && surge == nil && unavailable.Number > 0 && w.Kind.PerNode && w.Surges():
		surge = &noPods
	case unavailable != nil && surge == nil && unavailable.Number == 0 && !w.Surges():
		surge = &onePod
	}
	fields := yamldoc.NewMap()
	if surge != nil {
		fields.Set("maxSurge", surge.Value())
	}
	if unavailable != nil {
		fields.Set("maxUnavailable", unavailable.Value())
	}
	if want.Partition != nil {
		fields.Set("partition", *want.Partition)
	}
	return fields.Fields()
}

// strategyObstacle says why the workload cannot take the strategy setting, if it cannot.
func strategyObstacle(w *release.Workload, meantForIt bool) (problem, remedy string) {
	want, kind := w.Settings.Strategy, w.Kind
	if want.Type == kind.OtherStrategy {
		return "", ""
	}
	if cmp.Or(want.Type, release.RollingUpdate) != release.RollingUpdate {
		return w.String() + " cannot have the type " + want.Type, "use RollingUpdate or " + kind.OtherStrategy
	}
	if want.Type == "" && !w.Rolls() && !meantForIt {
		return "the chart does not want a rolling update for " + w.String(), "set strategy.type to RollingUpdate as well"
	}
	for _, entry := range rollingUpdateFields(w) {
		if !slices.Contains(kind.RollingUpdateFields, entry.Key()) {
			return w.String() + " has no rollingUpdate." + entry.Key() + ", which this needs", "set only " + strings.Join(kind.RollingUpdateFields, " and ") + ", with maxUnavailable above 0"
		}
	}
	if surge, unavailable := want.RollingUpdate.MaxSurge, want.RollingUpdate.MaxUnavailable; surge != nil && unavailable != nil {
		if surge.Number == 0 && unavailable.Number == 0 {
			return "maxSurge and maxUnavailable are both 0, so no pod could be replaced", "raise one of them"
		}
		if surge.Number > 0 && unavailable.Number > 0 && kind.PerNode {
			return w.String() + " cannot have both maxSurge and maxUnavailable above 0", "set one of them to 0"
		}
	}
	return "", ""
}

func writeStrategy(c *ruleContext, w *release.Workload, strategy *yamldoc.Node) {
	if w.Spec().SetBefore("template", w.Kind.StrategyKey, strategy) {
		reportStrategy(c, w)
	}
}

func reportStrategy(c *ruleContext, w *release.Workload) {
	strategy := w.Strategy()
	summary := []string{cmp.Or(strategy.Get("type").Text(), release.RollingUpdate)}
	for _, entry := range strategy.Get("rollingUpdate").Fields() {
		summary = append(summary, entry.Key()+" "+entry.Text())
	}
	c.report(finding.StrategySet, w, "spec."+w.Kind.StrategyKey, strings.Join(summary, ", "))
}
