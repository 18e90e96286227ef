package main

import (
	"bytes"
	_ "embed"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/helm-reshape/helm-reshape/internal/cli"
	"github.com/helm-reshape/helm-reshape/internal/kubetest"
)

func replacing(pattern, with string) func(string) string {
	return func(text string) string { return regexp.MustCompile(pattern).ReplaceAllString(text, with) }
}

func inUTF16(order unicode.Endianness) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		return encoded
	}
}

// savedAs are the ways in which people and editors save one file.
var savedAs = map[string]func(string) string{
	"CRLF":                  replacing(`\n`, "\r\n"),
	"byte-order mark":       replacing(`\A`, "\ufeff"),
	"joined files' marks":   replacing(`\n---\n`, "\n---\n\ufeff"),
	"UTF-16 LE":             inUTF16(unicode.LittleEndian),
	"UTF-16 BE":             inUTF16(unicode.BigEndian),
	"no final newline":      replacing(`\n\z`, ""),
	"trailing spaces":       replacing(`\n`, "  \n"),
	"blank lines":           replacing(`\n`, "\n\n"),
	"comments":              replacing(`\n`, " # é\n"),
	"indented":              replacing(`(?m)^([^-\n])`, "  $1"),
	"quoted keys":           replacing(`(?m)^(\w+):`, `"$1":`),
	"space before colons":   replacing(`(?m)^( *\w+):`, "$1 :"),
	"tab after colons":      replacing(`: `, ":\t"),
	"document end markers":  replacing(`\n(---\n|\z)`, "\n...\n$1"),
	"empty documents":       replacing(`(?m)^---\n`, "---\n---\n"),
	"quoted kinds":          replacing(`kind: (\w+)`, `kind: '$1'`),
	"comments on separator": replacing(`(?m)^---$`, "--- # next"),
}

//go:embed testdata/example.yaml
var example string

const plainValues = "---\nimage: app\nreshape:\n  kind: DaemonSet\n  pdb:\n  service:\n    internalTrafficPolicy: ByKind\n"

func runOnFiles(t *testing.T, manifests, values string) (status int, out, errOut bytes.Buffer) {
	path := filepath.Join(t.TempDir(), "my values.yaml")
	if err := os.WriteFile(path, []byte(values), 0o600); err != nil {
		t.Fatal(err)
	}
	status = cli.Main([]string{"-f", path}, cli.Streams{In: strings.NewReader(manifests), Out: &out, Err: &errOut})
	return status, out, errOut
}

func filterFiles(t *testing.T, manifests, values string) []kubetest.Object {
	t.Helper()
	status, out, errOut := runOnFiles(t, manifests, values)
	if status != 0 {
		t.Fatalf("exit status %d: %s", status, &errOut)
	}
	objects, err := kubetest.Decode(bytes.TrimPrefix(out.Bytes(), []byte("\ufeff")))
	if err != nil {
		t.Fatalf("%v in\n%s", err, &out)
	}
	return objects
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := filterFiles(t, example, plainValues)
	if _, converted := kubetest.Find(want, "DaemonSet/web"); !converted {
		t.Fatalf("the clean files give %v", want)
	}
	for name, save := range savedAs {
		t.Run(name, func(t *testing.T) {
			if got := filterFiles(t, save(example), plainValues); !reflect.DeepEqual(got, want) {
				t.Errorf("manifests saved so give %v", got)
			}
			if got := filterFiles(t, example, save(plainValues)); !reflect.DeepEqual(got, want) {
				t.Errorf("values saved so give %v", got)
			}
		})
	}
}

func TestResourceListAsPeopleSaveIt(t *testing.T) {
	const list = "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems: []\nfunctionConfig:\n  reshape: {kind: Cow}\n"
	for name, save := range savedAs {
		if _, _, errOut := runOnFiles(t, save(list), ""); !strings.Contains(errOut.String(), "Cow") {
			t.Errorf("%s: the config is not read: %q", name, &errOut)
		}
	}
}

// PowerShell writes a byte-order mark even when Helm has failed.
func TestCheckRefusesOnlyAByteOrderMark(t *testing.T) {
	for _, empty := range []string{"\ufeff", "\xff\xfe", "\xff\xfe\r\x00\n\x00"} {
		var out bytes.Buffer
		if status := cli.Main([]string{"check"}, cli.Streams{In: strings.NewReader(empty), Out: &out, Err: &out}); status != 2 || !strings.Contains(out.String(), "is empty") {
			t.Errorf("%q gives exit status %d and %q", empty, status, &out)
		}
	}
}

func TestDamagedFilesGetTheirCause(t *testing.T) {
	bareCR := replacing(`\n`, "\r")
	for _, test := range []struct{ manifests, values, want string }{
		{bareCR(example), plainValues, "a bare CR"},
		{bareCR(strings.TrimPrefix(example, "---\n")), plainValues, "a bare CR"},
		{strings.ReplaceAll(example, "  ", "\t"), plainValues, "indented with a tab"},
		{example, strings.ReplaceAll(plainValues, "  ", "\t"), "indented with a tab"},
		{example, strings.Replace(plainValues, "kind: ", "kind:\u00a0", 1), "no-break space"},
		{example, strings.ReplaceAll(plainValues, "  ", "\u00a0\u00a0"), "no-break spaces"},
		{example, plainValues + "# caf\xe9\n", "UTF-8"},
	} {
		if status, out, errOut := runOnFiles(t, test.manifests, test.values); status != 2 || out.Len() > 0 || !strings.Contains(errOut.String(), test.want) {
			t.Errorf("exit status %d and %q, want %q", status, &errOut, test.want)
		}
	}
	// Helm reads these values, so the post-renderer must.
	if _, converted := kubetest.Find(filterFiles(t, example, bareCR(plainValues)), "DaemonSet/web"); !converted {
		t.Error("values with bare CRs are ignored")
	}
}

func TestNodesAsPeopleSaveThem(t *testing.T) {
	const live = `---
apiVersion: v1
kind: Node
metadata: {name: a}
---
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec: {nodeName: a}
status: {conditions: [{type: Ready, status: "True"}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, uid: "1"}
spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}
`
	for name, save := range savedAs {
		var out bytes.Buffer
		status := cli.Main([]string{"check"}, cli.Streams{In: strings.NewReader(save(live)), Out: &out, Err: &out})
		if status != 1 || !strings.Contains(out.String(), "a blocks: PodDisruptionBudget/web") {
			t.Errorf("%s: exit status %d and %q", name, status, &out)
		}
	}
}
