package podtpl

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"text/template"
)

func TestUnboundedWorkIsRefused(t *testing.T) {
	const text = `{{ $s := repeat 1000000 "a" }}`
	for _, source := range []string{
		`{{ range 100000000000 }}{{ end }}`,
		`{{ range 100000000000 }}{{ continue }}{{ end }}`,
		`{{ range 9999 }}{{ range 9999 }}{{ range 9999 }}{{ end }}{{ end }}{{ end }}`,
		`{{ if false }}{{ else }}{{ with 1 }}{{ range 100000000000 }}{{ end }}{{ end }}{{ end }}`,
		`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`,
		`{{ define "a" }}{{ if . }}{{ template "a" (sub . 1) }}{{ template "a" (sub . 1) }}{{ end }}{{ end }}{{ template "a" 60 }}`,
		`{{ until 2000000000 }}`, `{{ -2000000000 | until }}`, `{{ untilStep 0 2000000000 1 }}`,
		`{{ untilStep 0 9223372036854775807 4611686018427387904 }}`,
		`{{ seq 2000000000 }}`, `{{ seq 0 -2000000000 }}`, `{{ seq 0 1 2000000000 }}`,
		`{{ repeat 20000000000 "a" }}`, `{{ indent 20000000000 "a" }}`, `{{ repeat 100000 "\n" | nindent 100000 }}`,
		`{{ $s := "a" }}{{ range 60 }}{{ $s = cat $s $s }}{{ end }}`,
		`{{ $s := "a" }}{{ range 60 }}{{ $s = print $s $s }}{{ end }}`,
		`{{ $l := list 1 }}{{ range 60 }}{{ $l = concat $l $l }}{{ end }}`,
		`{{ $l := list 1 }}{{ range 60 }}{{ $l = list $l $l }}{{ end }}{{ toJson $l }}`,
		`{{ $d := dict }}{{ $_ := set $d "self" $d }}{{ $d }}`,
		`{{ $top := dict }}{{ $d := $top }}{{ range 60 }}{{ $n := dict }}{{ $_ := set (set $d "a" $n) "b" $n }}{{ $d = $n }}{{ end }}{{ eq $top $top }}`,
		`{{ $a := dict }}{{ $b := dict "k" $a }}{{ range 100000000000 }}{{ $_ := merge $a $b $b }}{{ end }}`,
		`{{ printf "%999999d" (until 50000) }}`, `{{ printf "%*d" 999999 (until 50000) }}`,
		text + `{{ printf (repeat 50000 "%[1]s") $s }}`,
		text + `{{ replace "a" $s $s }}`, text + `{{ regexReplaceAll "a" $s $s }}`, text + `{{ wrapWith 1 $s $s }}`,
		text + `{{ join $s (until 50000) }}`, text + `{{ range 100000 }}{{ if eq $s $s }}{{ end }}{{ end }}`,
		`{{ until 100000 | uniq }}`,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := new(Cache).Render(source, Workload{Name: "web", Kind: "Deployment"})
		runtime.ReadMemStats(&after)
		if allocated := (after.TotalAlloc - before.TotalAlloc) >> 20; !errors.Is(err, errTooMuchWork) && !errors.Is(err, errTooDeep) || allocated > 256 {
			t.Errorf("%s: got %.200v after allocating %d MiB, want a quick refusal", source, err, allocated)
		}
	}
}

func TestCountingChangesNeitherResultsNorErrors(t *testing.T) {
	data := func() templateData {
		return templateData{"web", "shop", "Deployment", map[string]any{"team": "a"}, nil}
	}
	for _, source := range []string{
		``,
		`{{ range $i, $n := until 2000 }}{{ if eq (mod $n 500) 0 }}{{ printf "%s-%03d" $.Name $i }}{{ else if gt $n 1900 }}{{ break }}{{ end }}{{ end }}`,
		`{{ define "pair" }}{{ .key }}={{ .value | quote }}{{ end }}{{ range $k, $v := .Labels }}{{ template "pair" dict "key" $k "value" $v }}{{ end }}`,
		`{{ get .Labels "none" | default "x" }} {{ (dict "a" nil).a }} {{ index .Labels "none" }} {{ or .Namespace (fail "unreached") }} {{ first list | toJson }}`,
		`{{ (semver "1.2.3").Minor }} {{ (semver "1.2.3").Compare (semver "1.3.0") }} {{ addf 1.5 2 }} {{ seq 3 }} {{ toYaml .Labels | nindent 2 }}`,
		`{{ $d := dict "a" 1 }}{{ $_ := merge $d .Labels }}{{ $d }} {{ repeat 1000000 "a" | replace "a" "bb" | len }}`,
		`{{ .Labels.none }}`, `{{ upper .Labels.none }}`, `{{ fail (print .Name "!" $.Kind) }}`,
	} {
		var want strings.Builder
		wantErr := template.Must(template.New("podTemplateTpl").Option("missingkey=error").Funcs(functions()).Parse(source)).Execute(&want, data())
		counted, err := compile(source)
		if err != nil {
			t.Fatal(err)
		}
		for range 3 { // Each workload has the whole limit.
			if got, err := counted.run(data()); fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && got != want.String() {
				t.Fatalf("%s:\ngot  %q, %v\nwant %q, %v", source, got, err, want.String(), wantErr)
			}
		}
	}
}
