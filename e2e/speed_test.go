//go:build e2e

package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/kubetest"
	"github.com/helm-reshape/helm-reshape/postrender"
)

var speedInputs = flag.String("inputs", "shop,shop*20", "files of the corpus to time, without .yaml; NAME*10 is ten renamed copies")

// BenchmarkSpeed times whole processes, and prints the tables of docs/performance.md: one beside yq and kustomize, and one of growth.
func BenchmarkSpeed(b *testing.B) {
	filter := buildAsInstalled(b)
	fmt.Println("\n| Input | yq | kustomize | helm-reshape | Ratio | Floor | With overrides | With a patch | Template | Subchart | `explain` | `check` | Library | Peak MB |\n" + strings.Repeat("| --- ", 14) + "|")
	for name := range strings.SplitSeq(*speedInputs, ",") {
		fmt.Println(timeBesidePeers(b, filter, name))
	}
	fmt.Println("\n| Input | Size | helm-reshape | `explain` | `check` |\n" + strings.Repeat("| --- ", 5) + "|")
	configMap := "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: large}\ndata:\n  text: |\n" + strings.Repeat("    "+strings.Repeat("x", 75)+"\n", 250_000)
	for _, row := range [][2]string{
		{"500 Deployments, each with a Service, a PDB and a test pod", fleet{}.manifests(500)},
		{"5,000 of those", fleet{}.manifests(5000)},
		{"5,000 with identical labels", identicalLabels.manifests(5000)},
		{"5,000 with one shared anti-affinity term", sharedTerm.manifests(5000)},
		{"One of those and a large ConfigMap", fleet{}.manifests(1) + configMap},
	} {
		dir := harness.WriteFiles(b, b.TempDir(), map[string]string{"stdin.yaml": row[1]})
		fmt.Printf("| %s | %.1f MB |", row[0], float64(len(row[1]))/1e6)
		for _, t := range timeCommands(b, dir, 3, filter, filter+" explain", filter+" check") {
			fmt.Printf(" %.0f ms, %.0f MB |", t.median, t.peakMB)
		}
		fmt.Println()
	}
}

// buildAsInstalled builds the filter as plugin.install does, with more flags.
func buildAsInstalled(t testing.TB, flags ...string) string {
	path := filepath.Join(t.TempDir(), "helm-reshape")
	runGo(t, slices.Concat([]string{"build", "-o", path}, flags, []string{"."})...)
	return path
}

func runGo(t testing.TB, args ...string) {
	command := exec.Command("go", args...)
	command.Dir, command.Env = harness.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("go %s: %v\n%s", args[0], err, output)
	}
}

// timeBesidePeers returns an input's row.
func timeBesidePeers(b *testing.B, filter, name string) string {
	input := speedInput(b, name)
	objects := decodeObjects(b, input)
	row := fmt.Sprintf("| `%s`, %d kB |", name, (len(input)+500)/1000)
	var first []timing
	for _, job := range speedJobs(b, objects) {
		dir := harness.WriteFiles(b, b.TempDir(), job.files)
		harness.WriteFiles(b, dir, map[string]string{"all.yaml": string(input), "stdin.yaml": job.carrier + string(input)})
		commands := []string{filter + " " + strings.ReplaceAll(job.args, "DIR", dir)}
		if job.files["job.yq"] != "" {
			commands = append(commands, harness.Tool(b, "peers", "yq")+" --from-file "+dir+"/job.yq")
			// Where kustomize is far behind on the least job, it cannot be the faster on a larger one.
			if first == nil || first[2].median < 3*first[1].median {
				commands = append(commands, harness.Tool(b, "peers", "kustomize")+" build "+dir)
			}
		}
		times := timeCommands(b, dir, 5, commands...)
		ours, peers := times[0].median, times[1:]
		ratio := func(ours float64) float64 {
			return slices.MinFunc(peers, func(a, b timing) int { return cmp.Compare(a.median, b.median) }).median / ours
		}
		switch {
		case first == nil:
			first = times
			floor := timeCommands(b, dir, 5, filter+" version")[0].median + timeParser(b, input)
			row += fmt.Sprintf(" %.1f | %.1f | %.1f | **%.1fx** | %.1f (%.1fx) |", peers[0].median, peers[1].median, ours, ratio(ours), floor, ratio(floor))
		case len(peers) > 0:
			row += fmt.Sprintf(" %.1f (%.1fx) |", ours, ratio(ours))
		default:
			row += fmt.Sprintf(" %.1f |", ours)
		}
	}
	return row + fmt.Sprintf(" %.1f | %.0f |", timeLibrary(b, input, firstToConvert(b, objects)), first[0].peakMB)
}

