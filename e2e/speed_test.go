//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/helm-reshape/helm-reshape/e2e/harness"
	"github.com/helm-reshape/helm-reshape/internal/engine/settings"
	"github.com/helm-reshape/helm-reshape/internal/kubetest"
	"github.com/helm-reshape/helm-reshape/postrender"
)

var speedInputs = flag.String("inputs", "shop,shop*20", "files of the corpus to time, without .yaml; NAME*10 is ten renamed copies")

// BenchmarkSpeed times whole processes beside yq and kustomize, and prints a row for each input and job.
func BenchmarkSpeed(b *testing.B) {
	fmt.Println("| Input | Job | helm-reshape, ms | Peak MB | yq, ms | kustomize, ms | Ratio |\n| --- | --- | --- | --- | --- | --- | --- |")
	for name := range strings.SplitSeq(*speedInputs, ",") {
		input := speedInput(b, name)
		objects := decodeObjects(b, input)
		label := fmt.Sprintf("`%s`, %d kB", name, (len(input)+500)/1000)
		for _, job := range speedJobs(b, objects) {
			dir := harness.WriteFiles(b, b.TempDir(), job.files)
			harness.WriteFiles(b, dir, map[string]string{"all.yaml": string(input), "stdin.yaml": job.carrier + string(input)})
			commands := []string{harness.Filter(b) + " " + strings.ReplaceAll(job.args, "DIR", dir)}
			if job.files["job.yq"] != "" {
				commands = append(commands, harness.Tool(b, "peers", "yq")+" --from-file "+dir+"/job.yq", harness.Tool(b, "peers", "kustomize")+" build "+dir)
			}
			times := timeCommands(b, dir, commands)
			peers := "| | | |"
			if len(times) > 1 {
				peers = fmt.Sprintf("| %.1f | %.1f | %.1fx |", times[1].median, times[2].median, min(times[1].median, times[2].median)/times[0].median)
			}
			fmt.Printf("| %s | %s | %.1f | %.0f %s\n", label, job.name, times[0].median, times[0].peakMB, peers)
		}
		fmt.Printf("| %s | convert, as a library | %.1f | | | | |\n", label, timeLibrary(b, input, firstToConvert(b, objects)))
	}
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
func timeCommands(b *testing.B, dir string, commands []string) []timing {
	const rounds, secondsPerTurn = 5, 0.2
	hyperfine, report := harness.NewCommand(b, harness.Tool(b, "peers", "hyperfine")), filepath.Join(dir, "times.json")
	samples, timings := make([][]float64, len(commands)), make([]timing, len(commands))
	for round := range rounds {
		for i, command := range commands {
			runs := 2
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
			if status := slices.Max(result.Exits); status > 1 || status == 1 && !strings.Contains(command, " check ") {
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
	renderer, best := postrender.Renderer{Values: values}, time.Duration(math.MaxInt64)
	for range 10 {
		start := time.Now()
		if _, err := renderer.Run(bytes.NewBuffer(input)); err != nil {
			b.Fatal(err)
		}
		best = min(best, time.Since(start))
	}
	return best.Seconds() * 1000
}
