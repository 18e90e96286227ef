package postrender_test

import (
	"fmt"
	"maps"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

// The generators draw from few labels, so that selectors often overlap.

type object = map[string]any

func oneOf[T any](t *rapid.T, name string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, name)
}

// sometimes sets a key to one of the values, or leaves it out.
func sometimes(t *rapid.T, into object, key string, values ...any) {
	if rapid.IntRange(0, 2).Draw(t, "has "+key) == 2 {
		into[key] = oneOf(t, key, values...)
	}
}

func drawLabels(t *rapid.T) object {
	labels := object{"app": oneOf(t, "app", "a", "b")}
	sometimes(t, labels, "role", "x", "z")
	sometimes(t, labels, "release", "r")
	return labels
}

func drawSelector(t *rapid.T) object {
	selector := object{"matchLabels": drawLabels(t)}
	sometimes(t, selector, "matchExpressions",
		[]any{object{"key": "role", "operator": "NotIn", "values": []any{"x"}}}, []any{object{"key": "release", "operator": "Exists"}})
	return selector
}

func newObject(apiVersion, kind, name string, spec object) object {
	return object{"apiVersion": apiVersion, "kind": kind, "metadata": object{"name": name}, "spec": spec}
}

func drawTemplate(t *rapid.T, labels object) object {
	container := object{"name": "main", "image": "app"}
	sometimes(t, container, "ports", []any{object{"containerPort": 80}}, []any{object{"containerPort": 80, "hostPort": 80}})
	sometimes(t, container, "args", []any{"on", "two\nlines\n"})
	pod := object{"containers": []any{container}}
	term := object{"topologyKey": "kubernetes.io/hostname", "labelSelector": oneOf(t, "repelled", object{"matchLabels": labels}, drawSelector(t))}
	sometimes(t, pod, "affinity",
		object{"podAntiAffinity": object{"requiredDuringSchedulingIgnoredDuringExecution": []any{term}}},
		object{"podAntiAffinity": object{"preferredDuringSchedulingIgnoredDuringExecution": []any{object{"weight": 1, "podAffinityTerm": term}}}})
	sometimes(t, pod, "tolerations", []any{object{"operator": "Exists"}})
	sometimes(t, pod, "volumes", []any{object{"name": "data", "persistentVolumeClaim": object{"claimName": "data"}}})
	sometimes(t, pod, "topologySpreadConstraints", []any{object{"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}})
	all := maps.Clone(labels)
	sometimes(t, all, "release", "r")
	return object{"metadata": object{"labels": all}, "spec": pod}
}

func drawWorkload(t *rapid.T, name string) object {
	kind, labels := oneOf(t, "kind", "Deployment", "DaemonSet", "StatefulSet"), drawLabels(t)
	spec := object{"selector": object{"matchLabels": labels}, "template": drawTemplate(t, labels)}
	surging := object{"rollingUpdate": object{"maxSurge": 1, "maxUnavailable": 0}}
	if kind == "Deployment" {
		sometimes(t, spec, "strategy", object{"type": "Recreate"}, surging)
	} else {
		sometimes(t, spec, "updateStrategy", object{"type": "OnDelete"}, object{"rollingUpdate": object{"maxUnavailable": 2}})
	}
	if kind != "DaemonSet" {
		sometimes(t, spec, "replicas", 1, 3, 5)
	}
	return newObject("apps/v1", kind, name, spec)
}

func drawOther(t *rapid.T, name string) object {
	switch kind := oneOf(t, "other", "Service", "PodDisruptionBudget", "Pod", "Job", "HorizontalPodAutoscaler", "ConfigMap"); kind {
	case "Service":
		spec := object{"selector": drawLabels(t)}
		sometimes(t, spec, "internalTrafficPolicy", "Local")
		sometimes(t, spec, "clusterIP", "None")
		return newObject("v1", kind, name, spec)
	case "PodDisruptionBudget":
		return newObject("policy/v1", kind, name, object{"selector": drawSelector(t), oneOf(t, "limit", "minAvailable", "maxUnavailable"): 1})
	case "Pod":
		pod := newObject("v1", kind, name, object{"containers": []any{object{"name": "test", "image": "test"}}})
		pod["metadata"] = object{"name": name, "labels": drawLabels(t), "annotations": object{"helm.sh/hook": "test"}}
		return pod
	case "Job":
		return newObject("batch/v1", kind, name, object{"template": drawTemplate(t, drawLabels(t))})
	case "HorizontalPodAutoscaler":
		return newObject("autoscaling/v2", kind, name, object{"scaleTargetRef": object{"kind": "Deployment", "name": "w0"}})
	default:
		return newObject("v1", kind, name, nil)
	}
}

// drawRelease returns documents, and the names of the workloads among them.
func drawRelease(t *rapid.T) (documents, workloads []string) {
	add := func(o object) {
		text, err := yaml.Marshal(o)
		if err != nil {
			t.Fatal(err)
		}
		documents = append(documents, "---\n"+string(text))
	}
	for i := range rapid.IntRange(1, 3).Draw(t, "workloads") {
		workloads = append(workloads, fmt.Sprint("w", i))
		add(drawWorkload(t, workloads[i]))
	}
	for i := range rapid.IntRange(0, 6).Draw(t, "others") {
		add(drawOther(t, fmt.Sprint("o", i)))
	}
	return documents, workloads
}

func drawCommonSettings(t *rapid.T) object {
	settings := object{}
	sometimes(t, settings, "pdb", object{"enabled": false}, object{"maxUnavailable": 2}, object{"minAvailable": "50%"})
	sometimes(t, settings, "antiAffinity", object{"mode": "required"}, object{"mode": "preferred"}, object{"mode": "none"}, object{"topologyKey": "zone"})
	sometimes(t, settings, "spread", object{"maxSkew": 2})
	sometimes(t, settings, "selectorLabel", false)
	sometimes(t, settings, "podTemplate",
		object{"spec": object{"containers": []any{object{"name": "*", "env": []any{object{"name": "A", "value": "no"}}}}}},
		object{"spec": object{"containers": []any{object{"name": "sidecar", "image": "sidecar"}}, "hostNetwork": true}})
	return settings
}

func drawValues(t *rapid.T, workloads []string) object {
	settings, entries := drawCommonSettings(t), object{}
	for _, name := range workloads {
		entry := drawCommonSettings(t)
		entry["kind"] = oneOf(t, "wanted kind", "", "Deployment", "DaemonSet", "StatefulSet")
		sometimes(t, entry, "replicas", 1, 4)
		sometimes(t, entry, "strategy", object{"rollingUpdate": object{"maxUnavailable": 1}})
		entries[name] = entry
	}
	settings["workloads"], settings["allow"] = entries, []any{"shared-claim", "cannot-share-nodes", "nodes-uncovered", "runs-once"}
	return object{"reshape": settings}
}