func speedInput(b *testing.B, name string) []byte {
	name, count, _ := strings.Cut(name, "*")
	text, objects := readObjects(b, filepath.Join(*corpus, "rendered", name+".yaml"))
	copies := 0
	if _, err := fmt.Sscan(count, &copies); err != nil {
		return text
	}
	// Each copy gets its own names and labels: through the release's name, rel, or else name by name.
	pattern := `\brel\b`
	for _, o := range objects {
		if !strings.Contains(o.GetName(), "rel-") && o.GetName() != "rel" {
			pattern += `|([nN]ame|app): "?` + regexp.QuoteMeta(o.GetName()) + `\b`
		}
	}
	names := regexp.MustCompile(pattern)
	var all []byte
	for i := range copies {
		all = append(all, names.ReplaceAll(text, fmt.Appendf(nil, "${0}%d", i))...)
	}
	return all
}

func firstToConvert(b *testing.B, objects []kubetest.Object) kubetest.Object {
	i := slices.IndexFunc(objects, func(o kubetest.Object) bool { return o.GetKind() == "Deployment" && !o.IsHook() })
	if i < 0 {
		b.Fatal("the input has no Deployment")
	}
	return objects[i]
}

type timing struct{ median, peakMB float64 }

// timeCommands takes turns between the commands, so that a busy moment hits them all.
func timeCommands(b *testing.B, dir string, rounds int, commands ...string) []timing {
	const secondsPerTurn = 0.2
	hyperfine, report := harness.NewCommand(b, harness.Tool(b, "peers", "hyperfine")), filepath.Join(dir, "times.json")
	samples, timings := make([][]float64, len(commands)), make([]timing, len(commands))
	for round := range rounds {
		for i, command := range commands {
			runs := 1
			if round > 0 && samples[i][0] > 3 {
				continue
			} else if round > 0 {
				runs = max(1, int(secondsPerTurn/slices.Min(samples[i])))
			}
			// check exits 1 when it finds something.
			hyperfine.Must("--shell=none", "--style=none", "--ignore-failure", "--output=pipe", fmt.Sprint("--runs=", runs),
				"--input="+filepath.Join(dir, "stdin.yaml"), "--export-json="+report, command)
			var export struct {
				Results []struct {
					Times  []float64 `json:"times"`
					Memory []float64 `json:"memory_usage_byte"`
					Exits  []int     `json:"exit_codes"`
				} `json:"results"`
			}
			text, err := os.ReadFile(report)
			if err == nil {
				err = json.Unmarshal(text, &export)
			}
			if err != nil {
				b.Fatal(err)
			}
			result := export.Results[0]
			if status := slices.Max(result.Exits); status > 1 || status == 1 && !strings.Contains(command, " check") {
				b.Fatalf("%s exits with %d", command, status)
			}
			samples[i] = append(samples[i], result.Times...)
			timings[i] = timing{1000 * slices.Sorted(slices.Values(samples[i]))[len(samples[i])/2], max(timings[i].peakMB, slices.Max(result.Memory)/1e6)}
		}
	}
	return timings
}

func timeLibrary(b *testing.B, input []byte, convert kubetest.Object) (milliseconds float64) {
	values := settings.Arguments{Set: []string{kindSetting(convert, "DaemonSet"), allowRefusals}}.Values().Tree
	renderer := postrender.Renderer{Values: values}
	return bestOfTen(func() {
		if _, err := renderer.Run(bytes.NewBuffer(input)); err != nil {
			b.Fatal(err)
		}
	})
}

// timeParser times go-yaml alone, on every core, over the documents that any run must read.
func timeParser(b *testing.B, input []byte) (milliseconds float64) {
	needed := regexp.MustCompile(`(?m)^kind: (Deployment|StatefulSet|DaemonSet|Service|PodDisruptionBudget)$`)
	documents := slices.DeleteFunc(bytes.Split(input, []byte("\n---\n")), func(document []byte) bool { return !needed.Match(document) })
	return bestOfTen(func() {
		var parsers sync.WaitGroup
		for _, document := range documents {
			parsers.Go(func() {
				if err := yaml.Unmarshal(document, new(yaml.Node)); err != nil {
					b.Error(err)
				}
			})
		}
		parsers.Wait()
	})
}

func bestOfTen(run func()) (milliseconds float64) {
	best := time.Duration(math.MaxInt64)
	for range 10 {
		start := time.Now()
		run()
		best = min(best, time.Since(start))
	}
	return best.Seconds() * 1000
}
