package helmcli

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/helm-reshape/helm-reshape/internal/relay"
)

func startRelay(t *testing.T, postRender PostRender) *relayServer {
	t.Helper()
	server, err := listenForRelay(Helm{Major: 3}, postRender)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.close)
	t.Setenv(relay.Variable, server.listener.Addr().String()+" "+server.token)
	return server
}

func TestRelayCarriesManifestsBothWays(t *testing.T) {
	startRelay(t, func(manifests []byte) ([]byte, error) { return bytes.ToUpper(manifests), nil })
	for _, input := range []string{"", strings.Repeat("kind: pod\n", 1<<20)} {
		var output strings.Builder
		if err := relay.Run(strings.NewReader(input), &output); err != nil || output.String() != strings.ToUpper(input) {
			t.Errorf("%d bytes in, %d out, error %v", len(input), output.Len(), err)
		}
	}
}

func TestRelayPrintsNothingAfterARefusal(t *testing.T) {
	refusal := errors.New("refused")
	server := startRelay(t, func(manifests []byte) ([]byte, error) { return manifests, refusal })
	var output strings.Builder
	if err := relay.Run(strings.NewReader("kind: Pod"), &output); err == nil || output.Len() > 0 || !errors.Is(server.failure(), refusal) {
		t.Errorf("output %q, error %v, recorded %v", output.String(), err, server.failure())
	}
}

func TestRelayNeedsTheToken(t *testing.T) {
	server := startRelay(t, func([]byte) ([]byte, error) {
		t.Error("the post-renderer ran")
		return nil, nil
	})
	t.Setenv(relay.Variable, server.listener.Addr().String()+" "+strings.Repeat("0", len(server.token)))
	if err := relay.Run(strings.NewReader("kind: Pod"), &strings.Builder{}); err == nil {
		t.Error("the relay succeeded")
	}
}
