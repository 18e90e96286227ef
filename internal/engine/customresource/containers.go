package customresource

import (
	"maps"
	"slices"

	"github.com/helm-reshape/helm-reshape/internal/manifest/yamldoc"
)

// The pod's lists of containers.
const (
	containers     = "containers"
	initContainers = "initContainers"
)

func listPath(list string) path { return templatePath.with("spec", list) }

// operatorContainers returns the names that the operator puts in a list.
func (c *custom) operatorContainers(list string) []string {
	if list == initContainers {
		return c.paths.InitContainers
	}
	names := append([]string{c.paths.MainContainer}, c.paths.OtherContainers...)
	for _, name := range slices.Sorted(maps.Keys(c.paths.OptionalContainers)) {
		if c.meets(c.paths.OptionalContainers[name]) {
			names = append(names, name)
		}
	}
	return names
}

func (c *custom) operatorDefines(name string) bool {
	return slices.Contains(c.operatorContainers(containers), name) || slices.Contains(c.paths.InitContainers, name)
}

// addOperatorContainers lists the containers that the operator adds, so that overrides can name them.
func (c *custom) addOperatorContainers() {
	for _, list := range []string{containers, initContainers} {
		for _, name := range c.operatorContainers(list) {
			if name != "" && c.standIn.Get(listPath(list)...).Named(name) == nil {
				c.standIn.Ensure(listPath(list)...).Append(yamldoc.NewMap().With("name", name))
				c.placeholders = append(c.placeholders, name)
			}
		}
	}
	main := c.mainContainer(c.standIn)
	if main == nil {
		return
	}
	for _, field := range slices.Sorted(maps.Keys(c.paths.ContainerFields)) {
		c.containerLinks = c.appendLink(c.containerLinks, main, parsePath(field), c.paths.ContainerFields[field], nil)
	}
	for _, port := range c.resourceValue(c.paths.Ports).Items() {
		opened := yamldoc.NewMap().With("containerPort", port.Get("port")).With("hostPort", port.Get("hostPort")).With("protocol", port.Get("protocol"))
		main.Ensure("ports").Append(opened)
		c.ports = append(c.ports, opened)
	}
}

// takeOperatorPorts removes from a copy of the main container the ports that only the stand-in lists.
func (c *custom) takeOperatorPorts(main *yamldoc.Node) {
	if main.Get("ports").DeleteFunc(func(port *yamldoc.Node) bool { return slices.ContainsFunc(c.ports, port.Equal) }) {
		main.Prune("ports")
	}
}

// takePlaceholders removes from a copy of the stand-in the operator's containers that say nothing.
func (c *custom) takePlaceholders(standIn *yamldoc.Node) {
	for _, list := range []string{containers, initContainers} {
		if standIn.Get(listPath(list)...).DeleteFunc(func(entry *yamldoc.Node) bool {
			return entry.Len() == 1 && slices.Contains(c.placeholders, entry.Get("name").Text())
		}) {
			standIn.Prune(listPath(list)...)
		}
	}
}

func (c *custom) mainContainer(standIn *yamldoc.Node) *yamldoc.Node {
	return standIn.Get(containersPath...).Named(c.paths.MainContainer)
}
