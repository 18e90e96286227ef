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
func (p *Pass) translateStrategy(w *release.Workload, to *release.Kind) *yamldoc.Node {
	surge, surgeWritten := w.Pace("maxSurge")
	switch {
	case !w.Rolls() && w.Kind.OtherStrategy == to.OtherStrategy:
		return yamldoc.NewMap().With("type", to.OtherStrategy)
	case to.PerNode && w.Surges() && !w.HoldsNode():
		return rolling(onePod, noPods)
	case to.PerNode:
		if unavailable, _ := w.Pace("maxUnavailable"); unavailable.Number > 0 {
			return rolling(noPods, unavailable)
		}
		return rolling(noPods, onePod)
	// A DaemonSet's maxUnavailable counts nodes, and could be all of a few replicas.
	case to.SurgesByDefault && (p.cannotOverlap(w, w.Kind) || surgeWritten && surge.Number == 0):
		return rolling(noPods, onePod)
	case to.SurgesByDefault && surgeWritten:
		return rolling(surge, noPods)
	case w.Strategy() != nil:
		return yamldoc.NewMap().With("type", release.RollingUpdate)
	}
	return nil
}

// cannotOverlap reports whether an old and a new pod must not run together, as they never did under the kind from.
func (p *Pass) cannotOverlap(w *release.Workload, from *release.Kind) bool {
	return w.HoldsNode() || !from.SurgesByDefault && slices.ContainsFunc(p.Claims(w), func(c release.Claim) bool { return !c.ManyNodes })
}

// setStrategies applies the strategy setting.
func setStrategies(p *Pass) {
	for _, w := range p.switched {
		if w.Surges() && p.cannotOverlap(w, w.Rendered) {
			p.writeStrategy(w, rolling(noPods, onePod)) // a patch has changed the pod since its conversion
		}
	}
	for _, w := range p.editable {
		if w.Settings.Strategy != (valuesschema.Strategy{}) {
			p.setStrategy(w)
		}
	}
}

func (p *Pass) setStrategy(w *release.Workload) {
	origin, _ := w.Settings.Origin("strategy")
	want := w.Settings.Strategy
	if problem, remedy := strategyObstacle(w, origin.Aimed() || len(p.editable) == 1); problem != "" {
		p.decline(origin, problem, remedy)
		return
	}
	field := "type"
	if want.Type != w.Kind.OtherStrategy && want.RollingUpdate != (valuesschema.RollingUpdate{}) {
		field = "rollingUpdate." + pace(w)[0].Key()
	}
	if !p.expresses(w, "strategy", "spec."+w.Kind.StrategyKey+"."+field) {
		return
	}
	if want.Type == w.Kind.OtherStrategy {
		p.writeStrategy(w, yamldoc.NewMap().With("type", want.Type))
		return
	}
	strategy := w.Strategy().Clone()
	if want.Type != "" || !w.Rolls() {
		strategy.SetBefore("rollingUpdate", "type", release.RollingUpdate)
	}
	for _, entry := range pace(w) {
		strategy.Ensure("rollingUpdate").Set(entry.Key(), entry)
	}
	p.writeStrategy(w, strategy)
}

// pace returns the fields of rollingUpdate to write: those given, and the other
// of surge and unavailable where the pair would be invalid.
func pace(w *release.Workload) []*yamldoc.Node {
	want := w.Settings.Strategy.RollingUpdate
	surge, unavailable := want.MaxSurge, want.MaxUnavailable
	haveUnavailable, written := w.Pace("maxUnavailable")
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
	for _, entry := range pace(w) {
		if !slices.Contains(kind.PaceFields, entry.Key()) {
			return w.String() + " has no rollingUpdate." + entry.Key() + ", which this needs", "set only " + strings.Join(kind.PaceFields, " and ") + ", with maxUnavailable above 0"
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

func (p *Pass) writeStrategy(w *release.Workload, strategy *yamldoc.Node) {
	if w.Spec().SetBefore("template", w.Kind.StrategyKey, strategy) {
		p.reportStrategy(w)
	}
}

func (p *Pass) reportStrategy(w *release.Workload) {
	strategy := w.Strategy()
	summary := []string{cmp.Or(strategy.Get("type").Text(), release.RollingUpdate)}
	for _, entry := range strategy.Get("rollingUpdate").Fields() {
		summary = append(summary, entry.Key()+" "+entry.Text())
	}
	p.report(&finding.StrategySet, w, "spec."+w.Kind.StrategyKey, strings.Join(summary, ", "))
}
